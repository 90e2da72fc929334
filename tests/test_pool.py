"""The one pool of workers: how many it starts, that they end, and that they change no number."""

import os
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import COMMAND

import ladder_likelihoods as ll
from ladder_likelihoods.inference.pool import Pool, allowed_cores
from ladder_likelihoods.inference.store import EvaluationStore

ADAPTIVE = "ladder_likelihoods.Adaptive"
CODE = '''
import os, signal, time
from pathlib import Path
import numpy as np
from cobaya import Theory, mpi


class Program(Theory):
    """Wraps a program through a file, as is safe under mcmc if there is one file for each rank."""

    params = {"a": None}
    file: str = "job_{rank}"
    seconds: float = 0.001
    waits: bool = False  # it dawdles until a second process has come
    killed: int = 0  # how many times a worker kills itself at a > 5

    def initialize(self):
        self.job = self.file.format(rank=mpi.rank())

    def calculate(self, state, want_derived=True, **params):
        if not hasattr(self, "calls"):
            Path(f"pid_{os.getpid()}").touch()
        self.calls = getattr(self, "calls", 0) + 1
        if self.waits and self.calls > 100:
            self.waits = len(list(Path().glob("pid_*"))) < 2
            time.sleep(0.05)
        if params["a"] > 5 and len(list(Path().glob("killed_*"))) < self.killed:
            Path(f"killed_{os.getpid()}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        assert self.job == self.file.format(rank=mpi.rank())
        if not self.seconds:
            state["derived"] = {"y": params["a"]}
            return
        Path(f"{self.job}.{os.getpid()}").write_text(repr(float(params["a"])))
        os.replace(f"{self.job}.{os.getpid()}", self.job)
        time.sleep(self.seconds)
        state["derived"] = {"y": float(Path(self.job).read_text())}

    def get_can_provide_params(self):
        return ["y"]
'''
LIKELIHOOD = {"external": "lambda _self, b: -0.5 * ((_self.provider.get_param('y') - b) / 0.1) ** 2", "requires": ["y"]}


@pytest.fixture(autouse=True)
def program(ladder, monkeypatch):
    Path("my_program.py").write_text(CODE)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path.cwd()), os.environ.get("PYTHONPATH", "")]))


def run_of(sampler=(), **options):
    return {
        "theory": {"my_program.Program": options},
        "likelihood": {"like": LIKELIHOOD},
        "params": {"a": {"prior": [0, 2], "ref": 1, "proposal": 0.1}, "b": 1},
        "sampler": {ADAPTIVE: {"seed": 1, "emulate": False, "workers": 2, "effective_samples": 100} | dict(sampler)},
    }


def process_ids():
    return {int(path.name.removeprefix("pid_")) for path in Path().glob("pid_*")}


def is_alive(process):
    state = subprocess.run(["ps", "-o", "state=", "-p", str(process)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def start(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # which a shell's background job ignores
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.Popen(command, text=True, start_new_session=True, preexec_fn=heed_ctrl_c, **pipes)


@pytest.mark.parametrize("file", ["job_{rank}", "job"])
def test_a_theory_with_scratch_files_gives_the_samples_of_one_process(file, capsys):
    alone = ll.run(run_of({"workers": 1}, seconds=0, file=file))
    assert process_ids() == {os.getpid()}
    shared = ll.run(run_of(waits=True, file=file), output="out")
    assert len(process_ids()) == 2
    np.testing.assert_array_equal(shared.posterior.table, alone.posterior.table)
    assert ("Starting again on one" in capsys.readouterr().out) == (file == "job")


@pytest.mark.parametrize("file", ["job_{rank}", "job"])
def test_so_do_the_cells_of_a_grid(file):
    def means(jobs, seconds):
        base = run_of({"workers": 1, "max_samples": 200}, seconds=seconds, file=file)
        return ll.grid({"base": base, "axes": {"params.b": [0.6, 1, 1.4]}}, jobs=jobs).to_frame()["a"].tolist()

    assert means(2, 0.001) == means(1, 0)


def test_mpi_processes_keep_their_own_ranks(mpi):
    Path("run.yaml").write_text(yaml.safe_dump(run_of()))
    assert "Starting again" not in mpi("run", "run.yaml", "-o", "out")
    assert Path("job_0").exists() and Path("job_1").exists()


def test_the_allowance_of_a_batch_job_limits_every_pool(monkeypatch):
    monkeypatch.setattr("ladder_likelihoods.inference.pool.cpu_count", lambda: 64)
    assert allowed_cores() == 64
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    ll.run(run_of({"workers": None, "emulate": True}))
    ll.grid({"base": run_of({"workers": None}, seconds=0), "axes": {"params.b": [1, 1.1, 1.2]}})
    assert process_ids() == {os.getpid()} and Pool().size == 1 and Pool(3).size == 3


def test_workers_end_with_a_killed_grid_and_a_cell_in_use_fails_the_next(ladder):
    for name, seconds in (("grid", 0), ("slow", 600)):
        grid = {"base": run_of(seconds=seconds), "axes": {"params.b": [1, 1.1, 1.2]}}
        Path(f"{name}.yaml").write_text(yaml.safe_dump(grid))
    with start("grid", "slow.yaml", "-o", "out", "-j", 2) as first:
        wait_for(process_ids)
        (worker,) = process_ids()
        os.kill(worker, signal.SIGSTOP)
        first.kill()
        first.wait()
        status, output, errors = ladder("grid", "grid.yaml", "-o", "out", "-j", 1)
        assert status == 2 and "1 of 3 cells should have run" in errors and "Another process is writing" in output
        os.kill(worker, signal.SIGCONT)
        wait_for(lambda: not is_alive(worker), seconds=5)
    assert ladder("grid", "grid.yaml", "-o", "out", "-j", 1)[0] == 0


def test_a_killed_worker_costs_one_line_and_no_work():
    Path("run.yaml").write_text(yaml.safe_dump(run_of({"effective_samples": 1000}, waits=True)))
    with start("run", "run.yaml", "-o", "out") as run:
        wait_for(lambda: len(process_ids()) == 2)
        wait_for(Path("job_1").exists)
        first = Path("job_1").stat().st_mtime_ns
        wait_for(lambda: Path("job_1").stat().st_mtime_ns != first)  # it has passed its trial
        os.kill(max(process_ids() - {run.pid}), signal.SIGKILL)
        output = run.communicate()[0]
    assert run.returncode == 0 and output.count("was killed") == 1 and "Traceback" not in output
    alone = ll.run(run_of({"effective_samples": 1000, "workers": 1}, seconds=0))
    np.testing.assert_array_equal(ll.load_run("out").posterior.table, alone.posterior.table)


@pytest.mark.parametrize(("killed", "status"), [(1, 0), (2, 2)])
def test_a_cell_whose_worker_is_killed_is_tried_once_more(ladder, killed, status):
    axes = {"where": {"safe": {}, "deadly": {"params.a": {"prior": [5.5, 6.5]}, "params.b": 6}}}
    grid = {"base": run_of({"workers": 1}, seconds=0, killed=killed), "axes": axes}
    Path("grid.yaml").write_text(yaml.safe_dump(grid, sort_keys=False))
    found, output, _ = ladder("grid", "grid.yaml", "-j", 2)
    assert found == status and ("killed twice" in output) == bool(status) and "safe" in output


def test_ctrl_c_during_emulation_gives_one_line_and_keeps_the_calls():
    Path("run.yaml").write_text(yaml.safe_dump(run_of({"emulate": True}, seconds=0.3)))
    with start("run", "run.yaml", "-o", "out") as run:
        wait_for(lambda: len(process_ids()) == 2)
        os.killpg(run.pid, signal.SIGINT)
        assert (run.communicate()[0], run.returncode) == ("ladder run: interrupted\n", 130)
    assert not any(map(is_alive, process_ids()))
    assert Path("out/run.calls").stat().st_size > 100


def test_a_store_passes_over_a_cut_record_and_is_not_changed_by_reading():
    points, rows, path = np.arange(6.0).reshape(3, 2), np.arange(9.0).reshape(3, 3), Path("store")
    EvaluationStore(path, b"mark", 2, 3).keep(points, rows)
    assert path.read_bytes() == b"mark" + np.hstack([points, rows]).tobytes()
    path.write_bytes(cut := path.read_bytes()[:-1])
    store = EvaluationStore(path, b"mark", 2, 3)
    assert store.missing(points).tolist() == [[4, 5]] and path.read_bytes() == cut
    store.keep(points[2:], rows[2:])
    assert EvaluationStore(path, b"mark", 2, 3).rows_at(points[::-1]).tolist() == rows[::-1].tolist()


def test_of_two_trainings_to_one_file_one_says_where_its_own_is(monkeypatch):
    """The second ends while the first is still at work."""
    from ladder_likelihoods import photoz
    from ladder_likelihoods.photoz.model import Model

    save = Model.save

    def save_late(model, path):
        Path(path).write_bytes(b"the other's")
        save(model, path)

    monkeypatch.setattr(Model, "save", save_late)
    with pytest.raises(ll.InputError, match=r"Something else wrote model\.npz .* model_2\.npz"):
        photoz.train(photoz.mock(250, seed=1), "model.npz", progress=False)
    assert Path("model.npz").read_bytes() == b"the other's"
    assert len(photoz.predict(photoz.mock(5, seed=2), "model_2.npz", progress=False)) == 5
