"""Cobaya's errors as ours, with what to do about those that say only what is wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from cobaya import mpi
from cobaya.log import LoggedError

from ladder_likelihoods import COMPONENTS
from ladder_likelihoods.adapter.inputs import Info, find_class
from ladder_likelihoods.adapter.logs import Refusal
from ladder_likelihoods.adapter.parts import declaration_of
from ladder_likelihoods.errors import InputError

# Cobaya has one type for all its errors, so only their words tell them apart. They choose the advice, and no more.
_ADVICE = {
    r"Requirement H0 of": "The anchor is missing: add H0 under `params`, with a prior or a value.",
    r"Requirement rdrag of": "Add rdrag under `params`, such as {prior: {min: 100, max: 200}}, or compute it.",
    r"Requirement (Hubble|angular_diameter_distance(_2)?|Omega_\w+) of": (
        "Add a cosmology under `theory`: ladder_likelihoods.Background, camb or classy."
    ),
    r"Requirement (Cl|Pk_\w+) of": "Add camb, classy or ladder_likelihoods.Emulator under `theory`.",
    r"Requirement \w+ of \S+ is not provided": "Add it under `params`, or use a theory that has it.",
    r"Could not find anything to use input": "Remove it from `params`, correct its name, or add what uses it.",
    r"Unexpected column names": "The chains in this folder are of another model. Choose another folder with -o.",
    r"'ladder_likelihoods\.\w+' could not be found": f"Choose from: {', '.join(COMPONENTS)}.",
}


@contextmanager
def advising(info: Info) -> Iterator[None]:
    """Inside this, an error of Cobaya's about the run with this input becomes an InputError."""
    try:
        yield
    except Refusal as refusal:
        raise refusal.error from None
    except (LoggedError, mpi.OtherProcessError) as error:
        advice = _advice(str(error), info)
        raise InputError(f"{str(error).rstrip('.!')}. {advice}" if advice else str(error)) from None


@contextmanager
def building() -> Iterator[None]:
    """Cobaya meets an input of the wrong form with whichever exception comes first."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cobaya cannot build this run ({error}). Check the form of its blocks.") from None


def _advice(message: str, info: Info) -> str:
    if lacks_curve := re.match(r"Requirement ladder_\S+ of (\S+)", message):
        options = (info.get("likelihood") or {}).get(lacks_curve[1])
        options = options if isinstance(options, dict) else {}
        cls = find_class(lacks_curve[1], "likelihood", options)
        return declaration_of(cls, (cls.get_defaults() if cls else {}) | options).without_curve
    return next((advice for pattern, advice in _ADVICE.items() if re.match(pattern, message)), "")
