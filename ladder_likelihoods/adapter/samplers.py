"""Cobaya's samplers: building and running one without `cobaya.run`, and writing one of our own."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from cobaya import mpi
from cobaya.collection import OnePoint, SampleCollection
from cobaya.model import LogPosterior
from cobaya.output import OutputDummy
from cobaya.sampler import Sampler
from cobaya.tools import recursive_update

from ladder_likelihoods.adapter.inputs import Info, copy_of
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.shortcuts import add_shortcuts
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.peak import Peak

_STATE = ("converged", "Rminus1_last", "loose", "findings")


class Progress(NamedTuple):
    """The share of its work that a sampler has done, and a few words on it."""

    share: float = 0.0
    words: str = ""

    def __str__(self) -> str:
        return f"{min(self.share, 0.99):.0%} of the goal, {self.words}" if self.share else self.words or "running"


class Driver:
    """Any of Cobaya's samplers, ready to run.

    Args:
        cls: Its class.
        updated: The run's input, with its defaults.
        output: Where it writes. Without one it touches no file.
        changes: Options in place of those of the input.
    """

    def __init__(self, cls: Any, updated: Info, model: ModelView, output: Any = None, **changes: Any):
        ((name, options),) = updated["sampler"].items()
        output = OutputDummy() if output is None else output
        packages = updated.get("packages_path")
        self._sampler = cls(copy_of(options) | changes, model._model, output, name=name, packages_path=packages)
        # What Cobaya saves as ROOT.updated.yaml, with the seed as it was given.
        seed = {"seed": options["seed"]} if "seed" in options else {}
        self.record: Info = recursive_update(updated, model.info() | {"sampler": {name: self._sampler.info() | seed}})

    def run(self) -> None:
        self._sampler.run()

    @property
    def progress(self) -> Progress:
        sampler = self._sampler
        if not hasattr(sampler, "Rminus1_stop"):
            return getattr(sampler, "progress", Progress())
        samples, last, goal = sampler.n(), sampler.Rminus1_last, sampler.Rminus1_stop
        judged = f", R-1 = {last:.3f} of {goal:g}" if np.isfinite(last) else ""
        # R-1 falls as 1 / samples.
        return Progress(max(samples / sampler.max_samples, goal / last if last else 0), f"{samples} samples{judged}")

    @property
    def table(self) -> pd.DataFrame:
        """This process's samples, once it has run."""
        products = self._sampler.products()
        return products["minimum" if "minimum" in products else "sample"].data

    @property
    def checkpoint(self) -> Info:
        """What the sampler says of its samples, as its checkpoint would."""
        return {name: getattr(self._sampler, name) for name in _STATE if hasattr(self._sampler, name)}


class OurSampler(Sampler):
    """The base of a sampler of ours, which sees its model through the typed view."""

    def view_model(self) -> ModelView:
        add_shortcuts(self.model)
        return ModelView(self.model)

    @property
    def prefix(self) -> tuple[str, str] | None:
        """The folder of its files and the start of their names; or None if it writes none."""
        return (self.output.folder, self.output.prefix) if self.output else None

    @property
    def is_resuming(self) -> bool:
        return bool(self.output and self.output.is_resuming())

    def collect(self, model: ModelView, weights: Array, points: Array, rows: Array) -> None:
        """Keep these weighted points, with their rows, as the sampler's samples."""
        self._collection = SampleCollection(self.model, name="1", cache_size=len(points))
        for weight, point, row in zip(weights.tolist(), points.tolist(), rows.tolist(), strict=True):
            parts = row[: model.prior_terms], row[model.prior_terms : model.terms], row[model.terms :]
            self._collection.add(point, LogPosterior(None, *parts), weight=weight)

    def collect_saved(self, chains: list[Path]) -> None:
        """Take the samples from the chain files that an earlier attempt wrote."""
        self._collection, *others = (
            SampleCollection(self.model, self.output, name="1", load=True, file_name=str(path)) for path in chains
        )
        for other in others:
            self._collection._append(other)

    def chain_texts(self, count: int) -> list[str]:
        """The samples in so many chain files, or fewer if one would be empty.

        They have every digit, so that a parameter far narrower than its size keeps its spread.
        """
        table = self._collection.data
        return [
            "# " + "".join(f"{' '.join(map(str, row))}\n" for row in [table.columns, *part.tolist()])
            for part in np.array_split(table.to_numpy(), min(count, len(table)))
        ]

    def samples(self, combined: bool = False, skip_samples: float = 0, to_getdist: bool = False) -> Any:
        """As Cobaya's SampleCollection or GetDist's MCSamples. Every process has all of them, and none is burn-in."""
        collection = self._collection.skip_samples(skip_samples, inplace=False)
        if not to_getdist:
            return collection
        samples = collection.to_getdist()
        samples.setSampler("uncorrelated")
        return samples


@cache
def minimizer_with(search: Callable[[ModelView, list[Array], bool, float], Peak]) -> Any:
    """Cobaya's minimiser, with its starting points and its files, but with `search` in place of its own.

    The search is given the model, the starts, `ignore_prior` and the most evaluations that it may make.
    """
    from cobaya.samplers.minimize.minimize import Minimize, get_collection_extension

    def run(self: Any) -> None:
        peak = search(ModelView(self.model), self.initial_points, self.ignore_prior, self.max_iter)
        self.converged, self.loose = peak.verified, peak.loose
        output = self.output if mpi.is_main_process() else None
        self.minimum = OnePoint(self.model, output, name="", extension=get_collection_extension(self.ignore_prior))
        self.minimum.add(peak.point, self.model.logposterior(peak.point))
        if output:
            self.minimum.out_update()
            self.dump_getdist()

    return type("Minimize", (Minimize,), {"run": run, "__module__": Minimize.__module__})
