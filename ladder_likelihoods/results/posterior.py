"""Weighted samples with the run's names for things: any parameter's values, and GetDist's view of them."""

import re
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from getdist import MCSamples
from getdist.chains import WeightedSamples

from ladder_likelihoods.adapter.internals import input_values, prior_pdf, silence
from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.parameters import MODE, QUANTITIES, Quantity
from ladder_likelihoods.results.chains import Chains
from ladder_likelihoods.results.record import Record

_BOOKKEEPING = re.compile(r"weight|chi2(__.*)?|minuslog(prior|post).*")
_ANCHORS = {"H0": "H0_ladder", "Mb": "Mb_ladder"}


def add_hubble_constant(values: Any, record: Record) -> Any:
    """A table's columns or a point's entries, with H0 under that name if the run has just one under another."""
    if "H0" not in record.params and "h" in values and record.cosmologies:
        values["H0"] = 100 * values["h"]
    elif "H0" not in record.params and "H0_ladder" in values and not record.cosmologies:
        values["H0"] = values["H0_ladder"]
    return values


def support_of(entry: Mapping[str, Any]) -> tuple[float, float]:
    """The ends of a parameter's prior, or the `min` and `max` of a derived one."""
    if "prior" in entry:
        return prior_pdf(entry["prior"]).support()
    low, high = entry.get("min"), entry.get("max")
    return -np.inf if low is None else low, np.inf if high is None else high


def _range(entry: Mapping[str, Any]) -> tuple[Any, ...]:
    return *(end if np.isfinite(end) else None for end in support_of(entry)), bool(entry.get("periodic"))


class Posterior:
    def __init__(self, chains: Chains, record: Record):
        self.record, self._chains = record, chains
        self._tables = [add_hubble_constant(table.copy(), record) for table in chains.kept]
        self.table = pd.concat(self._tables, ignore_index=True)
        self.weights: Array = self.table["weight"].to_numpy() / self.table["weight"].sum()

    @cached_property
    def varied(self) -> list[str]:
        return [name for name in self.table.columns[2:] if self.table[name].max() > self.table[name].min()]

    @cached_property
    def parameters(self) -> list[str]:
        """Without the modes and Cobaya's bookkeeping. H0 stands for H0_ladder where they are one."""
        names = [name for name in self.table if not (MODE.fullmatch(name) or _BOOKKEEPING.fullmatch(name))]
        if "H0" in self.record.params or self.record.cosmologies:
            return names
        return list(dict.fromkeys("H0" if name == "H0_ladder" else name for name in names))

    @cached_property
    def shown(self) -> list[str]:
        return [name for name in self.parameters if name in self.varied]

    def column(self, name: str) -> str | None:
        """The column of a parameter that varies, whichever of its names is given."""
        anchor = (self.record.options("LadderDistances") or {}).get("anchor")
        others = [anchor] if anchor and name == _ANCHORS[anchor] else ["Mb_ladder"] if name == "Mb" else []
        return next(
            (each for each in [name, *self.record.names.among(self.varied, name), *others] if each in self.varied), None
        )

    def quantity(self, name: str) -> Quantity:
        """The label is the run's own, or else ours."""
        known = QUANTITIES.get(self.record.names.standard(name), Quantity(unit=self._unit(name)))
        latex = str(self.record.params.get(name, {}).get("latex") or "").strip().strip("$")
        return known._replace(latex=latex or known.latex)

    def _unit(self, name: str) -> str:
        """Of a parameter that an option of a component names: a sound horizon, one bin's, or an offset."""
        for options in (self.record.blocks("theory") | self.record.blocks("likelihood")).values():
            horizon = options.get("sound_horizon")
            in_bin = options.get("per_bin") and name.startswith(f"{horizon}_") and name in options["output_params"]
            if name == horizon or in_bin:
                return "Mpc"
            if name in [f"offset_{each}" for each in options.get("offsets") or ()]:
                return "mag"
        return ""

    def draw_rows(self, size: int) -> Indices:
        """Equally weighted rows, and the same ones each time."""
        return np.random.default_rng(0).choice(len(self.weights), size, p=self.weights)

    def values(self, name: str, rows: Indices, default: Array | float | None = None) -> Array:
        """A parameter at these rows: sampled, derived, fixed or a function of others, under any of its names.

        The default serves only a run that does not have the parameter.
        """
        names, params = self.record.names, self.record.params
        for key in names.among(names.extra_args, name):
            return np.full(len(rows), float(names.extra_args[key]))
        for key in sorted(names.among(params, name), key=lambda key: bool(params[key].get("drop"))):
            if key in self.table:
                return self.table[key].to_numpy()[rows]
            return self._computed(key, rows)
        if default is None:
            raise InputError(f"The chains do not hold {name}. Run again with it among the derived parameters.")
        return np.broadcast_to(default, rows.shape)

    def _computed(self, name: str, rows: Indices) -> Array:
        value = self.record.params[name].get("value")
        if isinstance(value, Real) and not isinstance(value, bool):
            return np.full(len(rows), float(value))
        distinct, inverse = np.unique(rows, return_inverse=True)
        points = self.table[self.record.sampled].iloc[distinct].to_dict("records")
        if not (isinstance(value, str) or callable(value)):
            raise InputError(f"{name} is a function that cannot be read back. Run again without its `derived: false`.")
        return np.array([inputs[name] for inputs in input_values(self.record.params, points)])[inverse]

    def moments(self, values: Array) -> tuple[float, float]:
        mean = float(self.weights @ values)
        return mean, float(np.sqrt(self.weights @ (values - mean) ** 2))

    @cached_property
    def covariance(self) -> Array:
        """Of the sampled parameters."""
        return np.atleast_2d(np.cov(self.table[self.record.sampled].T, aweights=self.weights, bias=True))

    @cached_property
    def effective_samples(self) -> float:
        """For the parameter that has fewest, allowing for uneven weights and for the correlation along a chain."""
        columns = [name for name in self.shown if name in self.record.sampled]
        values, even = self.table[columns].to_numpy(), 1 / float(self.weights @ self.weights)
        if self._chains.sampler == "mcmc":
            chain = WeightedSamples(samples=values, weights=self.weights, min_weight_ratio=-1)
            return min([even, *map(chain.getEffectiveSamples, range(len(columns)))])
        squares = (values - self.weights @ values) ** 2
        return min([even, *(self.weights @ squares / (self.weights**2 @ squares)).tolist()])

    def getdist(self, columns: Mapping[str, str], label: str) -> Any:
        """GetDist's samples of these columns, each under the name that is its key."""
        entries = {name: self.record.params.get(column, {"derived": True}) for name, column in columns.items()}
        with silence():
            return MCSamples(
                samples=[table[list(columns.values())].to_numpy() for table in self._tables],
                weights=[table["weight"].to_numpy() for table in self._tables],
                loglikes=[table["minuslogpost"].to_numpy() for table in self._tables],
                names=[name + "*" * ("prior" not in entry) for name, entry in entries.items()],
                labels=[self.quantity(name).latex or name.replace("_", r"\_") for name in columns.values()],
                ranges={name: _range(entry) for name, entry in entries.items()},
                renames={name: entry.get("renames") or [] for name, entry in entries.items()},
                sampler="mcmc" if self._chains.sampler == "mcmc" else "uncorrelated",
                label=label,
            )
