"""A run's samples, from its sampler or from its files, with what is known of their convergence."""

import io
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from cobaya import mpi

from ladder_likelihoods.adapter.internals import Info, outcome_of
from ladder_likelihoods.files import as_input
from ladder_likelihoods.results.record import Record, plain_yaml
from ladder_likelihoods.results.root import Root

BURN_IN = 0.3
SINGLE_POINTS = ("minimize", "evaluate")


@dataclass(frozen=True)
class Chains:
    """One table for each process, as Cobaya writes it. `state` holds the sampler's `converged` and `Rminus1_last`."""

    tables: list[pd.DataFrame]
    sampler: str
    state: Info = field(default_factory=dict)
    burn_in: float = 0.0  # the share of each table that is still to be dropped
    temperature: float = 1.0
    reweighted: bool = False
    evaluations: int | None = None

    @classmethod
    def of_sampler(cls, sampler: Any, record: Record, evaluations: int | None) -> "Chains":
        table, state = outcome_of(sampler)
        # Adaptive gives every process all the samples, and counts its own evaluations.
        if "findings" in state:
            return cls._sampled([table], *record.sampler, state)
        return replace(cls._sampled(mpi.allgather(table), *record.sampler, state), evaluations=evaluations)

    @classmethod
    def at(cls, root: Root, record: Record) -> "Chains":
        name, options = record.sampler
        if name == "minimize":
            table = root.file(".bestfit.txt" if options.get("ignore_prior") else ".minimum.txt")
            return cls([read_table(table)], name)
        tables = [table for table in map(read_table, root.chains()) if len(table)]
        return cls._sampled(tables, name, options, _checkpoint(root)) if name else cls._reweighted(tables, root, record)

    @classmethod
    def _sampled(cls, tables: list[pd.DataFrame], name: str, options: Info, state: Info) -> "Chains":
        is_markov = name == "mcmc" or options.get("sampler_type") == "mcmc"
        evaluations = state.get("findings", {}).get("evaluations")
        return cls(
            tables, name, state, BURN_IN * is_markov, float(options.get("temperature") or 1), evaluations=evaluations
        )

    @classmethod
    def _reweighted(cls, tables: list[pd.DataFrame], root: Root, record: Record) -> "Chains":
        """`post` cools its samples, but records neither the sampler nor a checkpoint. Its parent has them."""
        given: Info = {}
        with suppress(OSError, yaml.YAMLError):
            given = plain_yaml(root.file(".input.yaml"))
        name, options = Record(given, root.folder).sampler
        parent = cls._sampled([], name or "mcmc", options, {})
        parent_root = Root(root.folder, root.prefix.rpartition(".post.")[0])
        if ".post." in root.prefix and parent_root.has_chains:
            found = cls.at(parent_root, Record.at(parent_root, minimum=False))
            parent = found if _ends_alike(tables, found.tables, record.sampled[0]) else parent
        post = given.get("post") or {}
        skipped = float(post.get("skip") or 0)
        if skipped >= 1:  # a number of rows
            skipped /= skipped + len(tables[0]) * (post.get("thin") or 1)
        left = max(0.0, (parent.burn_in - skipped) / (1 - skipped))
        # The parent's best fit and evidence are not those of the new posterior.
        state = {name: value for name, value in parent.state.items() if name != "findings"}
        return cls(tables, parent.sampler, state, left, reweighted=True)

    @property
    def findings(self) -> Info:
        """What Adaptive found beside the samples."""
        return self.state.get("findings", {})

    @property
    def single_point(self) -> bool:
        return self.sampler in SINGLE_POINTS

    @cached_property
    def kept(self) -> list[pd.DataFrame]:
        """Without burn-in, and reweighted from the sampler's temperature to the posterior."""
        tables = [table.iloc[round(self.burn_in * len(table)) :].astype(float) for table in self.tables]
        tables = [table for table in tables if len(table)]
        if self.temperature == 1:
            return tables
        least = min(table["minuslogpost"].min() for table in tables)
        return [
            table.assign(
                weight=table["weight"] * np.exp((1 - self.temperature) * (table["minuslogpost"] - least)),
                minuslogpost=self.temperature * table["minuslogpost"],
            )
            for table in tables
        ]


def read_table(path: Path) -> pd.DataFrame:
    """Up to the last whole line, since the run may be going on, or have been killed."""
    header, _, rows = as_input(path).read_bytes().partition(b"\n")
    names = header.decode().removeprefix("#").split()
    rows = rows[: rows.rfind(b"\n") + 1]
    return pd.DataFrame(np.loadtxt(io.BytesIO(rows), ndmin=2) if rows else None, columns=names)


def _checkpoint(root: Root) -> Info:
    try:
        return dict(next(iter(plain_yaml(root.file(".checkpoint"))["sampler"].values())))
    except (OSError, yaml.YAMLError, TypeError, KeyError, AttributeError, ValueError):
        return {}


def _ends_alike(tables: list[pd.DataFrame], parents: list[pd.DataFrame], name: str) -> bool:
    """Whether the parent is as `post` found it, and has not been continued or replaced since."""
    return len(tables) == len(parents) and all(
        name in parent and np.isclose(parent[name].iloc[int(0.9 * len(parent)) :], table[name].iloc[-1], 1e-7, 0).any()
        for table, parent in zip(tables, parents, strict=True)
    )
