"""The theory that serves the curve to Cobaya."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.cosmology import LambdaCDM
from cobaya import get_model
from cobaya.log import LoggedError
from helpers import (
    CALIBRATION,
    FREE_RDRAG,
    GRB,
    LADDER,
    MB,
    chi2s,
    ladder_model,
    magnitudes,
    point,
    random_modes,
)

from ladder_likelihoods.curve.basis import Basis, leading_term

Z = np.array([0.02, 0.3, 0.9, 2.3])
BAO = {CALIBRATION: None}
SCALES = {"Mb": MB, "rdrag": FREE_RDRAG}


def probe(params, products, **theory):
    model = ladder_model({"one": None}, params, **theory)
    model.add_requirements({product: {"z": Z} for product in products})
    return model


def test_default_modes_give_the_errors_of_the_whole_curve(curve):
    model = probe({"Mb": MB}, ["ladder_magnitude", "ladder_Hubble"])
    names = list(model.parameterization.sampled_params())
    assert len(names) <= 12

    def predict(**values):
        model.logpost(point(model, **values))
        return np.array([model.provider.get_ladder_magnitude(Z), model.provider.get_ladder_Hubble(Z)])

    np.testing.assert_allclose(predict(), [curve.magnitude(Z), curve.hubble(Z, Mb=MB)], rtol=1e-12)
    effects = [(predict(**{name: 1e-4}) - predict()) / 1e-4 for name in names]
    np.testing.assert_allclose(
        np.linalg.norm(effects, axis=0), [curve.error(Z), curve.hubble_error(Z, Mb=MB)], rtol=0.003
    )


@pytest.mark.parametrize("omk", [0.0, 0.2, -0.15])
def test_products_and_derived_parameters_match_astropy(curve, tmp_path, omk):
    cosmology = LambdaCDM(H0=68, Om0=0.3, Ode0=0.7 - omk)
    knots = np.maximum(np.expm1(curve.basis.knots), 1e-9)
    replace(curve, values=magnitudes(cosmology, knots, -19.4) - leading_term(knots)).save(tmp_path / "exact.npz")
    expected = {
        "angular_diameter_distance": cosmology.angular_diameter_distance,
        "comoving_radial_distance": cosmology.comoving_distance,
        "Hubble": cosmology.H,
        "ladder_luminosity_distance": cosmology.luminosity_distance,
    }
    options = {"model": str(tmp_path / "exact.npz"), "standard_products": True}
    for anchor, value, other, other_value in (("Mb", -19.4, "H0_ladder", 68), ("H0", 68, "Mb_ladder", -19.4)):
        model = probe({anchor: value, "omk": omk}, expected, anchor=anchor, **options)
        derived = model.logposterior(point(model), as_dict=True)["derived"]
        for product, function in expected.items():
            np.testing.assert_allclose(getattr(model.provider, f"get_{product}")(Z), function(Z).value, rtol=3e-5)
        assert derived[other] == pytest.approx(other_value, rel=1e-6)
        assert derived["q0_ladder"] == pytest.approx(0.3 / 2 - (0.7 - omk), abs=1e-3)
        assert model.provider.get_Hubble(0.3, units="1/Mpc") == pytest.approx(
            [cosmology.H(0.3).value / 299792.458], rel=1e-5
        )


def test_the_two_anchors_describe_the_same_draws():
    by_Mb = ladder_model(BAO, SCALES)
    values = point(by_Mb, rdrag=136, **random_modes(by_Mb, np.random.default_rng(0)))
    first = by_Mb.logposterior(values, as_dict=True)
    by_H0 = ladder_model(BAO, {"H0": first["derived"]["H0_ladder"], "rdrag": FREE_RDRAG}, anchor="H0")
    second = by_H0.logposterior(values, as_dict=True)
    assert second["logpost"] == pytest.approx(first["logpost"], rel=1e-10)
    assert second["derived"]["Mb_ladder"] == pytest.approx(MB)


@pytest.mark.parametrize(("modes", "count"), [(0, 0), (3, 3), ("all", 24)])
def test_modes_are_added_with_unit_normal_priors(modes, count):
    model = ladder_model(BAO, SCALES, modes=modes)
    assert list(model.parameterization.sampled_params()) == ["rdrag", *(f"ladder_{i}" for i in range(count))]
    assert all((pdf.dist.name, pdf.mean(), pdf.std()) == ("norm", 0, 1) for pdf in model.prior.pdf[1:])


def test_a_draw_whose_distance_falls_is_rejected_and_never_nan(curve):
    model = ladder_model(BAO | {GRB: None}, SCALES | {"amati_a": 5, "amati_b": 1, "amati_sigma": 0.5})
    used = np.concatenate([model.likelihood[CALIBRATION].probe.data.z, model.likelihood[GRB].content.z])
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(400):
        modes = random_modes(model, rng, scale=4)
        drawn = replace(curve, values=curve.values + curve.modes[:, : len(modes)] @ list(modes.values()))
        falls = (drawn.comoving_distance(used + 1e-7, Mb=MB) <= drawn.comoving_distance(used, Mb=MB)).any()
        logpost = model.logpost(point(model, rdrag=136, **modes))
        assert logpost == -np.inf if falls else np.isfinite(logpost)
        outcomes.append(falls)
    assert 20 < sum(outcomes) < 380


@pytest.mark.parametrize(
    ("stock", "ours"),
    [
        ("bao.desi_dr2", "desi_dr2"),
        ("bao.desi_2024_bao_all", "desi_dr1"),
        ("bao.sdss_dr12_consensus_bao", "sdss_dr12"),
    ],
)
def test_standard_products_drive_the_stock_bao_likelihoods(packages, stock, ours):
    models = [
        ladder_model(like, SCALES, packages, standard_products=True)
        for like in ({stock: None}, {CALIBRATION: {"data": ours}})
    ]
    rng = np.random.default_rng(0)
    for _ in range(5):
        values = point(models[0], rdrag=rng.uniform(130, 145), **random_modes(models[0], rng))
        assert chi2s(models[0], values)[stock] == pytest.approx(chi2s(models[1], values)[CALIBRATION], abs=1e-6)


def test_the_components_run_beside_camb(packages):
    camb = {"camb": {"path": "global"}}
    params = {"Mb": -19.41, "H0": 67.36, "ombh2": 0.02237, "omch2": 0.12, "rdrag": None}
    amati = {"amati_a": 5, "amati_b": 1, "amati_sigma": 0.5}
    model = ladder_model(BAO | {GRB: None, "ladder_likelihoods.Chronometers": None}, params | amati, packages, camb)
    result = model.logposterior(point(model), as_dict=True)
    assert result["derived"]["rdrag"] == pytest.approx(147.09, abs=0.03)
    alone = ladder_model(BAO | {GRB: None}, {"Mb": -19.41, "rdrag": result["derived"]["rdrag"]} | amati)
    assert result["loglikes"]["ladder_likelihoods.Chronometers"] < 0
    for name, chi2 in chi2s(alone, point(alone)).items():
        assert -2 * result["loglikes"][name] == pytest.approx(chi2, rel=1e-12)


@pytest.mark.parametrize(
    ("params", "theory", "message"),
    [
        ({"rdrag": 140}, {}, "no parameter Mb. Add one"),
        (SCALES, {"anchor": "H0"}, "Requirement H0 .* is not provided"),
        (SCALES, {"anchor": "MB"}, "Unknown anchor 'MB'. Did you mean 'Mb'"),
        (SCALES, {"model": "panteon"}, "Unknown model 'panteon'. Did you mean 'pantheon'"),
        (SCALES, {"model": __file__}, "damaged, or is not a model file"),
        (SCALES, {"modes": 40}, "more than the 24"),
        (SCALES, {"modes": -1}, "at least 0"),
        (SCALES, {"modes": 2.5}, "whole number"),
        (SCALES, {"checksum": "sha256-0"}, "have changed since this run was made"),
    ],
)
def test_bad_options_stop_at_set_up(params, theory, message):
    with pytest.raises(LoggedError, match=message):
        ladder_model(BAO, params, **theory)


def test_data_past_the_range_stop_at_set_up_and_a_cut_cures_it(curve, tmp_path):
    replace(curve, basis=Basis(0.0, 1.2, 24)).save(tmp_path / "short.npz")
    with pytest.raises(LoggedError, match=r"z = 2.33 is past z_max = 1.2.*`z_max: 1.2`"):
        ladder_model(BAO, SCALES, model=str(tmp_path / "short.npz"))
    model = ladder_model({CALIBRATION: {"z_max": 1.2}}, SCALES, model=str(tmp_path / "short.npz"))
    assert np.isfinite(model.logpost(point(model, rdrag=140)))


def test_a_curve_that_starts_above_zero_has_no_H0(curve, tmp_path):
    replace(curve, basis=Basis(0.2, 2.45, 24)).save(tmp_path / "far.npz")
    model = ladder_model(BAO, SCALES, model=str(tmp_path / "far.npz"))
    result = model.logposterior(point(model, rdrag=140), as_dict=True)
    assert np.isfinite(result["logpost"])
    assert "H0_ladder" not in result["derived"]
    with pytest.raises(LoggedError, match="has no H0"):
        ladder_model(BAO, {"H0": 70, "rdrag": 140}, model=str(tmp_path / "far.npz"), anchor="H0")


def test_a_run_without_the_theory_names_it():
    with pytest.raises(LoggedError, match=f"Requirement {LADDER} of"):
        get_model({"likelihood": BAO, "params": {"rdrag": FREE_RDRAG}})
