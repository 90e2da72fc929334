"""Learning a Reconstruction from a catalogue. Only this folder imports torch, and only to run the network."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods import __version__
from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.curve.modes import rank_modes
from ladder_likelihoods.curve.reconstruction import Reconstruction, as_curve
from ladder_likelihoods.datasets.repeats import require_each_once
from ladder_likelihoods.datasets.supernovae import Catalogue, from_arrays
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.files import PathLike
from ladder_likelihoods.learn.fit import residuals
from ladder_likelihoods.learn.gaussian_process import fit_gaussian_process
from ladder_likelihoods.learn.sample import Sample
from ladder_likelihoods.learn.screening import screen
from ladder_likelihoods.learn.settings import GPSettings, Settings, SplineSettings
from ladder_likelihoods.learn.spline import fit_spline

if TYPE_CHECKING:
    from ladder_likelihoods.learn.trained import TrainedNetwork

METHODS: dict[str, Any] = {"ladder": Settings, "spline": SplineSettings, "gp": GPSettings}
_RESIDUAL_STEP = 0.05  # mag
_MOST_LISTED = 100


def train(
    z: ArrayLike,
    m: ArrayLike,
    covariance: ArrayLike | None = None,
    method: str = "ladder",
    seed: int = 0,
    *,
    errors: ArrayLike | None = None,
    systematics: ArrayLike | None = None,
    z_errors: ArrayLike | None = None,
    names: ArrayLike | None = None,
    clip: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Reconstruction:
    """Learn the curve from supernovae.

    Args:
        z, m: Redshifts and standardised magnitudes or moduli, in the CMB frame. No redshift is cut.
        covariance: Their total covariance matrix, in mag^2.
        method: 'ladder', the network; 'spline', which solves the network's loss directly, without PyTorch; or 'gp'.
        seed: Fixes the network's random numbers.
        errors: In place of the matrix, one error in mag for each row.
        systematics: One column of 1 sigma shifts in mag for each systematic, to add to either.
        z_errors: The 1 sigma error of each redshift, such as a photometric one, if the magnitudes' errors leave it
            out. It is 0 where the redshift is exact, and at most 0.04 (1 + z) and 0.3 z.
        names: Rows with the same name are light curves of one supernova, which the covariance must link.
        clip: Leave out outliers and rows past those limits, and do not refuse them.
            `provenance['clipped']` lists them.
        progress: Show the network's progress, and what was clipped, on standard error.
        **settings: Those of `Settings`, `SplineSettings` or `GPSettings`, such as `knots` and `roughness`.

    Raises:
        InputError: There are outliers or repeated supernovae, or the errors do not match the scatter.
    """
    catalogue = from_arrays(z, m, covariance, names, errors, systematics)
    require_each_once(catalogue, catalogue.m)
    if z_errors is not None:
        catalogue = catalogue.with_redshift_errors(z_errors)
    curve = train_catalogue(catalogue, method, seed, clip=clip, progress=progress, **settings)
    if progress and (clipped := curve.provenance.get("clipped")):
        print(clipped_text(clipped), file=sys.stderr)
    return curve


def train_catalogue(
    catalogue: Catalogue,
    method: str = "ladder",
    seed: int = 0,
    *,
    clip: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Reconstruction:
    """Screen the rows, and learn from them."""
    chosen, seed = settings_of(method, settings), whole_number(seed, "seed", 0)
    loss = SplineSettings(chosen.knots) if method == "gp" else chosen
    sample, clipped = screen(catalogue, loss, clip)
    curve = reconstruct(sample, method, chosen, seed, progress)
    return replace(curve, provenance=curve.provenance | {"clipped": clipped}) if clipped else curve


def clipped_text(clipped: list[str]) -> str:
    """The list of the rows left out. Photometric redshifts can give thousands, and the model holds them all."""
    lines = [f"Outliers left out ({len(clipped)}):", *clipped[:_MOST_LISTED]]
    if len(clipped) > _MOST_LISTED:
        lines.append(f"... and {len(clipped) - _MOST_LISTED} more, in the model's provenance")
    return "\n  ".join(lines)


def settings_of(method: str, settings: dict[str, Any]) -> Any:
    require_choice("method", method, METHODS)
    for name in settings:
        require_choice(f"setting of the method {method}", name, METHODS[method].__dataclass_fields__)
    return METHODS[method](**settings)


def reconstruct(sample: Sample, method: str, settings: Any, seed: int = 0, progress: bool = False) -> Reconstruction:
    """The curve of rows that need no screening."""
    catalogue, statistics, basis = sample.catalogue, sample.statistics, sample.statistics.basis
    if method == "ladder":
        require_torch("Training LADDER", ", or use the method spline, which gives the same curve")
        from ladder_likelihoods.learn.training import fit_ladder

        fit = fit_ladder(catalogue, statistics, settings, np.random.default_rng(seed), progress)
    else:
        fit = (fit_spline if method == "spline" else fit_gaussian_process)(catalogue, statistics, settings)
    residual = residuals(catalogue, basis, fit.values)
    return Reconstruction(
        basis=basis,
        values=fit.values,
        modes=rank_modes(basis, fit.factor),
        scatter_table=fit.scatter_table,
        statistics=sample.refined,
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
        }
        | ({} if catalogue.z_scatter is None else {"rows_with_z_errors": int(np.count_nonzero(catalogue.z_scatter))}),
    )


def load_network(model: PathLike | Reconstruction = "pantheonplus") -> "TrainedNetwork":
    """The ensemble that LADDER trained, from the weights in a model file. It needs PyTorch.

    Args:
        model: A shipped curve, the path of one, or a `Reconstruction`.

    Returns:
        A `TrainedNetwork`. Its `module` is the `torch.nn.Module`, and `magnitudes(z)` runs it.

    Raises:
        InputError: The model was not trained by the method 'ladder'.
    """
    curve = as_curve(model)
    if not curve.weights:
        method = curve.provenance["method"]
        raise InputError(f"The {curve.label} curve was made by the method {method}, which has no network. Use ladder.")
    require_torch("Loading the network")
    from ladder_likelihoods.learn.trained import TrainedNetwork

    return TrainedNetwork(curve)


def require_torch(task: str, otherwise: str = "") -> None:
    if find_spec("torch") is None:
        raise InputError(f'{task} needs PyTorch. Run `pip install ".[train]"` in the checkout{otherwise}.')
