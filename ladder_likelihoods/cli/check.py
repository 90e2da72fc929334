"""Test whether a supernova or BAO set is consistent with a curve."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ladder_likelihoods.cli.options import add_catalogue_options, add_force, add_model, catalogue_from
from ladder_likelihoods.errors import InputError, unknown
from ladder_likelihoods.files import open_text, shipped

if TYPE_CHECKING:
    from ladder_likelihoods.data.bao import BAOData


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a catalogue or BAO set, by name or as a file")
    add_model(parser)
    parser.add_argument(
        "--kind", choices=("supernovae", "bao"), help="what a file holds (default: BAO if it names BAO observables)"
    )
    parser.add_argument(
        "-o",
        "--plot",
        type=Path,
        metavar="FILE",
        help="where to draw the residuals (default: check_DATA.png, if it is new)",
    )
    add_catalogue_options(parser)
    add_force(parser)


def execute(args: Namespace) -> None:
    from ladder_likelihoods.consistency.check import check_bao, check_supernovae
    from ladder_likelihoods.consistency.report import check_text, residual_figure
    from ladder_likelihoods.curve.reconstruction import load
    from ladder_likelihoods.plots.files import new_figure_files, save_figure

    files = new_figure_files(args.plot, args.force) if args.plot else [Path(f"check_{Path(args.data).stem}.png")]
    curve = load(args.model)
    if (args.kind or _kind(args.data)) == "bao":
        check = check_bao(curve, _bao_from(args))
    else:
        check = check_supernovae(curve, catalogue_from(args.data, args))
    print(check_text(check, curve), flush=True)
    if not args.plot and not args.force and files[0].exists():
        print(f"{files[0]} exists, so the residuals were not drawn. Add --force, or give another name with -o.")
    else:
        save_figure(residual_figure(check, curve), files)
        print(f"Wrote {' and '.join(map(str, files))}.")


def _kind(data: str) -> str:
    from ladder_likelihoods.data.bao import KINDS
    from ladder_likelihoods.data.catalogues import RELEASES

    names = dict.fromkeys(RELEASES, "supernovae") | dict.fromkeys(shipped("data/tables/bao", ".toml"), "bao")
    if data in names:
        return names[data]
    if not Path(data).expanduser().is_file():
        raise unknown("data set", data, names, "; or give the path of an existing table")
    with open_text(data) as stream:
        return "bao" if re.search("|".join(KINDS), stream.read(100_000), re.IGNORECASE) else "supernovae"


def _bao_from(args: Namespace) -> "BAOData":
    from ladder_likelihoods.data.bao import read_bao
    from ladder_likelihoods.data.selection import in_redshift_range

    if args.systematics or args.add_errors:
        raise InputError(
            f"{'--systematics' if args.systematics else '--add-errors'} is for supernovae, and {args.data} is read "
            "as BAO. Give the total covariance of a BAO table with --covariance."
        )
    source = {"measurements_file": args.data, "cov_file": args.covariance} if args.covariance else args.data
    data = read_bao(source, args.columns)
    return data.take(in_redshift_range(data.z, args.z_min, args.z_max) & (data.observables != "f_sigma8"))
