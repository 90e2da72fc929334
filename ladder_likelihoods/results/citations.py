"""The BibTeX entries that a run's components ask for."""

import re
from contextlib import suppress

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.results.record import Record

_ENTRY = re.compile(r"^\s*(@\w+\s*\{\s*([^,\s]+).*?)(?=^\s*@\w+\s*\{|\Z)", re.DOTALL | re.MULTILINE)


def citations_of(record: Record) -> dict[str, str]:
    """Each entry under its key, in lower case, since BibTeX takes no notice of case."""
    texts = [internals.COBAYA_BIBTEX]
    for kind in ("theory", "likelihood", "sampler"):
        for name, options in record.blocks(kind).items():
            with suppress(Exception), internals.silence():  # a function has no class, and a user's may be gone
                texts.append(internals.component_class(name, kind, options).get_bibtex() or "")
    return {key.lower(): entry[: entry.rfind("}") + 1] for text in texts for entry, key in _ENTRY.findall(text)}
