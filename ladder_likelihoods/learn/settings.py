"""The settings of training. The defaults made the shipped models."""

from dataclasses import dataclass

from ladder_likelihoods.arrays import finite_number, whole_number
from ladder_likelihoods.errors import InputError


@dataclass(frozen=True)
class Settings:
    knots: int = 24
    members: int = 48
    roughness: float = 13.0  # the scale of the smoothness prior; larger is freer
    support: int = 32  # the paper's K: K - 1 support points and the query
    width: int = 16
    max_steps: int = 8000

    def __post_init__(self) -> None:
        whole_number(self.knots, "knots", 6)
        # Fewer members cannot span the data noise and the random functions together.
        whole_number(self.members, f"members, with {self.knots} knots,", 2 * self.knots - 2)
        for name in ("support", "width", "max_steps"):
            whole_number(getattr(self, name), name, 1)
        if finite_number(self.roughness, "roughness") <= 0:
            raise InputError(f"roughness must be positive, not {self.roughness}.")
