"""The one table reader: the field's formats, files as people save them, and the misreads that it must not make."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table
from helpers import small_catalogue
from hypothesis import given, settings
from hypothesis import strategies as st

import ladder_likelihoods as ll
from ladder_likelihoods import InputError
from ladder_likelihoods.datasets.bao import read_bao
from ladder_likelihoods.datasets.catalogues import RELEASES, read_catalogue
from ladder_likelihoods.datasets.chronometers import read_chronometers
from ladder_likelihoods.datasets.grb import read_bursts
from ladder_likelihoods.datasets.io.matrix_files import read_matrix
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.quasars import read_quasars
from ladder_likelihoods.files import shipped

Z, M, COV = small_catalogue(12)
ERR = np.sqrt(np.diag(COV)).round(4)
SUPERNOVAE = Table({"name": [f"sn {i}" for i in range(12)], "zHD": Z, "mB": M, "e_mB": ERR})
SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_is_the_sample(catalogue):
    np.testing.assert_allclose([catalogue.z, catalogue.m, catalogue.covariance.variance], [Z, M, ERR**2], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.fits", "fits"),
        ("a.fits.gz", "fits"),
        ("a.ecsv", "ascii.ecsv"),
        ("a.vot", "votable"),
        ("a.txt", "ascii.mrt"),
        ("a.txt", "ascii.commented_header"),
        ("a.tsv", "ascii.tab"),
        ("a.rdb", "ascii.rdb"),
    ],
)
def test_astropys_formats_read_the_same(name, kind):
    SUPERNOVAE.write(name, format=kind)
    assert_is_the_sample(read_catalogue(name))
    assert read_catalogue(name).names[3] == "sn 3"


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_a_vizier_download_reads_the_same(separator):
    rows = [
        ["Name", "zHD", "mB", "e_mB"],
        [" ", " ", "mag", "mag"],
        ["-----"] * 4,
        *(map(str, row) for row in SUPERNOVAE),
    ]
    Path("asu.tsv").write_text(
        "#\n#RESOURCE=yCat_1\n#Column\tzHD\t(F8.6)\tRedshift\n\n" + "\n".join(map(separator.join, rows)) + "\n\n"
    )
    assert_is_the_sample(read_catalogue("asu.tsv"))


def test_snanas_hubble_diagram_matches_the_release(packages):
    release = read_catalogue("des_dovekie", packages_path=packages)
    matrix = packages / "data/sn_data" / RELEASES["des_dovekie"].covariance
    fitres = read_catalogue(packages.parent / "data/sn/DES-Dovekie_HD_snana.txt", matrix)
    np.testing.assert_array_equal([fitres.z, fitres.m], [release.z, release.m])
    assert fitres.names[0] == "Gaia16agf"


@pytest.mark.parametrize(
    ("name", "file"),
    [("pantheon", "Pantheon/full_long"), ("union3", "Union3/full_long"), ("pantheonplus", "PantheonPlus/config")],
)
def test_a_dataset_file_gives_its_release(packages, name, file):
    ours, release = (
        read_catalogue(packages / f"data/sn_data/{file}.dataset"),
        read_catalogue(name, packages_path=packages),
    )
    np.testing.assert_array_equal(ours.m, release.m)
    np.testing.assert_array_equal(ours.covariance.matrix, release.covariance.matrix)


def test_columns_can_be_named():
    Table({"a": Z, "zcmb": 2 * Z, "b": M, "c": ERR}).write("odd.csv")
    assert_is_the_sample(read_catalogue("odd.csv", columns={"z": "a", "m": "b", "m_err": "c"}))
    with pytest.raises(InputError, match=r"Unknown column of odd\.csv 'B'\. Did you mean 'b'"):
        read_catalogue("odd.csv", columns={"m": "B"})
    with pytest.raises(InputError, match="Unknown quantity in columns 'mag'"):
        read_catalogue("odd.csv", columns={"mag": "b"})


@pytest.mark.parametrize(
    "arrays",
    [
        {"arr_0": COV},
        {"inv_cov": np.linalg.inv(COV)},
        {"nsn": [12], "cov": COV[np.triu_indices(12)]},
        {"nsn": [12], "cov": np.linalg.inv(COV)[np.triu_indices(12)]},
    ],
)
def test_an_npz_gives_the_covariance_and_never_its_inverse(arrays):
    np.savez("c.npz", **arrays)
    np.testing.assert_allclose(read_matrix("c.npz", 12), COV, atol=1e-14)


def test_systematics_are_read_as_columns():
    SUPERNOVAE.write("sn.csv")
    shifts = np.column_stack([0.02 * Z, 0.01 + 0 * Z])
    np.savetxt("shifts.txt", shifts, header="calibration dust")
    found = read_catalogue("sn.csv", systematics="shifts.txt").covariance.matrix
    np.testing.assert_allclose(found, np.diag(ERR**2) + shifts @ shifts.T)
    np.savetxt("shifts.txt", shifts.T)
    with pytest.raises(InputError, match="Give 12 rows"):
        read_catalogue("sn.csv", systematics="shifts.txt")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"mB": MaskedColumn(M, mask=M[4] == M)}, "row 5: mB = '"),
        ({"x1": np.linspace(-1, 1, 12)}, "not yet corrected for stretch"),
        ({"zhel": 0 * Z}, "too far from zHD"),
        ({"z": Z}, "could hold the same quantity"),
        ({"zHD": 299792 * Z}, "above the limit"),
    ],
)
def test_a_doubtful_supernova_table_is_refused(columns, message):
    Table(dict(SUPERNOVAE.columns) | columns).write("sn.fits")
    with pytest.raises(InputError, match=message):
        read_catalogue("sn.fits")


def test_a_repeated_row_is_refused():
    SUPERNOVAE[[*range(12), 3]].write("sn.csv")
    with pytest.raises(InputError, match=r"line 14.*listed twice"):
        read_catalogue("sn.csv")


def test_burst_names_survive_a_spreadsheet_and_other_units_are_refused():
    table = pd.read_csv(shipped("datasets/tables/grb", ".csv")["a118"], comment="#", dtype={"name": str})
    dated = table[table["name"].str.isdigit()]
    dated.astype({"name": int}).to_csv("grb.csv", index=False)
    assert read_bursts("grb.csv").names.tolist() == dated["name"].tolist()
    table.assign(peak_energy=table["peak_energy"] / 1000).to_csv("grb.csv")
    with pytest.raises(InputError, match="Give it in keV"):
        read_bursts("grb.csv")


def test_an_inverse_is_not_taken_for_a_covariance():
    desi, chronometers = read_bao("desi_dr2"), read_chronometers("cc32")
    np.savetxt("bao.txt", np.column_stack([desi.z, desi.values, desi.observables]), "%s")
    np.savetxt("inverse.txt", np.linalg.inv(desi.covariance))
    with pytest.raises(InputError, match="an inverse as invcov_file"):
        read_bao({"measurements_file": "bao.txt", "cov_file": "inverse.txt"})
    Table({"z": chronometers.z, "H": chronometers.hubble}).write("cc.csv")
    np.save("inverse.npy", np.linalg.inv(chronometers.covariance))
    with pytest.raises(InputError, match="not its inverse"):
        read_chronometers("cc.csv", "inverse.npy")


def test_a_commented_bao_header_sets_the_order_of_the_columns():
    Path("bao.txt").write_text("# name observable z error value\nA DM_over_rs 0.51 0.17 13.6\n")
    assert (read_bao("bao.txt").values, read_bao("bao.txt").covariance) == pytest.approx((13.6, 0.17**2))


@pytest.mark.parametrize("others", [0, 8])  # 8 more make it as wide as CDS's table, which has no header
def test_a_commented_quasar_header_sets_the_order_of_the_columns(others):
    header = "logFX e_logFX logFUV e_logFUV z" + "".join(f" other{index}" for index in range(others))
    np.savetxt("q.txt", [[-31.5, 0.05, -27.5, 0.01, 1.2, *[1.0] * others]], header=header)
    quasars = read_quasars("q.txt")
    assert (quasars.z[0], quasars.ultraviolet[0, 0], quasars.x_ray[0, 0]) == (1.2, -27.5, -31.5)


def test_quasar_luminosities_are_not_taken_for_fluxes():
    Path("q.csv").write_text("z,logFUV,e_logFUV,logFX,e_logFX\n1.0,30.5,0.01,26.5,0.05\n")
    with pytest.raises(InputError, match="Give log10 of erg"):
        read_quasars("q.csv")


def test_input_past_the_limits_is_refused_unread():
    with pytest.raises(InputError, match="past the limit of 30000"):
        read_matrix("no_such_file.txt", 40_000)
    Path("long.csv").write_text("z,m\n" + "1,2\n" * 2_100_000)
    with pytest.raises(InputError, match="past the limit of 2000000"):
        read_table("long.csv")


@SEEDED
@given(
    separator=st.sampled_from([",", ";", "\t", " ", "   ", "|", ", "]),
    comma=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "\ufeff", "My supernovae, 2026\n", "# z m\n\n", "Table 1; 12 rows\n,,\n"]),
    header=st.sampled_from(["{}", "# {}", "#{}"]),
    case=st.sampled_from([str.lower, str.upper]),
    columns=st.permutations(range(3)),
    rows=st.permutations(range(12)),
    form=st.sampled_from(["{!r}", "{:.8e}", '"{!r}"', "+{!r}"]),
)
def test_any_way_of_saving_reads_the_same(separator, comma, ending, title, header, case, columns, rows, form):
    cells = [[form.format(float(value)) for value in row] for row in np.column_stack([Z, M, ERR])[rows][:, columns]]
    body = [
        separator.join(cell.replace(".", ",") if comma and "," not in separator else cell for cell in row)
        for row in cells
    ]
    names = header.format(separator.join(case(["z", "mb", "dmb"][column]) for column in columns))
    Path("any.txt").write_text(title + ending.join([names, *body]), encoding="utf-8", newline="")
    assert_is_the_sample(read_catalogue("any.txt").take(np.argsort(rows)))


@SEEDED
@given(
    st.text('zm_er,;\t \n#".-019', max_size=80),
    st.sampled_from([read_catalogue, read_bao, read_bursts, read_chronometers, read_quasars]),
)
def test_junk_gets_our_error_or_finite_numbers(text, reader):
    Path("junk.txt").write_text("z,m,m_err\n" * (len(text) % 2) + text)
    try:
        found = reader("junk.txt")
    except InputError as error:
        assert "junk.txt" in str(error)
    else:
        assert (found.z > 0).all()


FIXTURES = Path(__file__).parent / "fixtures"


@SEEDED
@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_altered_model_file_is_refused_or_unchanged(share, cut):
    content = bytearray((FIXTURES / "model_v1.npz").read_bytes())
    content[int(share * len(content))] ^= 0x10
    Path("model.npz").write_bytes(content[: int(share * len(content))] if cut else content)
    try:
        found = ll.load("model.npz")
    except InputError as error:
        assert "model.npz" in str(error)
    else:
        original = ll.load(FIXTURES / "model_v1.npz")
        assert (found.checksum, found.weights.keys()) == (original.checksum, original.weights.keys())
