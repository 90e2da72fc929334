"""The refusal of a run that would count the same data twice, through our components or Cobaya's own."""

from itertools import combinations

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.parts import Part
from ladder_likelihoods.errors import DoubleCounting


def require_independent_data(model: ModelView) -> None:
    """Compare the footprints of every two components, and raise DoubleCounting if they overlap."""
    footprints = [(part, footprint) for part in model.parts for footprint in part.footprints]
    for (first, one), (second, other) in combinations(footprints, 2):
        overlap = first is not second and (one.overlap(other) or other.overlap(one))
        is_overruled = one.inferred and (_says_independent(first, second) or _says_independent(second, first))
        if overlap and not is_overruled:
            advice = _advice_for_curve(first, second) or one.advice + (_way_out(first, second) if one.inferred else "")
            raise DoubleCounting(f"{first} and {second} {overlap}. {advice}")


def _says_independent(part: Part, other: Part) -> bool:
    """Whether the option `independent_of` names the other component, in full or in short, or its data."""
    listed = getattr(part.component, "independent_of", None) or []
    names = (other.name, other.short_name, getattr(getattr(other.component, "content", None), "label", ""))
    return any(name in names for name in ([listed] if isinstance(listed, str) else listed))


def _way_out(first: Part, second: Part) -> str:
    for ours, other in ((second, first), (first, second)):
        if ours.has_option("independent_of"):
            return f" If they are independent, give {ours} the option independent_of: [{other}]."
    return ""


def _advice_for_curve(first: Part, second: Part) -> str:
    """What to do if one of the two is the curve. Otherwise nothing."""
    if first.is_likelihood == second.is_likelihood:
        return ""
    likelihood, curve = (first, second) if first.is_likelihood else (second, first)
    return (
        f"The curve already holds its own. Remove {likelihood}. Or remove {curve.short_name}, and compare the other "
        "data with the cosmology: BAO in place of BAOCalibration, and `source: cosmology` in the rest."
    )
