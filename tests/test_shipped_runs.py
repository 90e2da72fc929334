"""The shipped runs, sampled to convergence, against values computed independently of the package."""

import re
import subprocess
import sys

import cobaya
import pytest
from cobaya.yaml import yaml_load_file
from helpers import CMB, SN, free

from ladder_likelihoods.files import shipped

# For each run, {parameter: (mean, sigma)}.
REFERENCES = {
    "bao_calibration": {"rdrag": (136.3, 1.9), "H0_ladder": (73.0, 1.0)},
    "inverse_ladder": {"Mb": (-19.418, 0.015), "H0_ladder": (67.6, 0.65)},
    "theta_bao": {"rdrag": (145.0, 2.6)},
    "grb_calibration": {"amati_a": (5.077, 0.095), "amati_b": (1.148, 0.181), "amati_sigma": (0.480, 0.074)},
}
# The same for the cosmological fits, with the tolerance in sigma: DESI DR2's values, and Table 5 of Shah et al. 2024.
FITS = {
    "sn_bao_lcdm": (0.2, {"omegam": (0.304, 0.008), "H0": (68.7, 0.46)}),
    "cc_grb_lcdm": (1, {"H0": (69.2, 4.1), "omegam": (0.313, 0.06)}),
    "cc_grb_wcdm": (1, {"H0": (71.2, 6.4), "omegam": (0.289, 0.074), "w": (-1.257, 0.627)}),
}
WITHOUT_TORCH = "import sys; from ladder_likelihoods.cli import main; sys.exit(main() or 'torch' in sys.modules)"


def sample(name, folder):
    """Run from the command line; return the printed {parameter: (mean, sigma)}."""
    command = [sys.executable, "-c", WITHOUT_TORCH, "run", name, "-o", folder, "--seed", "1"]
    output = subprocess.run(command, text=True, capture_output=True, check=True).stdout
    assert float(re.search(r"^R-1 = (\S+)$", output, re.MULTILINE)[1]) < 0.02
    assert (folder / "triangle.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "triangle.pdf").read_bytes().startswith(b"%PDF")
    rows = re.findall(r"^(\w+) +(-?[\d.]+) +([\d.]+) .* to ", output, re.MULTILINE)
    return {name: (float(mean), float(sigma)) for name, mean, sigma in rows}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_calibration_gives_the_reference_values(tmp_path, name):
    limits = sample(name, tmp_path)
    assert not [parameter for parameter in limits if parameter.startswith(("ladder_", "chi2"))]
    for parameter, (mean, sigma) in REFERENCES[name].items():
        assert limits[parameter][0] == pytest.approx(mean, abs=sigma / 3)
        assert limits[parameter][1] == pytest.approx(sigma, rel=0.1)
    if name == "bao_calibration":
        assert 1.8 < limits["rdrag"][1] < 2.1


@pytest.mark.parametrize("name", FITS)
def test_a_fit_gives_the_published_values(tmp_path, name):
    limits, (tolerance, published) = sample(name, tmp_path), FITS[name]
    for parameter, (mean, sigma) in published.items():
        assert limits[parameter][0] == pytest.approx(mean, abs=tolerance * sigma)


@pytest.mark.parametrize(
    ("left_out", "published"),
    [(CMB, {"w": (-0.888, 0.06), "wa": (-0.17, 0.46)}), (SN, {"w": (-0.43, 0.22), "wa": (-1.72, 0.64)})],
)
def test_desis_dark_energy_is_reproduced(left_out, published):
    info = yaml_load_file(str(shipped("yaml", ".yaml")["sn_bao_cmb_w0wa"])) | {"output": None}
    del info["likelihood"][left_out]
    if left_out == CMB:
        info["params"] = {name: info["params"][name] for name in ("w", "wa")}
        info["params"] |= {"omegam": free(0.01, 0.99, 0.01) | {"ref": 0.3}, "H0": 68, "rdrag": free(100, 200, 1)}
    info["sampler"]["mcmc"] |= {"seed": 1, "Rminus1_stop": 0, "max_samples": 25_000}
    samples = cobaya.run(info)[1].samples(skip_samples=0.2, to_getdist=True)
    for parameter, (mean, sigma) in published.items():
        assert samples.mean(parameter) == pytest.approx(mean, abs=0.2 * sigma)
        assert samples.std(parameter) == pytest.approx(sigma, rel=0.12)


@pytest.mark.parametrize("name", shipped("yaml", ".yaml"))
def test_a_run_starts_under_plain_cobaya(packages, tmp_path, name):
    command = [
        sys.executable,
        "-m",
        "cobaya",
        "run",
        shipped("yaml", ".yaml")[name],
        "--test",
        "-p",
        packages,
    ]
    result = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    assert "Test initialization successful" in result.stdout, result.stdout
