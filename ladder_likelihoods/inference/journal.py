"""Every evaluation of a run, saved as it is made. A run that resumes asks for the same points, and so catches up."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ladder_likelihoods.arrays import Array

JOURNAL = ".evaluations"  # the ending of the file
MARK = b"ladder-likelihoods evaluations 1"
_BLOCK = 256  # points between writes


class RowFile:
    """After its `mark`, the file holds rows of float64. `rows` are those that were there, less any that a kill cut."""

    def __init__(self, path: Path, mark: bytes, width: int):
        self._path, self._mark = path, mark
        content = path.read_bytes()[len(mark) :] if path.exists() else b""
        whole = len(content) - len(content) % (8 * width)
        self.rows = np.frombuffer(content[:whole]).reshape(-1, width)
        with path.open("r+b" if content else "wb") as stream:
            stream.write(mark)
            stream.truncate(len(mark) + whole)

    def append(self, rows: Array) -> None:
        with self._path.open("ab") as stream:
            stream.write(rows.tobytes())

    def clear(self) -> None:
        self._path.write_bytes(self._mark)


class Journal:
    """Each row of its file is a point, and then what `evaluate` gave there."""

    def __init__(self, path: Path, evaluate: Callable[[Array], Array], dimensions: int, row_length: int):
        self._file, self._evaluate = RowFile(path, MARK, dimensions + row_length), evaluate
        self._known = {row[:dimensions].tobytes(): row[dimensions:] for row in self._file.rows}

    def __call__(self, points: Array) -> Array:
        return np.vstack(
            [self._block(points[start : start + _BLOCK]) for start in range(0, max(len(points), 1), _BLOCK)]
        )

    def _block(self, points: Array) -> Array:
        found = [self._known.get(point.tobytes()) for point in points]
        new = points[np.array([row is None for row in found], dtype=bool)]
        rows = self._evaluate(new)
        self._file.append(np.hstack([new, rows]))
        fresh = iter(rows)
        return np.reshape([next(fresh) if row is None else row for row in found], (len(points), rows.shape[1]))
