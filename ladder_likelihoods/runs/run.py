"""`ll.run`: from an input to a Result. No file is touched until the model is built and the root is locked."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.yaml import InputSyntaxError, yaml_load

from ladder_likelihoods.adapter.advice import advising, building
from ladder_likelihoods.adapter.inputs import Info, component_class, with_defaults
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.processes import (
    from_every_process,
    is_first_process,
    on_first_process,
    processes_together,
)
from ladder_likelihoods.adapter.samplers import Driver
from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, protecting_inputs, require_writable, shipped
from ladder_likelihoods.inference.minimize import best_fit, minimizer
from ladder_likelihoods.results.chains import Chains
from ladder_likelihoods.results.record import Record, sampler_of
from ladder_likelihoods.results.result import Result
from ladder_likelihoods.run_files import Root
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
            It is refused unless the model still gives the numbers that they hold.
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
    if resume and root and "sampler" in (begun := input_at(root)):
        if isinstance(source, str) and source in shipped("yaml", ".yaml"):
            info = read_input(as_begun(info, begun, whole=True), changes)[1]
        else:
            info = as_begun(info, begun, whole=False)
    info = with_options(info, sampler, seed, max_samples, packages_path)
    if isinstance(debug, str) and is_first_process():
        require_writable(Path(debug), force or resume)
    verbose = verbose or debug is True or isinstance(debug, str)
    with running(info, verbose, debug):
        return PreparedRun(info).sample(root.name if root else name, root, force, resume, shows_bar=not verbose)


def with_options(
    info: Info, sampler: str | None, seed: int | None, max_samples: int | None, packages_path: PathLike | None
) -> Info:
    """The input with one sampler and these options of `run`, and without the keys that concern its output."""
    info = {key: value for key, value in info.items() if key not in ("output", "force", "resume", "debug")}
    kind = choose_sampler(info, sampler)
    if packages_path:
        info["packages_path"] = str(Path(packages_path).expanduser())
    if seed is not None:
        info["sampler"][kind]["seed"] = whole_number(seed, "The seed", 0)
    if max_samples is not None and kind not in ("minimize", "evaluate"):
        info["sampler"][kind]["max_samples"] = whole_number(max_samples, "max_samples", 1)
    return info


@contextmanager
def running(info: Info, verbose: bool = False, debug: Any = None) -> Iterator[None]:
    """Where a `PreparedRun` is made and sampled: with our log and our errors, and with all processes together."""
    with advising(info), run_log(verbose, debug), processes_together():
        yield


class PreparedRun:
    """An input from `with_options`, with its model built. Making it meets most faults, and touches no file."""

    def __init__(self, info: Info):
        self.info, (self.sampler, options) = info, sampler_of(info)
        with building():
            self.updated = with_defaults(info)
            self.model = ModelView.built_from(self.updated)
            if self.sampler == "minimize":
                self._sampler_class = minimizer()
            else:
                self._sampler_class = component_class(self.sampler, "sampler", options)
            if self.sampler == "evaluate":
                _choose_point(self.model, sampler_of(self.updated)[1])

    def sample(self, name: str, root: Root | None, force: bool, resume: bool, shows_bar: bool) -> Result:
        """Run the sampler, with its files at the `root` if there is one."""
        with ExitStack() as stack:
            earlier: int | None = 0
            with building():
                if root:
                    self._rehearse(resume)
                count = self.model.count_evaluations()
                if root:
                    files = stack.enter_context(RunOutput(root, *sampler_of(self.info), force, resume))
                    driver = files.start(self._sampler_class, self.info, self.updated, self.model)
                    earlier = files.earlier_evaluations
                else:
                    driver = Driver(self._sampler_class, self.updated, self.model)
            with progress_bar(driver, name, shows_bar):
                driver.run()
            evaluations = sum(from_every_process(count()))
            chains = Chains.of_sampler(driver, None if earlier is None else earlier + evaluations)
            result = Result(name, Record(driver.record, Path.cwd(), self.model), chains, root, is_reproduced=True)
            if root:
                on_first_process(result.write_summary)
        return result

    def _rehearse(self, resume: bool) -> None:
        """Meet any fault in the sampler's options while the files of an earlier attempt are still there."""
        changes: Info = {}
        if "measure_speeds" in sampler_of(self.updated)[1]:
            changes = {"measure_speeds": False, "covmat": None} if resume else {"measure_speeds": False}
        if self.sampler in (ADAPTIVE, "mcmc", "minimize", "evaluate"):  # a stranger's may not work without its files
            with silence():
                Driver(self._sampler_class, self.updated, self.model, **changes)


def _root(name: str, own: Any, output: PathLike | bool | None) -> Root | None:
    if output is None or output is False:
        return None
    if output is not True:
        return Root(Path(output).expanduser(), name)
    own = str(own or f"chains/{name}/")
    path = Path(own).expanduser()
    return Root(path, name) if own.endswith("/") or not path.name else Root(path.parent, path.name)


def input_at(root: Root) -> Info:
    """What the chains there were begun with, if there are any and that can be read."""
    with suppress(OSError, InputSyntaxError, TypeError, ValueError):
        if root.is_begun:
            return dict(yaml_load(root.file(".input.yaml").read_text(encoding="utf-8")))
    return {}


def _choose_point(model: ModelView, options: Info) -> None:
    """One evaluation is made at the centre of each `ref`, with the modes at their best there, and not at random."""
    if options["N"] != 1:
        return
    names, given = model.sampled, options["override"] or {}
    point = np.array([given.get(*each) for each in zip(names, model.reference_point(), strict=True)], dtype=float)
    if model.log_posterior(point) == -np.inf:
        raise InputError(
            f"The posterior is zero at {dict(zip(names, point.tolist(), strict=True))}. Change `ref` or `override`."
        )
    modes = [name for name, is_mode in zip(names, model.modes, strict=True) if is_mode and name not in given]
    options["override"] = dict(zip(names, best_fit(model, point, free=modes).point.tolist(), strict=True)) | given
