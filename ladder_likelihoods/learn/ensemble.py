"""The ensemble on one catalogue: what it is fed, what it predicts, and one step of its training."""

import numpy as np
import torch
from scipy import linalg
from torch import Tensor

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.curve.basis import Basis, leading_term
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.learn.network import Ladder, Network, Perceptron
from ladder_likelihoods.learn.objective import Objective
from ladder_likelihoods.learn.settings import Settings

_QUERY_DEGREE = 12
_WIDTH_BATCH = 32
# Small inputs keep the noise of the support from swamping the query at the start of training.
_SUPPORT_SCALE = 0.1


def query_encoding(basis: Basis, objective: Objective) -> Array:
    """Each knot's redshift as polynomials in ln(1+z), made orthogonal under the curvature of the loss.

    Fed ln(1+z) alone, the network learns the curve's finer shape too slowly to get its errors right.
    """
    degree = min(_QUERY_DEGREE, basis.size - 1)
    polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, basis.size), degree)
    triangle = np.linalg.qr(objective.root @ polynomials, mode="r")
    orthogonal = linalg.solve_triangular(triangle, polynomials.T, trans="T").T[:, 1:]
    return orthogonal / np.abs(orthogonal).max()


def draw_support(
    catalogue: Catalogue, rows: Indices, points: int, copies: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Random rows in order of redshift, and `copies` of their magnitudes with correlated noise (eq. 9)."""
    chosen = rng.choice(rows, min(points, len(rows)), replace=False)
    support = catalogue.take(chosen[np.argsort(catalogue.z[chosen])])
    factor = np.linalg.cholesky(support.covariance.matrix)
    return support.z, support.m + rng.standard_normal((copies, len(support))) @ factor.T


def kl_divergence(residual: Tensor, variance: Tensor, log_width: Tensor) -> Tensor:
    """From each measurement N(m, variance) to the prediction N(m - residual, width^2) (eq. 8)."""
    return log_width - variance.log() / 2 + (variance + residual**2) / (2 * (2 * log_width).exp()) - 0.5


class Ensemble:
    """The network with its catalogue. Curves are `offset` + a member's random function + its output."""

    def __init__(
        self,
        catalogue: Catalogue,
        basis: Basis,
        encoding: Array,
        offset: float,
        settings: Settings,
        rng: np.random.Generator,
    ):
        self.catalogue, self.basis, self.offset, self.settings, self.rng = catalogue, basis, offset, settings, rng
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        sizes = (settings.ensemble_size, settings.width, encoding.shape[1])
        lstm = settings.architecture == "lstm"
        self.network: Network = (
            Ladder(*sizes, generator) if lstm else Perceptron(*sizes, settings.support - 1, generator)
        )
        self.network.to(self.device)
        self._variance = catalogue.covariance.variance
        self.queries = self.tensor(encoding)
        self._residual = catalogue.m - leading_term(catalogue.z) - offset
        self._log_z = np.log(catalogue.z).mean(), np.log(catalogue.z).std()
        self._log_error = 0.5 * float(np.log(2 * self._variance[catalogue.typical]).mean())

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self.device)

    def hidden(self, rows: Indices, draws: int) -> Tensor:
        """The hidden state at the knots, averaged over `draws` random supports from these rows."""
        first, last = self.basis.knots[[0, -1]]
        supports = []
        for _ in range(draws):
            z, m = draw_support(self.catalogue, rows, self.settings.support - 1, self.settings.ensemble_size, self.rng)
            position = 2 * (np.log1p(z) - first) / (last - first) - 1
            supports.append(np.stack(np.broadcast_arrays(position, m - leading_term(z) - self.offset), axis=-1))
        stacked = np.stack(supports, axis=1)
        # The perceptron has a fixed number of inputs, which a tiny catalogue may not fill.
        if self.settings.architecture == "mlp":
            stacked = np.pad(stacked, [(0, 0), (0, 0), (0, self.settings.support - 1 - stacked.shape[2]), (0, 0)])
        return self.network(self.tensor(_SUPPORT_SCALE * stacked), self.queries)

    def log_width(self, hidden: Tensor, z: Array) -> Tensor:
        centre, spread = self._log_z
        at_z = self.tensor(self.basis.design(z)) @ hidden.detach()
        return self._log_error + self.network.log_width(at_z, self.tensor((np.log(z) - centre) / spread))

    def divergence(self, hidden: Tensor, rows: Indices) -> Tensor:
        """Each member's mean KL divergence on these rows, about the ensemble's mean curve."""
        z = self.catalogue.z[rows]
        curve = self.tensor(self.basis.design(z)) @ self.network.mean(hidden).detach().mean(dim=0)
        residual = self.tensor(self._residual[rows]) - curve
        variance = self.tensor(self._variance[rows])
        return kl_divergence(residual, variance, self.log_width(hidden, z)).mean(dim=1)

    @torch.no_grad()
    def outputs(self, rows: Indices, draws: int) -> Array:
        """Each member's output at the knots, in mag."""
        return self.network.mean(self.hidden(rows, draws)).cpu().numpy()

    @torch.no_grad()
    def scatter(self, z: Array, rows: Indices, draws: int) -> Array:
        """The scatter of one supernova, in mag.

        The KL loss is least at width^2 = quoted variance + squared residual, which counts the scatter twice.
        """
        return self.log_width(self.hidden(rows, draws), z).exp().mean(dim=0).cpu().numpy() / np.sqrt(2)

    def loss(self, objective: Objective, rows: Indices) -> Tensor:
        """The full-covariance loss of the curves, plus the per-point loss of the widths on a batch."""
        hidden = self.hidden(rows, draws=1)
        distance = self.network.mean(hidden) @ self.tensor(objective.root.T) - self.tensor(objective.targets)
        return distance.square().sum() + self.divergence(hidden, self.rng.choice(rows, _WIDTH_BATCH)).sum()
