"""The encoding of a theory's products and the test of an emulator, on cases with known answers."""

import pickle

import numpy as np
import pytest

from ladder_likelihoods.emulator.build import build_emulator
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.design import held_out_points, orthogonal_latin_hypercube
from ladder_likelihoods.emulator.outputs import BACKGROUND, block_encodings, encode, run_layout
from ladder_likelihoods.emulator.power import regrid_power
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.emulator.verdict import EmulatedPosterior, judge_emulator

CONFIG = Config.of(
    {
        "theory": {"any": None},
        "params": {"a": [-1, 1]},
        "products": {"Cl": {"te": 30}, "Pk_grid": {"z": [0, 1], "k_max": 0.01}, "derived": ["age"]},
    }
)
ELL = np.arange(31.0)


def run_at(a):
    """tt and ee have the correlation coefficient cos(l + a) / 2."""
    spectra = {"tt": 4 * np.exp(a) * ELL**2, "ee": np.exp(a) * ELL**2, "te": np.exp(a) * ELL**2 * np.cos(ELL + a)}
    scalars = dict.fromkeys([*BACKGROUND, "TCMB"], 1.0) | {"age": 13 + np.sin(2 * a)}
    return scalars | spectra | {"nonlinear": np.outer([1, 0.25], CONFIG.k ** (1 + a))}


def test_a_run_comes_back_from_its_row_with_or_without_a_check():
    layout, run = run_layout(CONFIG), run_at(0.3)
    checked = run | {"check": np.arange(12.0).reshape(2, 6)}
    np.testing.assert_equal(layout.products(layout.vector(checked)), checked)
    np.testing.assert_equal(layout.products(layout.vector(run)), run | {"check": np.full((2, 6), np.nan)})
    with pytest.raises(NotEmulable, match="shape"):
        layout.vector(run | {"tt": run["tt"][:-1]})


def test_blocks_hold_logarithms_and_the_correlation_coefficient():
    run, ell = run_at(0.3), ELL[2:]
    blocks = encode(CONFIG, run)
    expected = [0.3 + 2 * np.log(2 * ell), 0.3 + 2 * np.log(ell), np.cos(ell + 0.3) / 2]
    np.testing.assert_allclose(blocks["Cl"], np.ravel(expected))
    np.testing.assert_allclose(blocks["Pk"], np.log(run["nonlinear"]).ravel())
    np.testing.assert_allclose(block_encodings(CONFIG)["Cl"].decode(blocks["Cl"])["te"], run["te"][2:])


def test_a_power_law_is_regridded_exactly_and_a_spectrum_may_change_sign():
    k, z = np.geomspace(1e-4, 1, 20), np.array([3, 2, 1, 0.0])
    new_k, new_z = np.geomspace(1e-3, 0.5, 7), np.array([0.3, 2.5])
    found = regrid_power(k, z, np.outer((1 + z) ** -2, k**0.96), new_k, new_z)
    np.testing.assert_allclose(found, np.outer((1 + new_z) ** -2, new_k**0.96))
    found = regrid_power(k, z, np.outer(np.log1p(z), np.log(k / 0.01)), new_k, new_z)
    np.testing.assert_allclose(found, np.outer(np.log1p(new_z), np.log(new_k / 0.01)))


def test_a_build_from_stored_rows_can_send_its_fits_to_other_processes():
    layout, sent = run_layout(CONFIG), []

    def spread(function, items):
        function, items = pickle.loads(pickle.dumps((function, items)))
        sent.extend(items)
        return map(function, items)

    design, held_out = (
        [(point, layout.products(layout.vector(run_at(point[0])))) for point in points]
        for points in (orthogonal_latin_hypercube(16, 1, 0), held_out_points(4, 1, 0))
    )
    model, _ = build_emulator(CONFIG, design, held_out, {}, spread)
    assert sent and not model.has_distances
    assert model.predict("scalars", np.array([0.4]), [])[-1] == pytest.approx(13 + np.sin(0.8), abs=1e-3)


@pytest.fixture
def gaussian():
    """x is N(5, 2), from even points with weights. The derived parameter is 10 x."""
    x = np.linspace(-7, 17, 4001)
    log_p = -0.5 * ((x - 5) / 2) ** 2
    return EmulatedPosterior(["x"], x[:, None], np.exp(log_p), log_p, 10 * x[:, None], ["ten_x"])


def test_the_verdict_measures_a_known_shift_of_the_posterior(gaussian):
    """The real posterior lies 0.05 sigma higher, and has e^0.02 times the evidence."""
    chosen = np.random.default_rng(0).choice(4001, 20_000, p=gaussian.weights / gaussian.weights.sum())
    x = gaussian.points[chosen]
    verdict = judge_emulator(gaussian, chosen, 0.02 - 0.5 * ((x[:, 0] - 5.1) / 2) ** 2, 10 * x + 4)
    assert verdict.shifts["x"] == pytest.approx(0.05, rel=0.04)
    assert verdict.log_ratio == pytest.approx(0.02, abs=0.002)
    assert verdict.rms == pytest.approx(np.hypot(0.1, 0.04 - 0.05**2), rel=0.03)
    assert verdict.derived == pytest.approx(4 / 20, rel=1e-4)
    assert not verdict.passes() and verdict._replace(derived=0).passes()


def test_the_verdict_leaves_out_failed_calls_and_discounts_a_faint_tail(gaussian):
    chosen = np.array([1900, 2000, 2100, 0, 10, 4000])
    errors = np.array([0.1, np.inf, -0.1, 8, np.inf, 0.5])
    real = gaussian.log_p[chosen] - errors / 2
    verdict = judge_emulator(gaussian, chosen, real, tail_shares=[1e-4, 0.5, 0.5])
    assert (verdict.samples, verdict.rms, verdict.largest, verdict.tails) == pytest.approx((2, 0.1, 0.1, 0.8))
    assert judge_emulator(gaussian, chosen[[1, 3]], real[[1, 3]], tail_shares=[0.5]) is None
