"""Are supernovae, BAO or chronometers consistent with a curve? Its covariance counts, and the scale is free."""

from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Labels, Mask
from ladder_likelihoods.constants import FIDUCIAL_MB, LOG_DISTANCE_PER_MAG
from ladder_likelihoods.curve.overlap import Sightings, is_public, ranges_overlap, shared_rows
from ladder_likelihoods.curve.reconstruction import LEAVE_OUT, Reconstruction
from ladder_likelihoods.datasets.bao import BAOData
from ladder_likelihoods.datasets.catalogues import PUBLIC
from ladder_likelihoods.datasets.chronometers import HubbleData
from ladder_likelihoods.datasets.covariance import whiten_low_rank
from ladder_likelihoods.datasets.dataset import Dataset
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.probes.bao import BAOProbe
from ladder_likelihoods.probes.calibration import calibrate

FALSE_ALARM = 0.01  # of the verdict, shared equally among its three tests
_FEWEST_ROWS = 3
_UNIT = 145.0  # Mpc: any r_fid will do, and the fit of r_d starts here


@dataclass(frozen=True)
class Consistency:
    """How well data agree with a curve.

    Residuals are data less curve, after the free offset: in mag for supernovae, and as a share for the rest.

    The curve is that of its supernovae alone. A pull also allows for how the other BAO or chronometers bend it.

    The tilt is a further m or 5 log10(D_M) of `tilt` mag per unit of ln(1+z) in the data.
    """

    label: str
    kind: str
    names: Labels
    z: Array
    residuals: Array
    pulls: Array
    chi2: float
    offset: tuple[float, float]  # in mag, or r_d in Mpc, or the M_B that chronometers give; with its error
    tilt: tuple[float, float]
    rows: Catalogue | BAOData  # that were compared
    left_out: int = 0  # rows that the curve was trained on
    independent: bool = True

    @property
    def freedom(self) -> int:
        return len(self.z) - 1

    @property
    def p_values(self) -> dict[str, float]:
        """For the scatter, the tilt, and the worst row, allowing for how many rows could have been the worst."""
        worst = 2 * special.ndtr(-np.abs(self.pulls).max())
        return {
            "chi2": float(special.chdtrc(self.freedom, self.chi2)),
            "tilt": float(2 * special.ndtr(-abs(self.tilt[0] / self.tilt[1]))),
            "outlier": float(-np.expm1(len(self.z) * np.log1p(-min(worst, 0.999)))),
        }

    @property
    def failed(self) -> list[str]:
        return [test for test, p in self.p_values.items() if p < FALSE_ALARM / 3]

    @property
    def outliers(self) -> Mask:
        return np.abs(self.pulls) > -special.ndtri(FALSE_ALARM / 3 / (2 * len(self.z)))


def check_supernovae(curve: Reconstruction, catalogue: Catalogue) -> Consistency:
    """Rows that the curve was trained on are left out. If there are no others, the result is no independent test."""
    catalogue.refuse_vague_rows()
    _require_rows(curve, catalogue.z)
    shared = shared_rows(Sightings.trained(curve), Sightings.about(curve, catalogue.names, catalogue.z, catalogue.m))
    if (~shared).sum() < max(_FEWEST_ROWS, 0.1 * len(shared)):
        return replace(_compare(curve, catalogue, with_curve_error=False), independent=False)
    # Union3 and DES do not name their supernovae, but like every public compilation they share some with the rest.
    named = shared.any() and (catalogue.names != "").all() and (curve.trained_names != "").all()
    public = (catalogue.label in PUBLIC or shared.any()) and is_public(curve)
    hidden = public and not named and ranges_overlap(catalogue.z, curve.trained_z)
    check = _compare(curve, catalogue.take(np.flatnonzero(~shared)), with_curve_error=True)
    return replace(check, left_out=int(shared.sum()), independent=not hidden)


def _compare(curve: Reconstruction, catalogue: Catalogue, with_curve_error: bool) -> Consistency:
    z = catalogue.z
    modes = curve.modes if with_curve_error else np.zeros_like(curve.modes)
    residuals, effects = catalogue.m - curve.magnitude(z), curve.basis.design(z) @ modes
    whitened = catalogue.covariance.whiten(np.column_stack([np.ones(len(z)), np.log1p(z), residuals, effects]))
    # In the triangle, each column is what the earlier ones leave unexplained.
    triangle = np.linalg.qr(whiten_low_rank(whitened[:, 3:], whitened[:, :3])).R
    offset, tilt = ((triangle.item(i, 2) / triangle.item(i, i), 1 / abs(triangle.item(i, i))) for i in (0, 1))
    # Removing the best offset takes its variance out of every residual.
    variance = catalogue.covariance.variance + (effects**2).sum(axis=1) - offset[1] ** 2
    chi2 = float((triangle[1:, 2] ** 2).sum())
    residuals = residuals - offset[0]
    pulls = residuals / np.sqrt(variance)
    return Consistency(
        catalogue.label, "supernovae", catalogue.names, z, residuals, pulls, chi2, offset, tilt, catalogue
    )


def check_bao(curve: Reconstruction, data: BAOData) -> Consistency:
    """r_d is for Mb = -19.253; for a curve of moduli, it is for their own scale."""
    _require_rows(curve, data.z)
    probe, Mb = BAOProbe.of(data), 0.0 if curve.holds_moduli else FIDUCIAL_MB
    fit, tilted = calibrate(curve, probe, Mb), calibrate(curve, probe, Mb, free_tilt=True)
    return Consistency(
        label=data.label,
        kind="BAO",
        names=np.array([f"{name} {observable}" for name, observable in zip(data.names, data.observables, strict=True)]),
        z=data.z,
        residuals=data.values / fit.unbent - 1,
        pulls=(data.values - fit.prediction) / fit.residual_errors,
        chi2=fit.chi2,
        offset=(fit.rdrag, fit.rdrag_error),
        tilt=tilted.tilt,
        rows=data,
    )


def check_chronometers(curve: Reconstruction, data: HubbleData) -> Consistency:
    """H at a free scale is the BAO observable H r_d / r_fid. For a curve of moduli, M_B is the offset from theirs."""
    observables, rs_fid, surveys = (np.full(len(data), value) for value in ("Hz_rs", _UNIT, ""))
    as_bao = BAOData(data.names, data.z, observables, data.hubble, data.covariance, rs_fid, surveys, label=data.label)
    check = check_bao(curve, as_bao)
    rdrag, error = check.offset
    fiducial = 0.0 if curve.holds_moduli else FIDUCIAL_MB
    Mb = fiducial + float(np.log(rdrag / _UNIT)) / LOG_DISTANCE_PER_MAG
    return replace(check, kind="chronometers", names=data.names, offset=(Mb, error / rdrag / LOG_DISTANCE_PER_MAG))


@singledispatch
def consistency_of(data: Dataset, curve: Reconstruction) -> Consistency:
    """Test the data against the curve, by the check that is registered for their class."""
    raise InputError(f"A check takes supernovae, BAO or chronometers. Use {data.label} in a run.")


consistency_of.register(Catalogue, lambda data, curve: check_supernovae(curve, data))
consistency_of.register(BAOData, lambda data, curve: check_bao(curve, data.take(data.is_distance)))
consistency_of.register(HubbleData, lambda data, curve: check_chronometers(curve, data))


def _require_rows(curve: Reconstruction, z: Array) -> None:
    curve.checked(z, advice=LEAVE_OUT)
    if len(z) < _FEWEST_ROWS or not np.ptp(z):
        raise InputError(
            f"A check needs at least {_FEWEST_ROWS} rows, at more than one redshift. Add data, or loosen the cuts."
        )
