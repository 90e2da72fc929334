"""The refusal of a run that would count the same data twice, through our components or Cobaya's own."""

from itertools import combinations
from typing import Any

from cobaya.likelihood import Likelihood

from ladder_likelihoods.components.checks.stock import stock_footprint
from ladder_likelihoods.data.dataset import Footprint
from ladder_likelihoods.errors import InputError


def require_independent_data(model: Any) -> None:
    """Compare the footprints of every two components."""
    found = {
        each: each.footprint if hasattr(type(each), "footprint") else stock_footprint(each) for each in model.components
    }
    footprints = {component: footprint for component, footprint in found.items() if isinstance(footprint, Footprint)}
    for (first, one), (second, other) in combinations(footprints.items(), 2):
        if overlap := one.overlap(other) or other.overlap(one):
            raise InputError(f"{first} and {second} {overlap}. {_advice(first, second) or one.advice}")


def _advice(first: Any, second: Any) -> str | None:
    """What to do if one of the two is the curve, which is a theory."""
    likelihoods = [component for component in (first, second) if isinstance(component, Likelihood)]
    if len(likelihoods) != 1:
        return None
    return (
        f"The curve already holds its own. Remove {likelihoods[0]}. Or remove LadderDistances, and compare the other "
        "data with the cosmology: BAO in place of BAOCalibration, and `source: cosmology` in the rest."
    )
