"""Sample a shipped run or a Cobaya YAML file, print the limits and draw the triangle plot."""

import logging
import re
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ladder_likelihoods import COMPONENTS
from ladder_likelihoods.cli.options import add_packages_path, count, user_path
from ladder_likelihoods.cli.plot import report
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import locate, read_text, require_writable, shipped

# What to do about those of Cobaya's messages that say only what is wrong.
_ADVICE = {
    r"Requirement ladder_": "Add ladder_likelihoods.LadderDistances under `theory`.",
    r"Requirement H0 of": "The anchor is missing: add H0 under `params`, with a prior or a value.",
    r"Requirement rdrag of": "Add rdrag under `params`, such as {prior: {min: 100, max: 200}}, or compute it.",
    r"Requirement (Hubble|angular_diameter_distance|Omega_\w+) of": (
        "Add a cosmology under `theory`: ladder_likelihoods.Background, camb or classy."
    ),
    r"Requirement (Cl|Pk_\w+) of": "Add camb, classy or ladder_likelihoods.Emulator under `theory`.",
    r"Requirement \w+ of \S+ is not provided": "Add it under `params`, or use a theory that has it.",
    r"Could not find anything to use input": "Remove it from `params`, correct its name, or add what uses it.",
    r"Old and new run information": (
        "The YAML, a model or a data file has changed since these chains were made. Restore it, or start anew with "
        "--force or -o."
    ),
    r"'ladder_likelihoods\.\w+' could not be found": f"Choose from: {', '.join(COMPONENTS)}.",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="NAME_OR_YAML", help="leave out to list the shipped runs")
    parser.add_argument(
        "-o", "--output", type=user_path, metavar="DIR", help="default: the YAML's `output`, or else chains/NAME"
    )
    again = parser.add_mutually_exclusive_group()
    again.add_argument("-f", "--force", action="store_true", help="delete this run's existing chains")
    again.add_argument("-r", "--resume", action="store_true", help="continue this run's existing chains")
    parser.add_argument("--seed", type=int, metavar="N", help="seed the sampler")
    parser.add_argument("--max-samples", type=count, metavar="N", help="stop each chain at N samples, converged or not")
    add_packages_path(parser)


def execute(args: Namespace) -> None:
    runs = shipped("yaml", ".yaml")
    if args.run is None:
        for name, path in runs.items():
            print(f"{name:24}{read_text(path).splitlines()[0].removeprefix('# ')}")
        return
    path = locate(args.run, runs, "run")
    from cobaya import mpi
    from cobaya.log import LoggedError, logger_setup

    # Before GetDist is imported, or it installs a second handler and every line appears twice.
    logger_setup()
    try:
        info, root = _plan(path, args)
        _sample(info, root)
    except (LoggedError, mpi.OtherProcessError) as error:
        raise InputError(_with_advice(str(error))) from None
    if mpi.is_main_process():
        _summarise(root, info)


def _plan(path: Path, args: Namespace) -> tuple[dict[str, Any], Path]:
    """Cobaya's input with the command's options applied, and the root of its output."""
    from ladder_likelihoods.runs.driver import read_yaml

    info = read_yaml(path)
    for block in ("likelihood", "sampler"):
        if not isinstance(info, dict) or not isinstance(info.get(block), dict) or not info[block]:
            raise InputError(f"{path} has no `{block}` block. See the shipped runs for the form of one.")
    root = Path(str(info.get("output") or f"chains/{path.stem}/"))
    if args.output or not info.get("output") or str(info["output"]).endswith("/"):
        root = (args.output or root) / path.stem
    # Only the command line may delete chains: a `force: true` left in a file would do it on every run.
    info |= {
        "output": str(root),
        "force": args.force,
        "resume": not args.force and bool(args.resume or info.get("resume")),
    }
    if args.packages_path:
        info["packages_path"] = args.packages_path
    given = {name: getattr(args, name) for name in ("seed", "max_samples") if getattr(args, name) is not None}
    info["sampler"] = {name: {**(options or {}), **given} for name, options in info["sampler"].items()}
    return info, root


def _sample(info: dict[str, Any], root: Path) -> None:
    import cobaya
    from cobaya import mpi

    from ladder_likelihoods.runs.chains import chain_files
    from ladder_likelihoods.runs.repair import kept_whole

    require_writable(Path(f"{root}.updated.yaml"), force=True)
    # Under MPI, no process may start to write until all have looked.
    exists = any(mpi.allgather(bool(chain_files(root))))
    if exists and not (info["force"] or info["resume"] or "minimize" in info["sampler"]):
        raise InputError(
            f"{root} already has chains. Add --resume to continue them or --force to replace them, "
            "or choose another folder with -o."
        )
    _rehearse(info)
    # Without chains, an earlier attempt left only its records, and Cobaya would refuse to start beside them.
    if not exists and "mcmc" in info["sampler"]:
        info = info | {"force": True, "resume": False}
    with kept_whole(root, info["resume"]) if mpi.is_main_process() else nullcontext():
        mpi.sync_processes()
        cobaya.run(info)


def _rehearse(info: dict[str, Any]) -> None:
    """Meet any fault in the input now: Cobaya deletes and writes files before it builds the model."""
    from cobaya import get_model
    from cobaya.input import update_info
    from cobaya.log import NoLogging
    from cobaya.sampler import get_sampler

    with NoLogging(logging.CRITICAL):
        try:
            update_info(info)
            with get_model({key: info[key] for key in info.keys() - {"output", "sampler", "force", "resume"}}) as model:
                if "mcmc" in info["sampler"]:
                    get_sampler(info["sampler"], model, packages_path=info.get("packages_path"))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"Cobaya cannot build this run ({error}). Check the form of its blocks.") from None


def _with_advice(message: str) -> str:
    message = message.removesuffix("!\nUse --allow-changes to proceed anyway.")  # an option of cobaya-run alone
    for pattern, advice in _ADVICE.items():
        if re.match(pattern, message):
            return f"{message.removesuffix('.')}. {advice}"
    return message


def _summarise(root: Path, info: dict[str, Any]) -> None:
    from ladder_likelihoods.plots.files import save_figure
    from ladder_likelihoods.runs.burst_figures import burst_figures
    from ladder_likelihoods.runs.chains import load_run, runs_in
    from ladder_likelihoods.runs.dark_energy import dark_energy_figures

    if {"minimize", "evaluate"} & set(info["sampler"]) or info.get("test"):
        return
    # Runs that share a folder must not replace each other's plot.
    prefix = "" if runs_in(root.parent) == [root] else f"{root.name}_"
    run = load_run(root)

    def files(name: str) -> list[Path]:
        return [root.parent / f"{prefix}{name}.{suffix}" for suffix in ("png", "pdf")]

    if report([run], None, files("triangle")):
        for name, figure in (burst_figures(run) | dark_energy_figures(run)).items():
            save_figure(figure, files(name))
            print(f"Wrote {files(name)[0]} and .pdf.")
