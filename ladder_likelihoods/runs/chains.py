"""Finished chains: finding them, loading them through GetDist, and their table of limits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from getdist import chains, loadMCSamples

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.text_tables import TextTable, decimals

BURN_IN = 0.3
_INFO_SUFFIX = ".updated.yaml"
# Modes, and Cobaya's bookkeeping, which are shown only on request.
_HIDDEN = re.compile(r"(ladder|w_mode|emulator)_\d+|chi2(__.*)?|minuslog(prior|post).*")


class _TolerantLoader(yaml.SafeLoader):
    """Reads Cobaya's record of a run, with None for the Python objects that it may name."""


_TolerantLoader.add_multi_constructor("", lambda loader, tag, node: None)


@dataclass(frozen=True)
class Run:
    """The samples of one run, without burn-in. `convergence` is the sampler's own last R-1, if it has one."""

    root: Path
    samples: Any
    burn_in: float
    convergence: float | None
    converged: bool
    info: dict[str, Any]  # Cobaya's record of the run

    @property
    def names(self) -> list[str]:
        """Every parameter that varies."""
        return self.samples.getParamNames().list()

    @property
    def shown(self) -> list[str]:
        return [name for name in self.names if not _HIDDEN.fullmatch(name)]

    def options(self, component: str) -> dict[str, Any] | None:
        """The options of one of our components, if the run has it."""
        blocks = {**(self.info.get("theory") or {}), **(self.info.get("likelihood") or {})}
        found = (
            block
            for name, block in blocks.items()
            if re.search(rf"ladder_likelihoods.*\.{component}$", block.get("class") or name)
        )
        return next(found, None)

    def nearby(self, name_or_path: Any) -> Any:
        """A relative path in the options counts from where the run was started, most likely above its chains."""
        places = (folder / name_or_path for folder in (Path(), *self.root.absolute().parents))
        return next((str(path) for path in places if path.is_file()), name_or_path)

    def draw_rows(self, size: int, rng: np.random.Generator) -> Indices:
        return rng.choice(self.samples.numrows, size, p=self.samples.weights / self.samples.norm)

    def values(self, names: Sequence[str], rows: Indices, default: Array | float | None = None) -> Array:
        """The first of these parameters that the run varies or fixes, at these rows."""
        fixed = {
            name: options.get("value") for name, options in self.info["params"].items() if isinstance(options, dict)
        }
        for theory in (self.info.get("theory") or {}).values():
            fixed |= theory.get("extra_args") or {}
        for name in names:
            if name in self.names:
                return self.samples[name][rows]
            if isinstance(value := fixed.get(name), int | float):
                return np.full(len(rows), float(value))
        if default is None:
            raise InputError(
                f"The chains of {self.root} do not hold {names[0]}. Run again with it among the derived parameters."
            )
        return np.broadcast_to(default, rows.shape)


def chain_files(root: Path) -> list[Path]:
    pattern = re.compile(re.escape(root.name) + r"\.\d+\.txt")
    return sorted(path for path in root.parent.glob("*.txt") if pattern.fullmatch(path.name))


def runs_in(folder: Path) -> list[Path]:
    """The roots of the runs in a folder that have chains."""
    roots = [folder / path.name.removesuffix(_INFO_SUFFIX) for path in sorted(folder.glob(f"*{_INFO_SUFFIX}"))]
    return [root for root in roots if chain_files(root)]


def find_root(chain: Path) -> Path:
    """The root of a run, from its folder, its root or one of its files."""
    root = chain.with_name(re.sub(r"\.(\d+\.txt|(updated|input)\.yaml)$", "", chain.name)) if chain.name else chain
    if chain.name and root in runs_in(root.parent):
        return root
    roots = runs_in(chain) if chain.is_dir() else []
    if len(roots) > 1:
        raise InputError(f"{chain} holds several runs. Name one: {', '.join(map(str, roots))}.")
    if not roots:
        raise InputError(f"There are no chains at {chain}. Give the folder that `ladder run` wrote, or a Cobaya root.")
    return roots[0]


def load_run(chain: Path, burn_in: float | None = None) -> Run:
    """Load a run, dropping the first `burn_in` of each chain: by default 30% for MCMC, and none otherwise."""
    root = find_root(chain)
    checkpoint = Path(f"{root}.checkpoint")
    chains.print_load_details = False
    try:
        info = yaml.load(Path(f"{root}{_INFO_SUFFIX}").read_text(encoding="utf-8"), _TolerantLoader)
        if burn_in is None:
            skipped = float((info.get("post") or {}).get("skip") or 0)
            burn_in = BURN_IN if "mcmc" in info.get("sampler", {}) and not skipped else 0.0
        if not 0 <= burn_in < 1:
            raise InputError(f"The burn-in is a share of the chain, from 0 to below 1, not {burn_in}.")
        samples = loadMCSamples(str(root.absolute()), no_cache=True, settings={"ignore_rows": burn_in})
        state = yaml.safe_load(checkpoint.read_text())["sampler"].get("mcmc", {}) if checkpoint.exists() else {}
    except InputError:
        raise
    except Exception as error:  # GetDist raises many types, some of them plain Exception.
        raise InputError(f"Cannot read the chains at {root} ({error}). They are damaged, or too short.") from None
    return Run(root, samples, burn_in, state.get("Rminus1_last"), state.get("converged", True), info)


def chosen_parameters(runs: Sequence[Run], wanted: Sequence[str] | None) -> list[str]:
    """The parameters asked for, or else those of all the runs that are not hidden."""
    for name in wanted or ():
        require_choice("parameter", name, [name for run in runs for name in run.names])
    return list(dict.fromkeys(wanted or [name for run in runs for name in run.shown]))


def limits_table(run: Run, names: Sequence[str]) -> str:
    """Means, standard deviations and equal-tailed intervals, with the state of convergence."""
    rows = []
    for name in (name for name in names if name in run.names):
        sigma = run.samples.std(name)
        digits = decimals(sigma)
        values = [
            run.samples.mean(name),
            sigma,
            *run.samples.confidence(name, np.array([0.1587, 0.8413, 0.025, 0.975])),
        ]
        mean, spread, *limits = (f"{value:.{digits}f}" for value in values)
        rows.append([name, mean, spread, " to ".join(limits[:2]), " to ".join(limits[2:])])
    verdict = "" if run.converged else "  NOT CONVERGED: do not quote these limits; continue with --resume"
    return TextTable(
        f"{run.root.name}: {run.samples.numrows} samples after {run.burn_in:.0%} burn-in",
        ["parameter", "mean", "sigma", "68% interval", "95% interval"],
        rows,
        "" if run.convergence is None else f"R-1 = {run.convergence:.4f}{verdict}",
    ).text()
