"""Write a mock catalogue of supernovae, BAO or standard sirens from a curve."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from ladder_likelihoods.cli.options import add_anchor, add_force, add_model, anchor_from, count, positive
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import require_writable, write_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "kind", nargs="?", default="supernovae", choices=("supernovae", "bao", "sirens"), help="default: %(default)s"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=".csv, .txt, or for Cobaya's sn.pantheon .dataset (default: mock_KIND)",
    )
    add_model(parser)
    add_anchor(parser)
    parser.add_argument("-n", "--size", type=count, metavar="N", help="how many redshifts (1000, 8 or 100)")
    parser.add_argument("--z-min", type=positive, metavar="Z")
    parser.add_argument("--z-max", type=positive, metavar="Z")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--distribution",
        metavar="SHAPE",
        help="catalogue (the curve's own), uniform, volume, even, or a table of z and n",
    )
    where.add_argument(
        "--redshifts", nargs="+", metavar="Z", help="the redshifts, or a table of z and, if wanted, error"
    )
    parser.add_argument(
        "--error",
        type=positive,
        metavar="E",
        help="in mag for supernovae (their scatter); as a share for BAO (0.01) and sirens (0.05)",
    )
    parser.add_argument(
        "--observables", nargs="+", default=["DM", "DH"], choices=("DM", "DH", "DV", "theta"), help="for BAO (DM DH)"
    )
    parser.add_argument("--rdrag", type=positive, default=147.09, metavar="MPC", help="for BAO (%(default)s)")
    parser.add_argument(
        "--draw-curve", action="store_true", help="use a random curve within its errors, and not the mean"
    )
    parser.add_argument("--extrapolate", action="store_true", help="allow, and mark, rows past the curve's range")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_force(parser)


def execute(args: Namespace) -> None:
    import numpy as np

    from ladder_likelihoods.arrays import whole_number
    from ladder_likelihoods.curve.reconstruction import load
    from ladder_likelihoods.mocks.files import mock_files
    from ladder_likelihoods.mocks.survey import Survey
    from ladder_likelihoods.mocks.universe import Universe

    path = args.output or Path(f"mock_{args.kind}.{'txt' if args.kind == 'bao' else 'csv'}")
    curve, rng = load(args.model), np.random.default_rng(whole_number(args.seed, "--seed", 0))
    anchor = anchor_from(args, curve)
    if not anchor and args.kind != "supernovae":
        raise InputError(f"{curve.label} lists distance moduli, so it has no scale of its own. Give --H0.")
    survey = Survey(**{field.name: getattr(args, field.name) for field in fields(Survey)})
    # Magnitudes do not depend on the scale, so any will do for supernovae.
    frame = survey.observe(Universe(curve, anchor or {"H0": 70.0}), rng)
    files = mock_files(path, frame)
    for file in files:
        require_writable(file, args.force)
    for file, text in files.items():
        write_text(file, text)
    marked = f", {frame['extrapolated'].sum()} of them extrapolated" if frame["extrapolated"].any() else ""
    scale = "".join(f", at {name} = {value:g}" for name, value in anchor.items() if args.kind != "supernovae")
    print(f"Wrote {len(frame)} rows{marked}{scale} to {', '.join(map(str, files))}.")
