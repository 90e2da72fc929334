"""Build an emulator of a Cobaya theory. An interrupted build resumes, and mpiexec shares out the runs."""

import os
from argparse import ArgumentParser, Namespace

from ladder_likelihoods.cli.options import add_force, add_packages_path, add_parallel_options, user_path
from ladder_likelihoods.files import locate, require_writable, shipped, write_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a YAML file with theory, params and products; or lcdm")
    parser.add_argument("-o", "--output", type=user_path, required=True, metavar="FILE", help="the emulator to write")
    add_parallel_options(parser)
    add_packages_path(parser)
    add_force(parser)


def execute(args: Namespace) -> None:
    path = locate(args.config, shipped("yaml/emulators", ".yaml"), "emulator configuration")
    report, figure, folder = (
        args.output.with_name(args.output.stem + end) for end in ("_hold_out.txt", "_hold_out.png", "_runs")
    )
    for file in (args.output, report, figure):
        require_writable(file, args.force)
    if args.packages_path:
        os.environ["COBAYA_PACKAGES_PATH"] = args.packages_path
    from ladder_likelihoods.adapter.processes import is_first_process
    from ladder_likelihoods.emulator.config import Config
    from ladder_likelihoods.emulator.hold_out import hold_out_table
    from ladder_likelihoods.inference.emulator_build import emulate
    from ladder_likelihoods.inference.emulator_test import model_with, verdict_on
    from ladder_likelihoods.inference.pool import with_pool
    from ladder_likelihoods.plots.files import save_figure
    from ladder_likelihoods.plots.hold_out import hold_out_figure
    from ladder_likelihoods.runs.inputs import read_yaml

    config = Config.of(read_yaml(path))
    if is_tested := "likelihood" in config.source:
        model_with(config, config.theory)  # which meets a fault in them before the build
    build = with_pool(lambda pool: emulate(config, folder, pool, args.force, not args.quiet), args.jobs)
    if not is_first_process():
        return
    build.model.save(args.output)
    table = hold_out_table(build).text() + (f"\n{verdict_on(config, args.output, args.jobs)}" if is_tested else "")
    write_text(report, table + "\n")
    save_figure(hold_out_figure(build), [figure])
    print(f"{table}\nWrote {args.output}, {report} and {figure}. The runs in {folder} may now be deleted.")
