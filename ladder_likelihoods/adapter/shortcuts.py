"""Faster forms of two pieces of Cobaya that can be most of a step. Each is used only if it proves itself at set-up."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from cobaya.likelihoods.base_classes import PlanckPlikLite
from scipy import sparse

from ladder_likelihoods.arrays import Array

_SAME = 1e-10  # the relative difference that rounding may leave


def add_shortcuts(model: Any) -> None:
    """Speed up a Cobaya model's log-uniform priors and stock plik-lite, without changing what they give."""
    prior = model.prior
    for place, index in enumerate(prior._non_uniform_indices):
        if (pdf := prior.pdf[index]).dist.name == "loguniform":
            low, high = pdf.support()
            quick = partial(_log_uniform, math.log(high / low) if low > 0 else math.nan)
            if _agree(quick, prior._non_uniform_logpdf[place], [(value,) for value in np.linspace(low, high, 5)[1:]]):
                prior._non_uniform_logpdf[place] = quick
    for like in model.likelihood.values():
        # A user's subclass may change its bins or weights from step to step.
        is_stock = isinstance(like, PlanckPlikLite) and type(like).__module__.startswith("cobaya.")
        if is_stock and "get_chi_squared" not in vars(like):
            binned = _plik_lite_chi2(like)
            if _agree(binned, like.get_chi_squared, _trial_spectra(like)):
                like.get_chi_squared = binned


def _agree(quick: Callable[..., float], original: Callable[..., float], trials: list[tuple[Any, ...]]) -> bool:
    return all(math.isclose(quick(*trial), original(*trial), rel_tol=_SAME) for trial in trials)


def _log_uniform(span: float, value: float) -> float:
    """Without SciPy's checks of the argument, which Cobaya has already made."""
    return -math.log(value * span) if value > 0 else math.nan


def _plik_lite_chi2(like: Any) -> Callable[..., float]:
    """Plik-lite's chi-squared, with one sparse product in place of its loop over 613 bins."""
    used = [index for index, bins in enumerate(like.used_bins) if len(bins)]
    # Its bins are summed whole, even where they run past its own lmax.
    ell = np.arange(max(like.blmax[like.used_bins[index]].max() for index in used) + 1)
    windows = (like.blmin[:, None] <= ell) & (ell <= like.blmax[:, None])
    blocks = [sparse.csr_array(windows[like.used_bins[index]] * like.weights[: len(ell)]) for index in used]
    binning, original = sparse.block_diag(blocks, "csr"), like.get_chi_squared

    def chi2(first_ell: int, tt: Array, te: Array, ee: Array, A_planck: float = 1) -> float:
        spectra = [(tt, te, ee)[index] for index in used]
        if first_ell or min(map(len, spectra)) < len(ell):
            return original(first_ell, tt, te, ee, A_planck)
        binned = binning @ np.concatenate([spectrum[: len(ell)] for spectrum in spectra])
        return like._fast_chi_squared(like.invcov, like.X_data - binned / A_planck**2)

    return chi2


def _trial_spectra(like: Any) -> list[tuple[Any, ...]]:
    """Random spectra, in which a wrong weight of any multipole would show."""
    spectra = np.random.default_rng(0).uniform(1, 1000, (2, 3, like.blmax.max() + 50))
    return [(0, *each, calibration) for each, calibration in zip(spectra, (1.0, 1.01), strict=True)]
