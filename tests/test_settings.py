"""One quantity has many names, and none of them may hide it."""

import cobaya
import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import CMB, PLANCK, THEORIES, free

import ladder_likelihoods as ll

CLASS = {"H0": 67.36, "omega_b": 0.02237, "omega_cdm": 0.12}
MASSIVE = {"N_ncdm": 1, "m_ncdm": 0.06}


def cmb_model(code, params, **options):
    return cobaya.get_model(
        {"theory": {code: {"path": "global", **options}}, "likelihood": {CMB: None}, "params": params}
    )


@pytest.mark.parametrize(
    ("code", "params", "options", "name"),
    [
        ("classy", CLASS | {"N_ur": free(1, 4)}, {"extra_args": MASSIVE}, "N_ur"),
        ("classy", CLASS, {"extra_args": {"N_ur": 2.0308}}, "N_ur"),
        ("classy", CLASS, {"extra_args": MASSIVE}, "N_ncdm"),
        ("classy", CLASS | {"Neff": 4}, {}, "Neff"),
        ("classy", CLASS | {"yhe": 0.3}, {}, "yhe"),
        ("camb", PLANCK | {"yhe": free(0.2, 0.3)}, {}, "yhe"),
        ("camb", PLANCK | {"species": 4}, {"renames": {"species": "nnu"}}, "species"),
    ],
)
def test_the_cmb_summary_refuses_another_early_universe(code, params, options, name):
    with pytest.raises(LoggedError, match=f"changes .*{name}"):
        cmb_model(code, params, **options)


@pytest.mark.parametrize(
    "neutrinos", [MASSIVE | {"Neff": 3.044}, {"N_ncdm": 1, "deg_ncdm": 3, "m_ncdm": 0.02, "N_ur": 0.00441}, {}]
)
def test_and_accepts_the_standard_one_in_any_form(neutrinos):
    assert np.isfinite(cmb_model("classy", CLASS, extra_args=neutrinos).logpost([]))


def test_a_run_that_cannot_compute_the_sound_horizon_is_not_told_to(capsys):
    ll.run("sn_bao_lcdm", sampler="evaluate")
    assert capsys.readouterr().out == ""
    ll.run("sn_bao_lcdm", {"params.ombh2": 0.0224}, sampler="evaluate")
    assert "remove it from params" in capsys.readouterr().out


@pytest.mark.parametrize(("model", "z"), [("lcdm", [0.4]), ("lcdm", [0, 2.2]), ("tests/fixtures/emulator_v1.npz", [0])])
def test_the_emulators_interpolator_works_at_few_redshifts(request, model, z):
    params, path = PLANCK, request.config.rootpath / model
    if model == "lcdm":
        params, path = (
            {"cosmomc_theta": 0.01041, "ombh2": 0.0224, "omch2": 0.12, "As": 2.1e-9, "ns": 0.96, "tau": 0.05},
            model,
        )
    power = []
    for theory in ({"ladder_likelihoods.Emulator": {"model": str(path)}}, THEORIES["camb"]):
        built = cobaya.get_model(
            {
                "theory": theory,
                "likelihood": {"one": None},
                "params": params | ({} if model == "lcdm" or "camb" not in theory else {"ns": 0.96}),
            }
        )
        built.add_requirements(
            {
                "Pk_interpolator": {
                    "z": sorted({*z, 0, 1, 2, 3}) if "camb" in theory else z,
                    "k_max": 0.1,
                    "nonlinear": False,
                }
            }
        )
        built.logpost([])
        power.append(built.provider.get_Pk_interpolator(nonlinear=False))
    assert power[0].P(z, [0.01, 0.05]) == pytest.approx(power[1].P(z, [0.01, 0.05]), rel=0.01)
    if model != "lcdm":
        with pytest.raises(LoggedError, match="only at z = 0"):
            power[0].P(0.5, 0.05)
