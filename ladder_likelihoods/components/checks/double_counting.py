"""The refusal of a run that would count the same data twice, through our components or Cobaya's own."""

from itertools import combinations
from typing import Any

from cobaya.likelihood import Likelihood

from ladder_likelihoods.adapter.stock import stock_footprints
from ladder_likelihoods.datasets.dataset import Footprint
from ladder_likelihoods.errors import InputError


def require_independent_data(model: Any) -> None:
    """Compare the footprints of every two components."""
    footprints = [(each, footprint) for each in model.components for footprint in footprints_of(each)]
    for (first, one), (second, other) in combinations(footprints, 2):
        overlap = first is not second and (one.overlap(other) or other.overlap(one))
        if overlap and not (one.inferred and (_declares(first, second) or _declares(second, first))):
            advice = _advice(first, second) or one.advice + (_way_out(first, second) if one.inferred else "")
            raise InputError(f"{first} and {second} {overlap}. {advice}")


def footprints_of(component: Any) -> list[Footprint]:
    found = [component.footprint] if hasattr(type(component), "footprint") else stock_footprints(component)
    return [footprint for footprint in found if isinstance(footprint, Footprint)]


def _declares(component: Any, other: Any) -> bool:
    """Whether the option `independent_of` names the other component, in full or in short, or its data."""
    declared = getattr(component, "independent_of", None) or []
    names = (
        str(other),
        str(other).removeprefix("ladder_likelihoods."),
        getattr(getattr(other, "content", None), "label", ""),
    )
    return any(name in names for name in ([declared] if isinstance(declared, str) else declared))


def _way_out(first: Any, second: Any) -> str:
    for ours, other in ((second, first), (first, second)):
        if "independent_of" in type(ours).get_defaults():
            return f" If they are independent, give {ours} the option independent_of: [{other}]."
    return ""


def _advice(first: Any, second: Any) -> str | None:
    """What to do if one of the two is the curve, which is a theory."""
    likelihoods = [component for component in (first, second) if isinstance(component, Likelihood)]
    if len(likelihoods) != 1:
        return None
    return (
        f"The curve already holds its own. Remove {likelihoods[0]}. Or remove LadderDistances, and compare the other "
        "data with the cosmology: BAO in place of BAOCalibration, and `source: cosmology` in the rest."
    )
