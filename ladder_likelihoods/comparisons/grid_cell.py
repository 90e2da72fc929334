"""One cell of a grid: run, resumed or left as it is, and then summarised as a row."""

import hashlib
import inspect
import io
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.adapter.advice import advising, building
from ladder_likelihoods.adapter.internals import Info
from ladder_likelihoods.comparisons.grid_file import Cell, folder_of
from ladder_likelihoods.comparisons.rows import Row, default_parameters, row_of, set_against
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import file_checksum, write_text
from ladder_likelihoods.results import result_file
from ladder_likelihoods.results.result import Result, load_run
from ladder_likelihoods.results.root import Root
from ladder_likelihoods.runs.inputs import choose_sampler, named_files, read_input
from ladder_likelihoods.runs.run import run

_STAMP = ".cell"


class Settings(NamedTuple):
    """What all the cells of a grid have in common."""

    folder: Path
    params: Sequence[str] | None
    options: dict[str, Any]  # of `run`


def row_of_cell(cell: Cell, settings: Settings, reference: Row | None) -> tuple[Row, list[str]]:
    """The row, and the lines that the run printed. The `reference` must have run already."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        try:
            result = _result(cell, settings)
            row = row_of(result, cell.labels)
            if reference and not reference.refused:
                params = settings.params or default_parameters([reference, row])
                stamp = Path(reference.root + _STAMP).stat().st_mtime_ns
                row = set_against(row, result, _loaded(reference.root, stamp), reference.label, params)
        except InputError as error:
            row = Row(cell.labels, refused=" ".join(str(error).split()))
        except OSError:
            raise
        except Exception as error:  # a user's component may raise anything
            row = Row(cell.labels, refused=f"It failed with {type(error).__name__}: {error}")
    return row, [] if row.refused else printed.getvalue().splitlines()


@lru_cache(maxsize=1)
def _loaded(root: str, stamp: int) -> Result:
    return load_run(root)


def _result(cell: Cell, settings: Settings) -> Result:
    info, folder = read_input(cell.base, *cell.changes)[1], folder_of(cell.labels)
    info = {key: value for key, value in info.items() if key not in ("output", "resume", "force")}
    # A minimum would leave any chains of the same name in place.
    ending = "_minimum" * (choose_sampler(info, settings.options["sampler"]) == "minimize")
    root = Root(settings.folder / "cells" / folder, "_".join(folder.parts)[:60].replace(".", "_") + ending)
    stamp, file = _stamp(info, settings.options), root.file(_STAMP)
    is_ours = file.is_file()
    is_same = is_ours and file.read_text() == stamp
    if is_same and result_file.read(result_file.path_of(root, minimum=False)):
        with suppress(InputError):  # damaged chains are made again
            return load_run(str(root))
        is_same = False
    # The stamp is written once the earlier attempt has been cleared, so a kill cannot leave it on the wrong chains.
    options = {"resume": is_same, "force": is_ours and not is_same, **settings.options}
    return run(info | {"output": str(root)}, output=True, _started=lambda: write_text(file, stamp), **options)


def _stamp(info: Info, options: dict[str, Any]) -> str:
    """All that decides a cell's samples: its input, the data and files that it names, and users' own classes."""
    packages = {"packages_path": str(options["packages_path"])} if options["packages_path"] else {}
    with advising(), building(), internals.silence():
        filled = internals.with_defaults(info | packages)
    components = {
        name: (kind, each) for kind in ("theory", "likelihood") for name, each in filled.get(kind, {}).items()
    }
    files = named_files(info)
    for name, (kind, each) in components.items():
        with suppress(Exception), internals.silence():  # a function has no class
            cls = internals.component_class(name, kind, each)
            if not cls.__module__.startswith(("cobaya.", "ladder_likelihoods.")):
                files.append(Path(inspect.getfile(cls)))
    data = [each.get("checksum") for _, each in components.values()]
    described = repr((info, options["seed"], data, file_checksum(*files)))
    return hashlib.sha256(described.encode()).hexdigest()
