"""Runs that would count data twice stop at set-up, and runs that would not are left alone."""

from dataclasses import replace

import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import AMATI, BAO, CALIBRATION, CC, CMB, GRB, LADDER, PLANCK, SN, cosmology_model, ladder_model, point

import ladder_likelihoods as ll
from ladder_likelihoods.curve.overlap import Sightings, shared_rows

CURVE = {LADDER: {"anchor": "H0"}}


def again(name, **options):
    return {"again": {"class": name, **options}}


@pytest.mark.parametrize(
    "likelihood",
    [{SN: None}, {SN: {"model": "des_dovekie"}}, {"sn.pantheonplus": None}, {"sn.union3": None}, {"sn.pantheon": None}],
)
def test_the_curve_refuses_a_likelihood_of_its_supernovae(packages, likelihood):
    with pytest.raises(LoggedError, match=f"share supernovae.*Remove {next(iter(likelihood))}. Or remove Ladder"):
        cosmology_model({CALIBRATION: None} | likelihood, PLANCK, packages, other_theories=CURVE)


def test_so_does_a_curve_that_stands_in_for_the_cosmology(packages):
    with pytest.raises(LoggedError, match="share supernovae"):
        ladder_model({"sn.union3": None}, {"Mb": -19.3}, packages, standard_products=True)


@pytest.mark.parametrize(
    ("likelihoods", "message"),
    [
        ({SN: None, "sn.union3": None}, "share supernovae"),
        ({SN: None} | again(SN, model="pantheon"), "share supernovae"),
        ({BAO: None, "bao.desi_dr2": None}, "same BAO data would count twice"),
        ({BAO: None, "bao.desi_2024_bao_lya": None}, "same BAO data would count twice"),
        ({BAO: {"data": "sdss_dr16"}, "bao.sdss_dr7_mgs": None}, "same BAO data would count twice"),
        ({BAO: {"data": ["sdss_dr12", "theta_bao"]}}, "same BAO data would count twice"),
        ({CC: None, "bao.desi_dr2": None, "bao.desi_2024_bao_all": None}, "same BAO data would count twice"),
        ({CC: None} | again(CC, z_max=0.3), "would count 9 rows twice"),
        ({CMB: None} | again(CMB, data="planck2018_shift"), "Planck's spectra twice"),
    ],
)
def test_the_same_data_twice_are_refused(packages, likelihoods, message):
    with pytest.raises(LoggedError, match=message):
        cosmology_model(likelihoods, PLANCK, packages)


def test_bao_against_both_the_curve_and_the_cosmology_are_refused():
    with pytest.raises(LoggedError, match="same BAO data would count twice"):
        cosmology_model({BAO: None, CALIBRATION: None}, PLANCK, other_theories=CURVE)


def test_the_same_bursts_twice_are_refused():
    likelihoods = {GRB: None} | again(GRB, source="cosmology", output_params=[])
    with pytest.raises(LoggedError, match="would count 27 rows twice"):
        cosmology_model(likelihoods, PLANCK | AMATI, other_theories=CURVE)


def test_a_summary_beside_plancks_spectra_is_refused(packages):
    likelihoods = {CMB: None, "planck_2018_highl_plik.TTTEEE_lite_native": None}
    with pytest.raises(LoggedError, match="Planck's spectra twice"):
        cosmology_model(likelihoods, PLANCK | {"As": 2e-9, "ns": 0.96, "tau": 0.05}, packages, "camb")


@pytest.mark.parametrize(
    "likelihoods",
    [
        {BAO: {"z_max": 1.0}} | again(BAO, z_min=1.0),
        {BAO: {"z_max": 2.0}, "bao.sdss_dr16_baoplus_lyauto": None, "bao.sdss_dr16_baoplus_lyxqso": None},
        {CC: None, "bao.sdss_dr7_mgs": None, "bao.sdss_dr12_lrg_bao_dmdh": None, "bao.sdss_dr16_lrg_bao_dmdh": None},
        {CC: {"z_max": 0.5}} | again(CC, z_min=0.5),
    ],
)
def test_separate_data_run_together(packages, likelihoods):
    assert np.isfinite(cosmology_model(likelihoods, PLANCK, packages).logpost([]))


def test_a_renamed_copy_is_recognised_and_another_survey_is_not(curve, tmp_path):
    anonymous = replace(curve, provenance=curve.provenance | {"catalogue": "mine.csv"}, trained_names=np.full(1590, ""))
    anonymous.save(tmp_path / "copy.npz")
    other = np.random.default_rng(0).normal(0, 0.15, 1590)
    replace(anonymous, trained_residuals=other).save(tmp_path / "other.npz")

    def build(name):
        return cosmology_model({CALIBRATION: None, SN: {"model": str(tmp_path / name)}}, PLANCK, other_theories=CURVE)

    with pytest.raises(LoggedError, match="share supernovae"):
        build("copy.npz")
    assert np.isfinite((model := build("other.npz")).logpost(point(model)))


def test_pantheon_is_found_inside_pantheonplus(curve):
    # Shah et al. 2024 count 753 of the 1701 light curves as new.
    assert 800 < shared_rows(Sightings.trained(ll.load("pantheon")), Sightings.trained(curve)).sum() < 1100
