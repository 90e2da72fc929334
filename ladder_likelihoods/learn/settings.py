"""The settings of each method of training. The defaults made the shipped models."""

from dataclasses import dataclass

from ladder_likelihoods.arrays import finite_number, whole_number
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.gp.kernels import KERNELS

MEANS = ("constant", "linear", "quadratic")


# Far past anything that changes the curve. Training slows in proportion to each.
_LIMITS = {"knots": 128, "members": 512, "support": 512, "width": 256}


def _require_size(value: object, name: str, least: int, context: str = "") -> None:
    if whole_number(value, name + context, least) > _LIMITS[name]:
        raise InputError(f"{name} = {value} is past the limit of {_LIMITS[name]}. More would not change the curve.")


@dataclass(frozen=True)
class SplineSettings:
    """The loss."""

    knots: int = 24
    roughness: float = 13.0  # the scale of the smoothness prior; larger is freer

    def __post_init__(self) -> None:
        _require_size(self.knots, "knots", 6)
        if finite_number(self.roughness, "roughness") <= 0:
            raise InputError(f"roughness must be positive, not {self.roughness}.")


@dataclass(frozen=True)
class Settings(SplineSettings):
    """The loss, and the network that minimises it."""

    members: int | None = None  # two for each knot, unless given
    architecture: str = "lstm"
    support: int = 32  # the paper's K: K - 1 support points and the query
    width: int = 16
    max_steps: int = 8000

    def __post_init__(self) -> None:
        super().__post_init__()
        # Fewer members cannot span the data noise and the random functions together.
        _require_size(self.ensemble_size, "members", 2 * self.knots - 2, f", with {self.knots} knots,")
        require_choice("architecture", self.architecture, ("lstm", "mlp"))
        _require_size(self.support, "support", 1)
        _require_size(self.width, "width", 1)
        whole_number(self.max_steps, "max_steps", 1)

    @property
    def ensemble_size(self) -> int:
        return 2 * self.knots if self.members is None else self.members


@dataclass(frozen=True)
class GPSettings:
    knots: int = 24
    kernel: str = "matern72"
    mean: str = "constant"  # a polynomial in ln(1+z)

    def __post_init__(self) -> None:
        _require_size(self.knots, "knots", 6)
        require_choice("kernel", self.kernel, KERNELS)
        require_choice("mean", self.mean, MEANS)
