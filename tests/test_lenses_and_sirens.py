"""Anchors in Mpc: time-delay lenses, masers and sirens."""

import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import LambdaCDM
from cobaya.log import LoggedError
from helpers import (
    BACKGROUND,
    CALIBRATION,
    DISTANCES,
    FREE_MB,
    LADDER,
    LCDM,
    LENSES,
    MB,
    PLANCK,
    C,
    chi2s,
    cosmology_model,
    free,
    ladder_model,
    laplace,
    magnitudes,
    point,
)
from scipy import stats

import ladder_likelihoods as ll
from ladder_likelihoods.validation.anchors import anchor_trials
from ladder_likelihoods.validation.study import Packages

PAIRS = np.array([[0.295, 0.654], [0.745, 1.789], [0.597, 2.375]])


def on_the_curve(likelihoods, params=None):
    run = {"theory": {LADDER: {"anchor": "H0"}}, "likelihood": likelihoods, "params": params or {}}
    run["params"] |= {"H0": free(40, 110, 2) | {"ref": 73}}
    return ll.run(run, sampler="adaptive", seed=0)


def delays(cosmology, z_lens, z_source):
    angular = cosmology.angular_diameter_distance
    transverse = [cosmology.comoving_distance(z).value for z in (z_lens, z_source)]
    radius = np.sqrt(cosmology.Ok0 + 1e-30j) / cosmology.hubble_distance.value
    between = (np.sinh(radius * (transverse[1] - transverse[0])) / radius).real / (1 + z_source)
    return (1 + z_lens) * angular(z_lens).value * angular(z_source).value / between


def write_lenses(path, cosmology, error=0.01):
    table = pd.DataFrame(PAIRS, columns=["z_lens", "z_source"]).assign(D_dt=delays(cosmology, *PAIRS.T))
    table.assign(D_dt_err=error * table["D_dt"]).to_csv(path, index=False)
    return str(path)


@pytest.mark.parametrize(("likelihood", "expected"), [(LENSES, (73.7, 2.3)), (DISTANCES, (73.0, 3.0))])
def test_lenses_and_masers_give_the_reference_hubble_constant(likelihood, expected):
    result = on_the_curve({likelihood: None})
    assert result.limits()["H0"].mean == pytest.approx(expected[0], abs=0.2 * expected[1])
    assert result.limits()["H0"].sigma == pytest.approx(expected[1], rel=0.1)
    assert not result.problems
    assert ("no internal mass sheet" in str(result)) == (likelihood == LENSES)


def test_each_shipped_lens_has_the_quantiles_of_its_posterior(packages):
    samples, lenses = pd.read_csv(packages.parent / "data/lenses/samples.csv"), ll.data("h0licow")
    for score in (-1.5, -1, 0, 1, 1.5):
        share = stats.norm.cdf(score)
        published = [stats.lognorm.ppf(share, 0.2282395, 4000, np.exp(7.053139))]
        published += [stats.lognorm.ppf(share, 0.1836, 334.2, np.exp(6.79671))]
        assert lenses.distance_at(score)[:2] == pytest.approx(published, rel=1e-6)
        drawn = samples[lenses.names[2:]]
        assert (np.abs(lenses.distance_at(score)[2:] - drawn.quantile(share)) < 0.2 * drawn.std()).all()


def test_the_likelihood_of_the_lenses_is_their_density():
    lenses, model = ll.data("h0licow"), cosmology_model({LENSES: {"source": "cosmology"}}, {"H0": 70, "omegam": 0.3})
    truth = LambdaCDM(70, 0.3, 0.7 - 8e-5)
    distances = np.where(
        lenses.delay, delays(truth, lenses.z_lens, lenses.z), truth.angular_diameter_distance(lenses.z_lens).value
    )
    peaks = stats.johnsonsu.logpdf(lenses.distance_at(np.linspace(-1, 0, 500)[:, None]), *lenses.shape).max(axis=0)
    expected = -2 * (stats.johnsonsu.logpdf(distances, *lenses.shape) - peaks).sum()
    assert chi2s(model, {})[LENSES] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("omk", [0.0, 0.2, -0.2])
def test_lenses_on_a_cosmology_have_astropys_distances(omk, tmp_path):
    radiation = {"Tcmb0": 2.7255, "Neff": 3.044}
    without = LambdaCDM(70, 0.3, 0.7, **radiation)
    truth = LambdaCDM(70, 0.3, 0.7 + without.Ok0 - omk, **radiation)
    data = {"data": write_lenses(tmp_path / "lenses.csv", truth), "source": "cosmology"}
    model = cosmology_model({LENSES: data}, {"H0": 70, "omegam": 0.3, "omk": omk, "mnu": 0})
    # With errors of 1%, a distance that is off by 1e-5 would give 1e-6.
    assert abs(chi2s(model, {})[LENSES]) < 1e-6


@pytest.mark.parametrize("code", ["camb", "classy"])
def test_lenses_and_masers_take_the_distances_of_a_boltzmann_code(code):
    likelihoods = {name: {"source": "cosmology"} for name in (LENSES, DISTANCES)}
    ours, other = (cosmology_model(likelihoods, PLANCK | {"omk": -0.1}, code=each) for each in ("background", code))
    assert chi2s(other, {}) == pytest.approx(chi2s(ours, {}), abs=0.01)


@pytest.mark.parametrize("omk", [0.0, 0.3, -0.3])
def test_the_curve_has_the_distance_between_two_redshifts(omk, tmp_path):
    truth, z = LambdaCDM(70, 0.3, 0.7 - omk), np.geomspace(0.01, 2.4, 300)
    curve = ll.train(z, magnitudes(truth, z), errors=np.full(300, 0.002), method="spline")
    curve.save(path := tmp_path / "curve.npz")
    model = ladder_model(
        {LENSES: {"data": write_lenses(tmp_path / "lenses.csv", truth)}},
        {"Mb": -19.35, "omk": omk},
        model=str(path),
        standard_products=True,
    )
    model.add_requirements({"angular_diameter_distance_2": {"z_pairs": [*PAIRS, (1.0, 0.5)]}})
    assert chi2s(model, point(model))[LENSES] < 0.01
    angular = truth.angular_diameter_distance(PAIRS).value
    expected = (1 + PAIRS[:, 0]) * angular.prod(axis=1) / delays(truth, *PAIRS.T)
    assert model.provider.get_angular_diameter_distance_2([*PAIRS, (1.0, 0.5)]) == pytest.approx([*expected, 0], 5e-4)
    if not omk:
        assert curve.angular_diameter_distance_2(*PAIRS.T, H0=70) == pytest.approx(expected, rel=5e-4)


def test_a_mass_sheet_scales_the_hubble_constant_and_is_stated(tmp_path):
    lenses = {LENSES: {"data": write_lenses(tmp_path / "lenses.csv", LCDM), "source": "cosmology"}}
    run = {"theory": {BACKGROUND: None}, "likelihood": lenses}
    result = ll.run(run | {"params": {"H0": free(50, 90), "omegam": 0.3, "lens_lambda": 0.9}}, sampler="minimize")
    assert result.best_fit["H0"] == pytest.approx(63, abs=0.05)
    assert "the internal mass sheet that lens_lambda sets" in result.notes[0]


@pytest.mark.parametrize(("low", "high"), [(100, 200), (200, 100), (150, 150)])
def test_a_lens_with_two_errors_keeps_its_median_and_interval(low, high, tmp_path):
    (path := tmp_path / "lens.txt").write_text(f"# z_d z_s Ddt Ddt_err- Ddt_err+\n0.45 1.69 2700 {low} {high}\n")
    shape = ll.data(path, "lenses").shape[:, 0]
    assert stats.johnsonsu.ppf(stats.norm.cdf([-1, 0, 1]), *shape) == pytest.approx([2700 - low, 2700, 2700 + high])


def test_sirens_from_a_mock_give_back_its_scale_by_any_of_their_columns(tmp_path):
    table = ll.mock("sirens", size=3000, H0=70, z_max=1.0, error=0.1, output=tmp_path / "sirens.csv")
    table[["z", "mu", "mu_err"]].to_csv(tmp_path / "moduli.csv", index=False)
    luminosity = ll.load().luminosity_distance(table["z"], H0=68)
    expected = np.sum(np.log(table["D_L"] / luminosity) ** 2 / (0.1**2 + (250 / C / table["z"]) ** 2))
    for name in ("sirens.csv", "moduli.csv"):
        likelihoods = {DISTANCES: {"data": str(tmp_path / name)}}
        model = ladder_model(likelihoods, {"H0": free(60, 80, 0.1)}, anchor="H0", modes=0)
        assert chi2s(model, {"H0": 68})[DISTANCES] == pytest.approx(expected, abs=0.01)
    H0, error = laplace(model, H0=70)["H0"]
    assert error == pytest.approx(7 / 3000**0.5, rel=0.02)
    assert pytest.approx(70, abs=3 * error) == H0


def test_a_covariance_of_distances_is_used_whole(tmp_path):
    z = np.array([0.02, 0.05, 0.05, 0.3])
    measured = LCDM.angular_diameter_distance(z).value * [1.02, 0.97, 1.05, 1.0]
    shares = 0.03**2 * np.eye(4) + 0.02**2
    pd.DataFrame({"z": z, "D_A": measured}).to_csv(tmp_path / "masers.csv", index=False)
    np.savetxt(tmp_path / "masers.cov", shares * np.outer(measured, measured))
    data = {"data": str(tmp_path / "masers.csv"), "covariance": str(tmp_path / "masers.cov"), "z_min": 0.03}
    model = cosmology_model({DISTANCES: data | {"source": "cosmology"}}, {"H0": 70, "omegam": 0.3})
    residuals, total = np.log([0.97, 1.05, 1.0]), shares[1:, 1:] + np.diag((250 / C / z[1:]) ** 2)
    assert chi2s(model, {})[DISTANCES] == pytest.approx(residuals @ np.linalg.solve(total, residuals), abs=0.002)


@pytest.mark.parametrize(("column", "power"), [("D_L", 0), ("D_A", -1)])
def test_a_breach_of_duality_parts_sirens_from_masers(column, power, curve, tmp_path):
    """At a fixed M_B the supernovae fix D_L, so only D_A falls by (1+z)^epsilon."""
    distance = curve.luminosity_distance(0.5, Mb=MB) * 1.5 ** (2 * power)
    (path := tmp_path / "one.csv").write_text(f"z,{column},{column}_err\n0.5,{distance},{distance / 100}\n")
    likelihoods = {DISTANCES: {"data": str(path), "peculiar_velocity": 0}}
    model = ladder_model(likelihoods, {"Mb": MB, "ddr_epsilon": 0.1}, modes=0)
    assert chi2s(model, {})[DISTANCES] == pytest.approx((power * 0.1 * np.log(1.5) / 0.01) ** 2, abs=1e-6)


def test_two_mocks_at_the_same_redshifts_are_independent_and_a_rounded_copy_is_not(tmp_path):
    z = np.linspace(0.05, 1, 2000)
    for seed in (0, 1):
        table = ll.mock("sirens", redshifts=z, seed=seed, output=tmp_path / f"{seed}.csv")
    table[["z", "mu", "mu_err"]].round(4)[::-7].to_csv(tmp_path / "copy.csv", index=False)

    def beside(name):
        first = {DISTANCES: {"data": str(tmp_path / "1.csv")}}
        return ladder_model(first | {"other": {"class": DISTANCES, "data": str(tmp_path / name)}}, {"Mb": MB})

    beside("0.csv")
    with pytest.raises(LoggedError, match=r"would count \d+ rows twice"):
        beside("copy.csv")


@pytest.mark.parametrize(
    ("likelihoods", "curve", "message"),
    [
        ({LENSES: None}, "des_dovekie", r"z = 2.375 is past .* exclude: \[B1608, HE0435, J1206, PG1115, DES0408\]"),
        ({LENSES: {"exclude": ["WFI2033"]}}, "union3", "Unknown lens in exclude 'WFI2033'"),
        ({LENSES: None, "again": {"class": LENSES}}, "union31", "would count the lens B1608 twice"),
        ({DISTANCES: None, "again": {"class": DISTANCES}}, "union31", "would count UGC_3789 twice"),
        ({DISTANCES: {"peculiar_velocity": -1}}, "pantheon", "peculiar_velocity must be"),
    ],
)
def test_anchors_that_cannot_serve_are_refused_at_set_up(likelihoods, curve, message):
    with pytest.raises(LoggedError, match=message):
        ladder_model(likelihoods, {"H0": 70}, model=curve, anchor="H0")


def test_the_lens_that_a_short_curve_reaches_and_the_masers_serve_together():
    lenses = {"exclude": ["B1608", "HE0435", "J1206", "PG1115", "DES0408"]}
    likelihoods = {LENSES: lenses, DISTANCES: None, CALIBRATION: {"z_max": 1.27}}
    model = ladder_model(likelihoods, {"H0": 73, "rdrag": 136}, model="des_dovekie", anchor="H0")
    assert chi2s(model, point(model))[LENSES] < 9
    ladder_model({LENSES: lenses, "rest": {"class": LENSES, "exclude": ["RXJ1131"]}}, {"Mb": FREE_MB})


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("lenses", "z_lens,z_source,D_dt,D_dt_err\n1.7,0.45,2700,100", "line 2: .* source in front of its lens"),
        ("lenses", "z_lens,z_source,D_dt,D_dt_err\n0.45,1.7,2.7,0.1", "must be in Mpc"),
        ("lenses", "z_lens,z_source,D_dt,D_dt_err\n0.45,1.7,2700,0.05", "Give them in Mpc"),
        ("lenses", "z_lens,z_source,D_dt,D_dt_err\n0.45,1.7,2700,99\n0.45,1.7,2600,90", "listed twice"),
        ("distances", "z,D_L,D_L_err\n0.5,2.8,0.1", "0.00099 times those of any cosmology"),
        ("distances", "z,D_L (Gpc),D_L_err\n0.5,2.8,0.1", "marked '.Gpc.'"),
        ("distances", "z,D_L,D_A,err\n0.5,2800,1250,100", "both angular and luminosity"),
        ("distances", "z,distance,err\n0.5,2800,100", "no column of distances"),
        ("distances", "z,D_L,D_L_err\n0.1,460,9\n0.11,510,9\n0.12,1560,30\n0.13,610,9\n0.14,660,9", "line 4"),
    ],
)
def test_a_bad_table_is_refused(kind, text, message, tmp_path):
    (path := tmp_path / "table.csv").write_text(text + "\n")
    with pytest.raises(ll.InputError, match=message):
        ll.data(path, kind)


@pytest.mark.parametrize("kept", [["RXJ1131"], ["J1206", "DES0408"], ["HE0435", "PG1115", "RXJ1131"]])
def test_some_lenses_give_the_hubble_constant_of_their_samples(kept, packages):
    """Against a kernel density of the samples, in one cosmology, where D_dt is in proportion to 1 / H0."""
    folder, H0 = packages.parent / "data/lenses", np.linspace(45, 110, 131)
    samples, lenses = pd.read_csv(folder / "samples.csv"), pd.read_csv(folder / "redshifts.csv", index_col="name")
    expected = np.prod(
        [stats.gaussian_kde(samples[name])(delays(LCDM, *lenses.loc[name]) * 70 / H0) for name in kept], axis=0
    )
    options = {"source": "cosmology", "exclude": list(lenses.index.difference(kept))}
    model = cosmology_model({LENSES: options}, {"H0": free(40, 120), "omegam": 0.3})
    found = np.exp([model.logpost([value]) for value in H0])
    (mean, sigma), ours = (
        (np.average(H0, weights=p), np.cov(H0, aweights=p, bias=True) ** 0.5) for p in (expected, found)
    )
    assert ours[0] == pytest.approx(mean, abs=0.1 * sigma)
    assert ours[1] == pytest.approx(sigma, rel=0.06)


def test_a_mock_of_every_anchor_gives_back_its_hubble_constant(packages):
    found = anchor_trials(Packages(str(packages)), 0, 1)
    assert len(found) == 9
    for (_, mean, error, samples), *_ in found.values():
        assert abs(mean - 70) < 3 * error < 10
        assert samples > 100
