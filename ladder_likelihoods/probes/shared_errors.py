"""The errors that the rows of a pandas table share, which `ll.mock` lists in columns and `ll.check` reads."""

import numpy as np
import pandas as pd

from ladder_likelihoods.arrays import Array

SHIFT, CORRELATION = "shift_", "correlation"


def shift_columns(frame: pd.DataFrame) -> list[str]:
    """shift_0, shift_1, ...: what 1 sigma of each systematic does to each supernova, in mag."""
    return list(frame.filter(regex=rf"^{SHIFT}\d+$"))


def bao_covariance(frame: pd.DataFrame) -> Array:
    """From each row's `error`, and any `correlation` between D_M and D_H at one redshift."""
    z, errors, observables = (frame[name].to_numpy() for name in ("z", "error", "observable"))
    pairs = (z[:, None] == z) & np.outer(observables == "DM_over_rs", observables == "DH_over_rs")
    linked = pairs * np.asarray(frame.get(CORRELATION, 0.0))
    return (np.eye(len(z)) + linked + linked.T) * np.outer(errors, errors)
