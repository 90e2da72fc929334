"""The Cobaya theory of the background alone: what late-time probes need of CAMB or CLASS, much faster."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.parts import Part
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.checks.formulas import require_arguments, require_sound_formulas
from ladder_likelihoods.components.checks.priors import require_within
from ladder_likelihoods.components.checks.settings import input_settings, trial_inputs
from ladder_likelihoods.components.theories.dark_energy import dark_energy_of, parameters_of, with_dark_energy
from ladder_likelihoods.components.theories.distances import DENSITIES, DistanceTheory
from ladder_likelihoods.components.theories.redshifts import RedshiftPool
from ladder_likelihoods.components.theories.w_process import mode_names, process_of, w_at_nodes_of
from ladder_likelihoods.cosmology import growth, neutrinos, recombination
from ladder_likelihoods.cosmology.expansion import AgeSolver, Cosmology
from ladder_likelihoods.cosmology.formulas import W0WA
from ladder_likelihoods.declarations import Declaration, Options, Validity
from ladder_likelihoods.errors import InputError, Problem

_INPUTS = ("H0", "omegam", "ombh2", "omch2", "w", "wa", "omk", "mnu", "nnu", "sigma8")
_EARLY = ("rdrag", "zdrag", "rstar", "zstar", "thetastar", "DAstar")
_GROWTH = ("fsigma8", "sigma8_z")
# Anything that is asked for above this redshift rests on the standard early universe.
_EARLY_REDSHIFT = 100
_NEAR_LIMIT = 0.5  # of the strain on the fit to recombination
_EARLY_ADVICE = (
    f"Background's r_d and theta* hold only if it is under {recombination.MOST_EARLY_SHARE:.0%} of the density then, "
    "or dilutes like matter or more slowly. Use CAMB or CLASS; or sample rdrag itself, and leave out the CMB."
)


class Background(DistanceTheory):
    r"""H(z), distances, growth and the sound horizon, with recombination fitted to CAMB \cite{Lewis:1999bs}."""

    file_base_name = "background"
    dark_energy: Any
    w_nodes: int
    w_z_max: float
    w_alpha: float

    @classmethod
    def read(cls, options: Options) -> Any:
        return None

    @classmethod
    def _parameters(cls, options: Options, content: Any) -> dict[str, Any]:
        return parameters_of(options)

    @classmethod
    def declare(cls, options: Options) -> Declaration:
        # The prior of a sampled parameter is checked at set-up, so only a computed one can press on its range.
        validity = Validity(recombination.CHECKED_RANGES, "Background", "Use CAMB or CLASS.", only_computed=True)
        return with_dark_energy(Declaration(is_cosmology=True, validity=validity), options)

    # Setting up

    def _prepare(self, content: Any) -> None:
        super()._prepare(content)
        self._dark_energy, self._process = dark_energy_of(vars(self)), process_of(vars(self))
        self._modes = mode_names(self._process) if self._process else []
        self._growth_pool, self._warned = RedshiftPool(), False

    def get_can_support_params(self) -> list[str]:
        return [*_INPUTS, *(name for formula in self._dark_energy.formulas for name in formula.numbers)]

    def get_can_provide_params(self) -> list[str]:
        return [*_EARLY, *DENSITIES, "S8", "age"]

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
            if "omegam" not in given and not {"ombh2", "omch2"} <= given:
                raise InputError("Background needs the matter density. Add omegam, or ombh2 and omch2, to params.")
            if "omega_de" in given:
                raise InputError("omega_de is what the other densities leave. Remove it from params, and sample omk.")
            require_arguments(self._dark_energy, self.input_params)

    def _admit(self, product: str, options: Any) -> None:
        super()._admit(product, options)
        if product in (*_EARLY, "omch2", "Omega_b", "Omega_cdm") and "ombh2" not in self.input_params:
            instead = " Or sample rdrag itself, as {prior: {min: 100, max: 200}}." if product == "rdrag" else ""
            raise InputError(f"{product} needs the baryon density. Add ombh2 to params.{instead}")
        if product in _GROWTH and not self._dark_energy.has_ordinary_growth:
            raise InputError(
                f"Background cannot give {product}: the expansion alone does not tell how structure grows with coupled "
                "dark matter or another Friedmann equation. Use only distances, as with BAO's observables: [DM, DH]."
            )
        if product in (*_GROWTH, "S8") and "sigma8" not in self.input_params:
            raise InputError(f"{product} needs sigma8. Add it to params, as {{prior: {{min: 0.2, max: 1.5}}}}.")
        if product in _GROWTH:
            z = self._growth_pool.add(product, options)
            if z.min(initial=0) < 0 or z.max(initial=0) > growth.HIGHEST_REDSHIFT:
                raise InputError(f"{product} is known from z = 0 to {growth.HIGHEST_REDSHIFT:g} only. Ask within that.")

    def _join(self, model: ModelView) -> None:
        self._sampled = model.sampled
        self._recombines, self._grows = (not self._asked.isdisjoint(products) for products in (_EARLY, _GROWTH))
        highest = max(pool.z.max(initial=0) for pool in (self._hubble_pool, self._distance_pool))
        self._early = self._recombines or highest > _EARLY_REDSHIFT
        self._ages = AgeSolver(self._dark_energy) if "age" in self._asked else None
        # H comes at the redshifts that were asked for, then at those for the growth, and last at the early ones.
        more_z = np.append(growth.GROWTH_Z if self._grows else (), recombination.HUBBLE_Z if self._early else ())
        self._growth_rows = slice(len(self._hubble_pool.z), len(self._hubble_pool.z) + len(growth.GROWTH_Z))
        self._plan(more_z, recombination.DISTANCE_Z if self._recombines else (), self._dark_energy)
        if self._grows:
            require_within(model, {"mnu": (0, growth.MOST_MNU)}, "Background's growth was checked")
        if self._early:
            reason = "Background's r_d and theta* were checked"
            require_within(model, recombination.CHECKED_RANGES, reason, computed=False)
        if self._dark_energy is W0WA:
            self._require_matter_dominated_past(input_settings(model))
        elif not self._process:
            self._try_formulas(model)

    def _require_matter_dominated_past(self, settings: dict[str, Any]) -> None:
        w, wa = settings.get("w", -1), settings.get("wa", 0)
        if self._early and None not in (w, wa) and w + wa > 0:
            raise InputError("With w + wa > 0, dark energy rules the early universe. Lower w or wa.")

    @np.errstate(all="ignore")
    def _try_formulas(self, model: ModelView) -> None:
        trials = list(filter(None, map(self._cosmology, trial_inputs(model, self.input_params))))
        require_sound_formulas(self._dark_energy, trials, self._expansion.redshifts.z)
        if self._early:
            solved = [(each, solution) for each in trials if (solution := self._attempt(each))]
            if solved and all(self._strain(each, solution.hubble) > 1 for each, solution in solved):
                raise InputError(f"This dark energy matters before recombination. {_EARLY_ADVICE}")

    def _attempt(self, cosmology: Cosmology) -> Any:
        try:
            return self._expansion.solve(cosmology)
        except Exception:  # a user's function may raise anything
            return None

    # Computing

    def calculate(self, state: dict[str, Any], want_derived: bool = True, **params: float) -> bool:
        cosmology = self._cosmology(params)
        if cosmology is None or (self._early and not self._is_in_range(cosmology)):
            return False
        if not self._expand(state, cosmology):
            return False
        if self.may_doubt and not self._strain(cosmology, state["hubble"]) <= 1:
            return False
        derived = state["derived"]
        if self._recombines:
            derived.update(recombination.acoustic_scales(cosmology.ombh2, state["hubble"], state["transverse"]))
        if self._grows:
            hubble, z = state["hubble"][self._growth_rows], self._growth_pool.z
            state["sigma8_z"], state["fsigma8"] = growth.clustering(cosmology, params["sigma8"], hubble, z)
        if "S8" in self._asked:
            derived["S8"] = params["sigma8"] * math.sqrt(cosmology.omegam / 0.3)
        if self._ages:
            derived["age"] = self._ages.age(cosmology)
        return True

    def get_fsigma8(self, z: ArrayLike) -> Array:
        return self.current_state["fsigma8"][self._growth_pool.find(z)]

    def get_sigma8_z(self, z: ArrayLike) -> Array:
        return self.current_state["sigma8_z"][self._growth_pool.find(z)]

    def _cosmology(self, params: dict[str, Any]) -> Cosmology | None:
        """None for a negative H0, mass or density."""
        H0, mnu = params["H0"], params.get("mnu", neutrinos.STANDARD_MNU)
        if "omegam" in params:
            ombch2 = params["omegam"] * (H0 / 100) ** 2 - neutrinos.matter_density(mnu)
        else:
            ombch2 = params["ombh2"] + params["omch2"]
        if not (H0 > 0 and mnu >= 0 and ombch2 >= params.get("ombh2", 0.0) >= 0):
            return None
        if self._process:
            if not 0 < params["w_rho"] <= 1:
                return None
            params = {"w_at_nodes": w_at_nodes_of(self._process, self._modes, params), **params}
        omk, nnu = params.get("omk", 0.0), params.get("nnu", neutrinos.STANDARD_NNU)
        return Cosmology(H0, ombch2, params, omk, mnu, nnu, params.get("ombh2", math.nan))

    # The limits of the early universe

    def _is_in_range(self, cosmology: Cosmology) -> bool:
        model = self._dark_energy
        if model.early_w and model.early_w(**cosmology.numbers(model.formula.numbers)) > 0:
            return False
        outside = recombination.unchecked_parameter(cosmology)
        # The prior of a sampled parameter was checked at set-up, so only its far tail is out of range.
        if outside and not self._warned and outside not in self._sampled:
            self._warned = True
            self.log.warning(
                "Points with %s outside %s are rejected, since r_d and theta* were not checked there. If the "
                "posterior reaches that limit, use CAMB or CLASS.",
                outside,
                list(recombination.CHECKED_RANGES[outside]),
            )
        return not outside

    @staticmethod
    def _strain(cosmology: Cosmology, hubble: Array) -> float:
        return recombination.early_strain(cosmology, hubble[-len(recombination.HUBBLE_Z) :])

    @property
    def may_doubt(self) -> bool:
        """Whether only H itself can tell that the dark energy is too much for the fit to recombination."""
        return self._early and not self._dark_energy.early_w

    def doubt(self) -> Problem | None:
        if self._strain(self.current_state["cosmology"], self.current_state["hubble"]) < _NEAR_LIMIT:
            return None
        cause = "The posterior is cut off where dark energy begins to matter before recombination."
        return Problem("early_dark_energy", f"{cause} {_EARLY_ADVICE}", "cut off by early dark energy")


def can_derive(theory: Part, name: str) -> bool:
    """Whether a theory, ours or any other, could compute this parameter from the inputs that it has."""
    lacks_baryons = isinstance(theory.component, Background) and name in _EARLY and "ombh2" not in theory.inputs
    return theory.can_derive(name) and not lacks_baryons
