"""Where shipped files and Cobaya's data lie, and how files are written safely."""

import hashlib
import itertools
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, TextIO

from ladder_likelihoods.errors import InputError, unknown

PathLike = str | os.PathLike[str]
_PACKAGE = Path(__file__).parent
_INPUTS: ContextVar[set[Path] | None] = ContextVar("inputs", default=None)
# What each output was when the command checked that it may write there: its size and time, or None if it was absent.
_OUTPUTS: ContextVar[dict[Path, tuple[int, int] | None] | None] = ContextVar("outputs", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Inside this, no file that has gone through `as_input` is replaced, even by force.

    Nor is an output that something else has written since it went through `require_writable`.
    """
    outputs = _OUTPUTS.get()
    inputs_token = _INPUTS.set(set(_INPUTS.get() or ()))
    outputs_token = _OUTPUTS.set({} if outputs is None else outputs)
    try:
        yield
    finally:
        _INPUTS.reset(inputs_token)
        _OUTPUTS.reset(outputs_token)


def as_input(path: PathLike) -> Path:
    """The path of a file that is about to be read. Every reader calls this."""
    file = Path(path).expanduser()
    if (inputs := _INPUTS.get()) is not None:
        inputs.add(file.absolute())
    return file


def require_not_input(path: Path) -> None:
    if path.exists() and any(file.is_file() and path.samefile(file) for file in _INPUTS.get() or ()):
        raise InputError(
            f"{path} is read by this command, which would also replace it. Copy it to another name and read that, "
            "or choose another output."
        )


def shipped(folder: str, suffix: str) -> dict[str, Path]:
    """The files of `yaml/`, `trained/` or `datasets/tables/...`, by name."""
    return {path.stem: path for path in sorted(_home_of(folder).glob(f"*{suffix}"))}


def package_files() -> list[Path]:
    """All the code, models, tables and runs that the package holds."""
    paths = {path for folder in ("", "yaml", "trained") for path in _home_of(folder).rglob("*")}
    return sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")


def _home_of(folder: str) -> Path:
    """A wheel holds yaml/ and trained/ inside the package; a checkout holds them beside it."""
    return (_PACKAGE if (_PACKAGE / folder).is_dir() else _PACKAGE.parent) / folder


def locate(name_or_path: object, known: dict[str, Path], kind: str) -> Path:
    """The shipped file of that name, or else the user's own file."""
    if not isinstance(name_or_path, str | os.PathLike):
        raise InputError(f"The {kind} must be a name or a path, not {name_or_path!r}.")
    if name_or_path in known:
        return as_input(known[str(name_or_path)])
    path = as_input(name_or_path)
    if not path.is_file():
        raise unknown(kind, name_or_path, known, "; or give the path of an existing file")
    return path


def open_text(path: PathLike) -> TextIO:
    """A user's text file. Bytes that are not UTF-8 can only spoil comments and names, never numbers."""
    try:
        return as_input(path).open(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: PathLike) -> str:
    with open_text(path) as stream:
        return stream.read()


def require_writable(path: Path, force: bool) -> None:
    """Refuse, before any work is done, an output that would replace a file or cannot be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    require_not_input(path)
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder. Choose another place.")
    if (outputs := _OUTPUTS.get()) is not None:
        outputs.setdefault(path.absolute(), _state_of(path))


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose contents appear at `path` whole, or not at all."""
    target = Path(path).expanduser()
    require_not_input(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if _is_taken(target):
            (rescued,) = free_files(target.parent, target.stem, [target.suffix], [])
            partial.replace(rescued)
            raise InputError(f"Something else wrote {target} while this command ran, so its own is in {rescued}.")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _is_taken(path: Path) -> bool:
    """Whether an output has changed since `require_writable` saw it. If it is still absent, its name is now ours."""
    outputs = _OUTPUTS.get() or {}
    if path.absolute() not in outputs:
        return False
    if (before := outputs.pop(path.absolute())) is not None:
        return _state_of(path) not in (before, None)
    try:
        path.touch(exist_ok=False)  # which only one of two commands can do
    except FileExistsError:
        return path.exists()  # a broken link is in nobody's way
    return False


def _state_of(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode())


def file_checksum(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return f"sha256-{digest.hexdigest()[:16]}"


def unchanged_files(folder: Path, checksums: Mapping[str, str]) -> list[Path]:
    """Those of the files that we once wrote in a folder, listed by name, that nobody has changed since."""
    listed = {folder / Path(name).name: checksum for name, checksum in checksums.items()}
    return [path for path, checksum in listed.items() if path.is_file() and file_checksum(path) == checksum]


def free_files(folder: Path, stem: str, suffixes: Sequence[str], ours: Sequence[Path]) -> list[Path]:
    """STEM with each suffix; or STEM_2, STEM_3, ... if a file that is not one of `ours` has that name."""
    stems = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
    choices = ([folder / f"{name}{suffix}" for suffix in suffixes] for name in stems)
    return next(files for files in choices if all(file in ours or not os.path.lexists(file) for file in files))


class OwnFiles:
    """Files that a command writes again and again. One that the user has changed is kept, and ours takes a new name."""

    def __init__(self, folder: Path, listing: Path):
        self._folder, self._listing = folder, listing
        self._checksums: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self._checksums = json.loads(listing.read_bytes())

    @contextmanager
    def files(self, stem: str, suffixes: Sequence[str]) -> Iterator[list[Path]]:
        paths = free_files(self._folder, stem, suffixes, unchanged_files(self._folder, self._checksums))
        yield paths
        self._checksums |= {path.name: file_checksum(path) for path in paths if path.exists()}
        write_text(self._listing, json.dumps(self._checksums))
