"""Learning a Reconstruction from a catalogue. Only this folder imports torch, and only to train."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods import __version__
from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.curve.basis import Basis
from ladder_likelihoods.curve.compression import Statistics, compress
from ladder_likelihoods.curve.modes import rank_modes
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.data.supernovae import Catalogue, from_arrays
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.learn.fit import Fit, residuals
from ladder_likelihoods.learn.gaussian_process import fit_gaussian_process
from ladder_likelihoods.learn.screening import require_credible_errors, require_enough_data
from ladder_likelihoods.learn.settings import GPSettings, Settings

METHODS: dict[str, Any] = {"ladder": Settings, "gp": GPSettings}
_RESIDUAL_STEP = 0.05  # mag


def train(
    z: ArrayLike,
    m: ArrayLike,
    covariance: ArrayLike | None = None,
    method: str = "ladder",
    seed: int = 0,
    *,
    errors: ArrayLike | None = None,
    systematics: ArrayLike | None = None,
    names: ArrayLike | None = None,
    progress: bool = True,
    **settings: Any,
) -> Reconstruction:
    """Learn the curve from CMB-frame redshifts, magnitudes and their total covariance matrix, in mag^2.

    A large survey gives `errors` in mag in place of the matrix, and `systematics`: one column of 1 sigma shifts for
    each. Rows with the same entry in `names` are light curves of one supernova. `method` is 'ladder' or 'gp', and
    `settings` are those of `Settings` or `GPSettings`.
    """
    catalogue = from_arrays(z, m, covariance, names, errors, systematics)
    return train_catalogue(catalogue, method, seed, progress=progress, **settings)


def train_catalogue(
    catalogue: Catalogue, method: str = "ladder", seed: int = 0, *, progress: bool = True, **settings: Any
) -> Reconstruction:
    require_choice("method", method, METHODS)
    for name in settings:
        require_choice(f"setting of the method {method}", name, METHODS[method].__dataclass_fields__)
    chosen = METHODS[method](**settings)
    seed = whole_number(seed, "seed", 0)
    require_enough_data(catalogue)
    # In one order, so that the order of the user's rows cannot change the result.
    catalogue = catalogue.take(np.lexsort((catalogue.m, catalogue.z)))
    basis = Basis.covering(catalogue.z, chosen.knots)
    refined = compress(catalogue, basis.refined)
    statistics = refined.on(basis)
    require_credible_errors(catalogue, statistics)

    if method == "gp":
        fit = fit_gaussian_process(catalogue, statistics, chosen)
    else:
        fit = _fit_network(catalogue, statistics, chosen, seed, progress)
    residual = residuals(catalogue, basis, fit.values)
    return Reconstruction(
        basis=basis,
        values=fit.values,
        modes=rank_modes(basis, fit.factor),
        scatter_table=fit.scatter_table,
        statistics=refined,
        holds_moduli=catalogue.holds_moduli,
        trained_names=catalogue.names,
        trained_z=catalogue.z,
        trained_residuals=_RESIDUAL_STEP * np.round((residual - np.median(residual)) / _RESIDUAL_STEP),
        weights=fit.weights,
        provenance={
            "catalogue": catalogue.label,
            "catalogue_checksum": catalogue.checksum,
            "cuts": catalogue.cuts,
            "method": method,
            "settings": fit.settings,
            "seed": seed,
            "package_version": __version__,
            "diagnostics": fit.diagnostics | {"chi2": float(statistics.chi2(fit.values))},
        },
    )


def _fit_network(catalogue: Catalogue, statistics: Statistics, settings: Settings, seed: int, progress: bool) -> Fit:
    if find_spec("torch") is None:
        raise InputError(
            'Training LADDER needs PyTorch. Run `pip install ".[train]"` in the checkout, or use the gp method.'
        )
    from ladder_likelihoods.learn.training import fit_ladder

    return fit_ladder(catalogue, statistics, settings, np.random.default_rng(seed), progress)
