"""w(z) with its bands, from a run with Gaussian-process dark energy, and from its prior."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band
from ladder_likelihoods.components.internals import prior_pdf
from ladder_likelihoods.components.theories.dark_energy import mode_names, process_of
from ladder_likelihoods.cosmology.dark_energy import EquationOfState
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.runs.chains import Run

_DRAWS = 8000


def _process(run: Run) -> EquationOfState | None:
    options = run.options("Background")
    return process_of(options) if options else None


def w_bands(run: Run, z: Array) -> dict[str, Band]:
    """The posterior's band and the prior's."""
    process, rng = _process(run), np.random.default_rng(0)
    if process is None:
        raise InputError(f"{run.root} was not run with `dark_energy: gp`, so it has no w(z).")
    rows = run.draw_rows(_DRAWS, rng)

    def posterior(name: str) -> Array:
        return run.values([name], rows, -1.0 if name == "w" else None)

    def prior(name: str) -> Array:
        entry = run.info["params"].get(name) or {}
        return prior_pdf(entry["prior"]).rvs(_DRAWS, random_state=rng) if "prior" in entry else posterior(name)

    def band(draws_of: Callable[[str], Array]) -> Band:
        draws = np.transpose([draws_of(name) for name in ("w", "w_kappa", "w_rho", *mode_names(process))])
        nodes = np.array([process.values(row[0], row[1], row[2], row[3:]) for row in draws])
        return Band.of(nodes @ process.design(np.log1p(z)).T)

    return {"posterior": band(posterior), "prior": band(prior)}


def dark_energy_figures(run: Run) -> dict[str, Figure]:
    if (process := _process(run)) is None:
        return {}
    z = np.linspace(0, process.z_max, 150)
    bands, figure = w_bands(run, z), Figure(figsize=(6.5, 4.2), layout="constrained")
    panel = figure.subplots()
    bands["prior"].draw(panel, z, "0.5", "Prior", alpha=0.6)
    bands["posterior"].draw(panel, z, "C0", "Posterior")
    panel.axhline(-1, color="k", ls="--", lw=0.8)
    panel.set(xlabel="$z$", ylabel="$w(z)$", xlim=z[[0, -1]])
    panel.legend(frameon=False, title="Median, 68% and 95%", loc="lower left")
    return {"w_of_z": figure}
