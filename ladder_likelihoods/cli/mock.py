"""Write a mock catalogue of supernovae, BAO or standard sirens from a curve."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladder_likelihoods.cli.options import add_anchor, add_force, add_model, anchor_from, count, positive
from ladder_likelihoods.errors import InputError, require_choice, unknown
from ladder_likelihoods.files import require_writable, write_text

if TYPE_CHECKING:
    from ladder_likelihoods.analysis.mocks import Universe
    from ladder_likelihoods.arrays import Array

# The default number of redshifts, their distribution, and the error as a share of the distance.
_DEFAULTS = {"supernovae": (1000, "catalogue", None), "bao": (8, "even", 0.01), "sirens": (100, "volume", 0.05)}
_MOST = {"supernovae": 2_000_000, "bao": 500, "sirens": 2_000_000}
_BAO = {"DM": "DM_over_rs", "DH": "DH_over_rs", "DV": "DV_over_rs", "theta": "theta_deg"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", default="supernovae", choices=_DEFAULTS, help="default: %(default)s")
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
    parser.add_argument("--observables", nargs="+", default=["DM", "DH"], choices=_BAO, help="for BAO (DM DH)")
    parser.add_argument("--rdrag", type=positive, default=147.09, metavar="MPC", help="for BAO (%(default)s)")
    parser.add_argument(
        "--draw-curve", action="store_true", help="use a random curve within its errors, and not the mean"
    )
    parser.add_argument("--extrapolate", action="store_true", help="allow, and mark, rows past the curve's range")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_force(parser)


def execute(args: Namespace) -> None:
    import numpy as np

    from ladder_likelihoods.analysis import mock_files, mocks
    from ladder_likelihoods.arrays import whole_number
    from ladder_likelihoods.curve.reconstruction import load

    path = args.output or Path(f"mock_{args.kind}.{'txt' if args.kind == 'bao' else 'csv'}")
    require_choice(
        f"format for {args.kind}",
        path.suffix.lower(),
        (".txt", ".dat") if args.kind == "bao" else (".csv", ".txt", ".dat", ".dataset"),
    )
    curve, rng = load(args.model), np.random.default_rng(whole_number(args.seed, "--seed", 0))
    anchor = anchor_from(args, curve)
    if not anchor and args.kind != "supernovae":
        raise InputError(f"{curve.label} lists distance moduli, so it has no scale of its own. Give --H0.")
    universe = mocks.Universe(curve, anchor or {"H0": 70.0})
    z, errors = _redshifts(universe, args, rng)
    if not args.extrapolate:
        curve.checked(z, advice="Keep within it, or add --extrapolate.")
    if args.error or (errors is None and args.kind != "supernovae"):
        errors = np.full(len(z), args.error or _DEFAULTS[args.kind][2])
    if args.kind == "supernovae" and errors is None and curve.label == "union3":
        raise InputError("The rows of union3 are bins, so its curve knows no scatter of one supernova. Give --error.")
    universe = universe.redrawn(rng) if args.draw_curve else universe
    if args.kind == "bao":
        if errors.max() > 0.2:
            raise InputError(
                f"BAO errors are shares of the value, such as 0.01, and at most 0.2, not {errors.max():g}."
            )
        each, observables = len(args.observables), np.tile([_BAO[name] for name in args.observables], len(z))
        frame = mocks.mock_bao(universe, z.repeat(each), observables, errors.repeat(each), args.rdrag, rng)
    else:
        frame = (mocks.mock_sirens if args.kind == "sirens" else mocks.mock_supernovae)(universe, z, errors, rng)
    writer = (
        mock_files.bao_files
        if args.kind == "bao"
        else mock_files.dataset_files
        if path.suffix == ".dataset"
        else mock_files.table_files
    )
    files = writer(path, frame)
    for file in files:
        require_writable(file, args.force)
    for file, text in files.items():
        write_text(file, text)
    marked = f", {frame['extrapolated'].sum()} of them extrapolated" if frame["extrapolated"].any() else ""
    scale = "".join(f", at {name} = {value:g}" for name, value in anchor.items() if args.kind != "supernovae")
    print(f"Wrote {len(frame)} rows{marked}{scale} to {', '.join(map(str, files))}.")


def _redshifts(universe: "Universe", args: Namespace, rng: Any) -> tuple["Array", Any]:
    import numpy as np

    from ladder_likelihoods.analysis.mock_redshifts import draw_redshifts, read_distribution, read_redshifts
    from ladder_likelihoods.arrays import finite_array
    from ladder_likelihoods.data.selection import in_redshift_range

    size, shape = args.size or _DEFAULTS[args.kind][0], args.distribution or _DEFAULTS[args.kind][1]
    if args.redshifts:
        listed = Path(args.redshifts[0]).is_file()
        z, errors = read_redshifts(args.redshifts[0]) if listed else (finite_array(args.redshifts, "--redshifts"), None)
        if z.min() <= 0:
            raise InputError(f"Redshifts must be positive, not {z.min():g}.")
        keep = in_redshift_range(z, args.z_min, args.z_max)
        size = keep.sum()
    if size > _MOST[args.kind]:
        raise InputError(f"{size} redshifts are past the limit of {_MOST[args.kind]} for {args.kind}.")
    if args.redshifts:
        return z[keep], None if errors is None else errors[keep]
    trained, shapes = universe.curve.trained_z, ("catalogue", "uniform", "volume", "even")
    if shape not in shapes and not Path(shape).is_file():
        raise unknown("distribution", shape, shapes, "; or give the path of a table with z and n")
    span = trained if shape in shapes else read_distribution(shape)[0]
    low, high = args.z_min or max(span.min(), span.max() / 8 if args.kind == "bao" else 1e-3), args.z_max or span.max()
    if not low < high:
        raise InputError(f"The range from z = {low:g} to {high:g} is empty. Correct --z-min or --z-max.")
    if not args.extrapolate:
        universe.curve.checked([low, high], advice="Set --{option} {limit}, or add --extrapolate.")
    if shape == "catalogue" and not args.distribution and (args.z_max or 0) > trained.max():
        shape = "uniform"
    return np.linspace(low, high, size) if shape == "even" else draw_redshifts(
        universe, shape, size, low, high, rng
    ), None
