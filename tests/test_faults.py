"""Ctrl-C, a kill and a full disk lose no earlier result and leave no half-written file."""

import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND
from test_cli import snapshot, write_run


def start(*arguments, largest_file=resource.RLIM_INFINITY):
    """A limit on the size of files makes a write fail as it does on a full disk."""

    def prepare():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        preexec_fn=prepare,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.fixture
def trained(ladder):
    ladder("mock", "-n", 200, "-o", "sn.csv")
    ladder("train", "sn.csv", "--method", "gp", "-o", "model.npz")
    return snapshot(".")


def test_ctrl_c_during_training_keeps_the_old_model(trained):
    process = start("train", "sn.csv", "-o", "model.npz", "--force")
    assert "Training" in process.stderr.read(12)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, snapshot(".")) == (130, trained)


def test_a_full_disk_after_training_keeps_the_old_model(trained):
    process = start("train", "sn.csv", "--method", "gp", "--knots", 12, "-o", "model.npz", "--force", largest_file=2000)
    assert process.communicate()[1].startswith("ladder train: error:")
    assert (process.returncode, snapshot(".")) == (2, trained)


@pytest.mark.parametrize("fault", ["ctrl-c", "kill", "disk fills", "disk is full"])
def test_a_chain_survives_and_resumes(ladder, fault):
    run, chain = write_run(sampler={"mcmc": {"Rminus1_stop": 1e-9, "output_every": 20}}), Path("out/mine.1.txt")
    ladder("run", run, "-o", "out", "--max-samples", 25)
    before = chain.read_bytes()
    limit = {"disk fills": 3 * len(before) + 7, "disk is full": 100}.get(fault, resource.RLIM_INFINITY)
    process = start("run", run, "-o", "out", "--resume", "--max-samples", 10**6, largest_file=limit)
    if fault in ("ctrl-c", "kill"):
        while chain.stat().st_size < 2 * len(before) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT if fault == "ctrl-c" else signal.SIGKILL)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode
    if fault == "kill":  # as if it had come in the middle of each write
        chain.write_bytes(chain.read_bytes() + b"   1   23.4")
        for name in ("covmat", "checkpoint", "updated.yaml"):
            Path(f"out/mine.{name}").write_text("# rdr")
    else:
        assert chain.read_bytes().endswith(b"\n")
    kept = chain.read_bytes().count(b"\n") - 1
    assert ladder("run", run, "-o", "out", "--resume", "--max-samples", kept + 10)[0] == 0
    assert chain.read_bytes().startswith(before)
    assert np.isfinite(samples := np.loadtxt(chain)).all()
    assert len(samples) == kept + 10
    assert not list(Path("out").glob(".*"))
