"""The Cobaya theory of the background alone: what late-time probes need of CAMB or CLASS, much faster."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array, finite_array
from ladder_likelihoods.components.base import Component, Options
from ladder_likelihoods.components.dark_energy import mode_names, process_of, process_parameters
from ladder_likelihoods.components.priors import require_within
from ladder_likelihoods.components.redshifts import RedshiftPool, hubble_rate
from ladder_likelihoods.cosmology import neutrinos, recombination
from ladder_likelihoods.cosmology.expansion import MAX_REDSHIFT, Cosmology, Expansion, transverse_distance
from ladder_likelihoods.errors import InputError

_OPTIONAL = ("w", "wa", "omk", "mnu", "nnu")
_EARLY = ("rdrag", "zdrag", "rstar", "zstar", "thetastar", "DAstar")
_LATE = ("omegam", "omega_de", "omnuh2", "omch2")
_FRACTIONS = ("Omega_b", "Omega_cdm", "Omega_nu_massive")
_DISTANCES = ("angular_diameter_distance", "comoving_radial_distance", "angular_diameter_distance_2")
# Anything that is asked for above this redshift rests on the standard early universe.
_EARLY_REDSHIFT = 100


class Background(Component):
    r"""H(z), distances and the sound horizon of w0waCDM, with recombination fitted to CAMB \cite{Lewis:1999bs}."""

    file_base_name = "background"
    dark_energy: str
    w_nodes: int
    w_z_max: float
    w_alpha: float

    @classmethod
    def read(cls, options: Options) -> Any:
        return None

    @classmethod
    def _parameters(cls, options: Options, content: Any) -> dict[str, Any]:
        return process_parameters(process) if (process := process_of(options)) else {}

    def _prepare(self, content: Any) -> None:
        self._process = process_of(vars(self))
        self._modes = mode_names(self._process) if self._process else []
        self._hubble_pool, self._distance_pool = RedshiftPool(), RedshiftPool()
        self._asked: set[str] = set()
        self._warned = False

    def get_can_support_params(self) -> list[str]:
        return ["H0", "omegam", "ombh2", "omch2", *_OPTIONAL]

    def get_can_provide_params(self) -> list[str]:
        return [*_EARLY, *_LATE]

    def initialize_with_params(self) -> None:
        given = set(self.input_params)
        with self._reporting():
            if "H0" not in given:
                raise InputError("Background needs H0. Add it to params, with a prior or a value.")
            if {"omegam", "omch2"} <= given:
                raise InputError(
                    "omegam and omch2 both set the matter density. Remove one, or give the one that is only "
                    "used to compute the other `drop: true`."
                )
            if self._process and "wa" in given:
                raise InputError("With dark_energy: gp, w is the mean of the process and wa has no meaning. Remove wa.")
            if "omegam" not in given and not {"ombh2", "omch2"} <= given:
                raise InputError("Background needs the matter density. Add omegam, or ombh2 and omch2, to params.")

    def must_provide(self, **requirements: Any) -> None:
        super().must_provide(**requirements)
        with self._reporting():
            for product, options in requirements.items():
                self._asked.add(product)
                if product == "angular_diameter_distance_2":
                    options = {"z": (options or {}).get("z_pairs", math.nan)}
                if product in ("Hubble", *_FRACTIONS, *_DISTANCES):
                    z = (self._distance_pool if product in _DISTANCES else self._hubble_pool).add(product, options)
                    if ((z < 0) | (z > MAX_REDSHIFT)).any():
                        raise InputError(f"{product} is known from z = 0 to {MAX_REDSHIFT:g} only. Ask within that.")
                if product in (*_EARLY, "omch2", "Omega_b", "Omega_cdm") and "ombh2" not in self.input_params:
                    instead = " Or sample rdrag itself, as {prior: {min: 100, max: 200}}." if product == "rdrag" else ""
                    raise InputError(f"{product} needs the baryon density. Add ombh2 to params.{instead}")

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        hubble_z, distance_z = self._hubble_pool.z, self._distance_pool.z
        self._recombines = not self._asked.isdisjoint(_EARLY)
        highest = max(hubble_z.max(initial=0), distance_z.max(initial=0))
        self._early = self._recombines or highest > _EARLY_REDSHIFT
        self._late = not self._asked.isdisjoint(_LATE)
        if self._recombines:
            hubble_z = np.append(hubble_z, recombination.HUBBLE_Z)
            distance_z = np.append(distance_z, recombination.DISTANCE_Z)
        self._expansion = Expansion(hubble_z, distance_z, self._process)
        self._scale_factor = 1 / (1 + distance_z)
        self._optional = [name for name in _OPTIONAL if name in self.input_params]
        if self._early:
            with self._reporting():
                require_within(provider.model, recombination.CHECKED_RANGES, "Background's r_d and theta* were checked")
                fixed = provider.model.parameterization.constant_params()
                if fixed.get("w", -math.inf) + (fixed.get("wa", -math.inf) if "wa" in self.input_params else 0) > 0:
                    raise InputError("With w + wa > 0, dark energy rules the early universe. Lower w or wa.")

    def calculate(self, state: dict[str, Any], want_derived: bool = True, **params: float) -> bool:
        cosmology = self._cosmology(params)
        if cosmology is None or (self._early and not self._checked(cosmology, params.get("ombh2"))):
            return False
        solution = self._expansion.solve(cosmology)
        if solution is None:
            return False
        hubble, radial = solution
        transverse = transverse_distance(radial, cosmology)
        state.update(cosmology=cosmology, hubble=hubble, radial=radial, angular=transverse * self._scale_factor)
        state["derived"] = derived = {}
        if self._recombines:
            derived.update(recombination.acoustic_scales(params["ombh2"], hubble, transverse))
        if self._late:
            derived.update(
                omegam=cosmology.omegam,
                omega_de=cosmology.omega_de,
                omnuh2=neutrinos.matter_density(cosmology.mnu),
                omch2=cosmology.ombch2 - params.get("ombh2", math.nan),
            )
        return True

    def _cosmology(self, params: dict[str, float]) -> Cosmology | None:
        """None for a negative H0, mass or density."""
        H0, mnu = params["H0"], params.get("mnu", neutrinos.STANDARD_MNU)
        if "omegam" in params:
            ombch2 = params["omegam"] * (H0 / 100) ** 2 - neutrinos.matter_density(mnu)
        else:
            ombch2 = params["ombh2"] + params["omch2"]
        if not (H0 > 0 and mnu >= 0 and ombch2 >= params.get("ombh2", 0.0) >= 0):
            return None
        optional: dict[str, Any] = {name: params[name] for name in self._optional}
        if self._process:
            if not 0 < params["w_rho"] <= 1:
                return None
            whitened = [params[name] for name in self._modes]
            optional["w_nodes"] = tuple(
                self._process.values(params.get("w", -1.0), params["w_kappa"], params["w_rho"], whitened).tolist()
            )
        return Cosmology(H0, ombch2, **optional)

    def _checked(self, cosmology: Cosmology, ombh2: float | None) -> bool:
        if cosmology.early_w > 0:
            return False
        outside = recombination.unchecked_parameter(cosmology, ombh2)
        if outside and not self._warned:
            self._warned = True
            self.log.warning(
                "Points with %s outside %s are rejected, since r_d and theta* were not checked there. If the "
                "posterior reaches that limit, use CAMB or CLASS.",
                outside,
                list(recombination.CHECKED_RANGES[outside]),
            )
        return not outside

    def get_Hubble(self, z: ArrayLike, units: str = "km/s/Mpc") -> Array:
        return hubble_rate(self.current_state["hubble"][self._hubble_pool.find(z)], units)

    def get_angular_diameter_distance(self, z: ArrayLike) -> Array:
        return self.current_state["angular"][self._distance_pool.find(z)]

    def get_comoving_radial_distance(self, z: ArrayLike) -> Array:
        return self.current_state["radial"][self._distance_pool.find(z)]

    def get_angular_diameter_distance_2(self, z_pairs: ArrayLike) -> Array:
        """Between each pair of redshifts, and 0 where the second is the nearer, as in CAMB."""
        near, far = finite_array(z_pairs, "z_pairs").reshape(-1, 2).T
        between = self.get_comoving_radial_distance(far) - self.get_comoving_radial_distance(near)
        return transverse_distance(np.maximum(between, 0), self.current_state["cosmology"]) / (1 + far)

    def get_Omega_b(self, z: ArrayLike) -> Array:
        return self._fraction(z, self.current_state["params"]["ombh2"])

    def get_Omega_cdm(self, z: ArrayLike) -> Array:
        return self._fraction(z, self.current_state["cosmology"].ombch2 - self.current_state["params"]["ombh2"])

    def get_Omega_nu_massive(self, z: ArrayLike) -> Array:
        mnu, a = self.current_state["cosmology"].mnu, 1 / (1 + np.atleast_1d(np.asarray(z, dtype=float)))
        return self._fraction(z, a**3 * neutrinos.massive_density(a, mnu) if mnu else 0.0)

    def _fraction(self, z: ArrayLike, comoving_density: Array | float) -> Array:
        """Omega(z) of a species whose density times a^3 is this, in units of the critical density at h = 1."""
        rows = self._hubble_pool.find(z)
        return 1e4 * comoving_density * (1 + self._hubble_pool.z[rows]) ** 3 / self.current_state["hubble"][rows] ** 2
