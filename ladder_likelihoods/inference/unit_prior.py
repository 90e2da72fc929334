"""A Cobaya model's priors as a unit normal, and the part of them that its external priors leave."""

import math

import numpy as np
from scipy import special
from scipy.stats import qmc

from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.moments import effective_sample_size
from ladder_likelihoods.sampling.adaptive import sample_posterior
from ladder_likelihoods.sampling.evidence import UNKNOWN
from ladder_likelihoods.sampling.target import Target

_SOBOL = 4096
_FARTHEST = 8.0  # sigma, past which a share of the prior is lost in rounding


class UnitPrior:
    """Each parameter is the quantile of its own prior at which a unit normal coordinate lies."""

    def __init__(self, model: ModelView):
        self._model, self._pdfs = model, list(model.priors.values())
        # A shifted log-uniform prior is flat in no logarithm.
        kinds = np.array(
            [pdf.dist.name + "+" * (pdf.dist.name == "loguniform" and bool(pdf.kwds.get("loc"))) for pdf in self._pdfs]
        )
        self._others = np.flatnonzero(~np.isin(kinds, ("uniform", "loguniform", "norm")))
        self.flat, self._logarithmic = np.isin(kinds, ("uniform", "loguniform")), kinds == "loguniform"
        self._low, self._high = model.bounds().T
        ends = [(pdf.mean(), pdf.std()) if pdf.dist.name == "norm" else (0, 0) for pdf in self._pdfs]
        low, high = np.log(bounds := model.bounds().T.copy(), where=self._logarithmic, out=bounds)
        self._origin, self._scale = np.where(self.flat, (low, high - low), np.transpose(ends))

    def parameters(self, points: Array) -> Array:
        """The parameters at these unit normal coordinates, with a point in each row."""
        values = self._origin + self._scale * np.where(self.flat, special.ndtr(points), points)
        np.exp(values, where=self._logarithmic, out=values)
        for index in self._others:
            values[:, index] = self._pdfs[index].ppf(special.ndtr(points[:, index].clip(-_FARTHEST, _FARTHEST)))
        return values.clip(self._low, self._high)

    def coordinates(self, values: Array, farthest: float = 4) -> Array:
        """The unit normal coordinates of one point, brought to within `farthest` sigma, and so off any edge."""
        return special.ndtri([pdf.cdf(value) for pdf, value in zip(self._pdfs, values, strict=True)]).clip(
            -farthest, farthest
        )

    def log_normalisation(self, rng: np.random.Generator) -> tuple[float, float]:
        """ln of the mean of the external priors over the others, and its error. It costs no call of a theory."""
        if not self._model.external_priors:
            return 0.0, 0.0

        def evaluate(values: Array) -> Array:
            return np.reshape([float(sum(self._model.external_log_priors(point))) for point in values], (-1, 1))

        shares = qmc.Sobol(len(self._pdfs), seed=rng).random(_SOBOL)
        logs = evaluate(self.parameters(special.ndtri(shares).clip(-_FARTHEST, _FARTHEST)))[:, 0]
        effective = effective_sample_size(special.softmax(logs)) if logs.max() > -math.inf else 0
        if effective > _SOBOL / 4:
            return float(special.logsumexp(logs) - math.log(_SOBOL)), math.sqrt(max(1 / effective - 1 / _SOBOL, 0))
        # A narrow external prior is a posterior of its own.
        outcome = sample_posterior(Target(self.flat, self.parameters, evaluate), 2000, rng)
        return UNKNOWN if outcome.failure else outcome.evidence
