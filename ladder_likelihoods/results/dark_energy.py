"""w(z) with its bands, from a run with Gaussian-process dark energy, and from its prior."""

from collections.abc import Callable

import numpy as np

from ladder_likelihoods.adapter.internals import prior_pdf
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band
from ladder_likelihoods.components.theories.dark_energy import mode_names, process_of
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.results.posterior import Posterior

_DRAWS = 8000


def w_bands(posterior: Posterior, z: Array) -> dict[str, Band]:
    """The posterior's band and the prior's."""
    options, rng = posterior.record.options("Background"), np.random.default_rng(0)
    if not (process := options and process_of(options)):
        raise InputError("The run has no `dark_energy: gp`, so it has no w(z).")
    rows = posterior.draw_rows(_DRAWS)

    def sampled(name: str) -> Array:
        return posterior.values(name, rows, -1.0 if name == "w" else None)

    def prior(name: str) -> Array:
        entry = posterior.record.params.get(name) or {}
        return prior_pdf(entry["prior"]).rvs(_DRAWS, random_state=rng) if "prior" in entry else sampled(name)

    def band(draws_of: Callable[[str], Array]) -> Band:
        draws = np.transpose([draws_of(name) for name in ("w", "w_kappa", "w_rho", *mode_names(process))])
        nodes = np.array([process.values(row[0], row[1], row[2], row[3:]) for row in draws])
        return Band.of(nodes @ process.design(np.log1p(z)).T)

    return {"posterior": band(sampled), "prior": band(prior)}
