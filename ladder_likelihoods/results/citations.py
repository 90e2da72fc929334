"""The BibTeX entries that a run's components ask for."""

import re

from ladder_likelihoods.adapter.inputs import bibtex_of, find_class
from ladder_likelihoods.results.record import Record

_ENTRY = re.compile(r"^\s*(@\w+\s*\{\s*([^,\s]+).*?)(?=^\s*@\w+\s*\{|\Z)", re.DOTALL | re.MULTILINE)


def citations_of(record: Record) -> dict[str, str]:
    """Each entry under its key, in lower case, since BibTeX takes no notice of case."""
    sampler, options = record.sampler
    classes = [*(entry.cls for entry in record.entries), find_class(sampler, "sampler", options)]
    texts = [bibtex_of(filter(None, classes)), *(declaration.bibtex for declaration in record.declarations)]
    entries = _ENTRY.findall("\n".join(texts))
    return {key.lower(): entry[: entry.rfind("}") + 1] for entry, key in entries}
