"""The settings of each method of training. The defaults made the shipped models."""

from dataclasses import dataclass

from ladder_likelihoods.arrays import finite_number, whole_number
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.gp.kernels import KERNELS

MEANS = ("constant", "linear", "quadratic")


@dataclass(frozen=True)
class Settings:
    knots: int = 24
    members: int | None = None  # two for each knot, unless given
    roughness: float = 13.0  # the scale of the smoothness prior; larger is freer
    architecture: str = "lstm"
    support: int = 32  # the paper's K: K - 1 support points and the query
    width: int = 16
    max_steps: int = 8000

    def __post_init__(self) -> None:
        whole_number(self.knots, "knots", 6)
        # Fewer members cannot span the data noise and the random functions together.
        whole_number(self.ensemble_size, f"members, with {self.knots} knots,", 2 * self.knots - 2)
        require_choice("architecture", self.architecture, ("lstm", "mlp"))
        for name in ("support", "width", "max_steps"):
            whole_number(getattr(self, name), name, 1)
        if finite_number(self.roughness, "roughness") <= 0:
            raise InputError(f"roughness must be positive, not {self.roughness}.")

    @property
    def ensemble_size(self) -> int:
        return 2 * self.knots if self.members is None else self.members


@dataclass(frozen=True)
class GPSettings:
    knots: int = 24
    kernel: str = "matern72"
    mean: str = "constant"  # a polynomial in ln(1+z)

    def __post_init__(self) -> None:
        whole_number(self.knots, "knots", 6)
        require_choice("kernel", self.kernel, KERNELS)
        require_choice("mean", self.mean, MEANS)
