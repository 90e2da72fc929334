"""Coordinates in which curved ridges are straight and funnels are of one width.

In a chosen order, each coordinate loses a polynomial in the earlier ones, and is divided by the exponential of a linear
function of them. Such a map is triangular, so its inverse and its Jacobian are exact.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices, Mask
from ladder_likelihoods.sampling.polynomials import PRICE, products, select_terms, with_ones
from ladder_likelihoods.sampling.target import OUTSIDE, log_prior

_WIDEST = 7.0  # the log of the most that a width may change
_MOST_CURVED = 20  # coordinates


class _Rule(NamedTuple):
    """Each row of `terms` lists three columns to multiply. The last column, -1, holds ones."""

    column: int
    terms: Indices
    coefficients: Array
    widening: Array  # of ln(width) with each column

    def shift_and_log_width(self, table: Array) -> tuple[Array, Array]:
        return products(table, self.terms) @ self.coefficients, (table @ self.widening).clip(-_WIDEST, _WIDEST)


@dataclass(frozen=True)
class Straightening:
    """The `unwarped` coordinates first go back to shares of their flat priors, in which a linear relation is one.

    With no `rules`, the rest only centres and scales.
    """

    unwarped: Mask
    centre: Array
    scale: Array
    rules: tuple[_Rule, ...] = ()

    def forward(self, points: Array) -> tuple[Array, Array]:
        """The straight coordinates, and ln of the Jacobian of the map to them."""
        table = with_ones((_unwarp(points, self.unwarped) - self.centre) / self.scale)
        straight, log_jacobian = table[:, :-1].copy(), log_prior(points[:, self.unwarped]) - np.log(self.scale).sum()
        for rule in self.rules:
            shift, log_width = rule.shift_and_log_width(table)
            straight[:, rule.column] = (table[:, rule.column] - shift) * np.exp(-log_width)
            log_jacobian -= log_width
        return straight, log_jacobian

    def inverse(self, straight: Array) -> Array:
        """A point past the edge of a flat prior, or one whose squares of squares run away, is put OUTSIDE."""
        table = with_ones(straight)
        for rule in self.rules:
            shift, log_width = rule.shift_and_log_width(table)
            table[:, rule.column] = (shift + straight[:, rule.column] * np.exp(log_width)).clip(-1e9, 1e9)
        points = self.centre + self.scale * table[:, :-1]
        points[:, self.unwarped] = special.ndtri(points[:, self.unwarped].clip(0, 1))
        return points.clip(-OUTSIDE, OUTSIDE)


def fit_straightening(points: Array, weights: Array, worth: float, active: Mask, flat: Mask) -> Straightening:
    """The coordinate that the others predict best, beyond a straight line, goes last; and so on for the rest."""
    # A posterior that reaches the edge of a flat prior is smoother where that edge is at infinity.
    shares = special.ndtr(points)
    margins = 0.3 * np.sqrt(weights @ (shares - weights @ shares) ** 2)
    unwarped = flat & (weights @ (np.minimum(shares, 1 - shares) < margins) < 0.02)
    points = _unwarp(points, unwarped)
    centre = weights @ points
    scale = np.sqrt(weights @ (points - centre) ** 2) + 1e-300
    table, remaining, rules = with_ones((points - centre) / scale), np.flatnonzero(active)[:_MOST_CURVED].tolist(), []
    few = slice(None, None, 1 + len(points) // 1500)  # are enough to choose the order
    pairs = np.array([(*pair, -1) for pair in combinations_with_replacement([-1, *remaining], 2)])
    features = products(table[few], pairs)
    gram = (features.T * weights[few]) @ features / weights[few].sum()
    while len(remaining) > 1:
        gains = []
        for column in remaining:
            allowed: Any = np.isin(pairs, [-1, *set(remaining) - {column}]).all(axis=1)
            target = int(np.flatnonzero((pairs == (-1, column, -1)).all(axis=1))[0])
            chosen, coefficients, gain = select_terms(gram, target, allowed, pairs[:, 0] < 0, min(worth, len(features)))
            residual = features[:, target] - features[:, chosen] @ coefficients
            gains.append(gain + _widening(table[few], residual, weights[few], set(remaining) - {column}, worth, 3)[1])
        if max(gains) * worth < 2 * PRICE:
            break
        column = remaining.pop(int(np.argmax(gains)))
        rules.append(_fit_rule(table, weights, worth, column, remaining))
    return Straightening(unwarped, centre, scale, tuple(reversed(rules)))


def _fit_rule(table: Array, weights: Array, worth: float, column: int, earlier: list[int]) -> _Rule:
    """Quadratic terms first. Then, with the points weighted by the width, cubic ones that grow out of those."""
    terms = np.array([(*pair, -1) for pair in combinations_with_replacement([-1, *earlier], 2)])
    candidates, widening = terms, np.zeros(table.shape[1])
    for _ in range(2):
        features = np.column_stack([products(table, candidates), table[:, column]])
        precisions = weights * np.exp(-2 * (table @ widening).clip(-_WIDEST, _WIDEST))
        allowed, linear = np.arange(features.shape[1]) < len(candidates), np.append(candidates[:, 0] < 0, False)
        chosen, coefficients, _ = select_terms(
            (features.T * precisions) @ features, len(candidates), allowed, linear, worth
        )
        widening = _widening(
            table, table[:, column] - features[:, chosen] @ coefficients, weights, set(earlier), worth, 8
        )[0]
        rule = _Rule(column, candidates[chosen], coefficients, widening)
        cubics = {tuple(sorted((a, b, c))) for a, b, _ in rule.terms.tolist() if a >= 0 for c in (a, b)}
        candidates = np.vstack([terms, *sorted(cubics)])
    return rule


def _widening(
    table: Array, residual: Array, weights: Array, earlier: set[int], worth: float, rounds: int
) -> tuple[Array, float]:
    """ln(width) as a linear function, by Fisher's scoring, and its gain in 2 ln L a point. Weak slopes are left out."""
    weights, columns = weights / weights.sum(), [*sorted(earlier), -1]
    squares, widening = residual**2 + 1e-300, np.zeros(table.shape[1])
    widening[-1] = plain = np.log(weights @ squares) / 2
    for step in range(rounds):
        design = table[:, columns]
        inverse = np.linalg.pinv((design.T * weights) @ design, hermitian=True)
        excess = np.minimum(squares * np.exp(-2 * (table @ widening).clip(-50, 50)), 12) - 1
        widening[columns] += inverse @ (design.T @ (weights * excess)) / 2
        if step == rounds // 2:
            weak = 2 * worth * widening[columns] ** 2 < 2 * PRICE * inverse.diagonal()
            widening[np.array(columns[:-1])[weak[:-1]]] = 0
            columns = [*np.array(columns[:-1])[~weak[:-1]], -1]
    log_widths = (table @ widening).clip(-50, 50)
    gain = 2 * (plain - weights @ log_widths) - np.log(weights @ (squares * np.exp(-2 * log_widths)))
    widening[-1] = 0
    return (widening, float(gain)) if gain > 0 else (0 * widening, 0.0)


def _unwarp(points: Array, columns: Mask) -> Array:
    return np.where(columns, special.ndtr(points), points)
