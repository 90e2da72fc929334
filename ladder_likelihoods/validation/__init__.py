"""The studies of `ladder validate`. Each is a module with `jobs(plan)` and `report(results)`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ladder_likelihoods.errors import require_choice
from ladder_likelihoods.files import write_text
from ladder_likelihoods.jobs import job_results, run_jobs
from ladder_likelihoods.plots.files import figure_files, save_figure
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation import (
    ablations,
    assumptions,
    baselines,
    dark_energy,
    emulator,
    injection,
    paper_tables,
    power,
    stability,
)
from ladder_likelihoods.validation.study import Plan

STUDIES = {
    "injection": injection,
    "stability": stability,
    "baselines": baselines,
    "ablations": ablations,
    "paper": paper_tables,
    "assumptions": assumptions,
    "check": power,
    "dark_energy": dark_energy,
    "emulator": emulator,
}
# The emulator's study needs CAMB and Planck's data, so it runs only by name.
DEFAULT_STUDIES = [name for name in STUDIES if name != "emulator"]


def validate(names: Sequence[str], plan: Plan, folder: Path, workers: int, progress: bool) -> Iterator[TextTable]:
    """Run these studies, writing each one's tables and figures into the folder as it ends."""
    for name in names:
        require_choice("study", name, STUDIES)
    planned = {name: STUDIES[name].jobs(plan) for name in names}
    for catalogue in ("pantheonplus", "pantheon"):
        plan.packages.catalogue(catalogue)
    # A quick look must not replace the reports of a full run.
    prefix = "quick_" if plan.quick else ""
    for name, jobs in planned.items():
        run_jobs(jobs, folder / "results", workers, name, progress)
        report = STUDIES[name].report(job_results(jobs, folder / "results"))
        write_text(folder / f"{prefix}{name}.md", "\n\n".join(table.markdown() for table in report.tables) + "\n")
        for stem, figure in report.figures.items():
            save_figure(figure, figure_files(folder / f"{prefix}{stem}"))
        yield from report.tables
