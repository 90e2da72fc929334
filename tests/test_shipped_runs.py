"""The shipped runs, sampled to convergence, against values computed independently of the package."""

import re
import subprocess
import sys

import pytest

from ladder_likelihoods.files import shipped

# For each run, {parameter: (mean, sigma)}.
REFERENCES = {
    "bao_calibration": {"rdrag": (136.3, 1.9), "H0_ladder": (73.0, 1.0)},
    "inverse_ladder": {"Mb": (-19.418, 0.015), "H0_ladder": (67.6, 0.65)},
    "theta_bao": {"rdrag": (145.0, 2.6)},
    "grb_calibration": {"amati_a": (5.077, 0.095), "amati_b": (1.148, 0.181), "amati_sigma": (0.480, 0.074)},
}
WITHOUT_TORCH = "import sys; from ladder_likelihoods.cli import main; sys.exit(main() or 'torch' in sys.modules)"


def sample(name, folder):
    """Run from the command line; return the printed {parameter: (mean, sigma)}."""
    command = [sys.executable, "-c", WITHOUT_TORCH, "run", name, "-o", folder, "--seed", "1"]
    output = subprocess.run(command, text=True, capture_output=True, check=True).stdout
    assert float(re.search(r"^R-1 = (\S+)$", output, re.MULTILINE)[1]) < 0.01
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
