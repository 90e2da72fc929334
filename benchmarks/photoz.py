"""Photometric redshifts: accuracy and training time beside GPz, the parts of the method, and the cost at scale.

    python benchmarks/photoz.py accuracy TRAIN TEST [--gpz PYTHON]
    python benchmarks/photoz.py parts TRAIN
    python benchmarks/photoz.py scale

PYTHON is the interpreter of another environment, after `pip install --no-deps pz-rail-gpz-v1` and
`pip install matplotlib scikit-learn`. Times are CPU seconds: set OMP_NUM_THREADS=1.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from dataclasses import astuple
from pathlib import Path

import numpy as np
from scipy import stats
from timing import LADDER, command

from ladder_likelihoods import photoz
from ladder_likelihoods.photoz.galaxies import read_galaxies
from ladder_likelihoods.photoz.scores import nmad
from ladder_likelihoods.validation.photoz_parts import compare_parts, parts_table

# GPz as RAIL runs it by default: VC, 50 basis functions, magnitudes and log errors, a quarter for validation.
GPZ = """
import sys, time
import numpy as np
from rail.estimation.algos._gpz_util import GP
data, seed = np.load(sys.argv[1]), int(sys.argv[3])
start = time.process_time()
fitted = np.random.default_rng(seed).random(len(data["z"])) < 0.75
model = GP(50, method="VC", joint=True, heteroscedastic=True, decorrelate=True, seed=seed)
model.train(data["train"], data["z"][:, None], training=fitted, validation=~fitted, maxIter=200, maxAttempts=100)
seconds = time.process_time() - start
mean, variance = model.predict(data["test"])[:2]
np.savez(sys.argv[2], mean=mean.ravel(), sigma=np.sqrt(variance).ravel(), seconds=seconds)
"""


def accuracy(args):
    print(f"{'':14}{'NMAD':>9}{'r.m.s.':>9}{'ln p(z)':>9}{'68%':>9}{'95%':>9}{'train, s':>9}")
    rows = {"ladder photoz": [], "GPz": []}
    for seed in range(args.seeds):
        start = time.process_time()
        model = photoz.train(args.train, seed=seed, progress=False)
        seconds, report = time.process_time() - start, photoz.score(args.test, model)
        _, _, spread, rms, _, *rest = astuple(report.scores["all"])
        rows["ladder photoz"].append([spread, rms, *rest, seconds])
        if args.gpz:
            rows["GPz"].append(gpz(args, seed))
        for name in filter(rows.get, rows):
            print(f"{name:14}" + "".join(f"{value:9.4f}" for value in rows[name][-1]), flush=True)
        print("  by thirds:", *(f"{s.cover68:.1%} / {s.cover95:.1%}" for s in list(report.scores.values())[1:]))
    means = {name: np.mean(rows[name], axis=0) for name in filter(rows.get, rows)}
    print("The mean of the seeds")
    for name, values in means.items():
        print(f"{name:14}" + "".join(f"{value:9.4f}" for value in values))
    if args.gpz:
        print(f"Training is {means['GPz'][-1] / means['ladder photoz'][-1]:.1f} times as fast as GPz's.")
    seconds, memory = cost("train", Path(args.train).absolute(), "-o", "model.npz")
    print(f"The command, with its start-up, files and figure, takes {seconds:.1f} s and {memory:.0f} MB.")


def gpz(args, seed):
    """As in RAIL, a non-detection gets the band's limit, and a log error of 1."""
    train, test = read_galaxies(args.train), read_galaxies(args.test)
    limits, z = np.nanquantile(train.magnitudes, 0.99, axis=0), test.redshifts()[1]

    def inputs(galaxies):
        found = np.isfinite(galaxies.magnitudes)
        return np.hstack([np.where(found, galaxies.magnitudes, limits), np.where(found, np.log(galaxies.errors), 1)])

    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(given, train=inputs(train), z=train.redshifts()[1], test=inputs(test))
        subprocess.run([args.gpz, "-I", "-c", GPZ, given, taken, str(seed)], check=True, stdout=subprocess.DEVNULL)
        result = dict(np.load(taken))
    e, pulls = (result["mean"] - z) / (1 + z), np.abs(result["mean"] - z) / result["sigma"]
    log_density = stats.norm.logpdf(z, result["mean"], result["sigma"]).mean()
    return [nmad(e), np.sqrt(np.mean(e**2)), log_density, np.mean(pulls < 1), np.mean(pulls < 1.96), result["seconds"]]


def parts(args):
    print(parts_table([compare_parts(args.train, 4000, seed) for seed in range(3)], "table's galaxies").text())


def scale(args):
    with tempfile.TemporaryDirectory() as folder:
        times = {}
        for size in (12_000, 120_000):
            photoz.mock(size).to_csv(table := Path(folder, f"{size}.csv"), index=False)
            start = time.process_time()
            photoz.train(table, progress=False)
            times[size] = time.process_time() - start
            seconds, memory = cost("train", table, "-o", Path(folder, f"{size}.npz"))
            print(f"Train on {size}: {times[size]:.1f} s in Python; the command {seconds:.1f} s, {memory:.0f} MB")
        print(f"Ten times the galaxies take {times[120_000] / times[12_000]:.1f} times as long.", flush=True)
        photoz.mock(1_000_000, seed=1).to_csv(table := Path(folder, "million.csv"), index=False)
        seconds, memory = cost("predict", table, "--model", Path(folder, "120000.npz"), "-o", "out.csv")
        print(f"Predict a million from 120000, CSV to CSV: {seconds:.0f} s, {memory:.0f} MB")


def cost(*arguments):
    """The CPU seconds and peak memory of `ladder photoz`."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    memory = command(*LADDER, "photoz", *arguments, "-q")[1]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("accuracy", "parts", "scale"))
    parser.add_argument("train", nargs="?")
    parser.add_argument("test", nargs="?")
    parser.add_argument("--gpz", metavar="PYTHON")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    {"accuracy": accuracy, "parts": parts, "scale": scale}[args.what](args)
