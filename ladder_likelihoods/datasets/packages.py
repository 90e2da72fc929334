"""Files under Cobaya's packages folder, named as Cobaya's own likelihoods name them."""

import os
from collections.abc import Container
from pathlib import Path
from typing import Any

from ladder_likelihoods.files import PathLike, locate


def packages_folder(packages_path: PathLike | None) -> Path | None:
    """The folder that was given, or else that of $COBAYA_PACKAGES_PATH, or else None."""
    folder = packages_path or os.environ.get("COBAYA_PACKAGES_PATH")
    return Path(folder).expanduser() if folder else None


def find_file(path: Any, packages_path: PathLike | None, names: Container[str] = ()) -> Any:
    """The file where it was named, or else under the packages folder. A shipped name is handed back as it is."""
    if not isinstance(path, str | os.PathLike) or path in names:
        return path
    folder, file = packages_folder(packages_path), Path(path).expanduser()
    below = [folder / part / file for part in ("", "data", "data/sn_data", "data/bao_data")] if folder else []
    return next((candidate for candidate in (file, *below) if candidate.is_file()), path)


def locate_table(source: Any, known: dict[str, Path], meaning: str, packages_path: PathLike | None) -> Path:
    """The file of a `known` shipped set, or else the user's. If there is neither, the error calls it `meaning`."""
    return locate(find_file(source, packages_path, known), known, meaning)
