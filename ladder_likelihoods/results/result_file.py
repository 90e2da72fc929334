"""ROOT.result.json: a run's outcome for other programs, and the list of the figures that the run drew."""

import json
from pathlib import Path
from typing import Any

from ladder_likelihoods import __version__
from ladder_likelihoods.files import unchanged_files, write_text
from ladder_likelihoods.results.root import Root

_FORMAT = {"format": "ladder-likelihoods result", "format_version": 1}


def path_of(root: Root, minimum: bool) -> Path:
    """A minimum found beside chains leaves their summary alone."""
    return root.file(".minimize.result.json" if minimum and root.chains() else ".result.json")


def read(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, damaged or not ours. All that it holds can be computed again."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) and _FORMAT.items() <= content.items() else {}


def write(path: Path, content: dict[str, Any]) -> None:
    """NaN and infinity, which JSON lacks, become null."""
    plain = json.loads(json.dumps(content, default=float), parse_constant=lambda _: None)
    write_text(path, json.dumps(_FORMAT | {"package_version": __version__} | plain, indent=1) + "\n")


def files_of(path: Path) -> list[Path]:
    """The figures that are still as the run drew them, and then the summary itself."""
    content = read(path)
    return [*unchanged_files(path.parent, content.get("figures", {})), path] if content else []
