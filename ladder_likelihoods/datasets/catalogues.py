"""The public supernova catalogues, read from a Cobaya packages folder."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.datasets.dataset import DataKind
from ladder_likelihoods.datasets.io.matrix_files import read_matrix
from ladder_likelihoods.datasets.packages import find_file, packages_folder
from ladder_likelihoods.datasets.supernova_files import read_dataset, read_table_catalogue
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError, unknown
from ladder_likelihoods.files import PathLike


@dataclass(frozen=True)
class Release:
    """The files of a catalogue in Cobaya's sn_data, and how its authors ask for them to be used."""

    stock_likelihood: str
    table: str
    covariance: str
    add_errors: bool = False


# Peculiar velocities dominate below this redshift, so Pantheon+ cuts there (Brout et al. 2022).
_HUBBLE_FLOW = 0.01
RELEASES = {
    # Brout et al. 2022, arXiv:2202.04077.
    "pantheonplus": Release(
        "sn.pantheonplus", "PantheonPlus/Pantheon+SH0ES.dat", "PantheonPlus/Pantheon+SH0ES_STAT+SYS.cov"
    ),
    # Scolnic et al. 2018, arXiv:1710.00845. Its matrix holds the systematics only.
    "pantheon": Release(
        "sn.pantheon", "Pantheon/lcparam_full_long_zhel.txt", "Pantheon/sys_full_long.txt", add_errors=True
    ),
    # Rubin et al. 2023, arXiv:2311.12098. The rows are the 22 nodes of a spline through 2087 supernovae.
    "union3": Release("sn.union3", "Union3/lcparam_full.txt", "Union3/mag_covmat.txt"),
    # DES Collaboration 2025, arXiv:2511.07517.
    "des_dovekie": Release("sn.desdovekie", "DES-Dovekie/DES-Dovekie_HD.csv", "DES-Dovekie/covtot_inv_000.npz"),
}
# Union3.1 is not in Cobaya's sn_data, so it ships only as a curve.
PUBLIC = (*RELEASES, "union31")


def read_catalogue(
    source: PathLike,
    covariance: PathLike | None = None,
    *,
    add_errors: bool = False,
    systematics: PathLike | None = None,
    columns: Mapping[str, str | int] | None = None,
    z_min: float | None = None,
    z_max: float | None = None,
    packages_path: PathLike | None = None,
) -> Catalogue:
    """A public catalogue by name, a .dataset file or a user's table, cut to z_min (0.01) <= z <= z_max."""
    if source in RELEASES:
        if covariance or add_errors or systematics or columns:
            raise InputError(
                f"'{source}' has its own columns and covariance. To use others, give the path of its table."
            )
        release = RELEASES[str(source)]
        folder = _data_folder(release, packages_path)
        catalogue = read_table_catalogue(folder / release.table, folder / release.covariance, release.add_errors)
        return _cut(replace(catalogue, label=str(source)), z_min, z_max)
    path = find_file(source, packages_path)
    if source in PUBLIC and not Path(path).is_file():
        raise InputError(
            f"{source} ships as a curve, for the option `model`, and Cobaya's packages do not hold its table. Give the "
            "path of your copy of that."
        )
    if not Path(path).is_file():
        raise unknown("catalogue", source, RELEASES, "; or give the path of an existing table")
    if Path(path).suffix == ".dataset":
        if covariance or systematics or columns:
            raise InputError(
                f"'{source}' has its own columns and covariance. To use others, give the path of its table."
            )
        return _cut(read_dataset(Path(path), add_errors), z_min, z_max)
    # As `ladder mock` writes them. A total covariance already holds its systematics.
    beside = Path(path).with_name(f"{Path(path).stem}_systematics.txt")
    if not (systematics or covariance) and beside.is_file():
        systematics = beside
    matrix = find_file(covariance or _own_matrix(path), packages_path)
    shifts = find_file(systematics or None, packages_path)
    return _cut(read_table_catalogue(path, matrix, add_errors, shifts, columns), z_min, z_max)


def _cut(catalogue: Catalogue, z_min: float | None, z_max: float | None) -> Catalogue:
    if z_min is None and catalogue.z.min() < _HUBBLE_FLOW:
        z_min = _HUBBLE_FLOW
    return catalogue.select(z_min, z_max)


def _own_matrix(path: PathLike) -> Path | None:
    """The covariance beside the table of Pantheon+, whose own errors are not for fitting."""
    release = RELEASES["pantheonplus"]
    table, matrix = (Path(path).with_name(Path(name).name) for name in (release.table, release.covariance))
    return matrix if table == Path(path) and matrix.is_file() else None


def systematics_matrix(name: str, packages_path: PathLike | None) -> Array:
    """The published matrix of a catalogue that lists its statistical errors apart."""
    path = _data_folder(RELEASES[name], packages_path) / RELEASES[name].covariance
    return read_matrix(path, len(read_catalogue(name, packages_path=packages_path)))


def _data_folder(release: Release, packages_path: PathLike | None) -> Path:
    packages = packages_folder(packages_path)
    folder = (packages or Path()) / "data" / "sn_data"
    if not packages or not (folder / release.table).is_file():
        fault = f"{folder / release.table} does not exist" if packages else "No Cobaya packages folder is set"
        raise InputError(
            f"{fault}. Download the catalogue with `cobaya-install {release.stock_likelihood} -p DIR`, then "
            "pass --packages-path DIR or set COBAYA_PACKAGES_PATH."
        )
    return folder


# The reader makes the cuts itself, since z_min has a default.
KIND = DataKind(
    "supernovae",
    read_catalogue,
    options=("covariance", "columns", "z_min", "z_max", "add_errors", "systematics"),
    shipped=RELEASES.keys,
)
