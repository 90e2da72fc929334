"""The one store of finished work: a file to which each result is added at once, so that a kill loses none."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ladder_likelihoods.arrays import Array

_LENGTH = 8  # bytes, that give the size of a value


class Store:
    """Bytes under keys, in the order in which they came. Opening a store never changes its file.

    The file holds the `mark`, and then each key with its value. A last record that a kill cut short is passed over.

    Args:
        path: The file, which need not exist; or None to keep the store in memory alone.
        key_size: The size of every key, in bytes.
        value_size: That of every value; or None if they differ, and each is then led by its own.
    """

    def __init__(self, path: Path | None, mark: bytes, key_size: int, value_size: int | None = None):
        self._path, self._mark, self._key_size, self._value_size = path, mark, key_size, value_size
        self._values: dict[bytes, bytes] = {}
        self._end = 0  # of the last whole record in the file
        if path and path.exists():
            self._read(path.read_bytes())
        self._opened_with = len(self._values), self._end

    def __len__(self) -> int:
        return len(self._values)

    def __contains__(self, key: bytes) -> bool:
        return key in self._values

    def __getitem__(self, key: bytes) -> bytes:
        return self._values[key]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._values)

    def add(self, records: Iterable[tuple[bytes, bytes]]) -> None:
        """Keep these pairs of a key and its value."""
        new = dict(records)
        self._values |= new
        if self._path:
            self._write(b"".join(key + self._length_of(value) + value for key, value in new.items()))

    def take_back(self) -> None:
        """Forget all that was added since the store was opened."""
        count, self._end = self._opened_with
        self._values = dict(islice(self._values.items(), count))
        if self._path and self._path.exists():
            self._write(b"")

    def _length_of(self, value: bytes) -> bytes:
        return len(value).to_bytes(_LENGTH, "little") if self._value_size is None else b""

    def _read(self, content: bytes) -> None:
        place = len(self._mark)
        while content.startswith(self._mark):
            key, start, size = content[place : place + self._key_size], place + self._key_size, self._value_size
            if size is None:
                size, start = int.from_bytes(content[start : start + _LENGTH], "little"), start + _LENGTH
            if (place := start + size) > len(content):
                return
            self._values[key], self._end = content[start:place], place

    def _write(self, records: bytes) -> None:
        assert self._path
        with self._path.open("ab") as stream:
            stream.truncate(self._end)
            self._end += stream.write(records if self._end else self._mark + records)


class EvaluationStore(Store):
    """A store of float64, whose keys are points of `dimensions` numbers, and whose values are rows of `width`."""

    def __init__(self, path: Path | None, mark: bytes, dimensions: int, width: int):
        super().__init__(path, mark, 8 * dimensions, 8 * width)
        self._dimensions, self._width = dimensions, width

    @property
    def points(self) -> Array:
        return np.frombuffer(b"".join(self)).reshape(len(self), self._dimensions)

    def missing(self, points: Array) -> Array:
        """Those of the points that have no row yet, each once."""
        places = {key: place for place, point in enumerate(points) if (key := point.tobytes()) not in self._values}
        return points[list(places.values())]

    def keep(self, points: Array, rows: Array) -> None:
        self.add((point.tobytes(), row.tobytes()) for point, row in zip(points, rows, strict=True))

    def rows_at(self, points: Array) -> Array:
        """A new array, with the row that was kept for each point."""
        content = bytearray().join([self._values[point.tobytes()] for point in points])
        return np.frombuffer(content).reshape(len(points), self._width)
