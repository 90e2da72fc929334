"""The truth behind a mock: a curve or a fiducial cosmology, with an M_B, H0 and r_d that agree with the real sky."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from ladder_likelihoods.arrays import Array, Mask, finite_number
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG
from ladder_likelihoods.cosmology import neutrinos, recombination
from ladder_likelihoods.cosmology.expansion import Cosmology, ExpansionSolver, transverse_distance
from ladder_likelihoods.cosmology.formulas import w0wa_early_w
from ladder_likelihoods.curve import geometry
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.datasets.bao import read_bao
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.mocks.universe import Universe
from ladder_likelihoods.probes.bao import BAOProbe
from ladder_likelihoods.probes.calibration import calibrate

_NAMES = ("H0", "omegam", "ombh2", "omch2", "w", "wa", "omk", "mnu", "nnu")
_FARTHEST = 1000  # redshift
Scale = dict[str, float]


@dataclass(frozen=True)
class FiducialUniverse(Universe):
    """A cosmology, whose `anchor` is Mb. The curve lends only its catalogue's redshifts and scatter."""

    cosmology: Cosmology

    @property
    def holds_moduli(self) -> bool:
        return False

    def outside(self, z: Array) -> Mask:
        return np.zeros(len(z), dtype=bool)

    def distances(self, z: Array) -> tuple[Array, Array]:
        if z.max() > _FARTHEST:
            raise InputError(f"z = {z.max():g} is past the limit of {_FARTHEST}. Ask for lower redshifts.")
        # Through a grid, since the direct integral keeps a row of weights for each of a million redshifts.
        x = np.linspace(0, np.log1p(z.max()), 500)
        hubble, radial = _solved(self.cosmology, np.expm1(x), np.expm1(x))
        smooth = CubicSpline(x, np.column_stack([radial, np.log(hubble)]))(np.log1p(z))
        return transverse_distance(smooth[:, 0], self.cosmology), np.exp(smooth[:, 1])

    def magnitude(self, z: Array) -> Array:
        return self.anchor["Mb"] + 25 + 5 * np.log10((1 + z) * self.distances(z)[0])


def curve_truth(curve: Reconstruction, kind: str, given: Scale) -> tuple[Universe, Scale]:
    """The curve at the scale that is `given`, and each of Mb, H0 and rdrag that the mock then has."""
    anchor = curve.scale(given.get("Mb"), given.get("H0"))
    if not anchor and kind != "supernovae":
        raise InputError(f"{curve.label} lists distance moduli, so it has no scale of its own. Give --H0.")
    if kind == "supernovae":  # magnitudes do not depend on the scale, so any will do
        return Universe(curve, anchor or {"H0": 70.0}), {}
    scale = _on_curve(curve, anchor)
    if kind == "bao":
        scale["rdrag"] = given.get("rdrag") or _desi_on(curve, scale["Mb"])
    if curve.holds_moduli:
        del scale["Mb"]
    return Universe(curve, anchor), scale


def cosmology_truth(
    curve: Reconstruction, kind: str, given: Scale, parameters: Mapping[str, float]
) -> tuple[Universe, Scale]:
    """The same for a cosmology. What is not given of its scale follows from Pantheon+ and DESI DR2."""
    if not isinstance(parameters, Mapping):
        raise InputError("Give the cosmology as its parameters, such as {'omegam': 0.3, 'w': -0.9}.")
    for name in parameters:
        require_choice("parameter of the cosmology", name, _NAMES)
    values = {name: finite_number(value, name) for name, value in parameters.items()}
    if "H0" in values and "H0" in given:
        raise InputError("H0 is given twice: in the cosmology, and as --H0. Leave out one.")
    given, sky = given | ({"H0": values["H0"]} if "H0" in values else {}), load("pantheonplus")
    scale = _on_curve(sky, {"H0": given["H0"]} if "H0" in given else sky.scale(given.get("Mb")))
    scale["Mb"] = given.get("Mb", scale["Mb"])
    universe = FiducialUniverse(curve, {"Mb": scale["Mb"]}, _cosmology(values, scale["H0"]))
    if kind == "bao" and "rdrag" in given:
        scale["rdrag"] = given["rdrag"]
    elif kind == "bao":
        early = "ombh2" in values
        scale["rdrag"] = _sound_horizon(universe.cosmology) if early else _desi_in(universe)
    return universe, scale


def _on_curve(curve: Reconstruction, anchor: Scale) -> Scale:
    """Mb, and H0 if the curve reaches z = 0, from one of the two."""
    curve.comoving_distance(curve.z_min, **anchor)  # refuses an unsuitable anchor
    if "H0" in anchor:
        return {"Mb": float(geometry.absolute_magnitude(curve.values[0], anchor["H0"])), **anchor}
    return anchor | ({} if curve.z_min else {"H0": float(geometry.hubble_constant(curve.values[0], anchor["Mb"]))})


def _desi_on(curve: Reconstruction, Mb: float) -> float:
    """The r_d in Mpc that DESI DR2 measures on this curve, at this scale."""
    desi = read_bao("desi_dr2")
    covered = (desi.z >= curve.z_min) & (desi.z <= curve.z_max)
    if not covered.any():
        raise InputError(f"DESI has no BAO within the {curve.label} curve, so r_d has no default. Give --rdrag.")
    # The fit starts from the usual r_d, so it is made at the usual scale, and r_d grows with the distances.
    usual = 0.0 if curve.holds_moduli else curve.scale()["Mb"]
    fitted = calibrate(curve, BAOProbe.of(desi.take(covered)), usual).rdrag
    return float(fitted * np.exp(LOG_DISTANCE_PER_MAG * (usual - Mb)))


def _desi_in(universe: Universe) -> float:
    """The same in a universe that is known exactly. Each of DESI's values goes as 1 / r_d."""
    probe = BAOProbe.of(desi := read_bao("desi_dr2"))
    transverse, hubble = universe.distances(desi.z)
    whitening = probe.gaussian.whitening
    distances = whitening @ probe.predict(transverse / (1 + desi.z), hubble, 1.0)
    return float(distances @ distances / (distances @ whitening @ desi.values))


def _cosmology(values: Scale, H0: float) -> Cosmology:
    if ("omegam" in values) == ("omch2" in values) or ("omch2" in values and "ombh2" not in values):
        raise InputError("The cosmology needs one matter density. Give omegam, or else ombh2 and omch2.")
    for name in ("omegam", "ombh2", "omch2", "mnu", "nnu"):
        if values.get(name, 0) < 0:
            raise InputError(f"{name} cannot be negative, as {values[name]:g} is.")
    if "omegam" in values:
        ombch2 = values["omegam"] * (H0 / 100) ** 2 - neutrinos.matter_density(
            values.get("mnu", neutrinos.STANDARD_MNU)
        )
    else:
        ombch2 = values["ombh2"] + values["omch2"]
    if ombch2 < values.get("ombh2", 0):
        raise InputError("omegam is less than its baryons and neutrinos. Raise it, or lower ombh2 or mnu.")
    optional = {name: values[name] for name in ("omk", "mnu", "nnu", "ombh2") if name in values}
    return Cosmology(H0, ombch2, values, **optional)


def _sound_horizon(cosmology: Cosmology) -> float:
    """r_d in Mpc, as `Background` derives it."""
    early_w = w0wa_early_w(**cosmology.numbers(["w", "wa"]))
    if name := "w + wa" if early_w > 0 else recombination.unchecked_parameter(cosmology):
        raise InputError(f"r_d cannot be computed at this {name}. Correct it, or give --rdrag.")
    hubble = _solved(cosmology, recombination.HUBBLE_Z, np.zeros(1))[0]
    return float(recombination.recombination(cosmology.ombh2, hubble).rdrag)


def _solved(cosmology: Cosmology, hubble_z: Array, distance_z: Array) -> tuple[Array, Array]:
    with np.errstate(over="ignore", invalid="ignore"):
        solution = ExpansionSolver(hubble_z, distance_z).solve(cosmology)
    if solution is None or not np.isfinite(solution[0]).all():
        raise InputError(f"This cosmology has no past that reaches z = {hubble_z.max():.4g}. Correct its parameters.")
    return solution.hubble, solution.radial
