"""What a run shows while it samples: warnings and its progress, or Cobaya's whole log."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cobaya.log import logger_setup
from tqdm import tqdm

from ladder_likelihoods.adapter.logs import repeating
from ladder_likelihoods.adapter.processes import is_first_process
from ladder_likelihoods.adapter.samplers import Driver, Progress

_BAR_EVERY = 0.25  # seconds

# Cobaya's warnings that only repeat the input, or that concern what the Result takes care of.
_ROUTINE = re.compile(
    "This run has been SEEDED|External prior|There are unbounded parameters|Reference pdf not defined|"
    "Parameter blocking manually|No sampled parameters|NOT CONVERGED"
)


class _Warnings(logging.Handler):
    """Prints warnings above the bar. Errors are held back, since most come again as the exception."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.errors: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno > logging.WARNING:
            self.errors.append(message)
        elif not _ROUTINE.match(message):
            tqdm.write(f"[{record.name}] {message}", nolock=True)  # a worker that is killed would leak the lock


@contextmanager
def run_log(verbose: bool, debug: Any) -> Iterator[None]:
    """The program's own logging is put back afterwards. `debug` is that of Cobaya's input."""
    root, warnings = logging.root, _Warnings()
    saved = root.handlers, root.level, sys.excepthook
    root.handlers = []
    if verbose:
        logger_setup(debug)
    else:
        root.addHandler(warnings)
        root.setLevel(max(logging.WARNING, debug if isinstance(debug, int) else 0))
    try:
        yield
    except Exception as error:
        for message in warnings.errors:
            if message not in str(error):
                print(message)
        raise
    finally:
        for handler in root.handlers:
            handler.close()
        root.handlers, level, sys.excepthook = saved
        root.setLevel(level)


@contextmanager
def progress_bar(sampler: Driver, name: str, shown: bool) -> Iterator[None]:
    """A bar on a terminal, and elsewhere a line now and then. The sampler's steps cost no more for either."""
    if not (shown and is_first_process()):
        yield
    elif not sys.stderr.isatty():
        with repeating(lambda: print(f"{name}: {sampler.progress}", file=sys.stderr, flush=True)):
            yield
    else:
        with (
            tqdm(desc=name, total=1, leave=False, bar_format="{l_bar}{bar}| {elapsed}{postfix}") as bar,
            repeating(lambda: _move(bar, sampler.progress), _BAR_EVERY),
        ):
            yield


def _move(bar: Any, progress: Progress) -> None:
    bar.n = max(bar.n, min(0.99, progress.share))
    bar.set_postfix_str(progress.words)
