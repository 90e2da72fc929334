"""One parameter's limits: its mean and intervals, and whether an edge or the prior sets them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.adapter.inputs import prior_pdf
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.moments import about_circular_mean, mean_and_sigma
from ladder_likelihoods.parameters import Role
from ladder_likelihoods.results.edges import CUTS_68, CUTS_95, Edge, EdgeKind
from ladder_likelihoods.results.posterior import Posterior, support_of

UNCONSTRAINED, PRIOR, AT_EDGE = "unconstrained", "its prior", "at an edge"
_LEVELS = ((0.6827, CUTS_68), (0.95, CUTS_95))
_FOLLOWS = 0.999  # the correlation past which a derived parameter says no more than a sampled one


class Limit(NamedTuple):
    """The mean, the standard deviation, and the equal-tailed 68% and 95% intervals of one parameter.

    An interval that reaches an edge is one-sided, and its open end is infinite. If the 68% interval is, the mean and
    sigma would mislead, and are NaN. `note` is empty, 'at an edge', 'unconstrained' or 'its prior'. For a derived
    parameter that is NaN at some samples it is, say, 'undefined in 24%', and the limits are those of the other samples.
    """

    mean: float
    sigma: float
    low68: float
    high68: float
    low95: float
    high95: float
    unit: str
    note: str


def limit_of(posterior: Posterior, column: str, edges: Sequence[Edge]) -> Limit:
    """The limits of one column, given the edges that the posterior presses on."""
    (values, weights), unit = _values(posterior, column), posterior.meaning(column).unit
    own = [edge for edge in edges if edge.parameter == column and not edge.shared]
    below, above = (max((edge.density for edge in own if edge.side == side), default=0) for side in (-1, 1))
    mean, sigma = map(float, mean_and_sigma(values, weights))
    if below and above:
        return Limit(math.nan, math.nan, -math.inf, math.inf, -math.inf, math.inf, unit, UNCONSTRAINED)
    order = np.argsort(values)
    total = np.cumsum(weights[order])

    def quantile(share: float) -> float:
        return float(values[order[min(int(np.searchsorted(total, share)), len(order) - 1)]])

    ends: list[float] = []
    for level, cuts in _LEVELS:
        if below > cuts:
            ends += [-math.inf, quantile(level)]
        elif above > cuts:
            ends += [quantile(1 - level), math.inf]
        else:
            ends += [quantile((1 - level) / 2), quantile((1 + level) / 2)]
    note = AT_EDGE if any(edge.kind is not EdgeKind.NATURAL for edge in own) else ""
    note = PRIOR if _is_its_prior(posterior, column) else note
    if share := posterior.undefined_share(column):
        note = ", ".join(filter(None, [note, f"undefined in {percent(share)}"]))
    if max(below, above) > CUTS_68:
        mean = sigma = math.nan
    return Limit(mean, sigma, ends[0], ends[1], ends[2], ends[3], unit, note)


def percent(share: float) -> str:
    """A share that is not 0 as a percentage, which is 100% only if it is the whole."""
    return "over 99%" if 0.99 < share < 1 - 1e-9 else f"{share:.0%}" if share >= 0.01 else "under 1%"


def _values(posterior: Posterior, column: str) -> tuple[Array, Array]:
    """Where it is defined, with the weights. Those of a periodic parameter may pass its range, but not their mean."""
    values, weights = posterior.where_defined(column)
    if not (period := posterior.period(column)):
        return values, weights
    values = about_circular_mean(values[:, None], weights, np.array([period]))[:, 0]
    low, _ = support_of(posterior.params[column])
    return values - period * ((weights @ values - low) // period), weights


def _is_its_prior(posterior: Posterior, column: str) -> bool:
    """Whether the posterior of a parameter is no more than its prior.

    A derived parameter has no prior of its own, so it is judged by a sampled one that it follows closely, if any.
    """
    record, table = posterior.record, posterior.table
    if column not in record.sampled:
        with np.errstate(all="ignore"):
            following = np.abs(np.corrcoef(table[[column, *record.sampled]].to_numpy().T)[0, 1:])
        if not following.max() > _FOLLOWS:
            return False
        column = record.sampled[int(following.argmax())]
        if record.meaning(column).role is Role.CURVE_MODE:  # whose prior is the supernovae's measurement
            return False
    (mean, sigma), pdf = mean_and_sigma(*_values(posterior, column)), prior_pdf(record.params[column]["prior"])
    return bool(sigma > 0.9 * pdf.std() and (posterior.period(column) or abs(mean - pdf.mean()) < 0.3 * pdf.std()))
