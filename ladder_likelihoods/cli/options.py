"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ladder_likelihoods.data.supernovae import Catalogue


def add_packages_path(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-p",
        "--packages-path",
        metavar="DIR",
        help="Cobaya's packages folder (default: $COBAYA_PACKAGES_PATH)",
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="pantheonplus", help="a shipped name or a file (default: %(default)s)")


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("-f", "--force", action="store_true", help="replace existing output")


def add_quiet(parser: ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


def add_parallel_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=count, default=-1, metavar="N", help="processes (default: one for each core)"
    )
    add_quiet(parser)


def count(text: str) -> int:
    """An argument that is a whole number of at least 1."""
    if int(text) < 1:
        raise ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def add_catalogue_options(parser: ArgumentParser) -> None:
    parser.add_argument("--covariance", metavar="FILE", help="the table's total covariance, as text or .npy")
    parser.add_argument(
        "--add-errors",
        action="store_true",
        help="the covariance holds systematics only: add the table's errors",
    )
    parser.add_argument("--z-min", type=float, metavar="Z", help="keep rows with z >= Z")
    parser.add_argument("--z-max", type=float, metavar="Z", help="keep rows with z <= Z")
    add_packages_path(parser)


def catalogue_from(source: str, args: Namespace) -> "Catalogue":
    from ladder_likelihoods.data.catalogues import read_catalogue

    return read_catalogue(
        source,
        args.covariance,
        add_errors=args.add_errors,
        z_min=args.z_min,
        z_max=args.z_max,
        packages_path=args.packages_path,
    )
