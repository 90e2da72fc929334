"""Learn a curve from a supernova catalogue."""

from argparse import ArgumentParser, Namespace

from ladder_likelihoods.cli.options import add_catalogue_options, add_force, add_quiet, reading_options, user_path
from ladder_likelihoods.files import require_writable

_SETTINGS = {
    "knots": (int, "the most spline knots (24)"),
    "architecture": (str, "lstm or mlp (lstm)"),
    "support": (int, "the paper's K: each prediction reads K - 1 support points (32)"),
    "members": (int, "networks in the ensemble (two for each knot)"),
    "roughness": (float, "the scale of the smoothness prior; larger is freer (13)"),
    "max_steps": (int, "the most training steps (8000)"),
    "kernel": (str, "for gp: matern72, matern52, matern32, squared_exponential, gamma_exponential or compact"),
    "mean": (str, "for gp: constant, linear or quadratic in ln(1+z) (constant)"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("catalog", help="the name of a public catalogue, or a table with z, m, m_err and any z_err")
    parser.add_argument("-o", "--output", type=user_path, required=True, metavar="FILE", help="the model to write")
    add_catalogue_options(parser)
    parser.add_argument(
        "--method", default="ladder", help="ladder, the network (default); spline, its loss solved directly; or gp"
    )
    parser.add_argument(
        "--clip",
        action="store_true",
        help="leave out outliers and too vague redshifts, and list them, in place of refusing",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    for name, (kind, meaning) in _SETTINGS.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=kind, metavar="NAME" if kind is str else "N", help=meaning
        )
    add_quiet(parser)
    add_force(parser)


def execute(args: Namespace) -> None:
    require_writable(args.output, args.force)
    from ladder_likelihoods.datasets.lookup import read
    from ladder_likelihoods.learn import clipped_text, settings_of, train_catalogue

    settings = {name: getattr(args, name) for name in _SETTINGS if getattr(args, name) is not None}
    settings_of(args.method, settings)
    catalogue = read(args.catalog, "supernovae", **reading_options(args))
    require_writable(args.output, args.force)  # now that the inputs are known
    print(catalogue.summary, flush=True)
    curve = train_catalogue(catalogue, args.method, args.seed, clip=args.clip, progress=not args.quiet, **settings)
    if clipped := curve.provenance.get("clipped"):
        print(clipped_text(clipped))
    curve.save(args.output)
    print(f"Wrote {args.output}, valid from z = {curve.z_min:g} to {curve.z_max:g}.")
    print(f"chi2 = {curve.provenance['diagnostics']['chi2']:.1f} for {curve.statistics.count} rows.")
    if curve.holds_moduli:
        print("The catalogue holds distance moduli, so this model takes `anchor: H0`.")
        if (nearest := curve.trained_z.min()) > 0.06:
            print(
                f"Below z = {nearest:g} the curve rests on its prior, and so does H0. Give H0 a wide prior, and let "
                "BAO with a prior on rdrag set the scale."
            )
