"""The names of a run's files, and which of the files with those names the run wrote."""

import re
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike
from ladder_likelihoods.inference import calls, journal

RECORDS = (".input.yaml", ".updated.yaml", ".updated.dill_pickle")
SAMPLER_STATE = (".checkpoint", ".progress", ".covmat", journal.JOURNAL, calls.CALLS)
MINIMA = (".minimum.txt", ".bestfit.txt")
_HEADER = b"#weightminuslogpost"
_ENDING = re.compile(r"(^|\.)(\d+\.txt|(minimize\.)?(updated|input)\.yaml|result\.json|(minimum|bestfit)(\.txt)?)$")


@dataclass(frozen=True)
class Root:
    """A folder, and the prefix of the run's files in it. Cobaya allows an empty prefix."""

    folder: Path
    prefix: str

    def __str__(self) -> str:
        return str(self.folder / self.prefix) if self.prefix else f"{self.folder}/"

    @property
    def name(self) -> str:
        return self.prefix or self.folder.absolute().name

    def file(self, ending: str) -> Path:
        return self.folder / (self.prefix + ending if self.prefix or ending in SAMPLER_STATE else ending[1:])

    def chains(self) -> list[Path]:
        """One for each process. A stray ROOT.2024.txt, ROOT_1.txt or ROOT.txt is none of them."""
        checkpoint = self.file(".checkpoint")
        size = re.search(rb"mpi_size: (\d+)\n", checkpoint.read_bytes()) if checkpoint.is_file() else None
        if size:
            paths = [self.file(f".{rank}.txt") for rank in range(1, max(1, int(size[1])) + 1)]
            return [path for path in paths if is_table_of_samples(path)]
        return list(takewhile(is_table_of_samples, (self.file(f".{rank}.txt") for rank in count(1))))

    def minima(self) -> list[Path]:
        return [path for path in map(self.file, MINIMA) if is_table_of_samples(path)]

    @property
    def has_journal(self) -> bool:
        """Whether Adaptive has left the evaluations of a run that it did not finish, or its calls of a slow theory."""
        return _starts_with(self.file(journal.JOURNAL), journal.MARK) or _starts_with(
            self.file(calls.CALLS), calls.MARK
        )

    @property
    def has_chains(self) -> bool:
        return self.file(".updated.yaml").is_file() and bool(self.chains())

    @property
    def has_minimum(self) -> bool:
        return self.file(".minimize.updated.yaml").is_file() and bool(self.minima())


def is_table_of_samples(path: Path) -> bool:
    return _starts_with(path, _HEADER)


def _starts_with(path: Path, start: bytes) -> bool:
    """Whether the file starts so, blanks apart, or with as much of that as a kill has left."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        wanted, found = (b"".join(text.split()) for text in (start, stream.read(200)))
    return wanted.startswith(found[: len(wanted)])


def runs_in(folder: Path) -> list[Root]:
    prefixes = {_ENDING.sub("", path.name) for path in folder.glob("*updated.yaml")}
    return [root for prefix in sorted(prefixes) if (root := Root(folder, prefix)).has_chains or root.has_minimum]


def find_root(chain: PathLike) -> Root:
    """The root of a run, from its folder, its root or one of its files."""
    path = Path(chain).expanduser()
    for prefix in (path.name, _ENDING.sub("", path.name)) if path.name else ():
        if (root := Root(path.parent, prefix)).has_chains or root.has_minimum:
            return root
    roots = runs_in(path) if path.is_dir() else []
    if len(roots) > 1:
        raise InputError(f"{chain} holds several runs. Name one: {', '.join(map(str, roots))}.")
    if not roots:
        raise InputError(f"There are no chains at {chain}. Give the folder that `ladder run` wrote, or a Cobaya root.")
    return roots[0]
