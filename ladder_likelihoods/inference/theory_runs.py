"""Running any Cobaya theory at one point of an emulator's design."""

from functools import cached_property
from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood

from ladder_likelihoods.adapter.advice import advising, building
from ladder_likelihoods.adapter.inputs import component_class, with_defaults
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.parts import fraction_today, keep_as_products, supplier
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import CMB_TEMPERATURE
from ladder_likelihoods.cosmology import neutrinos
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.outputs import BACKGROUND, CHECK_Z, Run, encode, run_layout
from ladder_likelihoods.emulator.power import regrid_power
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.parameters import Names

# What a product cannot tell, and its usual value.
_USUAL = {"w": -1.0, "wa": 0.0, "omk": 0.0, "nnu": neutrinos.STANDARD_NNU, "TCMB": CMB_TEMPERATURE}
_SPECIES = ("Omega_b", "Omega_cdm", "Omega_nu_massive")
_BACKGROUND_NEEDS: dict[str, Any] = {"Hubble": {"z": [0, *CHECK_Z]}, "angular_diameter_distance": {"z": CHECK_Z}}
_BACKGROUND_NEEDS |= {name: {"z": [0]} for name in _SPECIES}


class TheoryFailed(Exception):
    """The theory gives no products at a point. The message says why."""


class TheoryRunner:
    """The theory of a configuration, set up to give its products. Each process that is sent one sets up its own."""

    def __init__(self, config: Config):
        self.config, self.layout = config, run_layout(config)

    def __getstate__(self) -> dict[str, Any]:
        return {"config": self.config, "layout": self.layout}

    @property
    def versions(self) -> dict[str, Any]:
        """Of the theory. Asking sets it up, which meets most faults in its configuration."""
        return self._models[0].theory_versions

    def run(self, point: Array) -> Run:
        """The products, by name, at these values of the parameters that vary. It may raise TheoryFailed."""
        models, params = self._models, dict(zip(self.config.box.ranges, point.tolist(), strict=True))
        try:
            with silence(), np.errstate(invalid="ignore", divide="ignore"):
                run = _products(self.config, models, params)
                if not all(np.isfinite(block).all() for block in encode(self.config, run).values()):
                    raise ValueError("a product is not finite, or a spectrum is not positive")
        except Exception as error:  # each theory has its own exceptions
            raise TheoryFailed(" ".join(str(error).split())[:300] or type(error).__name__) from None
        return run

    def row_or_failure(self, point: Array) -> Array | str:
        """The same as one row of numbers, or else why there is none."""
        try:
            return self.layout.vector(self.run(point))
        except TheoryFailed as failure:
            return str(failure)

    @cached_property
    def _models(self) -> list[ModelView]:
        """One for the rest and one for C_l, whose accuracy settings CAMB would change if asked for both at once."""
        config, needs = self.config, {}
        if config.power_kinds:
            kinds = [kind == "nonlinear" for kind in config.power_kinds]
            needs["Pk_grid"] = {"z": list(config.power_z), "k_max": config.k_max, "nonlinear": kinds}
        try:
            with advising({}), building(), silence():
                ((name, options),) = config.theory.items()
                if hasattr(component_class(name, "theory", options), "get_Omega_b"):
                    needs |= _BACKGROUND_NEEDS
                # Cobaya refuses a likelihood that asks for nothing.
                models = [_model(config, needs or dict.fromkeys(config.derived), config.derived)]
                if config.spectra:
                    models.append(_model(config, {"Cl": dict.fromkeys(config.spectra, config.lmax)}, ()))
        except InputError as error:
            raise InputError(f"Cobaya cannot set up this theory: {error}") from None
        return models


def _model(config: Config, needs: dict[str, Any], derived: tuple[str, ...]) -> ModelView:
    """With a likelihood that only asks. Unlike Cobaya's `one`, it lets an unknown parameter be refused."""

    class Asker(Likelihood):
        def get_requirements(self) -> dict[str, Any]:
            return needs

        def logp(self, **params: Any) -> float:
            return 0.0

    ranges = {name: {"prior": list(ends)} for name, ends in config.box.ranges.items()}
    params = ranges | config.fixed | dict.fromkeys(derived)
    info = {"theory": config.theory, "likelihood": {"asker": Asker}, "params": params, "stop_at_error": True}
    model = ModelView.built_from(with_defaults(info))
    keep_as_products(model.likelihoods[0].component, _SPECIES)
    return model


def _products(config: Config, models: list[ModelView], params: dict[str, float]) -> dict[str, Any]:
    run: dict[str, Any] = {}
    for model in models:
        model.forget()
        row = model.row_at(np.array([params[name] for name in model.sampled]))
        if row[0] == -np.inf:
            raise ValueError("the theory rejects this point")
        run |= zip(model.derived, row[model.terms :].tolist(), strict=True)
    settings = {Names(config.renames).standard(name): value for name, value in (config.settings | params).items()}
    run = _background(models[0].provider, settings) | run
    for kind in config.power_kinds:
        k, z, power = models[0].provider.get_Pk_grid(nonlinear=kind == "nonlinear")
        run[kind] = regrid_power(k, z, power, config.k, config.power_z)
    if config.spectra:
        spectra = models[1].provider.get_Cl(ell_factor=True)
        run |= {name: spectra[name][: config.lmax + 1] for name in config.spectra}
    return run


def _background(provider: Any, values: dict[str, Any]) -> dict[str, Any]:
    """The parameters of our own background that should give the theory's, and the theory's for a check."""
    found = {name: float(values.get(name, usual)) for name, usual in _USUAL.items()}
    if supplier(provider, "Hubble") is None:
        return dict.fromkeys(BACKGROUND, 1.0) | found
    H0 = provider.get_Hubble(0.0).item()
    baryons, cold, massive = (fraction_today(provider, name)() * (H0 / 100) ** 2 for name in _SPECIES)
    mnu = values.get("mnu", neutrinos.STANDARD_MNU * massive / neutrinos.matter_density(neutrinos.STANDARD_MNU))
    check = [provider.get_Hubble(CHECK_Z), provider.get_angular_diameter_distance(CHECK_Z)]
    return found | {"H0": H0, "ombh2": baryons, "omch2": cold, "mnu": mnu, "check": np.array(check)}
