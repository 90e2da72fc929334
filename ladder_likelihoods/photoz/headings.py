"""Which columns of a table are bands, which are their errors, and what each band is called."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ladder_likelihoods.datasets.io.table import without_bracket

_FILTER = r"[ugrizyjhkbv]|ks|[ri]c|[fn]uv|vis|w[1-4]|(?:ch|irac)[1-4]|f\d{3,4}(?:[wmn]|lp)|[nmi][ab]\d{3,4}|j\d{3,4}"
_ERROR = r"uncertainty|errors?|errs?|sigma|(?:^|_)(?:e|sig|unc)(?=_|$)"
_NOT_A_BAND = r"flux|lim|abs|depth|rest|extinct|snr|flag|phot|spec|true|radius|(?:^|_)(?:a|sn|cmb|hd|hel)(?:_|$)"
# A heading that shows a line to be the header.
ANY_BAND = rf"(?i)mag\w|\wmag|(?:^|[\W_])(?:{_FILTER})(?:[\W_]|$)"


class BandHeadings(NamedTuple):
    """The headings of a band's magnitude and of its error, if it has one."""

    magnitude: str
    error: str | None


def band_name(heading: str) -> str:
    """A heading in lower case, less the word for a magnitude: mag_u, umag and U are u, and modelMag_u is model_u."""
    words = re.sub(r"magnitudes?|mag", "_", without_bracket(heading).lower())
    return "_".join(re.findall(r"[^\W_]+", words))


def named_like_bands(headings: Sequence[str]) -> list[str]:
    """The headings that hold the word mag or the name of a common filter, and are not those of errors."""
    named = (heading for heading in headings if re.search(ANY_BAND, _words(heading)) and band_name(heading))
    return [heading for heading in named if not re.search(f"{_ERROR}|{_NOT_A_BAND}", _words(heading))]


def errors_of(heading: str, headings: Sequence[str]) -> list[str]:
    """The headings that could be the error of this band. For dered_u, a plain err_u serves if there is no other."""
    name = band_name(heading)
    owners = {other: _owner(other) for other in headings if other != heading}
    short = name.split("_")
    return [other for other, owner in owners.items() if owner == name] or [
        other for other, owner in owners.items() if owner in short and re.fullmatch(_FILTER, owner)
    ]


def _owner(heading: str) -> str:
    """The band whose error a heading would be, as with mag_err_u, e_umag, uErr and du; or nothing."""
    rest, marks = re.subn(_ERROR, "_", _words(heading), count=1)
    if marks:
        return band_name(rest)
    found = re.fullmatch(f"[de]({_FILTER})", band_name(heading))
    return found[1] if found else ""


def _words(heading: str) -> str:
    return re.sub(r"\W+", "_", without_bracket(heading).lower())
