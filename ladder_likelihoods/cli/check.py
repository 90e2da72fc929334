"""Test whether supernovae, BAO or chronometers are consistent with a curve."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import ladder_likelihoods as ll
from ladder_likelihoods.cli.options import add_catalogue_options, add_force, add_model, reading_options, user_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="supernovae, BAO or chronometers, by name or as a file")
    add_model(parser)
    parser.add_argument(
        "--kind",
        choices=("supernovae", "bao", "chronometers"),
        help="what a file holds (default: BAO if it names BAO observables)",
    )
    parser.add_argument(
        "-o",
        "--plot",
        type=user_path,
        metavar="FILE",
        help="where to draw the residuals (default: check_DATA.png, if it is new)",
    )
    parser.add_argument("--labels", nargs=2, metavar=("DATA", "CURVE"), help="their names in the figure")
    add_catalogue_options(parser)
    parser.add_argument(
        "--rs-fid", type=float, metavar="MPC", help="for BAO: the fiducial sound horizon that the file is scaled by"
    )
    add_force(parser)


def execute(args: Namespace) -> None:
    from ladder_likelihoods.plots.files import new_figure_files, save_figure

    files = new_figure_files(args.plot, args.force) if args.plot else [Path(f"check_{Path(args.data).stem}.png")]
    check = ll.check(args.data, args.model, kind=args.kind, rs_fid=args.rs_fid, **reading_options(args))
    print(check, flush=True)
    if not args.plot and not args.force and files[0].exists():
        print(f"{files[0]} exists, so the residuals were not drawn. Add --force, or give another name with -o.")
    else:
        save_figure(check.figure(args.labels), files)
        print(f"Wrote {' and '.join(map(str, files))}.")
