"""The ensemble of a model file, back in PyTorch."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.basis import leading_term
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.datasets.supernovae import from_arrays
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.learn.ensemble import Ensemble
from ladder_likelihoods.learn.settings import Settings

_DRAWS = 64


class TrainedNetwork:
    """LADDER's ensemble. `module` is the `torch.nn.Module`, whose weights have the member as their first axis."""

    def __init__(self, curve: Reconstruction):
        self.curve, weights, z = curve, dict(curve.weights), curve.trained_z
        # A model file holds no catalogue, so the support comes from the rounded residuals that it does hold.
        support = from_arrays(z, curve.magnitude(z) + curve.trained_residuals, errors=curve.scatter(z))
        try:
            queries, self._functions, offset = (weights.pop(name) for name in ("queries", "functions", "offset"))
            settings = Settings(**curve.provenance["settings"])
            self._ensemble = Ensemble(support, curve.basis, queries, float(offset), settings, np.random.default_rng(0))
            self.module = self._ensemble.network
            self.module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"The weights of the {curve.label} curve are damaged ({error}). Copy it again.") from None

    def magnitudes(self, z: ArrayLike, seed: int = 0) -> Array:
        """Each member's m(z), along a first axis. Their mean is the curve, and their spread is its error.

        The network reads 64 random supports, which `seed` fixes, and its outputs are averaged (eq. 10).
        """
        z, ensemble = self.curve.checked(z, allow_zero=False), self._ensemble
        ensemble.rng = np.random.default_rng(seed)
        outputs = ensemble.outputs(np.arange(len(ensemble.catalogue)), _DRAWS)
        remainder = self.curve.basis.spline((ensemble.offset + self._functions + outputs).T)(np.log1p(z))
        return leading_term(z) + np.moveaxis(remainder, -1, 0)
