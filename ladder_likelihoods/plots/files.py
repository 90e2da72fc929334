"""Writing figures, whole or not at all."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ladder_likelihoods.errors import require_choice
from ladder_likelihoods.files import atomic_write, require_writable
from ladder_likelihoods.plots.style import DPI


def figure_files(path: Path) -> list[Path]:
    """The files that `path` stands for: itself if it has a suffix, or else a PNG and a PDF."""
    if not path.suffix:
        return [path.with_suffix(".png"), path.with_suffix(".pdf")]
    require_choice("figure format", path.suffix.lower(), (".png", ".pdf", ".svg"))
    return [path]


def new_figure_files(path: Path, force: bool) -> list[Path]:
    """The same, refusing any that exists or cannot be written."""
    files = figure_files(path)
    for file in files:
        require_writable(file, force)
    return files


def save_figure(figure: Figure, files: list[Path]) -> None:
    """The layout that is found for the first file serves the rest."""
    engine = figure.get_layout_engine()
    for path in files:
        kind = path.suffix[1:].lower()
        # A PNG is then a little larger, and much quicker to pack.
        options: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if kind == "png" else {}
        with atomic_write(path) as stream:
            figure.savefig(stream, format=kind, dpi=DPI, **options)
        figure.set_layout_engine(None)
    figure.set_layout_engine(engine)
