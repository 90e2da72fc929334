"""Training, reading and every quick command, on Pantheon+ and on the catalogues of the next surveys."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import LADDER, command, once, show

import ladder_likelihoods as ll
from ladder_likelihoods.datasets.catalogues import read_catalogue


def report(name, *arguments, repeats=1, folder=None):
    seconds, memory = min(command(*arguments, folder=folder) for _ in range(repeats))
    show(name, seconds, f"{memory:8.0f} MB {seconds / FLOOR:8.1f} x NumPy's import")


def write_survey(folder, size, dense):
    """A mock table with 100 systematics, as columns of shifts or inside a dense total covariance."""
    rng = np.random.default_rng(0)
    z, errors = rng.uniform(0.01, 2.2, size), rng.uniform(0.1, 0.25, size)
    shifts = 0.003 * np.cos(np.outer(z, rng.uniform(0, 8, 100)) + rng.uniform(0, 6, 100))
    m = rng.normal(ll.load().magnitude(z) + shifts @ rng.standard_normal(100), errors)
    np.savetxt(folder / "survey.csv", np.column_stack([z, m, errors]), "%.6f", ",", header="z,m,m_err")
    np.save(folder / "shifts.npy", shifts)
    if dense:
        matrix = np.lib.format.open_memmap(folder / "covariance.npy", "w+", shape=(size, size))
        for rows in np.array_split(np.arange(size), 50):
            matrix[rows] = shifts[rows] @ shifts.T
            matrix[rows, rows] += errors[rows] ** 2


def everyday():
    curve, z = ll.load(), np.random.default_rng(0).uniform(0.01, 2.4, 1_000_000)
    show("A million redshifts: magnitude", once(lambda: curve.magnitude(z)))
    show("A million redshifts: hubble", once(lambda: curve.hubble(z, Mb=-19.253)))
    show("Reading Pantheon+ with its covariance", once(lambda: read_catalogue("pantheonplus")))
    for line in (
        "--help",
        "predict 0.5",
        "predict --expansion",
        "mock",
        "mock -n 1000000",
        "check desi_dr2",
        "check pantheonplus --model pantheon",
        "train pantheonplus --method gp -o m.npz",
    ):
        report(f"ladder {line}", *LADDER, *line.split(), repeats=3)
    report("ladder train pantheonplus", *LADDER, "train", "pantheonplus", "-o", "m.npz")
    report("ladder run bao_calibration", *LADDER, "run", "bao_calibration", "--seed", 0)


def surveys():
    for size, option in ((100_000, "--systematics shifts.npy"), (17_000, "--covariance covariance.npy")):
        with tempfile.TemporaryDirectory() as scratch:
            write_survey(Path(scratch), size, dense="covariance" in option)
            report(
                f"ladder train, {size} rows, {option}",
                *LADDER,
                "train",
                "survey.csv",
                *option.split(),
                "-o",
                "m.npz",
                folder=scratch,
            )


if __name__ == "__main__":
    FLOOR = min(command(sys.executable, "-c", "import numpy")[0] for _ in range(5))
    for part in sys.argv[1:] or ("everyday", "surveys"):
        {"everyday": everyday, "surveys": surveys}[part]()
