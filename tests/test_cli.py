"""The command line."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import CALIBRATION, GRB, LADDER, MB, small_catalogue

import ladder_likelihoods as ll

SHORT = {
    "theory": {LADDER: {"modes": 2}},
    "likelihood": {CALIBRATION: {"data": "theta_bao"}},
    "params": {"Mb": MB, "rdrag": {"prior": {"min": 100, "max": 200}, "ref": 145, "proposal": 2}},
    "sampler": {"mcmc": {"max_samples": 600, "Rminus1_stop": 1e-9}},
}


def write_run(name="mine", **changes):
    Path(f"{name}.yaml").write_text(yaml.safe_dump(SHORT | changes, sort_keys=False))
    return f"{name}.yaml"


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_run_lists_the_shipped_runs(ladder):
    status, output, _ = ladder("run")
    assert status == 0
    assert "bao_calibration" in output
    assert "The Amati relation" in output


def test_chains_are_kept_unless_forced_and_continue_on_resume(ladder):
    status, output, _ = ladder("run", write_run(force=True), "-o", "out")
    assert status == 0
    assert "NOT CONVERGED" in output
    before, chain = snapshot("out"), Path("out/mine.1.txt")

    status, _, errors = ladder("run", "mine.yaml", "-o", "out")
    assert (status, snapshot("out")) == (2, before)
    assert "--resume" in errors

    # A run that cannot start deletes nothing, even when forced.
    for broken in (
        {"likelihood": {CALIBRATION: {"data": "typo"}}},
        {"sampler": {"mcmc": {"covmat": "typo"}}},
    ):
        assert ladder("run", write_run(**broken), "-o", "out", "--force")[0] == 2
        assert snapshot("out") == before

    longer = write_run(sampler={"mcmc": {"max_samples": 900, "Rminus1_stop": 1e-9}})
    assert ladder("run", longer, "-o", "out", "--resume")[0] == 0
    assert chain.read_bytes().startswith(before[chain])
    assert len(np.loadtxt(chain)) == 900

    assert ladder("run", write_run(), "-o", "out", "--force")[0] == 0
    assert len(np.loadtxt(chain)) == 600


def test_a_changed_model_stops_a_resume(ladder, curve):
    curve.save("model.npz")
    run = write_run(theory={LADDER: {"model": "model.npz", "modes": 2}})
    assert ladder("run", run, "-o", "out")[0] == 0
    before = snapshot("out")
    replace(curve, values=curve.values + 0.1).save("model.npz")
    status, _, errors = ladder("run", run, "-o", "out", "--resume")
    assert (status, snapshot("out")) == (2, before)
    assert "a model or a data file has changed" in errors.splitlines()[-1]
    assert "--allow-changes" not in errors.splitlines()[-1]


def test_plot_joins_runs_with_different_parameters(ladder):
    ladder("run", write_run("bao"), "-o", "both")
    ladder("run", write_run("grb", likelihood={GRB: None}, params={"Mb": MB}), "-o", "both")
    assert Path("both/grb_triangle.png").exists()
    assert "holds several runs" in ladder("plot", "both")[2]
    assert "Unknown parameter 'rd'" in ladder("plot", "both/bao", "--params", "rd")[2]

    status, output, _ = ladder("plot", "both/bao", "both/grb.1.txt", "--params", "H0_ladder", "rdrag", "amati_b")
    assert status == 0
    assert output.count("H0_ladder") == 2
    assert Path("triangle.pdf").exists()
    assert "--force" in ladder("plot", "both/bao")[2]

    run, rows = ll.load_run("both/bao"), np.loadtxt("both/bao.1.txt")[180:]
    assert run.samples.mean("rdrag") == pytest.approx(np.average(rows[:, 2], weights=rows[:, 0]))
    labels = {axes.get_xlabel().replace("\n", " ") for axes in run.triangle().axes}
    assert {r"$r_\mathrm{d}$ [Mpc]", "$H_0$ [km/s/Mpc]"} <= labels


def test_train_then_predict(ladder):
    z, m, covariance = small_catalogue()
    np.savetxt("sn.csv", np.column_stack([z, m]), delimiter=",", header="z,m")
    np.savetxt("cov.txt", covariance)
    status, output, _ = ladder(
        "train",
        "sn.csv",
        "--covariance",
        "cov.txt",
        "--z-max",
        0.9,
        "--seed",
        3,
        "-o",
        "mine.npz",
        "--architecture",
        "mlp",
        "--support",
        2,
    )
    assert status == 0
    assert f"for {(z <= 0.9).sum()} rows" in output
    curve = ll.load("mine.npz")
    assert (curve.provenance["seed"], curve.provenance["cuts"]) == (3, {"z_max": 0.9})
    assert curve.weights["support_input.weight"].shape == (48, 2, 16)
    assert "--force" in ladder("train", "sn.csv", "--covariance", "cov.txt", "-o", "mine.npz")[2]

    table = np.genfromtxt(
        io.StringIO(ladder("predict", "--model", "mine.npz", "--csv", "--H0", 70, 0.1, 0.5)[1]),
        delimiter=",",
        names=True,
    )
    np.testing.assert_allclose(table["m_err"], curve.error([0.1, 0.5]))
    np.testing.assert_allclose(table["H"], curve.hubble([0.1, 0.5], H0=70))
    assert (
        ladder(
            "predict",
            "--model",
            "mine.npz",
            "--plot",
            "a.png",
            "--data",
            "sn.csv",
            "--covariance",
            "cov.txt",
            "--z-max",
            0.9,
        )[0]
        == 0
    )
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "changes", "message"),
    [
        (["run", "bao_calibraton"], {}, "Did you mean 'bao_calibration'"),
        (["run", "mine.yaml"], {"params": {"rdrag": 140}}, "no parameter Mb"),
        (["run", "mine.yaml"], {"params": {"Mb": MB}}, "Add rdrag under `params`"),
        (["run", "mine.yaml"], {"theory": None}, "Add ladder_likelihoods.LadderDistances"),
        (["run", "mine.yaml"], {"theory": {LADDER: {"anchor": "H0"}}}, "add H0 under `params`"),
        (["run", "mine.yaml"], {"theory": {LADDER: {"mode": 2}}}, "does not recognize some options: 'mode'"),
        (
            ["run", "mine.yaml"],
            {"likelihood": {"ladder_likelihoods.BAOCalib": None}},
            "Choose from: .*BAOCalibration",
        ),
        (["run", "mine.yaml"], {"sampler": None}, "no `sampler` block"),
        (["run", "mine.yaml"], {"params": ["Mb"]}, "cannot build this run"),
        (["run", "mine.yaml", "-o", "mine.yaml"], {}, "not a writable folder"),
        (["run", "mine.yaml"], {"priors": {}}, "Unknown top-level key 'priors'. Did you mean 'prior'"),
        (["run", "mine.yaml", "--set", "likelihood.BAO.data=desi_dr1"], {}, "Unknown likelihood of this run 'BAO'"),
        (["run", "mine.yaml", "--set", "likelihood.Supernovae=null"], {}, "the run has none"),
        (["run", "mine.yaml", "--set", "params.Mb.prior.min=-20"], {}, "Set Mb as a whole"),
        (["run", "mine.yaml", "--set", "params.Mb"], {}, "KEY=VALUE"),
        (["run", "mine.yaml", "--sampler", "mcmcc"], {}, "mcmcc"),
        (["predict", 3], {}, "past z_max = 2.45"),
        (["predict", "nan"], {}, "NaN"),
        (["predict", 1, "--model", "mine.yaml"], {}, "damaged"),
        (["predict"], {}, "Give redshifts"),
        (["train", "pantheonplsu", "-o", "x.npz"], {}, "Did you mean 'pantheonplus'"),
        (["train", "mine.yaml", "-o", "x.npz"], {}, "no rows of numbers"),
        (["predict", "--chain", "nowhere"], {}, "no chains at nowhere"),
        (["predict", "--expansion", "--model", "union3"], {}, "exactly one anchor"),
        (["check", "desi"], {}, "Unknown data set 'desi'"),
        (["check", "desi_dr2", "--model", "des_dovekie"], {}, "--z-max 1.27"),
        (["mock", "--z-max", 3], {}, "past z_max = 2.45.*--extrapolate"),
        (["mock", "--redshifts", 1, 3], {}, "past z_max = 2.45.*--extrapolate"),
        (["mock", "bao", "--model", "union3"], {}, "Give --H0"),
        (["mock", "-n", 10**9], {}, "past the limit"),
        (["mock", "-o", "mine.yaml"], {}, "Unknown format"),
        (["validate", "tables"], {}, "Unknown study 'tables'"),
        (["validate", "-p", "nowhere"], {}, "cobaya-install"),
        (["emulate", "mine.yaml", "-o", "x.npz"], {}, "Unknown entry"),
        (["plot", "nowhere"], {}, "no chains at nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(ladder, arguments, changes, message):
    write_run(**changes)
    status, _, errors = ladder(*arguments)
    assert status == 2
    assert re.fullmatch(f"ladder {arguments[0]}: error: .*{message}.*\n", errors)
    assert [path.name for path in Path().iterdir()] == ["mine.yaml"]
