"""The shipped curves, their Python interface and their file."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from astropy.cosmology import Flatw0waCDM
from helpers import MB, magnitudes

import ladder_likelihoods as ll
from ladder_likelihoods.curve.basis import leading_term

# An independent Gaussian-process fit to Pantheon+, with the range of its errors over kernels.
Z = np.array([0.01, 0.1, 0.3, 0.5, 1, 1.5, 2.3])
GP_MAGNITUDE = [13.830, 18.958, 21.584, 22.883, 24.721, 25.820, 26.98]
GP_ERROR = np.array(
    [[0.008, 0.005, 0.006, 0.009, 0.021, 0.040, 0.08], [0.010, 0.007, 0.008, 0.012, 0.034, 0.053, 0.09]]
)
GP_HUBBLE = [73.4, 77.4, 86.8, 97.6, 129, 167, 232]
GP_HUBBLE_PERCENT = np.array([[0.3, 0.3, 0.6, 1.1, 3, 7, 14], [0.4, 0.6, 1.3, 2.5, 8, 15, 24]])


def test_the_curve_agrees_with_an_independent_gaussian_process(curve):
    hubble, hubble_error = curve.hubble(Z, Mb=MB), curve.hubble_error(Z, Mb=MB)
    assert (np.abs(curve.magnitude(Z) - GP_MAGNITUDE) < 1.5 * GP_ERROR[0]).all()
    assert (np.abs(hubble - GP_HUBBLE) < 1.5 * hubble_error).all()
    for error, (low, high) in ((curve.error(Z), GP_ERROR), (100 * hubble_error / hubble, GP_HUBBLE_PERCENT)):
        assert ((0.8 * low < error) & (error < 1.5 * high)).all()


@pytest.mark.parametrize("name", ["pantheonplus", "pantheon"])
def test_distance_rises_in_nearly_every_draw(name):
    curve = ll.load(name)
    z = np.linspace(0.01, curve.z_max, 250)
    transverse = 10 ** (curve.draw(z, size=20_000, rng=0) / 5) / (1 + z)
    assert (np.diff(transverse) <= 0).any(axis=1).mean() < 0.01


def test_distances_and_hubble_rate_match_astropy(curve):
    cosmology = Flatw0waCDM(H0=68, Om0=0.32, w0=-0.8, wa=-0.6)
    knots = np.maximum(np.expm1(curve.basis.knots), 1e-9)
    exact = replace(curve, values=magnitudes(cosmology, knots, -19.4) - leading_term(knots))
    z = np.geomspace(0.003, 2.45, 50)
    for anchor in ({"Mb": -19.4}, {"H0": 68}):
        for ours, theirs in (
            (exact.luminosity_distance, cosmology.luminosity_distance),
            (exact.comoving_distance, cosmology.comoving_transverse_distance),
            (exact.angular_diameter_distance, cosmology.angular_diameter_distance),
            (exact.hubble, cosmology.H),
        ):
            np.testing.assert_allclose(ours(z, **anchor), theirs(z).value, rtol=3e-5)


def test_errors_and_covariance_describe_the_draws(curve):
    draws = curve.draw(Z, size=100_000, rng=np.random.default_rng(1))
    error = curve.error(Z)
    np.testing.assert_allclose(draws.std(axis=0), error, rtol=0.01)
    np.testing.assert_allclose(np.corrcoef(draws.T), curve.covariance(Z) / np.outer(error, error), atol=0.015)
    assert (np.abs(draws.mean(axis=0) - curve.magnitude(Z)) < 0.015 * error).all()


@pytest.mark.parametrize("anchor", [{"Mb": MB}, {"H0": 70}])
def test_the_error_of_H_is_that_of_finite_differences_of_draws(curve, anchor):
    z, step = np.array([0.05, 0.4, 1.0, 2.0]), 1e-4
    grid = np.concatenate([[1e-7], z - step, z + step])
    transverse = 10 ** (curve.draw(grid, size=50_000, rng=2) / 5) / (1 + grid)
    radial = (transverse[:, 5:] - transverse[:, 1:5]) / (transverse[:, :1] if "H0" in anchor else 1)
    expected = radial.std(axis=0) / radial.mean(axis=0)
    np.testing.assert_allclose(curve.hubble_error(z, **anchor) / curve.hubble(z, **anchor), expected, rtol=0.02)


def test_the_compression_holds_the_full_chi_squared(curve, pantheonplus):
    rng = np.random.default_rng(0)
    inverse = np.linalg.inv(pantheonplus.covariance.matrix)
    knots = np.maximum(np.expm1(curve.statistics.basis.knots), 1e-9)
    for _ in range(5):
        cosmology = Flatw0waCDM(H0=73, Om0=rng.uniform(0.25, 0.4), w0=rng.uniform(-1.2, -0.8), wa=rng.uniform(-1, 0.5))
        residual = pantheonplus.m - magnitudes(cosmology, pantheonplus.z, MB)
        compressed = curve.statistics.chi2(magnitudes(cosmology, knots, MB) - leading_term(knots))
        assert compressed == pytest.approx(residual @ inverse @ residual, abs=0.001)
    residual = pantheonplus.m - curve.magnitude(pantheonplus.z)
    assert curve.statistics.on(curve.basis).chi2(curve.values) == pytest.approx(residual @ inverse @ residual, rel=1e-9)


@pytest.mark.parametrize("z", [0.5, 1, [0.5, 1.0], np.full((2, 3), 0.5), []])
def test_results_have_the_shape_of_z(curve, z):
    for result in (
        curve.magnitude(z),
        curve.error(z),
        curve.scatter(z),
        curve.draw(z),
        curve.hubble(z, Mb=MB),
    ):
        assert np.shape(result) == np.shape(z)
    assert curve.draw(z, size=4).shape == (4, *np.shape(z))
    assert curve.covariance(z).shape == (np.size(z), np.size(z))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda curve: curve.magnitude([1, 2.5]), "z = 2.5 is past z_max = 2.45"),
        (lambda curve: curve.hubble(-0.1, Mb=MB), "past z_min"),
        (lambda curve: curve.magnitude(0), "diverges"),
        (lambda curve: curve.error([0.1, np.nan]), "NaN at index 1"),
        (lambda curve: curve.luminosity_distance(1), "exactly one anchor"),
        (lambda curve: curve.hubble(1, Mb=MB, H0=70), "exactly one anchor"),
        (lambda curve: curve.hubble(1, Mb=np.nan), "Mb must be a finite number"),
        (lambda curve: curve.covariance(np.ones(10**6)), "limit of 20000"),
        (lambda curve: replace(curve, holds_moduli=True).hubble(1, Mb=MB), "Mb has no meaning"),
        (lambda curve: ll.load("pantheon+"), "Unknown model.*Did you mean 'pantheon"),
    ],
)
def test_bad_requests_are_refused(curve, call, message):
    with pytest.raises(ll.InputError, match=message):
        call(curve)


def test_a_saved_model_opens_whole(curve, tmp_path):
    curve.save(tmp_path / "new" / "mine")
    again = ll.load(tmp_path / "new" / "mine")
    for name, value in vars(ll.load("pantheonplus")).items():
        np.testing.assert_equal(*(vars(v) if name == "statistics" else v for v in (getattr(again, name), value)))


def test_a_failed_save_keeps_the_old_file(curve, tmp_path):
    path = tmp_path / "mine.npz"
    curve.save(path)
    with pytest.raises(Exception, match="pickle"):
        replace(curve, weights={"unsavable": np.array([lambda: 0])}).save(path)
    assert ll.load(path).checksum == curve.checksum
    assert list(tmp_path.iterdir()) == [path]


def rewrite(path, drop=None, metadata=None, **arrays):
    content = dict(np.load(path)) | arrays
    content["metadata"] = json.dumps(json.loads(str(content["metadata"])) | (metadata or {}))
    content.pop(drop, None)
    np.savez(path, **content)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (flip_a_byte, "damaged"),
        (lambda path: np.savez(path, x=np.ones(3)), "not a ladder-likelihoods model"),
        (lambda path: rewrite(path, metadata={"format_version": 99}), "version 99.*Upgrade"),
        (lambda path: rewrite(path, drop="modes"), "lacks 'modes'"),
        (lambda path: rewrite(path, values=np.full(24, np.nan)), "bad values in 'values'"),
        (lambda path: rewrite(path, values=np.array([{}], dtype=object)), "damaged"),
    ],
)
def test_a_damaged_file_is_named(curve, tmp_path, damage, message):
    path = tmp_path / "mine.npz"
    curve.save(path)
    damage(path)
    with pytest.raises(ll.InputError, match=f"mine.npz.*{message}"):
        ll.load(path)


def test_reading_a_curve_imports_neither_torch_nor_cobaya():
    script = "import sys, ladder_likelihoods as ll; ll.load().magnitude(1); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in modules
    assert not {"torch", "cobaya"} & set(modules)
