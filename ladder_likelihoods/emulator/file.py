"""A built emulator, and its file."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, checksum
from ladder_likelihoods.curve.archive import damaged, read_archive, write_archive
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.outputs import block_encodings
from ladder_likelihoods.emulator.surrogate import Surrogate
from ladder_likelihoods.files import PathLike, locate, shipped

FORMAT_VERSION = 1
_KIND = "emulator file"


@dataclass(frozen=True, eq=False)
class EmulatorModel:
    """A built emulator: a surrogate for each block of outputs, by the block's name.

    `errors` holds, for each block, rows that are independent modes of its error on the held-out runs.
    """

    config: Config
    blocks: dict[str, Surrogate]
    errors: dict[str, Array]
    error_sizes: Array  # of each mode, in sigma of a demanding experiment
    has_distances: bool  # whether our background is the theory's
    provenance: dict[str, Any]

    @cached_property
    def checksum(self) -> str:
        """Of the fitted numbers, by which a chain recognises the emulator that made it."""
        return checksum(*(array for block in self.blocks.values() for array in (block.mean, block.heights)))

    def predict(self, block: str, coordinates: Array, amplitudes: list[float]) -> Array:
        """A block's encoded outputs at a point of the box, moved along the leading error modes by `amplitudes`."""
        outputs = self.blocks[block](coordinates)
        if amplitudes:
            outputs += np.dot(amplitudes, self.errors[block][: len(amplitudes)])
        return outputs

    def with_spectra(self, count: int) -> "EmulatorModel":
        """A faster copy, whose block of C_l ends after this many spectra."""
        size = count * (self.config.lmax - 1)
        blocks, errors = {"Cl": self.blocks["Cl"].leading(size)}, {"Cl": self.errors["Cl"][:, :size]}
        return replace(self, blocks=self.blocks | blocks, errors=self.errors | errors)

    def save(self, path: PathLike) -> None:
        """Write the file that `load_emulator` reads."""
        arrays = {
            f"{name}/{part.name}": getattr(block, part.name)
            for name, block in self.blocks.items()
            for part in fields(block)
        }
        arrays |= {f"{name}/errors": modes for name, modes in self.errors.items()} | {"error_sizes": self.error_sizes}
        metadata = {"config": self.config.source, "has_distances": self.has_distances, "provenance": self.provenance}
        write_archive(path, _KIND, FORMAT_VERSION, metadata, arrays)


def load_emulator(model: PathLike) -> EmulatorModel:
    """A shipped emulator by name, or the one saved at a path."""
    path = locate(model, shipped("trained/emulators", ".npz"), "emulator")
    metadata, arrays = read_archive(path, _KIND, FORMAT_VERSION)
    try:
        config = Config.of(metadata["config"])
        sizes = {name: encoding.layout.size for name, encoding in block_encodings(config).items()}
        blocks = {name: Surrogate(*(arrays[f"{name}/{part.name}"] for part in fields(Surrogate))) for name in sizes}
        errors = {name: arrays[f"{name}/errors"] for name in sizes}
        found = EmulatorModel(
            config, blocks, errors, arrays["error_sizes"], metadata["has_distances"], metadata["provenance"]
        )
        for name, size in sizes.items():
            outputs = found.predict(name, np.zeros(len(config.box.ranges)), [0.0] * len(found.error_sizes))
            if outputs.shape != (size,) or not np.isfinite(outputs).all():
                raise ValueError(f"bad values in '{name}'")
    except KeyError as error:
        raise damaged(path, _KIND, f"it lacks {error}") from None
    except (TypeError, ValueError, IndexError) as error:
        raise damaged(path, _KIND, error) from None
    return found
