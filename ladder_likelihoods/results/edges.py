"""Where a posterior is cut off: by a prior, by a condition among the priors, or by the range of a theory."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.adapter.internals import external_priors
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.cosmology.recombination import CHECKED_RANGES
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.results.posterior import Posterior, support_of

# The density of a Gaussian at the ends of its 68% and 95% intervals, over that at its peak. Where an edge has more,
# that interval reaches the edge, and becomes one-sided. GetDist has the same rule.
CUTS_68, CUTS_95 = math.exp(-0.5), math.exp(-0.5 * 1.96**2)
_WINDOW = 0.2  # sigma, over which a density is measured
_PROBES = 1500
_NEVER_NEGATIVE = re.compile(r"mnu|m_ncdm|meffsterile|r|omegam|omch2|ombh2|N_ur|(amati|qso)_sigma(_[xy])?")
_LIGHTEST_NEUTRINOS = 0.1  # eV: a sum of masses that starts here or below starts where oscillations put it


class Edge(NamedTuple):
    """`side` is -1 for a lower edge and 1 for an upper one, and `density` is the posterior's there over its peak's.

    A natural edge, such as a mass of zero, is part of the model. Any other is a choice that changes the limits.
    """

    parameter: str
    side: int
    position: float
    density: float
    origin: str  # 'prior', 'natural', 'emulator', 'Background', or the name of an external prior
    shared: bool = False  # an external prior's edge in several parameters at once


def pressed_edges(posterior: Posterior) -> list[Edge]:
    """The edges that cut into the 95% interval of a parameter."""
    edges = []
    for (name, side), (position, origin) in _bounds(posterior).items():
        values = posterior.values(name, np.arange(len(posterior.weights)))
        sigma, depth = posterior.moments(values)[1], side * (position - values)
        # Samples past a range show that it was not in force.
        if np.ptp(values) and depth.min() > -1e-3 * sigma:
            density = posterior.weights[depth < _WINDOW * sigma].sum() / _peak_share(posterior, values)
            natural = side < 0 and origin != "emulator" and is_natural_floor(posterior, name, position, sigma)
            edges.append(Edge(name, side, position, density, "natural" if natural else origin))
    return [edge for edge in [*edges, *_walls(posterior)] if edge.density > CUTS_95]


def is_natural_floor(posterior: Posterior, name: str, position: float, sigma: float) -> bool:
    quantity = posterior.record.names.standard(name)
    floor = _LIGHTEST_NEUTRINOS if quantity in ("mnu", "m_ncdm") else _WINDOW * sigma
    return bool(_NEVER_NEGATIVE.fullmatch(quantity)) and 0 <= position <= floor


def _bounds(posterior: Posterior) -> dict[tuple[str, int], tuple[float, str]]:
    """The nearest bound of each parameter on each side, with its origin."""
    record, ranges = posterior.record, []
    for name in posterior.shown:
        entry = record.params.get(name, {})
        ranges.append((name, support_of(entry), "prior" if "prior" in entry else "natural"))
    if record.emulated:
        ranges += [(name, limits, "emulator") for name, limits in record.emulated.box.ranges.items()]
    if record.options("Background"):
        computed = [name for name in CHECKED_RANGES if name in record.params and name not in record.sampled]
        ranges += [(name, CHECKED_RANGES[name], "Background") for name in computed]
    bounds: dict[tuple[str, int], tuple[float, str]] = {}
    for name, limits, origin in ranges:
        for side, position in zip((-1, 1), limits, strict=True):
            nearest = bounds.get((name, side), (side * math.inf, ""))[0]
            if math.isfinite(position) and side * (position - nearest) <= 1e-9 * abs(position):
                bounds[name, side] = float(position), origin
    return bounds


def _peak_share(posterior: Posterior, values: Array) -> float:
    """The largest share of the posterior in one window."""
    order, sigma = np.argsort(values), posterior.moments(values)[1]
    values, total = values[order], np.append(0, np.cumsum(posterior.weights[order]))
    ends = np.searchsorted(values, values + _WINDOW * sigma)
    return float((total[ends] - total[:-1]).max())


def _walls(posterior: Posterior) -> list[Edge]:
    """The external priors' edges: how often a short step from a sample is forbidden."""
    model: Any = None
    if posterior.record.info.get("prior"):
        with suppress(InputError):  # which is then a problem of its own
            model = posterior.record.model()
    if model is None:
        return []
    sampled, covariance = posterior.record.sampled, posterior.covariance
    points = posterior.table[sampled].to_numpy()[posterior.draw_rows(_PROBES)]
    inputs, edges = model.parameterization.sampled_input_dependence(), []
    for index, (origin, prior) in enumerate(model.prior.external.items()):
        used = [name for name in sampled if {name, *inputs[name]} & set(prior.params) and name in posterior.varied]
        for name in used:
            column = sampled.index(name)
            step = _WINDOW * covariance[column] / math.sqrt(covariance[column, column])
            values = posterior.table[name].to_numpy()
            for side in (-1, 1):
                share = np.mean([external_priors(model, point)[index] == -math.inf for point in points + side * step])
                density = share / _peak_share(posterior, values)
                edges.append(Edge(name, side, side * (side * values).max(), density, origin, len(used) > 1))
    return edges
