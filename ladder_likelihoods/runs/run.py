"""`ll.run`: from an input to a Result. No file is touched until the model is built and the root is locked."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from cobaya import mpi
from cobaya.yaml import InputSyntaxError, yaml_load

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.adapter.advice import advising, building
from ladder_likelihoods.adapter.internals import Info
from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, protecting_inputs, require_writable, shipped
from ladder_likelihoods.inference.minimize import best_fit, minimizer, reference_point
from ladder_likelihoods.parameters import MODE
from ladder_likelihoods.results.chains import Chains
from ladder_likelihoods.results.record import Record
from ladder_likelihoods.results.result import Result
from ladder_likelihoods.results.root import Root
from ladder_likelihoods.runs.inputs import ADAPTIVE, as_begun, choose_sampler, read_input
from ladder_likelihoods.runs.output import RunOutput
from ladder_likelihoods.runs.progress import progress_bar, run_log


@protecting_inputs()
def run(
    source: PathLike | Mapping[str, Any],
    changes: Mapping[str, Any] | None = None,
    *,
    sampler: str | None = None,
    seed: int | None = None,
    max_samples: int | None = None,
    output: PathLike | bool | None = None,
    force: bool = False,
    resume: bool = False,
    verbose: bool = False,
    packages_path: PathLike | None = None,
    _started: Callable[[], None] = lambda: None,
) -> Result:
    """Sample or minimise a posterior. Under MPI, every process calls this, and every one gets the result.

    Args:
        source: The name of a shipped run, the path of a Cobaya YAML file, or Cobaya's input as a dict.
        changes: New values under dotted keys, as in {'likelihood.BAOCalibration.data': 'desi_dr1'}. Our components
            go by their short names. For a whole component, parameter or prior, None removes it and {} adds it.
        sampler: 'adaptive', 'mcmc', 'minimize' or 'evaluate', in place of the run's own.
        seed: The same seed gives the same samples.
        max_samples: Stop each chain at this many samples, converged or not.
        output: A folder for the chains and for NAME.result.json, where NAME is that of the run's file, or 'run'.
            True takes the run's own `output`, or else chains/NAME. By default nothing is written.
        force: Replace the files that an earlier attempt at this run wrote there. No other file is ever replaced.
        resume: Continue the chains that are there, with their own sampler. A shipped run goes on as it began.
        verbose: Show Cobaya's whole log, in place of its warnings and a progress bar.
        packages_path: Cobaya's packages folder, for stock likelihoods. The default is $COBAYA_PACKAGES_PATH.

    Returns:
        The `Result`. Look at its `problems` before you quote its limits.

    Raises:
        InputError: The input is wrong, or the output is in use or in the way. Nothing was lost.
    """
    name, info = read_input(source, changes)
    if info.pop("test", None):
        sampler, output = "evaluate", None
    if force and resume:
        raise InputError("force replaces the chains, and resume continues them. Choose one.")
    # Only the caller may delete chains: a `force: true` left in a file would do it on every run.
    resume = not force and bool(resume or info.get("resume"))
    root, debug = _root(name, info.get("output"), output), info.get("debug")
    if resume and root and "sampler" in (begun := _input_at(root)):
        is_shipped = isinstance(source, str) and source in shipped("yaml", ".yaml")
        info = (
            read_input(as_begun(info, begun, whole=True), changes)[1]
            if is_shipped
            else as_begun(info, begun, whole=False)
        )
    kind = choose_sampler(info, sampler)
    info = {key: value for key, value in info.items() if key not in ("output", "force", "resume", "debug")}
    if packages_path:
        info["packages_path"] = str(Path(packages_path).expanduser())
    if seed is not None:
        info["sampler"][kind]["seed"] = whole_number(seed, "The seed", 0)
    if max_samples is not None and kind not in ("minimize", "evaluate"):
        info["sampler"][kind]["max_samples"] = whole_number(max_samples, "max_samples", 1)
    if isinstance(debug, str) and mpi.is_main_process():
        require_writable(Path(debug), force or resume)
    verbose = verbose or debug is True or isinstance(debug, str)
    with advising(), run_log(verbose, debug), internals.processes_together(), ExitStack() as stack:
        with building():
            updated = internals.with_defaults(info)
            model = internals.build_model(updated)
            cls = (
                minimizer() if kind == "minimize" else internals.component_class(kind, "sampler", info["sampler"][kind])
            )
            if kind == "evaluate":
                _choose_point(model, updated["sampler"][kind])
            if root and kind in (ADAPTIVE, "mcmc", "minimize", "evaluate"):
                _rehearse(cls, updated, model, resume)
        calls = internals.count_calls(model)
        files = stack.enter_context(RunOutput(root, kind, info["sampler"][kind], force, resume)) if root else None
        with building():
            driver, record = files.start(cls, info, updated, model) if files else _in_memory(cls, updated, model)
        _started()  # a grid then marks the files as its own
        started = time.perf_counter()
        with progress_bar(driver, name, not verbose):
            driver.run()
        saved = Record(record, Path.cwd(), model)
        earlier = files.earlier_evaluations if files else 0
        evaluations = sum(mpi.allgather(calls()))
        chains = Chains.of_sampler(driver, saved, None if earlier is None else earlier + evaluations)
        result = Result(root.name if root else name, saved, chains, root, seconds=time.perf_counter() - started)
        if root:
            mpi.from_root(result.write_summary)()
    return result


def _root(name: str, own: Any, output: PathLike | bool | None) -> Root | None:
    if output is None or output is False:
        return None
    if output is not True:
        return Root(Path(output).expanduser(), name)
    own = str(own or f"chains/{name}/")
    path = Path(own).expanduser()
    return Root(path, name) if own.endswith("/") or not path.name else Root(path.parent, path.name)


def _input_at(root: Root) -> Info:
    """What the chains there were begun with, if there are any and that can be read."""
    with suppress(OSError, InputSyntaxError, TypeError, ValueError):
        if root.chains() or root.has_journal:
            return dict(yaml_load(root.file(".input.yaml").read_text(encoding="utf-8")))
    return {}


def _in_memory(cls: Any, updated: Info, model: Any) -> tuple[Any, Info]:
    driver = internals.build_sampler(cls, updated, model)
    return driver, internals.record_of(updated, model, driver)


def _rehearse(cls: Any, updated: Info, model: Any, resume: bool) -> None:
    """Meet any fault in the sampler's options while the files of an earlier attempt are still there."""
    options = next(iter(updated["sampler"].values()))
    changes = {"measure_speeds": False} | ({"covmat": None} if resume else {}) if "measure_speeds" in options else {}
    with internals.silence():
        internals.build_sampler(cls, updated, model, **changes)


def _choose_point(model: Any, options: Info) -> None:
    """One evaluation is made at the centre of each `ref`, with the modes at their best there, and not at random."""
    if options["N"] != 1:
        return
    names, given = list(model.parameterization.sampled_params()), options["override"] or {}
    point = np.array(
        [given.get(name, centre) for name, centre in zip(names, reference_point(model), strict=True)], dtype=float
    )
    if model.logpost(point) == -np.inf:
        raise InputError(
            f"The posterior is zero at {dict(zip(names, point.tolist(), strict=True))}. Change `ref` or `override`."
        )
    modes = [name for name in names if MODE.fullmatch(name) and name not in given]
    options["override"] = dict(zip(names, best_fit(model, point, free=modes).point.tolist(), strict=True)) | given
