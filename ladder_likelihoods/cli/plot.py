"""Draw one triangle plot from the chains of one or more runs, and print their limits."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ladder_likelihoods.cli.options import add_force, user_path

if TYPE_CHECKING:
    from ladder_likelihoods.runs.chains import Run

_FEWEST_SAMPLES = 30


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("chains", type=user_path, nargs="+", metavar="CHAIN", help="a run's folder or Cobaya root")
    parser.add_argument("--params", nargs="+", metavar="NAME", help="the parameters to show")
    parser.add_argument("--burn-in", type=float, metavar="SHARE", help="the share of each chain to drop (0.3)")
    parser.add_argument(
        "-o",
        "--output",
        type=user_path,
        default=Path("triangle"),
        metavar="FILE",
        help="a .png, .pdf or .svg file (default: triangle.png and triangle.pdf)",
    )
    add_force(parser)


def execute(args: Namespace) -> None:
    from ladder_likelihoods.plots.files import new_figure_files
    from ladder_likelihoods.runs.chains import load_run

    files = new_figure_files(args.output / "triangle" if args.output.is_dir() else args.output, args.force)
    report([load_run(chain, args.burn_in) for chain in args.chains], args.params, files)


def report(runs: Sequence["Run"], wanted: Sequence[str] | None, files: list[Path]) -> bool:
    """Print each run's limits, and write the triangle plot. False if a run is too short for that."""
    from ladder_likelihoods.plots.files import save_figure
    from ladder_likelihoods.runs.chains import chosen_parameters, limits_table
    from ladder_likelihoods.runs.triangle import MOST_BY_DEFAULT, triangle

    names = chosen_parameters(runs, wanted)
    for run in runs:
        if run.samples.numrows < _FEWEST_SAMPLES:
            print(f"{run.root} has {run.samples.numrows} samples, too few for limits. Continue it with --resume.")
            return False
    for run in runs:
        print(f"\n{limits_table(run, names)}\n", flush=True)
    if not wanted and len(names) > MOST_BY_DEFAULT:
        print(f"The plot shows the first {MOST_BY_DEFAULT} parameters. Choose others with `ladder plot --params`.")
        names = names[:MOST_BY_DEFAULT]
    if names:
        save_figure(triangle(runs, names), files)
        print(f"Wrote {' and '.join(map(str, files))}.")
    return True
