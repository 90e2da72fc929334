"""The refusal of anchors that would count twice, or that would not reach the distances of the run."""

from typing import Any

from ladder_likelihoods.adapter.internals import StockHubble, StockMagnitude, StockSupernovae, external_prior_inputs
from ladder_likelihoods.datasets.hosts import Hosts
from ladder_likelihoods.errors import InputError

_FLAT = "Mb: {prior: {min: -20, max: -18.5}}"


def require_no_other_magnitude(model: Any) -> None:
    """Refuse a prior that measures Mb, beside hosts that do."""
    priors = dict(zip(model.parameterization.sampled_params(), model.prior.pdf, strict=True))
    external = [name for name, inputs in external_prior_inputs(model).items() if inputs == {"Mb"}]
    kind = priors["Mb"].dist.name if "Mb" in priors else "uniform"
    if kind != "uniform" or external:
        prior = f"The prior {external[0]} on Mb" if external else f"A {kind.replace('norm', 'Gaussian')} prior on Mb"
        raise InputError(
            f"{prior} is a measurement by hosts of supernovae, as Calibrators is, so they would count twice. Give Mb a "
            f"flat prior alone, such as {_FLAT}; or remove Calibrators."
        )


def require_stock_zero_point(model: Any, hosts: Hosts) -> None:
    """Among Cobaya's own supernovae, hosts can calibrate only those that take Mb on the same zero point."""
    for like in model.likelihood.values():
        if not isinstance(like, StockSupernovae) or not hosts.on_pantheonplus:
            continue
        suits = type(like).get_qualified_class_name() == "sn.pantheonplus" and like.use_abs_mag
        if hosts.flow or not suits:
            raise InputError(
                f"The hosts of {hosts.label} cannot calibrate {like}, since they need the zero point of Pantheon+"
                f"{' and its covariance with them' * bool(hosts.flow)}. Use ladder_likelihoods.Supernovae with "
                "use_abs_mag: true in its place."
            )


def require_stock_anchors_reach(model: Any, curve: Any) -> None:
    """Refuse one of Cobaya's H0.* likelihoods whose parameter sets neither the curve nor a cosmology."""
    other = "H0" if curve.anchor == "Mb" else "Mb"
    stock = [like for like in model.likelihood.values() if isinstance(like, StockHubble | StockMagnitude)]
    users = [each for each in model.components if other in each.input_params]
    if users and all(each in stock for each in users):
        raise InputError(
            f"{users[0]} would measure a parameter {other} that sets no distance, since the curve's anchor is "
            f"{curve.anchor}. Set `anchor: {other}` and remove {curve.anchor} from params"
            + ("; or remove H0 from params, so that the curve's own is measured." if other == "H0" else ".")
        )
