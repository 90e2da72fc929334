"""Cobaya's errors as ours, with what to do about those that say only what is wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cobaya import mpi
from cobaya.log import LoggedError
from cobaya.model import as_requirement_list

from ladder_likelihoods import COMPONENTS
from ladder_likelihoods.adapter.inputs import Info, find_class
from ladder_likelihoods.adapter.logs import Refusal
from ladder_likelihoods.adapter.parts import declaration_of
from ladder_likelihoods.declarations import Declares
from ladder_likelihoods.errors import InputError

# Cobaya has one type for all its errors, so only their words tell them apart. They choose the advice, and no more.
_ADVICE = {
    r"Requirement H0 of": "The anchor is missing: add H0 under `params`, with a prior or a value.",
    r"Requirement rdrag of": "Add rdrag under `params`, such as {prior: {min: 100, max: 200}}, or compute it.",
    r"Requirement (Hubble|angular_diameter_distance(_2)?|Omega_\w+) of": (
        "Add a cosmology under `theory`: ladder_likelihoods.Background, camb or classy."
    ),
    r"Requirement (fsigma8|sigma8_z) of": (
        "Add ladder_likelihoods.Background, with a parameter sigma8, or camb or classy, under `theory`."
    ),
    r"Requirement (Cl|Pk_\w+) of": "Add camb, classy or ladder_likelihoods.Emulator under `theory`.",
    r"Requirement \w+ of \S+ is not provided": "Add it under `params`, or use a theory that has it.",
    r"Could not find anything to use input": "Remove it from `params`, correct its name, or add what uses it.",
    r"Unexpected column names": "The chains in this folder are of another model. Choose another folder with -o.",
    r"'ladder_likelihoods\.\w+' could not be found": f"Choose from: {', '.join(COMPONENTS)}.",
}
_OF_BACKGROUND = {"Hubble", "angular_diameter_distance", "angular_diameter_distance_2", "comoving_radial_distance"}
_OF_BACKGROUND |= {"Omega_b", "Omega_cdm", "Omega_nu_massive", "fsigma8", "sigma8_z"}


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


def require_products(model: Any) -> None:
    """Name every requirement that nothing meets, in a model that Cobaya has stopped building at the first of them.

    A lone parameter, the curve, or a run with no theory is left to Cobaya's own error, and the advice on that.
    """
    offered = set(model.input_params)
    for each in model.components:
        offered |= {*each.get_can_provide(), *each.get_can_provide_methods(), *each.get_can_provide_params()}
        offered |= set(each.output_params)
    asked = [need for each in model.components for need in as_requirement_list(each.get_requirements() or {})]
    missing = {name: options for name, options in asked if name not in offered}
    products, parameters = ([name for name in missing if bool(missing[name]) is has] for has in (True, False))
    has_cosmology = any(hasattr(each, "get_Hubble") or not isinstance(each, Declares) for each in model.theory.values())
    if not (has_cosmology and (products or len(parameters) > 1)) or any(name.startswith("ladder_") for name in missing):
        return
    sentences = [f"The run needs {', '.join(missing)}, which no theory of it provides."]
    if products:
        methods = ", ".join(f"get_{name}" for name in products)
        ours = "" if set(products) - _OF_BACKGROUND else "ladder_likelihoods.Background, "
        sentences.append(f"Give your theory's class {methods}; or use {ours}camb or classy in its place.")
    if parameters:
        sentences.append(f"Add {', '.join(parameters)} under `params`, with a prior or a value.")
    raise InputError(" ".join(sentences))


def _advice(message: str, info: Info) -> str:
    if lacks_curve := re.match(r"Requirement ladder_\S+ of (\S+)", message):
        options = (info.get("likelihood") or {}).get(lacks_curve[1])
        options = options if isinstance(options, dict) else {}
        cls = find_class(lacks_curve[1], "likelihood", options)
        return declaration_of(cls, (cls.get_defaults() if cls else {}) | options).without_curve
    return next((advice for pattern, advice in _ADVICE.items() if re.match(pattern, message)), "")
