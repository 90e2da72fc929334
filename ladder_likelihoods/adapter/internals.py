"""Every use of what Cobaya does not document. pyproject.toml bounds its version, and ruff keeps the uses here."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from cobaya import mpi
from cobaya.bib import cobaya_bib
from cobaya.collection import OnePoint, SampleCollection
from cobaya.component import get_component_class
from cobaya.input import update_info
from cobaya.likelihoods import base_classes
from cobaya.model import LogPosterior, Model
from cobaya.output import FileLock, Output, OutputDummy, OutputReadOnly
from cobaya.parameterization import Parameterization
from cobaya.sampler import check_sampler_info
from cobaya.theories.cosmo.boltzmannbase import BoltzmannBase, PowerSpectrumInterpolator
from cobaya.theory import HelperTheory
from cobaya.tools import Pool1D, deepcopy_where_possible, get_scipy_1d_pdf, recursive_update, resolve_packages_path
from cobaya.typing import InputDict
from scipy import sparse

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError

Info = dict[str, Any]
TOP_LEVEL_KEYS = (*InputDict.__annotations__, "label")  # GetDist reads the last
StockBAO, StockSupernovae, StockPlikLite = base_classes.BAO, base_classes.SN, base_classes.PlanckPlikLite
StockHubble, StockMagnitude = base_classes.H0, base_classes.Mb
_STATE = ("converged", "Rminus1_last", "loose", "findings")
COBAYA_BIBTEX: str = cobaya_bib
PowerInterpolator = PowerSpectrumInterpolator
copy_of: Callable[[Any], Any] = deepcopy_where_possible
default_packages_path: Callable[[], str | None] = resolve_packages_path
prior_pdf: Callable[[Any], Any] = get_scipy_1d_pdf


# Components and their requirements


def component_class(name: str, kind: str, options: Mapping[str, Any] | None) -> Any:
    options = options or {}
    return get_component_class(name, kind, options.get("python_path"), options.get("class"))


def supplier(provider: Any, product: str) -> Any:
    """The component that answers a requirement, or None if nothing asks for it."""
    return provider.requirement_providers.get(product)


def keep_as_products(likelihood: Any, names: Iterable[str]) -> None:
    """To CLASS, names such as Omega_b are parameters too, and Cobaya would fail to fetch them as such."""
    likelihood.input_params_extra.difference_update(names)


def ask_for_requirements_again(model: Any) -> None:
    model.add_requirements({})


def fraction_today(provider: Any, name: str) -> Callable[[], float]:
    """How to read Omega_b, Omega_cdm or Omega_nu_massive at z = 0. Under CLASS it may be an input parameter."""
    if name in provider.model.input_params:
        return lambda: provider.get_param(name)
    product, today = getattr(provider, f"get_{name}"), np.zeros(1)
    return lambda: product(today).item()


def input_values(params: Info, points: Iterable[dict[str, float]]) -> list[dict[str, Any]]:
    """Every input parameter at these values of the sampled ones, including those that are functions of them."""
    parameterization = Parameterization(params, ignore_unused_sampled=True)
    return [dict(parameterization.to_input(point)) for point in points]


def external_prior_inputs(model: Any) -> dict[str, set[str]]:
    return {name: set(prior.params) for name, prior in model.prior.external.items()}


def external_priors(model: Any, point: Array) -> list[float]:
    return model.prior.logps_external(model.parameterization.to_input(point))


# The steps of cobaya.run, which deletes and writes files before it has taken its lock or built the model


def with_defaults(info: Info) -> Info:
    return update_info(info)


def build_model(updated: Info) -> Any:
    blocks = (updated.get(block) for block in ("params", "likelihood", "prior", "theory"))
    options = {name: updated.get(name) for name in ("packages_path", "timing", "stop_at_error")}
    return quickened(Model(*blocks, allow_renames=False, **options))


def quickened(model: Any) -> Any:
    """The same model, without three things that can be most of a step.

    They are plik-lite's loop over its bins, SciPy's checks of the argument of a log-uniform prior, and the search of
    a Boltzmann code's redshifts for those that a likelihood asks for.
    """
    for place, index in enumerate(model.prior._non_uniform_indices):
        if (pdf := model.prior.pdf[index]).dist.name == "loguniform" and not pdf.kwds.get("loc"):
            low, high = pdf.support()
            model.prior._non_uniform_logpdf[place] = partial(_log_uniform, math.log(high / low))
    for like in model.likelihood.values():
        if getattr(getattr(like, "get_chi_squared", None), "__func__", None) is StockPlikLite.get_chi_squared:
            like.get_chi_squared = _plik_lite_chi2(like)
    for theory in model.theory.values():
        collectors = theory.collectors.values() if isinstance(theory, BoltzmannBase) else ()
        for pool in (getattr(collector, "z_pool", None) for collector in collectors):
            if isinstance(pool, Pool1D):
                pool.find_indices = partial(_remembered_indices, pool, {})
    return model


def _remembered_indices(pool: Any, known: dict[Any, Array], z: Any) -> Array:
    """A pool only grows, so its length tells whether it has changed."""
    z = np.asarray(z, float)
    if (key := (len(pool), z.shape, z.tobytes())) not in known:
        known[key] = Pool1D.find_indices(pool, z)
    return known[key]


def _log_uniform(span: float, value: float) -> float:
    return -math.log(value * span)


def _plik_lite_chi2(like: Any) -> Callable[..., float]:
    ell, used = np.arange(like.lmax + 1), np.flatnonzero(like.used)
    windows = (like.blmin[:, None] <= ell) & (ell <= like.blmax[:, None])
    weights = np.append(like.weights, np.zeros(len(ell)))[: len(ell)]
    binning = sparse.block_diag([sparse.csr_array(windows[like.used_bins[index]] * weights) for index in used], "csr")

    def chi2(first_ell: int, tt: Array, te: Array, ee: Array, A_planck: float = 1) -> float:
        if first_ell or any(len((tt, te, ee)[index]) < len(ell) for index in used):
            return StockPlikLite.get_chi_squared(like, first_ell, tt, te, ee, A_planck)
        spectra = np.concatenate([(tt, te, ee)[index][: len(ell)] for index in used])
        return like._fast_chi_squared(like.invcov, like.X_data - binning @ spectra / A_planck**2)

    return chi2


def build_sampler(cls: Any, updated: Info, model: Any, output: Any = None, **changes: Any) -> Any:
    """Without an `output` it touches no file."""
    ((name, options),) = updated["sampler"].items()
    output = OutputDummy() if output is None else output
    return cls(copy_of(options) | changes, model, output, name=name, packages_path=updated.get("packages_path"))


def record_of(updated: Info, model: Any, sampler: Any) -> Info:
    """What Cobaya saves as ROOT.updated.yaml, with the seed as it was given."""
    ((name, options),) = updated["sampler"].items()
    seed = {"seed": options["seed"]} if "seed" in options else {}
    return recursive_update(updated, model.info() | {"sampler": {name: sampler.info() | seed}})


def saved_record(prefix: str, infix: str | None) -> Info | None:
    return OutputReadOnly(prefix, infix).get_updated_info()


class KeptOutput(Output):
    """Cobaya's output for a run whose files are already locked, checked and cleared. It deletes nothing."""

    def __init__(self, prefix: str, resume: bool, infix: str | None, chains: Iterable[os.PathLike[str]]):
        super().__init__(prefix, resume=resume, infix=infix)
        self._chains = list(map(str, chains))

    def find_collections(self, name: Any = None, extension: Any = None) -> list[str]:
        return self._chains

    def delete_file_or_folder(self, filename: str) -> None:
        """Cobaya's patterns also match users' files, such as ROOT.2024.txt and ROOT_1.txt."""

    def resumed(self, updated: Info) -> Info:
        """The input with the sampler's saved options. It is refused if anything but the seed has changed."""
        self.check_and_dump_info(None, updated, cache_old=True, ignore_blocks=["sampler"])
        old, new = copy_of(self.get_updated_info(use_cache=True).get("sampler")), copy_of(updated["sampler"])
        for name in set(old or ()) & set(new):
            if "seed" in new[name]:
                seed = new[name]["seed"]
                old[name]["seed"] = new[name]["seed"] = old[name].get("seed") if seed is None else seed
        return updated | {"sampler": check_sampler_info(old, new, is_resuming=True)}

    def write_records(self, given: Info | None, record: Info) -> None:
        self.check_and_dump_info(given, record, check_compatible=False)


class Lock(FileLock):
    """Cobaya's lock on a run. Cobaya's own answer to a second process is a file that stops the first one too."""

    def lock_error(self) -> None:
        raise InputError(
            f"Another process is writing {self.lock_file.removesuffix('.input.yaml.locked')}. Wait for it, or choose "
            "another folder with -o. Processes that mpiexec starts share a run only if mpi4py is installed. On a "
            "disk without file locks, set COBAYA_USE_FILE_LOCKING=False."
        )


@contextmanager
def processes_together() -> Iterator[None]:
    """Under MPI, an error in one process ends the others, which would wait for ever."""
    with mpi.ProcessState("ladder"):
        yield


@contextmanager
def silence() -> Iterator[None]:
    """Unlike Cobaya's NoLogging, this may be nested."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)


# Standing in for a theory


def main_theories(model: Any) -> dict[str, Any]:
    """Without their helpers, such as the one that computes CAMB's transfer functions."""
    return {name: theory for name, theory in model.theory.items() if not isinstance(theory, HelperTheory)}


def _with_helpers(model: Any, name: str) -> list[Any]:
    theory = model.theory[name]
    return [theory, *theory._helpers.values()]


def sampled_inputs(model: Any, names: list[str]) -> list[str]:
    """The sampled parameters that these theories depend on, directly or not."""
    parts = [part for name in names for part in _with_helpers(model, name)]
    return [param for param, users in model.sampled_dependence.items() if any(part in users for part in parts)]


def forget_states(model: Any) -> None:
    for component in model.components:
        component._states.clear()
        component._current_state = None


def states_of(model: Any, names: list[str]) -> dict[str, Info] | None:
    """What each of these theories has computed since `forget_states`; or None if one has failed, or was not reached."""
    states = {name: model.theory[name]._current_state for name in names}
    if not all(states.values()):
        return None
    inputs = ("params", "dependency_params")
    return {name: {key: value for key, value in state.items() if key not in inputs} for name, state in states.items()}


@contextmanager
def _computing(model: Any, names: list[str], compute: Callable[..., bool]) -> Iterator[None]:
    """`compute(name, part, params, **options)` replaces the step of each of these theories, and of their helpers."""
    parts = [(name, part) for name in names for part in _with_helpers(model, name)]
    forget_states(model)
    for name, part in parts:
        part.check_cache_and_compute = partial(compute, name, part)
    try:
        yield
    finally:
        for _, part in parts:
            del part.check_cache_and_compute


@contextmanager
def timing(model: Any, names: list[str]) -> Iterator[dict[str, float]]:
    """The seconds that each of these theories takes."""
    seconds = dict.fromkeys(names, 0.0)

    def compute(name: str, part: Any, *args: Any, **options: Any) -> bool:
        started, worked = time.perf_counter(), type(part).check_cache_and_compute(part, *args, **options)
        seconds[name] += time.perf_counter() - started
        return worked

    with _computing(model, names, compute):
        yield seconds


@contextmanager
def standing_in(model: Any, names: list[str]) -> Iterator[dict[str, Info]]:
    """These theories compute nothing, and serve what the caller puts in the dict through their own methods."""
    states: dict[str, Info] = {}

    def compute(name: str, part: Any, params: Info, **options: Any) -> bool:
        part._current_state = (
            {"derived": {}} | (states[name] if part is model.theory[name] else {}) | {"params": params}
        )
        return True

    try:
        with _computing(model, names, compute):
            yield states
    finally:
        forget_states(model)


# Samplers


def count_calls(model: Any) -> Callable[[], int]:
    """From now on. Returns the function that tells how many log-posteriors this process has computed."""
    logposterior, calls = model.logposterior, 0

    def counted(*args: Any, **kwargs: Any) -> Any:
        nonlocal calls
        calls += 1
        return logposterior(*args, **kwargs)

    model.logposterior = counted
    return lambda: calls


def progress_of(sampler: Any) -> tuple[float, str]:
    """The share of its work that a sampler has done, and a few words on it."""
    if not hasattr(sampler, "Rminus1_stop"):
        return getattr(sampler, "progress", (0.0, ""))
    samples, last, goal = sampler.n(), sampler.Rminus1_last, sampler.Rminus1_stop
    judged = f", R-1 = {last:.3f} of {goal:g}" if np.isfinite(last) else ""
    # R-1 falls as 1 / samples.
    return max(samples / sampler.max_samples, goal / last if last else 0), f"{samples} samples{judged}"


def collection_of(model: Any, weights: Array, points: Array, rows: Array) -> Any:
    """From rows of log-priors, log-likelihoods and derived parameters."""
    collection = SampleCollection(model, name="1", cache_size=len(points))
    priors, terms = len(model.prior), len(model.prior) + len(model.likelihood)
    for weight, point, row in zip(weights.tolist(), points.tolist(), rows.tolist(), strict=True):
        collection.add(point, LogPosterior(None, row[:priors], row[priors:terms], row[terms:]), weight=weight)
    return collection


def collection_text(collection: Any) -> str:
    """A chain file, with every digit, so that a parameter far narrower than its size keeps its spread."""
    table = collection.data
    return "# " + "".join(f"{' '.join(map(str, row))}\n" for row in [table.columns, *table.to_numpy().tolist()])


def saved_collection(model: Any, output: Any) -> Any:
    return SampleCollection(model, output, name="1", resuming=True)


def outcome_of(sampler: Any) -> tuple[Any, Info]:
    """This process's samples as a pandas table, and what the sampler's checkpoint says of them."""
    products = sampler.products()
    table = products["minimum" if "minimum" in products else "sample"]
    return table.data, {name: getattr(sampler, name) for name in _STATE if hasattr(sampler, name)}


@cache
def minimizer_with(search: Callable[[Any, list[Array], bool, float], Any]) -> Any:
    """Cobaya's minimiser, with its starting points and its files, but with `search` in place of its own."""
    from cobaya.samplers.minimize.minimize import Minimize, get_collection_extension

    def run(self: Any) -> None:
        point, _, self.converged, self.loose = search(self.model, self.initial_points, self.ignore_prior, self.max_iter)
        output = self.output if mpi.is_main_process() else None
        self.minimum = OnePoint(self.model, output, name="", extension=get_collection_extension(self.ignore_prior))
        self.minimum.add(point, self.model.logposterior(point))
        if output:
            self.minimum.out_update()
            self.dump_getdist()

    return type("Minimize", (Minimize,), {"run": run, "__module__": Minimize.__module__})
