"""The names of nearby galaxies, and the footprint of the anchors that rest on them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ladder_likelihoods.datasets.footprint import Footprint

MASER_HOST = "N4258"
_CATALOGUES = {"n": "N", "ngc": "N", "u": "U", "ugc": "U", "m": "M", "mrk": "M", "messier": "M"}
_SYNONYMS = {"N5457": "M101", "N3368": "M96", "N3627": "M66", "M106": MASER_HOST, "N3447A": "N3447"}


def galaxy_name(spelling: str) -> str:
    """The short name that the distance ladder's papers use: N0691 for 'NGC 691'. An unknown form stays as it is."""
    parts = re.fullmatch(r"([a-z]+)0*(\d+)([a-z]?)", re.sub(r"[\s_-]", "", spelling.lower()))
    if not parts or parts[1] not in _CATALOGUES:
        return spelling.strip()
    catalogue = _CATALOGUES[parts[1]]
    name = catalogue + parts[2].zfill(4 if catalogue == "N" else 0) + parts[3].upper()
    return _SYNONYMS.get(name, name)


@dataclass(frozen=True)
class AnchorGalaxies(Footprint):
    """The galaxies whose distances or supernovae an anchor uses, NGC 4258 included if it rests on that maser."""

    names: frozenset[str]
    advice = (
        "Remove one of the two. To fit tables of host distances together, list them in one Calibrators, as in "
        "data: [trgb, jagb]."
    )

    @classmethod
    def of(cls, names: Iterable[str]) -> "AnchorGalaxies":
        return cls(frozenset(map(galaxy_name, names)))

    def overlap(self, other: Footprint) -> str | None:
        if not isinstance(other, AnchorGalaxies):
            return None
        if hosts := sorted(self.names & other.names - {MASER_HOST}):
            return f"share supernova hosts, such as {hosts[0]}, which would count twice"
        if MASER_HOST in self.names & other.names:
            return "both rest on the maser distance of NGC 4258, which would count twice"
        return None
