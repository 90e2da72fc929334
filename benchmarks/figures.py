"""A triangle against GetDist's own, and the other figures of a run and of a check, each saved as PNG and PDF."""

import tempfile
from pathlib import Path

from getdist import plots
from timing import compare, once, show

import ladder_likelihoods as ll
from ladder_likelihoods.plots.files import figure_files, save_figure
from ladder_likelihoods.results.figures import MOST_BY_DEFAULT, common_parameters


def getdist_triangle(result):
    names = common_parameters([result], None)[:MOST_BY_DEFAULT]
    plotter = plots.get_subplot_plotter(width_inch=7)
    plotter.triangle_plot(result.posterior.getdist({name: name for name in names}, result.name), names, filled=True)
    return plotter.fig


if __name__ == "__main__":
    planck, ladder, survey = ll.run("planck_fast", seed=0), ll.run("bao_calibration", seed=0), ll.mock(size=50_000)
    with tempfile.TemporaryDirectory() as folder:

        def drawn(figure):
            return min(once(lambda: save_figure(figure(), figure_files(Path(folder) / "figure"))) for _ in range(3))

        times = {"ours": drawn(planck.triangle), "GetDist": drawn(lambda: getdist_triangle(planck))}
        compare("The triangle of planck_fast", times, "ours")
        show("The expansion of bao_calibration", drawn(lambda: ladder.expansion().figure()))
        show("The residuals of 50,000 supernovae", drawn(ll.check(survey).figure))
