"""Gaussian-process regression, against scikit-learn and direct refits; and the curve that it gives."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import LCDM, MB, magnitudes, small_catalogue
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from test_reconstruction import test_the_curve_agrees_with_an_independent_gaussian_process as agrees_with_reference

import ladder_likelihoods as ll
from ladder_likelihoods.datasets.bao import read_bao
from ladder_likelihoods.gp.kernels import KERNELS, Kernel
from ladder_likelihoods.gp.regression import Observations, Regression, fit
from ladder_likelihoods.learn import train_catalogue
from ladder_likelihoods.probes.bao import BAOProbe
from ladder_likelihoods.probes.calibration import calibrate

X = np.sort(np.random.default_rng(0).uniform(0, 5, 40))
Y = 2 + np.sin(2 * X) + np.random.default_rng(1).normal(0, 0.1, 40)
DATA, AT = Observations.of(X, Y, 0.01), np.linspace(0.5, 4.5, 9)


@pytest.mark.parametrize(
    ("name", "nu"), [("squared_exponential", np.inf), ("matern32", 1.5), ("matern52", 2.5), ("matern72", 3.5)]
)
def test_predictions_and_evidence_match_scikit_learn(name, nu):
    def reference(length):
        # A constant kernel of huge variance is a mean with a flat prior.
        kernel = kernels.ConstantKernel(1.44) * kernels.Matern(length, nu=nu) + kernels.ConstantKernel(1e6)
        return GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None).fit(X[:, None], Y)

    ours = [Regression(DATA, Kernel(name, 1.2, (length,)), 0) for length in (0.8, 0.4)]
    for found, expected in zip(ours[0].predict(AT), reference(0.8).predict(AT[:, None], return_cov=True), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    gain = reference(0.8).log_marginal_likelihood() - reference(0.4).log_marginal_likelihood()
    assert ours[0].log_evidence - ours[1].log_evidence == pytest.approx(gain, abs=1e-4)


@pytest.mark.parametrize("name", ["squared_exponential", "matern52", "matern72", "compact"])
@pytest.mark.parametrize(("order", "stencil"), [(1, [-0.5, 0, 0.5]), (2, [1, -2, 1])])
def test_derivatives_match_finite_differences(name, order, stencil):
    regression, step = Regression(DATA, Kernel(name, 1.0, (1.5,)), 2), 0.004
    mean, covariance = regression.predict((AT[:, None] + step * np.array([-1, 0, 1])).ravel())
    difference = np.kron(np.eye(len(AT)), stencil) / step**order
    found = regression.predict(AT, order)
    np.testing.assert_allclose(found[0], difference @ mean, atol=0.01)
    np.testing.assert_allclose(found[1].diagonal(), np.diag(difference @ covariance @ difference.T), rtol=0.03)


@pytest.mark.parametrize("name", KERNELS)
def test_the_hold_out_test_matches_refits(name):
    kernel = Kernel(name, 1.0, (1.5,))
    residuals, errors = Regression(DATA, kernel, 1).hold_out()
    for row in (3, 20):
        mean, variance = Regression(Observations.of(np.delete(X, row), np.delete(Y, row), 0.01), kernel, 1).predict(
            X[row]
        )
        assert (residuals[row], errors[row] ** 2) == pytest.approx((Y[row] - mean.item(), variance.item() + 0.01))


def test_the_marginal_likelihood_finds_the_lengths_and_the_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (200, 2))
    y = rng.multivariate_normal(np.zeros(200), 4 * kernels.RBF([0.15, 0.6])(x) + 0.05**2 * np.eye(200))
    found = fit(Observations.of(x, y), "squared_exponential", 0, nugget=True)
    assert found.kernel.lengths == pytest.approx((0.15, 0.6), rel=0.2)
    assert np.sqrt(found.data.noise[0, 0]) == pytest.approx(0.05, rel=0.15)


def test_extrapolation_and_missing_derivatives_are_refused():
    with pytest.raises(ll.InputError, match="does not extrapolate"):
        Regression(DATA, Kernel("matern52", 1.0, (1.0,)), 0).predict(5.5)
    with pytest.raises(ll.InputError, match="0 derivatives"):
        Regression(DATA, Kernel("gamma_exponential", 1.0, (1.0,)), 0).predict(1.0, 1)


def test_the_gp_curve_agrees_with_the_reference_and_with_ladder(curve, pantheonplus):
    gp = train_catalogue(pantheonplus, "gp")
    agrees_with_reference(gp)
    ours, theirs = (calibrate(each, BAOProbe.of(read_bao("desi_dr2")), MB) for each in (curve, gp))
    assert abs(ours.rdrag - theirs.rdrag) < 0.5 * ours.rdrag_error
    assert theirs.rdrag == pytest.approx(136.3, abs=0.3)
    assert theirs.rdrag_error == pytest.approx(0.92, abs=0.03)


def test_the_gp_needs_no_torch_and_ignores_the_order_of_rows(tmp_path):
    z, m, covariance = small_catalogue()
    order = np.random.default_rng(0).permutation(len(z))
    np.savez(tmp_path / "data.npz", z=z[order], m=m[order], covariance=covariance[np.ix_(order, order)])
    code = "import sys, numpy, ladder_likelihoods as ll; ll.train(**numpy.load('data.npz'), method='gp').save('gp.npz')"
    subprocess.run([sys.executable, "-c", f"{code}; sys.exit('torch' in sys.modules)"], cwd=tmp_path, check=True)
    assert ll.load(tmp_path / "gp.npz").checksum == ll.train(z, m, covariance, method="gp").checksum


def test_low_rank_systematics_give_the_curve_of_the_dense_matrix():
    rng = np.random.default_rng(0)
    z, errors = rng.uniform(0.02, 1.5, 300), rng.uniform(0.1, 0.2, 300)
    shifts = 0.03 * np.column_stack([np.ones(300), z, z > 0.5])
    dense = np.diag(errors**2) + shifts @ shifts.T
    m = rng.multivariate_normal(magnitudes(LCDM, z), dense)
    expected = ll.train(z, m, dense, method="gp")
    for own in ({"errors": errors}, {"covariance": np.diag(errors**2)}):
        found = ll.train(z, m, **own, systematics=shifts, method="gp")
        np.testing.assert_allclose(
            [found.magnitude(z), found.error(z)], [expected.magnitude(z), expected.error(z)], rtol=1e-5
        )
