"""The chi-squared of correlated Gaussian measurements."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.data.covariance import Covariance


@dataclass(frozen=True)
class Gaussian:
    values: Array
    whitening: Array

    @classmethod
    def of(cls, values: Array, covariance: Array) -> "Gaussian":
        return cls(values, Covariance(covariance).whiten(np.eye(len(values))))

    def chi2(self, prediction: Array) -> float:
        residual = self.whitening.dot(prediction - self.values)
        return residual.dot(residual)
