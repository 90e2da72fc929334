"""Draw one triangle plot from the chains of one or more runs, and print their limits."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import ladder_likelihoods as ll
from ladder_likelihoods.cli.options import add_force, user_path

if TYPE_CHECKING:
    from ladder_likelihoods.results.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("chains", type=user_path, nargs="+", metavar="CHAIN", help="a run's folder or Cobaya root")
    parser.add_argument("--params", nargs="+", metavar="NAME", help="the parameters to show")
    parser.add_argument("--labels", nargs="+", metavar="TEXT", help="the name of each run in the legend")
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
    from ladder_likelihoods.plots.files import new_figure_files, save_figure
    from ladder_likelihoods.results.figures import common_parameters, run_labels

    files = new_figure_files(args.output / "triangle" if args.output.is_dir() else args.output, args.force)
    results = [ll.load_run(chain, args.burn_in) for chain in args.chains]
    names, labels = common_parameters(results, args.params), run_labels(results, args.labels)
    for result in results:
        own = [name for name in names if result.posterior.column(name)]
        print(f"{result.summary(own if args.params else None)}\n", flush=True)
        if args.params and (lacking := [name for name in names if name not in own]):
            print(f"{result.name} does not vary {', '.join(lacking)}, so it is left out of those panels.\n")
    try:
        if names and all(result.has_limits for result in results):
            note_hidden([] if args.params else names)
            save_figure(results[0].triangle(*results[1:], params=args.params, labels=labels), files)
            print(f"Wrote {' and '.join(map(str, files))}.")
        else:
            print("Nothing was drawn, since a triangle plot needs the samples of a chain.")
    finally:
        print_problems(results)


def note_hidden(names: Sequence[str]) -> None:
    from ladder_likelihoods.results.figures import MOST_BY_DEFAULT

    if len(names) > MOST_BY_DEFAULT:
        print(f"The plot shows {MOST_BY_DEFAULT} of the parameters. Choose others with `ladder plot --params`.")


def print_problems(results: Sequence["Result"]) -> None:
    """They come last, so that they are what is left on the screen."""
    for verdict in filter(None, (result.verdict() for result in results)):
        print(f"\n{verdict}")
