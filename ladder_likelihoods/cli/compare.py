"""Put runs in one table and whisker plot, with their tension, or with chi-squared and ln B on the same data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import ladder_likelihoods as ll
from ladder_likelihoods.cli.options import add_force, user_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=user_path, nargs="+", metavar="RUN", help="a run's folder or Cobaya root")
    parser.add_argument("--labels", nargs="+", metavar="TEXT", help="a name for each run")
    parser.add_argument("--params", nargs="+", metavar="NAME", help="the parameters to show; tension is in the first")
    parser.add_argument(
        "-o", "--output", type=user_path, default=Path("comparison"), metavar="DIR", help="default: %(default)s"
    )
    add_force(parser)


def execute(args: Namespace) -> None:
    from ladder_likelihoods.comparisons.comparison import new_files

    files = new_files(args.output, args.force)
    table = ll.compare(args.runs, args.labels, args.params)
    print(f"Wrote {', '.join(map(str, table.write(files)))}.\n\n{table}")
