"""Background, against CAMB."""

import camb
import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import BAO, CC, PLANCK, SN, chi2s, cosmology_model, free, point

Z = np.array([0, 1e-3, 0.1, 0.5, 1, 2.33, 8, 1100])
PAIRS = [(0.3, 1.5), (0.5, 2.33), (2.0, 1.0)]
WIDE = {
    "H0": (40, 100),
    "ombh2": (0.005, 0.1),
    "omch2": (0.01, 0.5),
    "w": (-3, 0),
    "wa": (-3, 2),
    "omk": (-0.3, 0.3),
    "mnu": (0, 2),
    "nnu": (2.5, 4),
}
DERIVED = {"rdrag": 2e-4, "thetastar": 7.5e-5, "zstar": 2e-4, "zdrag": 3e-4, "rstar": 2e-4, "DAstar": 1e-4}


def test_random_cosmologies_over_wide_priors_match_camb():
    params = {name: free(*limits) for name, limits in WIDE.items()} | dict.fromkeys([*DERIVED, "omegam", "omega_de"])
    model = cosmology_model({"one": None}, params)
    products = ["Hubble", "angular_diameter_distance", "comoving_radial_distance"]
    fractions = {"Omega_b": "baryon", "Omega_cdm": "cdm", "Omega_nu_massive": "nu"}
    model.add_requirements({name: {"z": Z} for name in [*products, *fractions]})
    model.add_requirements({"angular_diameter_distance_2": {"z_pairs": PAIRS}})
    provider, rng, compared = model.provider, np.random.default_rng(0), 0
    while compared < 150:
        values = {name: rng.uniform(*limits) for name, limits in WIDE.items()}
        if (
            values["w"] + values["wa"] > 0
            or values["omk"] + (values["ombh2"] + values["omch2"]) * 1e4 / values["H0"] ** 2 > 1
        ):
            continue
        derived = model.logposterior(values, as_dict=True)["derived"]
        if np.isnan(derived["rdrag"]):
            continue  # a bounce, or the far side of a closed universe
        compared += 1
        truth = camb.get_background(camb.set_params(**values, dark_energy_model="ppf"))
        expected = (truth.hubble_parameter, truth.angular_diameter_distance, truth.comoving_radial_distance)
        for product, function in zip(products, expected, strict=True):
            np.testing.assert_allclose(getattr(provider, f"get_{product}")(Z), function(Z), rtol=1e-4, err_msg=product)
        for product, species in fractions.items():
            np.testing.assert_allclose(getattr(provider, f"get_{product}")(Z), truth.get_Omega(species, Z), rtol=2e-3)
        between = truth.angular_diameter_distance2(*np.transpose(PAIRS).copy())
        np.testing.assert_allclose(provider.get_angular_diameter_distance_2(PAIRS), between, rtol=1e-4)
        for name, tolerance in DERIVED.items():
            assert derived[name] == pytest.approx(truth.get_derived_params()[name], rel=tolerance), (name, values)
        assert derived["omegam"] == pytest.approx(truth.Params.omegam, rel=1e-4)
        assert derived["omega_de"] == pytest.approx(truth.omega_de, abs=2e-5)


def test_omegam_and_the_physical_densities_give_the_same_universe():
    first = cosmology_model({BAO: None}, PLANCK | {"w": free(-2, 0), "omegam": None})
    result = first.logposterior([-0.9], as_dict=True)
    params = {"H0": 67.36, "ombh2": 0.02237, "omegam": result["derived"]["omegam"], "w": -0.9, "omch2": None}
    second = cosmology_model({BAO: None}, params).logposterior([], as_dict=True)
    assert second["loglikes"] == pytest.approx(result["loglikes"])
    assert second["derived"]["omch2"] == pytest.approx(0.12)


@pytest.mark.parametrize("stock", ["bao.desi_dr2", "bao.sdss_dr7_mgs", "bao.sdss_dr16_baoplus_lyauto", "sn.union3"])
def test_stock_likelihoods_run_on_it_as_on_camb(packages, stock):
    ours, theirs = (
        chi2s(cosmology_model({stock: None}, PLANCK, packages, code), {}) for code in ("background", "camb")
    )
    assert ours[stock] == pytest.approx(theirs[stock], abs=0.05)


def test_universes_without_a_past_are_rejected():
    model = cosmology_model({SN: None}, {"H0": 70, "omegam": free(-1, 2), "omk": free(-3, 1)})
    assert np.isfinite(model.logpost([0.3, -0.2]))
    for omegam, omk in ((-0.1, 0), (0.05, -1.5)):
        assert model.logpost([omegam, omk]) == -np.inf


def test_a_point_outside_the_checked_range_is_rejected_with_a_warning(caplog):
    model = cosmology_model({BAO: None}, {"H0": 70, "ombh2": 0.022, "omegam": free(0.01, 3), "w": free(-2, 1)})
    assert np.isfinite(model.logpost([0.3, -1]))
    assert model.logpost([0.3, 0.1]) == model.logpost([2.5, -1]) == -np.inf
    assert "Points with omch2 outside" in caplog.text


def test_late_time_runs_have_no_such_limits():
    model = cosmology_model({CC: None}, {"H0": free(1, 300), "omegam": free(0, 3), "w": 0.2})
    assert np.isfinite(model.logpost(point(model, H0=200, omegam=1)))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"omegam": 0.3, "rdrag": 147}, "needs H0"),
        ({"H0": 70, "rdrag": 147}, "needs the matter density"),
        ({"H0": 70, "omegam": 0.3}, "rdrag needs the baryon density.*Or sample rdrag"),
        (PLANCK | {"omegam": 0.3}, "both set the matter density"),
        (PLANCK | {"ombh2": free(0, 0.1)}, "ombh2 has a prior from 0 to 0.1.*only from 0.005 to 0.1"),
        (PLANCK | {"mnu": 6}, "mnu is 6"),
        (PLANCK | {"w": -0.5, "wa": 1}, r"w \+ wa > 0"),
        (PLANCK | {"w0": -1}, "Could not find anything to use input parameter.*w0"),
    ],
)
def test_bad_parameters_stop_at_set_up(params, message):
    with pytest.raises(LoggedError, match=message):
        cosmology_model({BAO: None}, params)
