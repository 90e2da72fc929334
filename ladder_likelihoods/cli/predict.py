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
        "--chain", type=user_path, action="append", metavar="DIR", help="the same for this run; may be repeated"
    )
    parser.add_argument(
        "--source", choices=("ladder", "cosmology"), help="for a run that has both, its curve (default) or cosmology"
    )
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("-o", "--output", type=user_path, metavar="FILE", help="write the table to a CSV file")
    parser.add_argument(
        "--plot", type=user_path, nargs="?", const=True, metavar="FILE", help="draw the Hubble diagram, or the bands"
    )
    parser.add_argument("--data", metavar="CATALOG", help="a catalogue to draw on the Hubble diagram")
    parser.add_argument("--labels", nargs="+", metavar="TEXT", help="in the plot: each run, or the curve and --data")
    add_catalogue_options(parser)
    add_force(parser)


def execute(args: Namespace) -> None:
    bands = args.expansion or args.chain
    if not (args.z or args.plot or bands):
        raise InputError("Nothing was asked for. Give redshifts, as in `ladder predict 0.1 0.5 1`, or --plot.")
    if args.chain and (args.Mb, args.H0, args.model) != (None, None, "pantheonplus"):
        raise InputError("A chain brings its own model and scale. Leave out --model, --Mb and --H0.")
    if args.source and not args.chain:
        raise InputError("--source chooses between the curve and the cosmology of a run. Give --chain too.")
    if args.labels and not args.plot:
        raise InputError("--labels are for a figure. Add --plot.")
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

        catalogue = ll.data(args.data, "supernovae", **reading_options(args)) if args.data else None
        figure = hubble_diagram(curve, catalogue, args.labels)
    return text, figure, ""


def _expansion(args: Namespace) -> tuple[str, Any, str]:
    """The table, the figure and the runs' problems."""
    from ladder_likelihoods.results.expansion import expansion

    sources: list[Any]
    if args.chain:
        results = [ll.load_run(chain) for chain in args.chain]
        sources = [partial(result.expansion, source=args.source) for result in results]
        verdict = "\n".join(filter(None, (result.verdict() for result in results)))
    else:
        curve, anchor = _curve_and_anchor(args)
        curve.comoving_distance(curve.z_min, **anchor)  # refuses a missing scale before any note on it
        sources, verdict = [partial(expansion, curve, **anchor)], ""
        _note_scale(anchor)
    wholes = [bands_at(None) for bands_at in sources] if args.plot or not args.z else []
    tables = [bands_at(args.z or wholes[index].z[::9].round(2)) for index, bands_at in enumerate(sources)]
    labels = args.labels
    if len(sources) > 1:
        from ladder_likelihoods.results.figures import run_labels

        labels = run_labels(results, labels)
    figure = wholes[0].figure(*wholes[1:], labels=labels) if args.plot else None
    return _tables_text(tables, labels, bool(args.csv or args.output)), figure, verdict


def _tables_text(tables: list[Any], labels: list[str], csv: bool) -> str:
    """Of several runs, each table is under its label, or in CSV beside it."""
    import pandas as pd

    from ladder_likelihoods.text_tables import csv_text

    if len(tables) == 1:
        return tables[0].to_csv().rstrip("\n") if csv else str(tables[0])
    if not csv:
        return "\n\n".join(f"# {label}\n{table}" for label, table in zip(labels, tables, strict=True))
    frames = pd.concat([table.to_frame() for table in tables], keys=labels, names=["run"])
    return csv_text(frames.reset_index("run")).rstrip("\n")
