"""The `ladder` command. Each subcommand imports its heavy libraries only when it runs."""

import argparse
import sys
from collections.abc import Sequence

from ladder_likelihoods import __version__
from ladder_likelihoods.cli import check, compare, emulate, grid, mock, photoz, plot, predict, run, train, validate
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import protecting_inputs

_COMMANDS = {
    "run": run,
    "grid": grid,
    "compare": compare,
    "plot": plot,
    "train": train,
    "predict": predict,
    "check": check,
    "mock": mock,
    "validate": validate,
    "emulate": emulate,
    "photoz": photoz,
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ladder", description="Distances without a cosmological model.")
    parser.add_argument("--version", action="version", version=f"ladder-likelihoods {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        with protecting_inputs():
            _COMMANDS[args.command].execute(args)
    except (InputError, OSError) as error:
        print(f"ladder {args.command}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"ladder {args.command}: interrupted", file=sys.stderr)
        return 130
    return 0
