"""Public catalogues are read as Cobaya reads them, and users' tables as they were meant."""

import numpy as np
import pytest
from cobaya.component import get_component_class
from helpers import small_catalogue

from ladder_likelihoods import InputError
from ladder_likelihoods.datasets.catalogues import RELEASES, read_catalogue

Z, M, COV = small_catalogue(12)
ERR = np.sqrt(np.diag(COV)).round(4)


@pytest.mark.parametrize("name", RELEASES)
def test_public_catalogues_match_the_stock_likelihoods(packages, name):
    ours = read_catalogue(name, packages_path=packages)
    stock = get_component_class(RELEASES[name].stock_likelihood)({"use_abs_mag": True}, packages_path=str(packages))
    np.testing.assert_array_equal(ours.z, stock.zcmb)
    np.testing.assert_allclose(ours.m, stock.mag - 5 * np.log10((1 + stock.zhel) / (1 + stock.zcmb)), rtol=1e-14)
    np.testing.assert_allclose(ours.covariance.matrix, np.linalg.inv(stock.invcov), atol=1e-7)


def table(header="z,m,m_err", separator=",", columns=(Z, M, ERR)):
    return "\n".join([header, *(separator.join(map(str, row)) for row in zip(*columns, strict=True))]) + "\n"


def read(tmp_path, text, matrix=None, **options):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8", newline="")
    if matrix is not None:
        (tmp_path / "cov.txt").write_text(matrix)
    return read_catalogue(tmp_path / "table.csv", None if matrix is None else tmp_path / "cov.txt", **options)


def matrix_text(matrix, separator=" "):
    return "\n".join(separator.join(map(str, row)) for row in matrix)


@pytest.mark.parametrize(
    "text",
    [
        table(),
        "\ufeff" + table().replace("\n", "\r\n"),
        table("# zcmb  mb dmb", "   "),
        table("Z\tMag (mag)\tMAG_ERR", "\t"),
        table("z;m;m_err", ";").replace(".", ","),
        table("z m m_err", " ").replace(".", ","),
        table('"z","m","m_err"', ", "),
        "My sample, May 2026\n,,\n# z is in the CMB frame\n" + table().replace("\n", "\n\n") + ",,\n",
        table("m_err,name,m,z", columns=(ERR, [f'"SN {i}, Ia"' for i in range(12)], M, Z)),
        table("zCMB,zHD,mB,m_b_corr,m_err", columns=(2 * Z, Z, M + 1, M, ERR)),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    catalogue = read(tmp_path, text)
    np.testing.assert_array_equal([catalogue.z, catalogue.m, catalogue.covariance.variance], [Z, M, ERR**2])


@pytest.mark.parametrize(
    "matrix",
    [
        matrix_text(COV),
        "# total covariance\n" + matrix_text(COV, ","),
        matrix_text(COV, ";").replace(".", ","),
        matrix_text(COV, "\n"),
        "sep=,\nCovariance, May 2026\n,,\n" + matrix_text(COV, ","),
        "12\n" + matrix_text(COV, "\n"),
    ],
)
def test_a_covariance_reads_the_same_however_it_was_saved(tmp_path, matrix):
    np.testing.assert_array_equal(read(tmp_path, table(), matrix).covariance.matrix, COV)


def test_cuts_apply_to_the_rows_and_the_matrix_together(tmp_path):
    (tmp_path / "table.csv").write_text(table("z,m", columns=(Z, M)))
    np.save(tmp_path / "cov.npy", COV)
    catalogue = read_catalogue(tmp_path / "table.csv", tmp_path / "cov.npy", z_min=Z[2], z_max=Z[8])
    np.testing.assert_array_equal(catalogue.m, M[2:9])
    np.testing.assert_array_equal(catalogue.covariance.matrix, COV[2:9, 2:9])


def test_a_systematics_matrix_is_not_taken_for_the_total(tmp_path):
    systematics = matrix_text(COV - np.diag(0.95 * ERR**2))
    with pytest.raises(InputError, match=r"systematics only.*--add-errors"):
        read(tmp_path, table(), systematics)
    total = read(tmp_path, table(), systematics, add_errors=True).covariance.matrix
    np.testing.assert_allclose(total, COV + np.diag(0.05 * ERR**2))


def test_moduli_are_known_by_their_values(tmp_path):
    assert not read(tmp_path, table()).holds_moduli
    for header in ("z,m,m_err", "z,MU,MUERR"):
        assert read(tmp_path, table(header, columns=(Z, M + 19.3, ERR))).holds_moduli


@pytest.mark.parametrize(
    ("text", "matrix", "message"),
    [
        (table().replace(str(M[3]), "nan"), None, "line 5: m = 'nan' is not a plain, finite number"),
        (table().replace(str(M[0]), ""), None, "line 2: m = '' is not a plain, finite number"),
        (table("z m m_err", " ").replace(str(M[3]), ""), None, "line 5: 2 values under 3 columns"),
        (table().replace(str(M[3]), "-999"), None, "line 5.*missing value"),
        (table().replace(str(ERR[0]), "0"), None, "line 2.*must be positive"),
        (table("z,m,airmass"), None, "no column for the error"),
        (table("z,flux,m_err"), None, "no column for the magnitude"),
        (table("z,zcmb,m,m_err", columns=(Z, Z, M, ERR)), None, "'z' and 'zcmb'"),
        (table(""), None, "no header"),
        (table() + "6.1,262.4,1.5\n", None, "line 14.*from the trend"),
        (table().replace(str(M[3]), '"22,123"'), None, "line 5: m = '22,123'"),
        ("", None, "no rows of numbers"),
        (table(), matrix_text(COV[1:, 1:]), r"wrong size: 121 numbers \(a 11 x 11 matrix\)"),
        (table(), matrix_text(COV) + "\na b", "numbers only"),
        (table().replace(str(Z[0]), "#N/A"), None, "line 2: z = '#N/A'"),
        (table() + "Mean,0.5,22.5\n", None, "line 14: 'Mean' is a summary"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, matrix, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, matrix)


def test_missing_public_data_say_how_to_get_them(tmp_path):
    with pytest.raises(InputError, match=r"cobaya-install sn\.pantheonplus"):
        read_catalogue("pantheonplus", packages_path=tmp_path)
