"""The Cobaya theory of the background alone: what late-time probes need of CAMB or CLASS, much faster."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.parts import Part
from ladder_likelihoods.components.checks.priors import require_within
from ladder_likelihoods.components.checks.settings import input_settings
from ladder_likelihoods.components.theories.dark_energy import (
    PROCESS_MEANINGS,
    mode_names,
    process_figures,
    process_of,
    process_parameters,
)
from ladder_likelihoods.components.theories.distances import DENSITIES, DistanceTheory
from ladder_likelihoods.cosmology import neutrinos, recombination
from ladder_likelihoods.cosmology.expansion import Cosmology
from ladder_likelihoods.declarations import Declaration, Options, Validity
from ladder_likelihoods.errors import InputError

_OPTIONAL = ("w", "wa", "omk", "mnu", "nnu")
_EARLY = ("rdrag", "zdrag", "rstar", "zstar", "thetastar", "DAstar")
# Anything that is asked for above this redshift rests on the standard early universe.
_EARLY_REDSHIFT = 100


class Background(DistanceTheory):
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

    @classmethod
    def declare(cls, options: Options) -> Declaration:
        # The prior of a sampled parameter is checked at set-up, so only a computed one can press on its range.
        validity = Validity(recombination.CHECKED_RANGES, "Background", "Use CAMB or CLASS.", only_computed=True)
        declaration = Declaration(is_cosmology=True, validity=validity)
        if process := process_of(options):
            return replace(declaration, parameters=PROCESS_MEANINGS, figures=partial(process_figures, process))
        return declaration

    def _prepare(self, content: Any) -> None:
        super()._prepare(content)
        self._process = process_of(vars(self))
        self._modes = mode_names(self._process) if self._process else []
        self._warned = False

    def get_can_support_params(self) -> list[str]:
        return ["H0", "omegam", "ombh2", "omch2", *_OPTIONAL]

    def get_can_provide_params(self) -> list[str]:
        return [*_EARLY, *DENSITIES]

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

    def _admit(self, product: str, options: Any) -> None:
        super()._admit(product, options)
        if product in (*_EARLY, "omch2", "Omega_b", "Omega_cdm") and "ombh2" not in self.input_params:
            instead = " Or sample rdrag itself, as {prior: {min: 100, max: 200}}." if product == "rdrag" else ""
            raise InputError(f"{product} needs the baryon density. Add ombh2 to params.{instead}")

    def _join(self, model: ModelView) -> None:
        self._sampled = model.sampled
        self._recombines = not self._asked.isdisjoint(_EARLY)
        highest = max(pool.z.max(initial=0) for pool in (self._hubble_pool, self._distance_pool))
        self._early = self._recombines or highest > _EARLY_REDSHIFT
        if self._recombines:
            self._plan(recombination.HUBBLE_Z, recombination.DISTANCE_Z, self._process)
        else:
            self._plan(process=self._process)
        self._optional = [name for name in _OPTIONAL if name in self.input_params]
        if self._early:
            reason = "Background's r_d and theta* were checked"
            require_within(model, recombination.CHECKED_RANGES, reason, computed=False)
            fixed = {name: value for name, value in input_settings(model).items() if value is not None}
            if fixed.get("w", -math.inf) + (fixed.get("wa", -math.inf) if "wa" in self.input_params else 0) > 0:
                raise InputError("With w + wa > 0, dark energy rules the early universe. Lower w or wa.")

    def calculate(self, state: dict[str, Any], want_derived: bool = True, **params: float) -> bool:
        cosmology = self._cosmology(params)
        if cosmology is None or (self._early and not self._checked(cosmology, params.get("ombh2"))):
            return False
        if not self._expand(state, cosmology, params.get("ombh2", math.nan)):
            return False
        if self._recombines:
            state["derived"].update(
                recombination.acoustic_scales(params["ombh2"], state["hubble"], state["transverse"])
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


def can_derive(theory: Part, name: str) -> bool:
    """Whether a theory, ours or any other, could compute this parameter from the inputs that it has."""
    lacks_baryons = isinstance(theory.component, Background) and name in _EARLY and "ombh2" not in theory.inputs
    return theory.can_derive(name) and not lacks_baryons
