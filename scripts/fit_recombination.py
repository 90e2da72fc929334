"""Fit z* and z_drag to CAMB over the checked ranges, and write trained/recombination.json."""

import json
from pathlib import Path

import camb
import numpy as np
from scipy.stats import qmc

from ladder_likelihoods.cosmology.recombination import CHECKED_RANGES, HUBBLE_Z, fit_terms

RUNS = 4096


def parameters(unit):
    """A point of the unit cube as CAMB's parameters, with extra weight on the ends of each range."""
    ends = (1 - np.cos(np.pi * unit)) / 2
    values = {}
    for share, (name, (low, high)) in zip(ends[:-2], CHECKED_RANGES.items(), strict=True):
        values[name] = low * (high / low) ** share if name in ("ombh2", "omch2") else low + (high - low) * share
    # Most runs have light neutrinos and no dark energy at recombination, but some must have plenty of each.
    values["mnu"] *= ends[-1]
    values["omk"] = 0.0
    matter = values["ombh2"] + values["omch2"] + values["mnu"] / 93
    return values | {"w": -(unit[-2] ** 1.5) if matter < (values["H0"] / 100) ** 2 else -1.0}


def main():
    terms, redshifts = [], []
    for unit in qmc.Sobol(len(CHECKED_RANGES) + 2, seed=0).random(RUNS):
        values = parameters(unit)
        try:
            results = camb.get_background(camb.set_params(**values))
        except camb.CAMBError:
            print("CAMB fails at", values)
            continue
        derived = results.get_derived_params()
        terms.append(fit_terms(values["ombh2"], results.hubble_parameter(HUBBLE_Z)))
        redshifts.append(np.log([derived["zstar"], derived["zdrag"]]))
    coefficients = np.linalg.lstsq(terms, redshifts, rcond=None)[0]
    print("largest residuals in ln z*, ln z_drag:", np.abs(terms @ coefficients - redshifts).max(axis=0))
    fit = {"camb": camb.__version__, "ln_zstar": list(coefficients[:, 0]), "ln_zdrag": list(coefficients[:, 1])}
    (Path(__file__).parents[1] / "trained" / "recombination.json").write_text(json.dumps(fit, indent=1) + "\n")


if __name__ == "__main__":
    main()
