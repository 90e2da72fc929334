"""Random splits of a catalogue that keep the light curves of one supernova together."""

import numpy as np

from ladder_likelihoods.arrays import Indices
from ladder_likelihoods.datasets.supernovae import Catalogue


def hold_out(catalogue: Catalogue, share: float, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """The rows to keep, and the rows of a random `share` of the supernovae.

    Rows with the same name are one supernova. Where rows have no name, so are rows at the same redshift.
    """
    identity = np.where(catalogue.names == "", catalogue.z.astype(str), catalogue.names)
    supernovae, owner = np.unique(identity, return_inverse=True)
    held = np.isin(owner, rng.choice(len(supernovae), max(1, round(share * len(supernovae))), replace=False))
    return np.flatnonzero(~held), np.flatnonzero(held)
