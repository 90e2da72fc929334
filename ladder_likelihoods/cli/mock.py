"""Write a mock catalogue of supernovae, BAO or standard sirens from a curve."""

from argparse import ArgumentParser, Namespace

import ladder_likelihoods as ll
from ladder_likelihoods.cli.options import add_anchor, add_force, add_model, count, positive, user_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "kind", nargs="?", default="supernovae", choices=("supernovae", "bao", "sirens"), help="default: %(default)s"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=user_path,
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
    options = {name: value for name, value in vars(args).items() if name != "command"}
    path = args.output or f"mock_{args.kind}.{'txt' if args.kind == 'bao' else 'csv'}"
    frame = ll.mock(**options | {"output": path})
    marked = f", {frame['extrapolated'].sum()} of them extrapolated" if frame["extrapolated"].any() else ""
    scale = "".join(f", at {name} = {value:g}" for name, value in frame.attrs["scale"].items())
    print(f"Wrote {len(frame)} rows{marked}{scale} to {', '.join(frame.attrs['files'])}.")
