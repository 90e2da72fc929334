"""Cobaya's errors as ours, with what to do about those that say only what is wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from cobaya import mpi
from cobaya.log import LoggedError

from ladder_likelihoods import COMPONENTS
from ladder_likelihoods.errors import InputError

_ADVICE = {
    r"Requirement ladder_likelihoods.LadderDistances of \S*Calibrators": (
        "The hosts measure Mb: add it under `params`, such as {prior: {min: -20, max: -18.5}}, with LadderDistances or "
        "with Supernovae and use_abs_mag: true."
    ),
    r"Requirement ladder_\S+ of \S*(TimeDelayLenses|AbsoluteDistances)": (
        "Add ladder_likelihoods.LadderDistances under `theory`, or give that likelihood `source: cosmology`."
    ),
    r"Requirement ladder_": "Add ladder_likelihoods.LadderDistances under `theory`.",
    r"Requirement H0 of": "The anchor is missing: add H0 under `params`, with a prior or a value.",
    r"Requirement rdrag of": "Add rdrag under `params`, such as {prior: {min: 100, max: 200}}, or compute it.",
    r"Requirement (Hubble|angular_diameter_distance(_2)?|Omega_\w+) of": (
        "Add a cosmology under `theory`: ladder_likelihoods.Background, camb or classy."
    ),
    r"Requirement (Cl|Pk_\w+) of": "Add camb, classy or ladder_likelihoods.Emulator under `theory`.",
    r"Requirement \w+ of \S+ is not provided": "Add it under `params`, or use a theory that has it.",
    r"Could not find anything to use input": "Remove it from `params`, correct its name, or add what uses it.",
    r"Old and new run information": (
        "The YAML, a model or a data file has changed since these chains were made. Restore it, and repeat any --set; "
        "or start anew with --force or -o."
    ),
    r"Old and new Sampler information": (
        "These chains were made by another sampler, or with other options of it. Give those, or start anew with "
        "--force or -o."
    ),
    r"Unexpected column names": "The chains in this folder are of another model. Choose another folder with -o.",
    r"'ladder_likelihoods\.\w+' could not be found": f"Choose from: {', '.join(COMPONENTS)}.",
}


@contextmanager
def advising() -> Iterator[None]:
    try:
        yield
    except (LoggedError, mpi.OtherProcessError) as error:
        message = str(error).removesuffix("!\nUse --allow-changes to proceed anyway.")  # an option of cobaya-run alone
        advice = next((advice for pattern, advice in _ADVICE.items() if re.match(pattern, message)), None)
        raise InputError(f"{message.rstrip('.!')}. {advice}" if advice else message) from None


@contextmanager
def building() -> Iterator[None]:
    """Cobaya meets an input of the wrong form with whichever exception comes first."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cobaya cannot build this run ({error}). Check the form of its blocks.") from None
