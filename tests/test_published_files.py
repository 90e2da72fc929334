"""Files laid out as the field publishes them, with made-up numbers; and the advice that their refusals give."""

import gzip
import re
import shlex
import zipfile
from pathlib import Path

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from cobaya.log import LoggedError
from cobaya.yaml import yaml_load
from helpers import BAO, CC, GRB, LCDM, PLANCK, C, cosmology_model, small_catalogue

import ladder_likelihoods as ll
from ladder_likelihoods import InputError

Z, M, COV = small_catalogue(40)
ERR, MU = np.linspace(0.1, 0.16, 40).round(4), (M + 19.35).round(5)
NAMES = [f"19{90 + row // 20}a{chr(97 + row % 20)}" for row in range(40)]
SYSTEMATICS = 0.03**2 * np.outer(Z, Z)
TRAIN = ("--method", "spline", "-o", "model.npz", "--force")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, columns, **options):
    pd.DataFrame(columns).to_csv(name, index=False, **options)
    return name


def assert_holds(catalogue, m=MU, covariance=None):
    np.testing.assert_allclose([catalogue.z, catalogue.m], [Z, m], rtol=1e-12)
    np.testing.assert_allclose(catalogue.covariance.matrix, np.diag(ERR**2) if covariance is None else covariance)


def advised(message):
    """The options that a message offers for the command line."""
    return shlex.split(re.search(r"--columns ('.*?'|\S+)|--rs-fid [\d.]+", message)[0])


@pytest.mark.parametrize("matrix", [None, "PantheonPlus/Pantheon+SH0ES_STAT+SYS.cov"])
def test_pantheonplus_by_path_is_the_named_catalogue(packages, pantheonplus, matrix, capsys):
    found = ll.data("sn_data/PantheonPlus/Pantheon+SH0ES.dat", covariance=matrix, packages_path=packages)
    assert (found.checksum, len(found)) == (pantheonplus.checksum, 1590)
    assert re.search("z from 'zHD', m from 'm_b_corr'.*STAT.SYS.*z_min = 0.01.* 111 rows", capsys.readouterr().err)


def test_pantheonplus_without_its_covariance_is_refused(packages):
    Path("copy.dat").write_bytes((packages / "data/sn_data/PantheonPlus/Pantheon+SH0ES.dat").read_bytes())
    with pytest.raises(InputError, match=r"both 2011fe.*Give the covariance"):
        ll.data("copy.dat")


@pytest.mark.parametrize("table", ["Pantheon/lcparam_full_long_zhel.txt", "DES-Dovekie/DES-Dovekie_HD.csv"])
def test_statistical_errors_alone_still_train(ladder, packages, table):
    assert ladder("train", table, "-p", packages, *TRAIN)[0] == 0


def test_des_sn5yr_reads_with_its_gzipped_systematics_and_as_a_dataset():
    Path("DESY5").mkdir()
    columns = {"CID": NAMES, "IDSURVEY": 10, "zCMB": Z + 0.001, "zHD": Z, "zHEL": Z, "MU": MU, "MUERR_FINAL": ERR}
    save("DESY5/HD.csv", columns)
    with gzip.open("DESY5/STAT+SYS.txt.gz", "wt") as stream:
        np.savetxt(stream, SYSTEMATICS.ravel(), header="40", comments="")
    Path("DESY5/config.dataset").write_text("data_file = DESY5/HD.csv\nmag_covmat_file = DESY5/STAT+SYS.txt\n")
    total = SYSTEMATICS + np.diag(ERR**2)
    assert_holds(ll.data("DESY5/HD.csv"))
    assert_holds(ll.data("DESY5/HD.csv", covariance="DESY5/STAT+SYS.txt.gz", add_errors=True), covariance=total)
    assert_holds(ll.data("DESY5/config.dataset"), covariance=total)


def test_union3s_image_reads_unless_it_holds_residuals():
    image = np.block([[np.zeros((1, 1)), Z[None]], [MU[:, None], np.linalg.inv(COV)]])
    fits.writeto("mu.fits", image)
    assert_holds(ll.data("mu.fits"), covariance=COV)
    image[1:, 0] -= LCDM.distmod(Z).value
    fits.writeto("residuals.fits", image)
    with pytest.raises(InputError, match="holds residuals"):
        ll.data("residuals.fits")


def test_union2_reads_with_the_positions_that_its_refusal_offers(ladder):
    rows = pd.DataFrame({"name": NAMES, "z": Z, "mu": MU, "error": ERR, "mass": 0.128})
    Path("union.txt").write_text(
        "# alpha 0.12\n# M(h=0.7, statistical only) -19.3\n" + rows.to_csv(None, sep="\t", header=False, index=False)
    )
    status, _, message = ladder("train", "union.txt", *TRAIN)
    assert (status, advised(message)) == (2, ["--columns", "z=2,m=3,m_err=4"])
    assert "m from 'column 3'" in ladder("train", "union.txt", *advised(message), *TRAIN)[1]
    Path("cov.txt").write_text("".join("\t".join(map(str, row)) + "\t\n" for row in COV))
    assert_holds(ll.data("union.txt", columns={"z": 2, "m": 3}, covariance="cov.txt"), covariance=COV)


@pytest.mark.parametrize("per_line", [1, 40, 7])
def test_binned_jla_reads_with_its_matrix(per_line):
    np.savetxt("mub.txt", np.column_stack([Z, MU]))
    numbers = COV.ravel().tolist()
    lines = [" ".join(map(str, numbers[start : start + per_line])) for start in range(0, 1600, per_line)]
    Path("cov.dat").write_text("\n".join(["40", *lines]))
    assert_holds(ll.data("mub.txt", columns={"z": 1, "m": 2}, covariance="cov.dat"), covariance=COV)


def test_a_cds_table_takes_its_columns_from_the_readme():
    rule = "-" * 80
    described = [
        "   1-  7 F7.5  ---  zcmb  Redshift",
        "   8- 15 F8.5  mag  mu    Modulus",
        "  17- 22 F6.4  mag  e_mu  Error",
    ]
    heading = ["Byte-by-byte Description of file: table1.dat", rule, "   Bytes Format Units Label Explanations", rule]
    Path("ReadMe").write_text("\n".join([*heading, *described, rule, ""]))
    np.savetxt("table1.dat", np.column_stack([Z, MU, ERR]), "%7.5f%8.5f %6.4f")
    assert_holds(ll.data("table1.dat"))


def test_cds_quasars_read_without_a_header(packages):
    path = packages.parent / "data/quasars/lusso2020.txt"
    Path("table3.dat").write_text(path.read_text().partition("\n")[2])
    bare, whole = ll.data("table3.dat", "quasars"), ll.data(path, "quasars")
    pd.testing.assert_frame_equal(bare.to_frame(), whole.to_frame())
    assert bare.recommended.sum() == 2036


@pytest.mark.parametrize(
    "text",
    [
        "#         z      Hz    errHz\n#\n\t0.15\t\t72\t12\n\t0.45\t\t88\t9\n        0.95      \t118     20 ",
        "# z\tHz\terrHz\n0.15,\t72,\t12\n0.45,\t88,  9\n0.95,\t118,\t20\n",
        "#CC z Hz errHz stat\n0.15 72 12 1\n0.45 88 9 1\n0.95 118 20 1\n",
        "# z,H_z[km/s/Mpc],sigma_H[km/s/Mpc]\n0.15 72 12\n0.45 88 9\n0.95 118 20\n",
        "z,H(z),err_lo,err_hi\n1.5D-1,7.2D1,1.0D1,1.4d1\n0.45,88,-8,10\n0.95,118,20,20\n",
    ],
)
def test_chronometers_read_as_other_codes_write_them(text):
    Path("rates.dat").write_text(text)
    found = ll.data("rates.dat", "chronometers").to_frame()[["z", "H", "H_err"]]
    np.testing.assert_allclose(found, [[0.15, 72, 12], [0.45, 88, 9], [0.95, 118, 20]])


@pytest.mark.parametrize(
    "text",
    [
        "0.4 10.5 0.21 DV_over_rd\n0.8 18.6 0.372 DH_over_rd\n",
        "z,value,error [%],observable\n0.4,10.5,2,D_V/r_d\n0.8,18.6,2,D_H/r_drag\n",
        "# z, quantity, sigma, type (D_V/rs=3, c/Hrs=6)\n\n# One\nA  0.4  10.5  0.21  3\n\nB\t0.8  18.6  0.372  6\n",
    ],
)
def test_bao_read_as_other_codes_write_them(text):
    Path("bao.txt").write_text(text)
    found = ll.data("bao.txt", "bao").to_frame()
    np.testing.assert_allclose(found[["z", "value", "error"]], [[0.4, 10.5, 0.21], [0.8, 18.6, 0.372]])
    assert found["observable"].tolist() == ["DV_over_rs", "DH_over_rs"]


def test_bao_in_a_fiducial_scale_get_advice_that_works_everywhere(ladder):
    rows = [(z, name) for z in (0.35, 0.65) for name in ("dM(rsfid/rs)", "Hz(rs/rsfid)")]
    values = [(LCDM.comoving_distance(z) if name[0] == "d" else LCDM.H(z)).value for z, name in rows]
    Path("boss.txt").write_text("".join(f"{z} {name} {value}\n" for (z, name), value in zip(rows, values, strict=True)))
    np.savetxt("cov.txt", np.diag(np.square(values)) * 0.02**2)
    message = ladder("check", "boss.txt", "--covariance", "cov.txt")[2]
    assert "Consistent" in ladder("check", "boss.txt", "--covariance", "cov.txt", *advised(message))[1]
    options = yaml_load(re.search(r"data: \{.*\}", message)[0])
    options["data"]["cov_file"] = "cov.txt"
    assert cosmology_model({BAO: options}, {"H0": 70, "omegam": 0.3, "rdrag": 147.78}).logpost([]) > -0.01


def test_a_grid_of_likelihoods_is_told_what_to_give(packages):
    with pytest.raises(InputError, match="grid of likelihoods") as refusal:
        ll.data("sdss_DR16_LYAUTO_BAO_DMDHgrid.txt", "bao", packages_path=packages)
    Path("mean.txt").write_text(re.search("'(2.*?)'", str(refusal.value))[1])
    assert ll.data("mean.txt").values == [37.5]


BURSTS = ll.data("a118_vetted").to_frame().iloc[::8]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["Ep", "Ep_err"], {"Ep (obs)": BURSTS.Ep / (1 + BURSTS.z), "Ep_err (obs)": BURSTS.Ep_err / (1 + BURSTS.z)}),
        (["Ep", "Ep_err"], {"Ep_obs": BURSTS.Ep / (1 + BURSTS.z), "e_Ep_obs": BURSTS.Ep_err / (1 + BURSTS.z)}),
        ([], {"Ep_obs": 2 * BURSTS.Ep, "Ep_obs_err": 2 * BURSTS.Ep_err}),
        (["Ep_err"], {"Ep_err (dex)": BURSTS.Ep_err / BURSTS.Ep / np.log(10)}),
        (["Ep", "Ep_err"], {"logEp": np.log10(BURSTS.Ep), "e_logEp": BURSTS.Ep_err / BURSTS.Ep / np.log(10)}),
        (["Sbolo", "Sbolo_err"], {"Sbolo [1e-6 erg/cm2]": 1e6 * BURSTS.Sbolo, "Sbolo_err": 1e6 * BURSTS.Sbolo_err}),
    ],
)
def test_bursts_in_other_frames_and_units_are_converted(old, new):
    found = ll.data(save("grb.csv", BURSTS.drop(columns=old).assign(**new)), "grb").to_frame()
    np.testing.assert_allclose(found.iloc[:, 1:], BURSTS.iloc[:, 1:], rtol=1e-12)


@pytest.mark.parametrize(
    ("headings", "cause"),
    [
        ({"Ep_err": "err", "Sbolo_err": "flag"}, "no column for the error of the peak energy"),
        ({"Sbolo": "Sbolo (1e-5)", "Sbolo_err": "Sbolo_err (1e-7)"}, "different units"),
        ({"Ep": "Ep (MeV)"}, r"is marked '\(MeV\)'"),
    ],
)
def test_bursts_with_doubtful_headings_are_refused(headings, cause):
    with pytest.raises(InputError, match=cause):
        ll.data(save("grb.csv", BURSTS.rename(columns=headings)), "grb")


def test_isotropic_energies_are_undone_in_their_own_cosmology():
    area = (4 * np.pi * LCDM.luminosity_distance(BURSTS.z.to_numpy()) ** 2).to_value(u.cm**2) / (1 + BURSTS.z)
    energies = {"Eiso": BURSTS.Sbolo * area / 1e52, "e_Eiso": BURSTS.Sbolo_err * area / 1e52}
    save("energies.csv", BURSTS.drop(columns=["Sbolo", "Sbolo_err"]).assign(**energies))

    def loglike(data, **options):
        params = {"H0": 65, "omegam": 0.4, "amati_a": 5.1, "amati_b": 1.2, "amati_sigma": 0.4}
        return cosmology_model({GRB: {"data": data, "source": "cosmology", **options}}, params).logpost([])

    for options in ({}, {"columns": {"Sbolo": "Eiso", "Sbolo_err": "e_Eiso"}, "fluence_unit": 1e-6}):
        with pytest.raises(LoggedError, match="lists E_iso") as refusal:
            loglike("energies.csv", **options)
    advice = yaml_load(re.search(r"eiso: \{.*\}", str(refusal.value))[0])
    assert loglike("energies.csv", **advice) == pytest.approx(loglike(save("fluences.csv", BURSTS)))


@pytest.mark.parametrize(
    ("columns", "errors"),
    [
        ({"m_b_corr": M, "m_b_corr_err_DIAG": ERR, "mB": M + 0.1, "mBERR": ERR / 4}, "'m_b_corr_err_DIAG'"),
        ({"MU": M, "MUERR": ERR, "mB": M + 0.1, "mBERR": ERR / 4}, "'MUERR'"),
        ({"m": M, "m_err-": ERR / 2, "m_err+": 1.5 * ERR}, "the mean of 'm_err-' and 'm_err+'"),
        ({"mag": M, "e_mag": ERR / 2, "E_mag": 1.5 * ERR}, "the mean of 'e_mag' and 'E_mag'"),
        ({"z (helio)": Z, "m (mag)": M, "sigma [mag]": ERR}, "'sigma [mag]'"),
    ],
)
def test_the_error_is_the_one_that_belongs_to_the_magnitude(ladder, columns, errors):
    assert_holds(ll.data(save("sn.csv.gz", {"z (CMB)": Z} | columns)), M)
    assert f"m_err from {errors}" in ladder("train", "sn.csv.gz", *TRAIN)[1]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"z (helio)": Z, "m": M, "m_err": ERR}, "only the heliocentric redshift"),
        ({"z": Z, "m": M, "m_err (95%)": ERR}, r"is marked '\(95%\)'"),
        ({"z": Z, "mag": M, "m_err": ERR, "x1": np.linspace(-1, 1, 40)}, "not yet corrected"),
        ({"z": Z, "m": M, "mu": MU, "err": ERR}, "both 'm' and 'mu'"),
    ],
)
def test_a_column_that_may_mean_something_else_is_refused_until_it_is_chosen(ladder, columns, cause):
    status, _, message = ladder("train", save("sn.csv", columns), *TRAIN)
    assert status == 2
    assert re.search(cause, message)
    assert ladder("train", "sn.csv", *advised(message), *TRAIN)[0] == 0
    assert len(ll.data("sn.csv", **yaml_load(re.search(r"columns: \{.*\}", message)[0]))) == 40


@pytest.mark.parametrize("columns", [{"m_b_corr": M, "mB": M, "mBERR": ERR}, {"m": M, "m_err-": ERR}])
def test_the_error_of_another_column_or_of_one_side_is_not_taken(columns):
    with pytest.raises(InputError, match="no column for the error"):
        ll.data(save("sn.csv", {"z": Z} | columns))


def test_the_unit_that_a_file_states_counts_as_a_bracket():
    Table({"z": Z, "m": M, "m_err": 1000 * ERR * u.mmag}).write("sn.ecsv")
    with pytest.raises(InputError, match="is marked 'mmag'"):
        ll.data("sn.ecsv")


def test_other_encodings_and_formats_are_refused_by_their_cause():
    save("wide.csv", {"z": Z, "m": M, "m_err": ERR}, encoding="utf-16")
    Table({"z": Z, "m": M, "m_err": ERR}).write("paper.tex")
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    Path("cut.csv.gz").write_bytes(gzip.compress(b"z,m,m_err\n" * 1000)[:30])
    for name, cause in {
        "wide.csv": "is UTF-16",
        "paper.tex": "LaTeX",
        "book.xlsx": "workbook",
        "cut.csv.gz": "ended",
    }.items():
        with pytest.raises(InputError, match=cause):
            ll.data(name)


def test_nearby_supernovae_are_cut_unless_asked_for(ladder):
    save("sn.csv", {"z": [0.004, *Z], "m": [LCDM.distmod(0.004).value - 19.35, *M], "m_err": [0.3, *ERR]})
    assert "Cuts: z_min = 0.01. They leave out 1 row." in ladder("train", "sn.csv", *TRAIN)[1]
    assert "for 41 rows" in ladder("train", "sn.csv", "--z-min", 0, *TRAIN)[1]


@pytest.mark.parametrize("systematics", [0, SYSTEMATICS])
def test_a_total_covariance_must_match_the_tables_errors(systematics):
    errors = np.linspace(0.08, 0.3, 40)
    np.save("total.npy", np.diag(errors**2) + systematics)
    table = pd.DataFrame({"z": Z, "m": M, "m_err": errors})
    with pytest.raises(InputError, match="count them twice"):
        ll.data(save("sn.csv", table), covariance="total.npy", add_errors=True)
    for add_errors in (False, True):
        with pytest.raises(InputError, match="not in the matrix's order"):
            ll.data(save("sn.csv", table[::-1]), covariance="total.npy", add_errors=add_errors)


def test_large_systematics_are_not_taken_for_a_total_covariance():
    np.save("shared.npy", shared := np.full((40, 40), 0.16**2))
    found = ll.data(save("sn.csv", {"z": Z, "m": MU, "m_err": ERR}), covariance="shared.npy", add_errors=True)
    assert_holds(found, covariance=shared + np.diag(ERR**2))


def test_a_run_warns_of_what_it_took_from_a_file_and_not_from_a_shipped_set(caplog):
    save("rates.csv", {"zeff": [0.15, 0.55, 3.0], "rate": [72, 95, C / 1000], "sigma": [9, 9, 30]})
    mine = {"class": CC, "data": "rates.csv", "columns": {"H": "rate"}, "z_max": 2}
    cosmology_model({BAO: None, "mine": mine}, PLANCK)
    assert [record.getMessage() for record in caplog.records if record.levelname == "WARNING"] == [
        "Using 2 rows of rates, from z = 0.15 to 0.55. Took z from 'zeff', H from 'rate', H_err from 'sigma'. "
        "Cuts: z_max = 2."
    ]


def test_too_many_chronometers_are_refused_before_their_matrix_is_made():
    with pytest.raises(InputError, match="40000 rows, past the limit of 5000"):
        ll.data(save("many.csv", {"z": np.linspace(0.1, 2, 40_000), "H": 100, "H_err": 10}), "chronometers")
