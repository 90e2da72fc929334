"""Print or draw magnitudes, distances and the expansion history, from a curve or from a run."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

import ladder_likelihoods as ll
from ladder_likelihoods.cli.options import (
    add_anchor,
    add_catalogue_options,
    add_force,
    add_model,
    reading_options,
    user_path,
)
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import require_writable, write_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("z", type=float, nargs="*", metavar="Z", help="redshifts")
    add_model(parser)
    add_anchor(parser)
    parser.add_argument("--expansion", action="store_true", help="give H(z), q(z) and Om(z) with their bands")
    parser.add_argument(
        "--chain", type=user_path, metavar="DIR", help="the same, after this run's data have constrained the curve"
    )
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("-o", "--output", type=user_path, metavar="FILE", help="write the table to a CSV file")
    parser.add_argument(
        "--plot", type=user_path, nargs="?", const=True, metavar="FILE", help="draw the Hubble diagram, or the bands"
    )
    parser.add_argument("--data", metavar="CATALOG", help="a catalogue to draw on the Hubble diagram")
    add_catalogue_options(parser)
    add_force(parser)


def execute(args: Namespace) -> None:
    bands = args.expansion or args.chain
    if not (args.z or args.plot or bands):
        raise InputError("Nothing was asked for. Give redshifts, as in `ladder predict 0.1 0.5 1`, or --plot.")
    if args.chain and (args.Mb, args.H0, args.model) != (None, None, "pantheonplus"):
        raise InputError("A chain brings its own model and scale. Leave out --model, --Mb and --H0.")
    if args.output:
        require_writable(args.output, args.force)
    if args.plot:
        from ladder_likelihoods.plots.files import new_figure_files, save_figure

        default = Path("expansion" if bands else "hubble_diagram")
        files = new_figure_files(default if args.plot is True else args.plot, args.force)
    text, figure, verdict = _expansion(args) if bands else _distances(args)
    if text and args.output:
        write_text(args.output, text + "\n")
    elif text:
        print(text, flush=True)
    if args.plot:
        save_figure(figure, files)
        print(f"Wrote {' and '.join(map(str, files))}.", file=sys.stderr)
    if verdict:
        print(verdict, file=sys.stderr)


def _curve_and_anchor(args: Namespace) -> tuple[Any, dict[str, float]]:
    from ladder_likelihoods.curve.reconstruction import load

    curve = load(args.model)
    return curve, curve.scale(args.Mb, args.H0)


def _note_scale(anchor: dict[str, float]) -> None:
    for name, value in anchor.items():
        print(
            f"Distances in Mpc and H in km/s/Mpc, at {name} = {value:g}, whose own error is left out.", file=sys.stderr
        )
    if not anchor:
        print("This model holds distance moduli. Give --H0 for distances and H(z).", file=sys.stderr)


def _distances(args: Namespace) -> tuple[str, Any, str]:
    from ladder_likelihoods.curve.predictions import format_columns, prediction_columns

    curve, anchor = _curve_and_anchor(args)
    text, figure = "", None
    if args.z:
        text = format_columns(prediction_columns(curve, args.z, anchor), bool(args.csv or args.output))
        _note_scale(anchor)
    if args.plot:
        from ladder_likelihoods.plots.hubble_diagram import hubble_diagram

        figure = hubble_diagram(curve, ll.data(args.data, "supernovae", **reading_options(args)) if args.data else None)
    return text, figure, ""


def _expansion(args: Namespace) -> tuple[str, Any, str]:
    """The table, the figure and the run's problems."""
    from ladder_likelihoods.runs.expansion import CurveDraws

    if args.chain:
        result = ll.load_run(args.chain)
        bands_at, verdict = result.expansion, result.verdict()
    else:
        curve, anchor = _curve_and_anchor(args)
        bands_at, verdict = partial(CurveDraws.alone(curve, anchor).expansion, f"{curve.label} alone"), ""
        _note_scale(anchor)
    whole: Any = bands_at(None) if args.plot or not args.z else None
    table = bands_at(args.z or whole.z[::9].round(2))
    text = table.to_csv().rstrip("\n") if args.csv or args.output else str(table)
    return text, whole.figure() if args.plot else None, verdict
