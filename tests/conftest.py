import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND

import ladder_likelihoods as ll
from ladder_likelihoods.cli import main
from ladder_likelihoods.datasets.catalogues import read_catalogue

SHARED = Path(__file__).parents[2] / "shared"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def packages():
    path = Path(os.environ.get("COBAYA_PACKAGES_PATH") or SHARED / "cobaya_packages")
    if not (path / "data" / "sn_data").is_dir():
        pytest.skip("needs Cobaya's data: set COBAYA_PACKAGES_PATH (see docs/contributing.md)")
    return path.resolve()


@pytest.fixture(scope="session")
def pantheonplus(packages):
    return read_catalogue("pantheonplus", packages_path=packages)


@pytest.fixture(scope="session")
def curve():
    return ll.load("pantheonplus")


@pytest.fixture
def mpi(tmp_path):
    """Run the command line as two MPI processes, and return what it prints."""
    if not shutil.which("mpiexec"):
        pytest.skip("needs MPI")
    allow = ["ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("OMPI_", "PMIX_"))}
    environment |= {f"OMPI_{name}": "1" for name in allow} | {"OMP_NUM_THREADS": "1"}

    def run(*arguments, status=0, command=COMMAND):
        command = ["mpiexec", "-n", "2", "--bind-to", "none", *command, *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True, timeout=600)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.fixture
def ladder(tmp_path, monkeypatch, capsys):
    """Run the command line in an empty folder; return its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
