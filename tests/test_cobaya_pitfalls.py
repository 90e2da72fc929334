"""The ways in which a Cobaya plugin goes wrong without a message, one test for each."""

from dataclasses import replace

import cobaya
import numpy as np
import pytest
from cobaya.input import update_info
from cobaya.log import LoggedError
from helpers import (
    AMATI,
    BACKGROUND,
    BAO,
    CALIBRATION,
    CC,
    CMB,
    FREE_RDRAG,
    GRB,
    LADDER,
    MB,
    PLANCK,
    SN,
    chi2s,
    cosmology_model,
    free,
    ladder_model,
    point,
    random_modes,
)

import ladder_likelihoods as ll
from ladder_likelihoods.files import shipped

CURVE = {LADDER: {"anchor": "H0"}}


def test_a_scalar_redshift_gives_shape_one_in_either_unit():
    curve = ladder_model({"one": None}, {"Mb": MB}, standard_products=True)
    for model in (curve, cosmology_model({"one": None}, PLANCK), cosmology_model({CC: None}, PLANCK, code="camb")):
        model.add_requirements({"Hubble": {"z": [0.5]}, "angular_diameter_distance": {"z": [0.5]}})
        model.logpost(point(model))
        assert model.provider.get_angular_diameter_distance(0.5).shape == model.provider.get_Hubble(0.5).shape == (1,)
        assert model.provider.get_Hubble(0.5, units="1/Mpc") * 299792.458 == pytest.approx(
            model.provider.get_Hubble(0.5)
        )


def test_the_curve_leaves_the_standard_names_to_the_cosmology():
    providers = cosmology_model(
        {CALIBRATION: None, CC: None}, PLANCK, other_theories=CURVE
    ).provider.requirement_providers
    assert (str(providers["Hubble"]), str(providers["ladder_Hubble"])) == (BACKGROUND, LADDER)


def test_no_helper_becomes_a_product():
    model = cosmology_model({CALIBRATION: None, CC: None, GRB: None, CMB: None}, PLANCK, other_theories=CURVE)
    products = {name for component in model.components for name in component.get_can_provide_methods()}
    distances = {"Hubble", "angular_diameter_distance", "angular_diameter_distance_2", "comoving_radial_distance"}
    ours = {f"ladder_{name}" for name in (*distances, "magnitude", "luminosity_distance")}
    assert products == distances | ours | {"Omega_b", "Omega_cdm", "Omega_nu_massive", "fsigma8", "sigma8_z"}


@pytest.mark.parametrize("code", ["background", "camb", "classy"])
def test_rdrag_comes_from_the_theory_unless_given_and_then_a_warning_says_so(caplog, code):
    computed = cosmology_model({BAO: None}, PLANCK, code=code)
    assert not computed.parameterization.sampled_params()
    assert "replaces the one" not in caplog.text
    given = cosmology_model({BAO: None}, PLANCK | {"rdrag": 140}, code=code)
    assert "rdrag replaces the one" in caplog.text
    assert chi2s(given, {})[BAO] > chi2s(computed, {})[BAO] + 100


@pytest.mark.parametrize("code", ["camb", "classy"])
def test_shared_parameters_reach_the_boltzmann_code_and_ours_do_not(code):
    params = PLANCK | {"H0": free(60, 80), "ddr_epsilon": 0.1, "Mb_slope": 0.1}
    model = cosmology_model({CALIBRATION: None, CC: None}, params, code=code, other_theories=CURVE)
    model.add_requirements({"Hubble": {"z": [0]}, "ladder_Hubble": {"z": [0]}})
    assert np.isfinite(model.logpost(point(model, H0=71)))
    assert (model.provider.get_Hubble(0), model.provider.get_ladder_Hubble(0)) == pytest.approx((71, 71), rel=1e-6)
    with_Mb = cosmology_model({CALIBRATION: None}, PLANCK | {"Mb": MB}, code=code, other_theories={LADDER: None})
    assert np.isfinite(with_Mb.logpost(point(with_Mb)))


@pytest.mark.parametrize("code", ["camb", "classy"])
def test_the_curve_follows_the_cosmologys_curvature(code):
    likelihoods = {CALIBRATION: None, CC: None}
    model = cosmology_model(likelihoods, PLANCK | {"omk": free(-0.2, 0.2), "rdrag": 147}, None, code, CURVE)
    name = "omk" if code == "camb" else "Omega_k"
    for omk in (0.1, -0.1):
        found = chi2s(model, point(model, **{name: omk}))
        expected = cosmology_model(likelihoods, PLANCK | {"omk": omk, "rdrag": 147}, other_theories=CURVE)
        assert found == pytest.approx(chi2s(expected, point(expected)), abs=0.01)


def test_curvature_under_a_name_that_class_would_ignore_is_refused():
    info = {"theory": {"classy": {"path": "global"}} | CURVE, "likelihood": {CALIBRATION: None}}
    with pytest.raises(LoggedError, match="calls curvature Omega_k"):
        cobaya.get_model(info | {"params": {"H0": 70, "omk": 0.1}})


def test_data_past_the_range_stop_the_set_up_and_not_the_sampler():
    with pytest.raises(LoggedError, match=r"past z_max = 1\.27"):
        ladder_model({CALIBRATION: None}, {"H0": 70, "rdrag": FREE_RDRAG}, model="des_dovekie", anchor="H0")


def test_a_changed_model_stops_a_resumed_run(curve, tmp_path):
    curve.save(tmp_path / "mine.npz")
    info = {
        "theory": {LADDER: {"model": str(tmp_path / "mine.npz")}},
        "likelihood": {CALIBRATION: None},
        "params": {"Mb": MB, "rdrag": FREE_RDRAG},
        "sampler": {"mcmc": {"max_samples": 20}},
        "output": str(tmp_path / "run"),
    }
    cobaya.run(info)
    replace(curve, values=curve.values + 0.01).save(tmp_path / "mine.npz")
    with pytest.raises(LoggedError, match=r"not compatible|have changed"):
        cobaya.run(info, resume=True)


def test_the_mean_curve_alone_is_still_a_theory_with_a_parameter():
    assert ladder_model({CALIBRATION: None}, {"Mb": MB, "rdrag": 137}, modes=0).theory[LADDER].input_params == ["Mb"]


def test_parameters_that_depend_on_options_exist_before_set_up():
    info = update_info({"theory": {LADDER: {"modes": 2}}, "likelihood": {GRB: {"method": "reichart"}}})
    assert {"ladder_1", "amati_sigma_x"} <= set(info["params"])
    assert "ladder_2" not in info["params"]


@pytest.mark.parametrize("name", ll.COMPONENTS)
def test_every_component_has_its_defaults_and_its_bibliography(name):
    component = getattr(ll, name)
    assert component.get_defaults()["speed"] > 1000
    assert "title" in component.get_bibtex()


def test_results_follow_every_parameter_through_the_cache():
    likelihoods = {CALIBRATION: None, GRB: {"high_z": True}, CC: None, CMB: None}
    params = {"H0": free(66, 70), "ombh2": free(0.021, 0.023), "omch2": free(0.11, 0.13), "omk": free(-0.1, 0.1)}
    params |= {"w": free(-1.2, -0.8), "mnu": free(0, 0.3), "ddr_epsilon": free(-0.1, 0.1)} | AMATI
    cached, fresh = (cosmology_model(likelihoods, params, other_theories=CURVE) for _ in range(2))
    rng = np.random.default_rng(0)
    first, second = (
        dict(zip(cached.parameterization.sampled_params(), cached.prior.sample(random_state=rng)[0], strict=True))
        | random_modes(cached, rng)
        for _ in range(2)
    )
    for name in first:
        for values in (first, first | {name: second[name]}, first):
            np.testing.assert_array_equal(cached.loglikes(values)[0], fresh.loglikes(values, cached=False)[0])


def test_post_adds_likelihoods_that_need_no_new_sampled_parameter():
    info = {
        "theory": {BACKGROUND: None},
        "likelihood": {BAO: None},
        "sampler": {"mcmc": {"max_samples": 60, "seed": 0}},
    }
    updated, sampler = cobaya.run(info | {"params": PLANCK | {"H0": free(67, 70), "rdrag": None}})

    def post(**add):
        return cobaya.post(updated | {"post": {"suffix": "more", "add": add}}, sampler.samples())[1].samples(
            combined=True
        )

    chain = post(likelihood={SN: None, CC: None, CMB: None})
    direct = cosmology_model({SN: None, CC: None, CMB: None}, PLANCK | {"H0": chain["H0"].iloc[-1]})
    for name, chi2 in chi2s(direct, {}).items():
        assert chain[f"chi2__{name}"].iloc[-1] == pytest.approx(chi2)
    with pytest.raises(LoggedError, match="amati_a"):
        post(likelihood={GRB: {"source": "cosmology"}})


def test_types_build_the_summed_chi2_columns():
    likelihoods = {SN: None, BAO: None, CMB: None, CC: None, GRB: {"source": "cosmology"}}
    result = cosmology_model(likelihoods, PLANCK | AMATI).logposterior([], as_dict=True)
    for name, kind in zip(likelihoods, ("SN", "BAO", "CMB", "CC", "GRB"), strict=True):
        assert result["derived"][f"chi2__{kind}"] == -2 * result["loglikes"][name]


def test_shipped_runs_find_a_pip_installed_camb():
    runs = [cobaya.yaml.yaml_load_file(str(path)) for path in shipped("yaml", ".yaml").values()]
    options = [run["theory"]["camb"] for run in runs if "camb" in run["theory"]]
    assert options
    assert all(option["path"] == "global" for option in options)
