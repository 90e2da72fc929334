"""No command deletes or replaces a file that it did not write, or one that it reads."""

import json
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND
from test_cli import SHORT, snapshot, write_run

import ladder_likelihoods as ll
from ladder_likelihoods import files
from ladder_likelihoods.inference.jobs import run_jobs
from ladder_likelihoods.inference.pool import Pool

COVMAT = "# rdrag\n4.0\n"
BRIEF = ("--max-samples", 20)  # too few for a figure


def with_covmat(path):
    return write_run(sampler={"mcmc": SHORT["sampler"]["mcmc"] | {"covmat": path}})


@pytest.mark.parametrize("flags", [(), ("--force",), ("--resume",)])
@pytest.mark.parametrize(
    "name", ["mine.covmat", "mine.1.txt", "mine.checkpoint", "mine.input.yaml", "mine.updated.yaml", "mine.result.json"]
)
def test_a_users_file_with_one_of_the_runs_names_stops_the_run(ladder, name, flags):
    Path(name).write_text(COVMAT)
    run = write_run()
    before = snapshot(".")
    status, _, errors = ladder("run", run, "-o", ".", *flags)
    assert (status, snapshot(".")) == (2, before)
    assert name in errors


def test_a_covmat_that_the_run_reads_is_kept_and_the_advice_works(ladder):
    assert ladder("run", write_run(), "-o", "out", *BRIEF)[0] == 0
    before = snapshot("out")
    status, _, errors = ladder("run", with_covmat("out/mine.covmat"), "-o", "out", "--force")
    assert (status, snapshot("out")) == (2, before)
    assert "Copy it to another name" in errors
    shutil.copy("out/mine.covmat", "out/mine_covmat")
    assert ladder("run", with_covmat("out/mine_covmat"), "-o", "out", "--force", *BRIEF)[0] == 0
    assert Path("out/mine_covmat").read_bytes() == before[Path("out/mine.covmat")]


def test_files_named_like_chains_are_neither_read_nor_deleted(ladder):
    expected = ll.run(write_run(), output="out", seed=0).limits()["rdrag"]
    header, *rows = Path("out/mine.1.txt").read_text().splitlines()
    for name in ("mine.2024.txt", "mine.2.txt", "mine_1.txt", "mine.txt"):
        np.savetxt(f"out/{name}", 2 * np.loadtxt(rows), header=header[1:])
    strays = {path: content for path, content in snapshot("out").items() if path.suffix == ".txt"}
    del strays[Path("out/mine.1.txt")]
    assert ll.load_run("out").limits()["rdrag"][:6] == pytest.approx(expected[:6])
    for flags in (("--force", *BRIEF), ("--resume", "--max-samples", 25), ("--sampler", "minimize")):
        assert ladder("run", "mine.yaml", "-o", "out", *flags)[0] == 0
        assert strays.items() <= snapshot("out").items()


def test_a_second_run_leaves_a_live_one_alone(ladder):
    run = write_run(sampler={"mcmc": {"Rminus1_stop": 1e-9, "output_every": 20}})
    chain, records = Path("out/mine.1.txt"), [Path("out/mine.input.yaml"), Path("out/mine.updated.yaml")]
    with subprocess.Popen([*COMMAND, "run", run, "-o", "out"], stdout=subprocess.DEVNULL) as live:
        try:
            while not chain.exists() and live.poll() is None:
                time.sleep(0.05)
            before = [record.read_bytes() for record in records]
            for flags in ((), ("--force",), ("--resume",), ("--sampler", "minimize")):
                assert "Another process is writing" in ladder("run", run, "-o", "out", *flags)[2]
            assert before == [record.read_bytes() for record in records]
            assert not list(Path("out").glob("*.lock_err"))
            assert live.poll() is None
        finally:
            live.kill()


def test_only_the_runs_own_figures_are_replaced(ladder):
    Path("out").mkdir()
    Path("out/triangle.png").write_text("mine")
    assert "out/triangle_2.png" in ladder("run", write_run(), "-o", "out")[1]
    first = Path("out/triangle_2.png").read_bytes()
    assert "out/triangle_2.png" in ladder("run", "mine.yaml", "-o", "out", "--force")[1]
    assert Path("out/triangle_2.png").read_bytes() != first
    Path("out/triangle_2.pdf").write_text("edited")
    ladder("run", "mine.yaml", "-o", "out", "--force", *BRIEF)
    assert {path.name: path.read_text() for path in Path("out").glob("tri*")} == {
        "triangle.png": "mine",
        "triangle_2.pdf": "edited",
    }


def test_a_minimum_leaves_the_chains_beside_it_and_their_summary(ladder):
    ll.run(write_run(), output="out")
    before = snapshot("out")
    assert ladder("run", "mine.yaml", "-o", "out", "--sampler", "minimize")[0] == 0
    assert before.items() <= snapshot("out").items()
    assert "already has a minimum" in ladder("run", "mine.yaml", "-o", "out", "--sampler", "minimize")[2]
    summary = json.loads(Path("out/mine.minimize.result.json").read_text())
    assert summary["fit"]["chi2"] == pytest.approx(ll.load_run("out").best_fit["chi2"], abs=1e-3)
    assert "the best fit" in ll.load_run("out/mine.minimum.txt").summary().splitlines()[0]


@pytest.mark.parametrize(
    "arguments",
    [
        ("train", "sn.csv", "--method", "gp", "-o", "sn.csv"),
        ("mock", "--redshifts", "sn.csv", "-o", "sn.csv"),
        ("predict", 0.5, "--model", "model.npz", "-o", "./model.npz"),
        ("predict", "--chain", "out", "-o", "out/mine.1.txt"),
        ("emulate", "mine.yaml", "-o", "mine.yaml"),
    ],
)
def test_force_does_not_replace_an_input(ladder, curve, arguments):
    ll.mock(size=100, output="sn.csv")
    curve.save("model.npz")
    ll.run(write_run(), output="out", max_samples=60)
    before = snapshot(".")
    status, _, errors = ladder(*arguments, "--force")
    assert (status, snapshot(".")) == (2, before)
    assert "is read by this command" in errors


@pytest.mark.parametrize("command", [("train", "sn.csv", "--method", "gp"), ("predict", 0.5), ("mock",)])
def test_an_output_under_a_tilde_is_protected(ladder, monkeypatch, tmp_path, command):
    monkeypatch.setenv("HOME", str(tmp_path))
    ll.mock(size=100, output="sn.csv")
    Path("kept.csv").write_text("mine")
    assert "exists" in ladder(*command, "--output=~/kept.csv")[2]
    assert Path("kept.csv").read_text() == "mine"


def test_with_no_output_nothing_is_written(ladder):
    ll.run("bao_calibration", max_samples=2000).limits()
    assert not list(Path().iterdir())


def test_a_seeded_run_resumes_with_new_random_numbers(ladder):
    first = ll.run(write_run(), output="out", seed=3, max_samples=100)
    for samples, seed in ((200, None), (300, 3), (400, 4)):
        ll.run("mine.yaml", output="out", resume=True, max_samples=samples, seed=seed)
    chain = np.loadtxt("out/mine.1.txt")
    assert len(chain) == 400
    steps = np.abs(np.diff(chain[:, 2:5], axis=0)).sum(axis=1).round(5)
    assert len(set(steps[:90]) & set(steps[100:190])) < 5
    assert ll.load_run("out").evaluations > 3 * first.evaluations


def _square(number):
    Path(f"ran_{number}").touch(exist_ok=False)
    return {"square": number**2}


def test_a_damaged_or_stale_result_of_a_job_is_computed_again(ladder):
    jobs, path = {number: partial(_square, number) for number in (2, 3)}, Path("squares.jobs")
    run_jobs(jobs, Pool(1), path, "old", progress=False)
    path.write_bytes(path.read_bytes()[:-5])
    Path("ran_3").unlink()
    for _ in range(2):
        assert run_jobs(jobs, Pool(1), path, "old", progress=False) == {2: {"square": 4}, 3: {"square": 9}}
    with pytest.raises(FileExistsError):
        run_jobs(jobs, Pool(1), path, "new", progress=False)


def test_validate_starts_again_after_a_change_and_keeps_a_users_report(ladder, packages, monkeypatch):
    names = {path.name for path in files.package_files()}
    assert {"geometry.py", "pantheonplus.npz", "lcdm.npz", "desi_dr2.toml", "planck_fast.yaml"} <= names
    (changed := Path("changed.py")).write_text("1")
    monkeypatch.setattr("ladder_likelihoods.validation.package_files", lambda: [changed])
    Path("quick_check.md").write_text("mine")
    counts = []
    for text in ("1", "1", "2"):
        changed.write_text(text)
        assert ladder("validate", "check", "--quick", "-j", 1, "-q", "-p", packages, "-o", ".")[0] == 0
        counts.append(Path("results/check.jobs").stat().st_size)
    assert counts == pytest.approx([counts[0], counts[0], 2 * counts[0]], rel=0.01)
    assert Path("quick_check.md").read_text() == "mine"
    assert [path.name for path in Path().glob("quick_check_*")] == ["quick_check_2.md"]
