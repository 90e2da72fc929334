"""A curve's predictions as a table."""

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.reconstruction import Reconstruction


def prediction_columns(curve: Reconstruction, z: ArrayLike, anchor: dict[str, float]) -> dict[str, Array]:
    """The curve and its errors; and, given Mb or H0 in `anchor`, distances in Mpc and H in km/s/Mpc."""
    z = curve.checked(z)
    brightness = "mu" if curve.holds_moduli else "m"
    columns = {
        "z": z,
        brightness: curve.magnitude(z),
        f"{brightness}_err": curve.error(z),
        "scatter": curve.scatter(z),
    }
    if not anchor:
        return columns
    return columns | {
        "D_L": curve.luminosity_distance(z, **anchor),
        "D_M": curve.comoving_distance(z, **anchor),
        "D_A": curve.angular_diameter_distance(z, **anchor),
        "H": curve.hubble(z, **anchor),
        "H_err": curve.hubble_error(z, **anchor),
    }


def format_columns(columns: dict[str, Array], csv: bool) -> str:
    """Aligned text, or CSV with more digits."""
    separator, heading, number = (",", "{}", "%.10g") if csv else (" ", "{:>11}", "%11.6g")
    row = separator.join([number] * len(columns))
    lines = [row % tuple(values) for values in np.column_stack(list(columns.values())).tolist()]
    return "\n".join([separator.join(map(heading.format, columns)), *lines])
