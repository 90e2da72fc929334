"""Print magnitudes, distances and H(z) from a curve, or draw it."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ladder_likelihoods.cli.options import add_catalogue_options, add_force, add_model, catalogue_from
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import atomic_write, require_writable

if TYPE_CHECKING:
    from ladder_likelihoods.curve.reconstruction import Reconstruction


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("z", type=float, nargs="*", metavar="Z", help="redshifts")
    add_model(parser)
    anchor = parser.add_mutually_exclusive_group()
    anchor.add_argument("--Mb", type=float, help="the absolute magnitude that sets the scale (default: -19.253)")
    anchor.add_argument("--H0", type=float, help="set the scale with H0, in km/s/Mpc, instead")
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the table to a CSV file")
    parser.add_argument(
        "--plot",
        type=Path,
        nargs="?",
        const=Path("hubble_diagram"),
        metavar="FILE",
        help="draw the Hubble diagram",
    )
    parser.add_argument("--data", metavar="CATALOG", help="a catalogue to draw on that diagram")
    add_catalogue_options(parser)
    add_force(parser)


def execute(args: Namespace) -> None:
    from ladder_likelihoods.curve.reconstruction import load

    if not args.z and not args.plot:
        raise InputError("Nothing was asked for. Give redshifts, as in `ladder predict 0.1 0.5 1`, or --plot.")
    if args.output:
        require_writable(args.output, args.force)
    curve = load(args.model)
    if args.z:
        _tabulate(curve, args)
    if args.plot:
        _draw(curve, args)


def _tabulate(curve: "Reconstruction", args: Namespace) -> None:
    from ladder_likelihoods.analysis.predictions import format_columns, prediction_columns
    from ladder_likelihoods.constants import FIDUCIAL_MB

    anchor = {name: getattr(args, name) for name in ("Mb", "H0") if getattr(args, name) is not None}
    if not anchor and not curve.holds_moduli:
        anchor = {"Mb": FIDUCIAL_MB}
    table = format_columns(prediction_columns(curve, args.z, anchor), csv=args.csv or bool(args.output))
    if args.output:
        with atomic_write(args.output) as stream:
            stream.write(f"{table}\n".encode())
    else:
        print(table, flush=True)
    for name, value in anchor.items():
        print(
            f"Distances in Mpc and H in km/s/Mpc, at {name} = {value:g}, whose own error is left out.",
            file=sys.stderr,
        )
    if not anchor:
        print("This model holds distance moduli. Give --H0 for distances and H(z).", file=sys.stderr)


def _draw(curve: "Reconstruction", args: Namespace) -> None:
    from ladder_likelihoods.analysis.figure_files import figure_files, save_figure
    from ladder_likelihoods.analysis.hubble_diagram import hubble_diagram

    files = figure_files(args.plot)
    for path in files:
        require_writable(path, args.force)
    save_figure(hubble_diagram(curve, catalogue_from(args.data, args) if args.data else None), files)
    print(f"Wrote {' and '.join(map(str, files))}.", file=sys.stderr)
