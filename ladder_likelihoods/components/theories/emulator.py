"""The Cobaya theory that serves an emulator."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from cobaya.log import LoggedError

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.checks.priors import mode_count, require_within, unit_normal
from ladder_likelihoods.components.theories.distances import DENSITIES, PRODUCTS, DistanceTheory
from ladder_likelihoods.components.theories.power import power_interpolator
from ladder_likelihoods.components.theories.redshifts import RedshiftPool
from ladder_likelihoods.declarations import Declaration, Options, Validity
from ladder_likelihoods.emulator.config import power_kinds
from ladder_likelihoods.emulator.file import EmulatorModel, load_emulator
from ladder_likelihoods.emulator.outputs import (
    BACKGROUND,
    block_encodings,
    cosmology_of,
    in_units,
    scalar_names,
    spectra_encoding,
)
from ladder_likelihoods.emulator.power import at_redshifts
from ladder_likelihoods.emulator.requests import require_power, spectra_needed
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.parameters import Meaning, Names, Role

_TOTAL = ("delta_tot", "delta_tot")
_POWER = ("Pk_grid", "Pk_interpolator")
_NOTICEABLE = 0.3  # sigma


class Emulator(DistanceTheory):
    r"""C_l, P(k) and derived parameters from Gaussian processes on principal components \cite{Habib:2007ca}."""

    file_base_name = "emulator"
    model: str
    error_modes: int | str
    content: EmulatorModel
    _paths = ("model",)

    @classmethod
    def read(cls, options: Options) -> EmulatorModel:
        return load_emulator(options["model"])

    @classmethod
    def _parameters(cls, options: Options, content: EmulatorModel) -> dict[str, Any]:
        return {
            name: unit_normal(rf"e_{{{index}}}")
            for index, name in enumerate(_mode_names(options["error_modes"], content))
        }

    @classmethod
    def declare(cls, options: Options) -> Declaration:
        declaration = Declaration(is_cosmology=True, is_smooth=True, parameters={"emulator_*": Meaning(role=Role.MODE)})
        try:
            config = (options.get("content") or cls.read(options)).config  # a built one has read it already
        except InputError:
            return replace(declaration, unreadable=f"The run's emulator, {options['model']}, cannot be read.")
        advice = "Use CAMB or CLASS, or build a wider emulator with `ladder emulate`."
        validity = Validity(config.box.ranges, "the emulator", advice)
        return replace(declaration, names=Names(config.renames, config.settings), validity=validity)

    def _prepare(self, content: EmulatorModel) -> None:
        super()._prepare(content)
        self._config, self._modes = content.config, _mode_names(self.error_modes, content)
        self._scalars = scalar_names(content.config)
        self._spectra: tuple[str, ...] = ()
        self._power_pool = RedshiftPool()
        versions = ", ".join(f"{name} {version}" for name, version in content.provenance["theory_versions"].items())
        self.mpi_info(
            "Emulating %s in %s, with %d modes of its error.",
            versions,
            ", ".join(content.config.box.ranges),
            len(self._modes),
        )

    def get_can_support_params(self) -> list[str]:
        return [*self._config.box.ranges, *self._config.fixed, *BACKGROUND]

    def get_can_provide_params(self) -> list[str]:
        return [*self._config.derived, *(["H0", "ombh2", *DENSITIES] if self.content.has_distances else [])]

    def initialize_with_params(self) -> None:
        if missing := [name for name in self._config.box.ranges if name not in self.input_params]:
            with self._reporting():
                raise InputError(
                    f"The emulator {self.model} needs {', '.join(missing)}. Add each to params: with a prior, a value, "
                    "or as a function of others, such as As: {value: 'lambda logA: 1e-10 * np.exp(logA)'}."
                )

    def _admit(self, product: str, options: Any) -> None:
        if product in PRODUCTS and product not in self._config.derived and not self.content.has_distances:
            raise InputError(
                f"The emulator {self.model} has no {product}: its theory's background is not one that Background knows."
            )
        super()._admit(product, options)
        if product == "Cl":
            self._spectra = max(self._spectra, spectra_needed(self._config, options), key=len)
        elif product in _POWER:
            require_power(self._config, options, self._power_pool.add(product, options), power_kinds(options))

    def _join(self, model: ModelView) -> None:
        self._plan()
        if self._spectra:
            self._spectra_model = self.content.with_spectra(len(self._spectra))
            self._spectra_encoding = spectra_encoding(self._spectra, self._config.lmax)
        if self._power_pool.z.size:
            known = self._config.power_z
            self._to_redshifts = at_redshifts(known, np.eye(len(known)), self._power_pool.z)
            self._power_layout = block_encodings(self._config)["Pk"].layout
        self._expands = self.content.has_distances and not self._asked.isdisjoint(PRODUCTS)
        self._require_built_for(model.constants)
        require_within(model, self._config.box.ranges, f"the emulator {self.model} was built")

    def _require_built_for(self, constants: dict[str, float]) -> None:
        built = dict(zip(self._scalars, self.content.blocks["scalars"].mean, strict=True)) | self._config.fixed
        for name in set(self.input_params) - {*self._config.box.ranges, *self._modes}:
            if (
                name in self._scalars
                and self.content.blocks["scalars"].basis[:, self._scalars.index(name)].any()
                and name not in self._config.fixed
            ):
                raise InputError(
                    f"The emulator {self.model} computes {name} from its own parameters. "
                    "Remove it from params, or make it derived."
                )
            if not math.isclose(constants.get(name, math.nan), built[name], rel_tol=1e-3, abs_tol=1e-12):
                raise InputError(
                    f"The emulator {self.model} was built with {name} fixed at {built[name]:.4g}. Remove {name} from "
                    "params, or build an emulator that varies it, with `ladder emulate`."
                )

    def calculate(self, state: dict[str, Any], want_derived: bool = True, **params: float) -> bool:
        point = self._config.box.coordinates(params)
        if not np.abs(point).max() <= 1 + 1e-7:
            return False
        errors, derived = [params[name] for name in self._modes], {}
        scalars = (
            dict(zip(self._scalars, self.content.predict("scalars", point, errors).tolist(), strict=True)) | params
        )
        if self._expands:
            if not self._expand(state, cosmology_of(scalars)):
                return False
            derived = state["derived"]
        state["derived"] = derived | {name: scalars[name] for name in ("H0", "ombh2", "TCMB", *self._config.derived)}
        if self._spectra:
            state["Cl"] = self._spectra_encoding.decode(self._spectra_model.predict("Cl", point, errors))
        if self._power_pool.z.size:
            # It stays as ln P, in which it is interpolated.
            state["Pk"] = self._power_layout.products(self.content.predict("Pk", point, errors))
        return True

    def get_Cl(self, ell_factor: bool = False, units: str = "FIRASmuK2") -> dict[str, Array]:
        return in_units(self.current_state["Cl"], ell_factor, units, self.current_state["derived"]["TCMB"])

    def get_Pk_grid(self, var_pair: Any = _TOTAL, nonlinear: bool = True) -> tuple[Array, Array, Array]:
        """k in 1/Mpc, the redshifts that were asked for, and P(z, k) in Mpc^3."""
        log_power = self._to_redshifts @ self._log_power(var_pair, nonlinear)
        return self._config.k.copy(), self._power_pool.z.copy(), np.exp(log_power)

    def get_Pk_interpolator(
        self,
        var_pair: Any = _TOTAL,
        nonlinear: bool = True,
        extrap_kmin: float | None = None,
        extrap_kmax: float | None = None,
    ) -> Any:
        return power_interpolator(self._config, self._log_power(var_pair, nonlinear), extrap_kmin, extrap_kmax)

    def _log_power(self, var_pair: Any, nonlinear: bool) -> Array:
        kind = "nonlinear" if nonlinear else "linear"
        if tuple(var_pair) != _TOTAL or kind not in self.current_state.get("Pk", ()):
            raise LoggedError(
                self.log, "The %s P(k) of %s was not asked for. Add it to the requirements.", kind, var_pair
            )
        return self.current_state["Pk"][kind]


def _mode_names(modes: int | str, emulator: EmulatorModel) -> list[str]:
    count = mode_count("error_modes", modes, len(emulator.error_sizes), int((emulator.error_sizes > _NOTICEABLE).sum()))
    return [f"emulator_{index}" for index in range(count)]
