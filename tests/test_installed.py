"""The wheel, installed outside the checkout; and files saved by each released format version."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model
from helpers import BAO, LCDM, PLANCK, SN, THEORIES, cosmology_model, magnitudes

import ladder_likelihoods as ll

ROOT, FIXTURES = Path(__file__).parents[1], Path(__file__).parent / "fixtures"


def test_the_wheel_holds_the_models_the_runs_and_what_cobayas_tools_need(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path / "site", ROOT], check=True)

    def python(*arguments):
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("OMPI_", "PMIX_"))}
        environment["PYTHONPATH"] = str(tmp_path / "site")
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, text=True, capture_output=True, check=True
        ).stdout

    code = "import ladder_likelihoods as ll; [getattr(ll, name).get_defaults()['speed'] for name in ll.COMPONENTS]"
    assert python("-c", f"{code}; ll.Emulator.read({{'model': 'lcdm'}}); print(ll.__file__)").startswith(str(tmp_path))
    run = tmp_path / "site/ladder_likelihoods/yaml/sn_bao_cmb_w0wa.yaml"
    assert "NOT CONVERGED" in python("-m", "ladder_likelihoods.cli", "run", run.stem, "--max-samples", "5")
    assert "z_split: 1.5" in python("-m", "cobaya", "doc", "ladder_likelihoods.GRBAmati")
    assert "2302.12911" in python("-m", "cobaya", "bib", run)
    assert "installed" in python("-m", "cobaya", "install", run, "-p", "packages", "--no-set-global")


def test_a_model_of_format_1_opens_whole():
    """It was trained on noiseless LCDM, so astropy says what it must hold."""
    model, z = ll.load(FIXTURES / "model_v1.npz"), np.array([0.05, 0.4, 0.9])
    assert model.magnitude(z) == pytest.approx(magnitudes(LCDM, z), abs=0.004)
    assert model.hubble(z, Mb=-19.35) == pytest.approx(LCDM.H(z).value, rel=0.01)
    assert model.checksum == "sha256-e3b49bba7220706a"
    assert (model.provenance["seed"], len(model.trained_z), len(model.weights)) == (0, 60, 17)
    supernovae = cosmology_model({SN: {"model": str(FIXTURES / "model_v1.npz")}}, {"H0": 70, "omegam": 0.3})
    assert supernovae.logpost([]) == pytest.approx(0, abs=1e-3)


def test_an_emulator_of_format_1_opens_whole():
    needs = {
        "Cl": {"tt": 100, "te": 100},
        "Pk_grid": {"z": [0], "k_max": 0.1, "nonlinear": False},
        "Hubble": {"z": [1]},
    }
    theories = {"ladder_likelihoods.Emulator": {"model": str(FIXTURES / "emulator_v1.npz")}}, THEORIES["camb"]
    info = {"likelihood": {BAO: None}, "params": PLANCK | {"rdrag": None}}
    ours, camb = (get_model(info | {"theory": theory}) for theory in theories)
    for model in (ours, camb):
        model.add_requirements(needs)
    assert ours.logposterior([]).derived == pytest.approx(camb.logposterior([]).derived, rel=2e-3)
    np.testing.assert_allclose(ours.provider.get_Cl()["tt"], camb.provider.get_Cl()["tt"][:101], rtol=5e-3)
    (k, _, power), (k_camb, _, power_camb) = (model.provider.get_Pk_grid(nonlinear=False) for model in (ours, camb))
    np.testing.assert_allclose(power[0], np.interp(k, k_camb, power_camb[0]), rtol=0.01)


def test_the_package_reaches_photoz():
    subprocess.run([sys.executable, "-c", "import ladder_likelihoods as ll; ll.photoz.train"], check=True)
