"""Running any Cobaya theory at the points of a design, in one process or across MPI."""

import json
from functools import cache
from typing import Any

import cobaya
import numpy as np
from cobaya import mpi
from cobaya.log import LoggedError

from ladder_likelihoods.adapter.internals import component_class, fraction_today, keep_as_products, silence, supplier
from ladder_likelihoods.constants import CMB_TEMPERATURE
from ladder_likelihoods.cosmology import neutrinos
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.outputs import BACKGROUND, CHECK_Z, encode
from ladder_likelihoods.emulator.power import regrid_power
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.parameters import Names

# What a product cannot tell, and its usual value.
_USUAL = {"w": -1.0, "wa": 0.0, "omk": 0.0, "nnu": neutrinos.STANDARD_NNU, "TCMB": CMB_TEMPERATURE}
_SPECIES = ("Omega_b", "Omega_cdm", "Omega_nu_massive")


def mpi_share() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    return mpi.rank(), max(1, mpi.size())


def mpi_wait() -> None:
    mpi.sync_processes()


def theory_versions(source: str) -> dict[str, Any]:
    """Set the theory up, which meets most faults in its configuration."""
    return _models(source)[0].get_versions()["theory"]


def run_theory(source: str, versions: str, coordinates: tuple[float, ...]) -> dict[str, Any]:
    """The products at one point, or its `error`. `source` is the configuration as JSON; `versions` label the result."""
    config = Config.of(json.loads(source))
    params = config.box.parameters(np.array(coordinates))
    try:
        with silence(), np.errstate(invalid="ignore", divide="ignore"):
            run = _products(config, _models(source), params)
            if not all(np.isfinite(block).all() for block in encode(config, run).values()):
                raise ValueError("a product is not finite, or a spectrum is not positive")
    except Exception as error:  # each theory has its own exceptions
        return {"error": " ".join(str(error).split())[:300] or type(error).__name__}
    return run


@cache
def _models(source: str) -> list[Any]:
    """One model for the rest and one for C_l, whose accuracy settings CAMB would change if asked for both at once."""
    config = Config.of(json.loads(source))
    ranges = {name: {"prior": {"min": low, "max": high}} for name, (low, high) in config.box.ranges.items()}
    requests: list[tuple[dict[str, Any], tuple[str, ...]]] = [({}, config.derived)]
    if config.power_kinds:
        kinds = [kind == "nonlinear" for kind in config.power_kinds]
        requests[0][0]["Pk_grid"] = {"z": list(config.power_z), "k_max": config.k_max, "nonlinear": kinds}
    if config.spectra:
        requests.append(({"Cl": dict.fromkeys(config.spectra, config.lmax)}, ()))
    models: list[Any] = []
    with silence():
        try:
            for needs, derived in requests:
                params = ranges | config.fixed | dict.fromkeys(derived)
                info = {"theory": config.theory, "params": params, "stop_at_error": True}
                models.append(_model(info, needs, with_background=not models))
        except (LoggedError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"Cobaya cannot set up this theory: {error}") from None
    return models


def _model(info: dict[str, Any], needs: dict[str, Any], with_background: bool) -> Any:
    """A likelihood that only asks. Unlike Cobaya's `one`, it leaves a parameter that nobody knows to be refused."""

    class Asker(cobaya.Likelihood):
        def get_requirements(self) -> dict[str, Any]:
            return needs

        def logp(self, **params: Any) -> float:
            return 0.0

    background = {"Hubble": {"z": [0, *CHECK_Z]}, "angular_diameter_distance": {"z": CHECK_Z}} | {
        name: {"z": [0]} for name in _SPECIES
    }
    name, options = next((name, options or {}) for name, options in info["theory"].items())
    theory = component_class(name, "theory", options)
    if with_background and hasattr(theory, "get_Omega_b"):
        needs = needs | background
    model = cobaya.get_model(info | {"likelihood": {"asker": Asker}})
    keep_as_products(model.likelihood["asker"], _SPECIES)
    return model


def _products(config: Config, models: list[Any], params: dict[str, float]) -> dict[str, Any]:
    run: dict[str, Any] = {}
    for model in models:
        loglikes, derived = model.loglikes(params, as_dict=True, cached=False)
        if not np.isfinite(loglikes["asker"]):
            raise ValueError("the theory rejects this point")
        run |= derived
    names = Names([{"renames": config.renames}])
    settings = {names.standard(name): value for name, value in (config.settings | params).items()}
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
