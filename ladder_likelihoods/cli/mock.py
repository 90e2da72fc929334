"""Write a mock catalogue of supernovae, BAO or standard sirens, from a curve or a cosmology."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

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
    parser.add_argument(
        "--cosmology",
        type=_parameters,
        metavar="NAME=VALUE,...",
        help="the truth, in place of the curve, as in H0=70,omegam=0.3,w=-0.9; also wa, omk, mnu, nnu, ombh2, omch2",
    )
    parser.add_argument("--noiseless", action="store_true", help="the true values with their errors, for a forecast")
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
        type=_errors,
        metavar="E",
        help="in mag for supernovae (their scatter); as a share for sirens (0.05) and BAO (0.01, or as in 0.01,0.02 "
        "one for each observable)",
    )
    parser.add_argument(
        "--systematics",
        type=_number_or_path,
        metavar="MAG_OR_FILE",
        help="for supernovae: an error shared within each bin of 0.1 in z, or a table of z and 1 sigma shifts",
    )
    parser.add_argument(
        "--observables", nargs="+", default=["DM", "DH"], choices=("DM", "DH", "DV", "theta"), help="for BAO (DM DH)"
    )
    parser.add_argument("--correlation", type=float, metavar="R", help="for BAO: of DM with DH (0; DESI has -0.4)")
    parser.add_argument("--rdrag", type=positive, metavar="MPC", help="for BAO (what DESI measures at this scale)")
    parser.add_argument(
        "--draw-curve", action="store_true", help="use a random curve within its errors, and not the mean"
    )
    parser.add_argument("--extrapolate", action="store_true", help="allow, and mark, rows past the curve's range")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_force(parser)


def execute(args: Namespace) -> None:
    options = {name: value for name, value in vars(args).items() if name != "command"}
    default = f"mock_bao{'_mean' * bool(args.correlation)}.txt" if args.kind == "bao" else f"mock_{args.kind}.csv"
    path = args.output or Path(default)
    frame = ll.mock(**options | {"output": path})
    marked = f", {frame['extrapolated'].sum()} of them extrapolated," if frame["extrapolated"].any() else ""
    print(f"Wrote {len(frame)} {'noiseless ' * args.noiseless}rows{marked} to {', '.join(frame.attrs['files'])}.")
    if scale := frame.attrs["scale"]:
        print(f"The truth has {', '.join(f'{name} = {value:g}' for name, value in scale.items())}.")


def _parameters(text: str) -> dict[str, float]:
    try:
        pairs = [(name.strip(), float(value)) for name, value in (pair.split("=") for pair in text.split(","))]
    except ValueError:
        raise ArgumentTypeError(f"write it as omegam=0.3,w=-0.9, not {text}") from None
    if len(dict(pairs)) < len(pairs):
        raise ArgumentTypeError(f"give each parameter once, not {text}")
    return dict(pairs)


def _errors(text: str) -> list[float]:
    return [positive(each) for each in text.split(",")]


def _number_or_path(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        return user_path(text)
