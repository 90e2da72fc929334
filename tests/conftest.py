import os
from pathlib import Path

import pytest

import ladder_likelihoods as ll
from ladder_likelihoods.cli import main
from ladder_likelihoods.data.catalogues import read_catalogue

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
def ladder(tmp_path, monkeypatch, capsys):
    """Run the command line in an empty folder; return its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
