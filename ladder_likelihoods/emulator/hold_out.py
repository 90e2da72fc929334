"""A new emulator with its errors on the runs that it did not see, and their table."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.file import EmulatorModel
from ladder_likelihoods.emulator.outputs import scalar_names
from ladder_likelihoods.text_tables import TextTable


@dataclass(frozen=True)
class Build:
    """`residuals` holds, for each block, its outputs less the theory's, with one row for each held-out run."""

    model: EmulatorModel
    residuals: dict[str, Array]

    @property
    def parts(self) -> dict[str, Array]:
        """The fractional error of each product, with one row for each held-out run. That of te is over sqrt(tt ee)."""
        config, scalars = (
            self.model.config,
            self.residuals["scalars"] / np.abs(self.model.blocks["scalars"].mean).clip(1e-300),
        )
        parts: dict[str, Array] = {}
        for block, names in (("Cl", config.spectra), ("Pk", config.power_kinds)):
            parts |= dict(zip(names, np.hsplit(self.residuals[block], len(names)), strict=True)) if names else {}
        return parts | {name: scalars[:, [scalar_names(config).index(name)]] for name in config.derived}


def hold_out_table(build: Build) -> TextTable:
    """The r.m.s. and the largest error of each product, with notes on the fit."""
    rows = [
        [name, f"{np.sqrt(np.mean(errors**2)):.1e}", f"{np.abs(errors).max():.1e}"]
        for name, errors in build.parts.items()
    ]
    model = build.model
    components = ", ".join(f"{block.processes} for {name}" for name, block in model.blocks.items() if name != "scalars")
    notes = [f"Principal components: {components}."] if components else []
    notes.append(f"The largest mode of the error is {model.error_sizes[0]:.2g} sigma of a demanding experiment.")
    if not model.has_distances:
        notes.append("The theory's background is not that of Background, so this emulator gives no distances.")
    notes += [f"Failed: {failure}" for failure in model.provenance["failed_points"]]
    title = f"Fractional errors on {len(build.residuals['scalars'])} held-out runs"
    return TextTable(title, ["product", "r.m.s.", "largest"], rows, "\n".join(notes))
