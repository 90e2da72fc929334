"""`ll.mock`: a mock catalogue from a curve or from a fiducial cosmology."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import finite_number, whole_number
from ladder_likelihoods.curve.reconstruction import Reconstruction, as_curve
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, protecting_inputs, require_writable, write_text
from ladder_likelihoods.mocks.fiducial import cosmology_truth, curve_truth
from ladder_likelihoods.mocks.files import mock_files, require_format
from ladder_likelihoods.mocks.survey import Survey


@protecting_inputs()
def mock(
    kind: str = "supernovae",
    model: PathLike | Reconstruction = "pantheonplus",
    *,
    cosmology: Mapping[str, float] | None = None,
    noiseless: bool = False,
    size: int | None = None,
    z_min: float | None = None,
    z_max: float | None = None,
    distribution: PathLike | None = None,
    redshifts: ArrayLike | PathLike | None = None,
    error: float | Sequence[float] | None = None,
    systematics: float | PathLike | None = None,
    observables: Sequence[str] = ("DM", "DH"),
    correlation: float | None = None,
    Mb: float | None = None,
    H0: float | None = None,
    rdrag: float | None = None,
    draw_curve: bool = False,
    extrapolate: bool = False,
    seed: int = 0,
    output: PathLike | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Draw a mock catalogue from a curve, or from a fiducial cosmology.

    Args:
        kind: 'supernovae', 'bao' or 'sirens'.
        model: A shipped curve, the path of one, or a `Reconstruction`.
        cosmology: Take this as the truth, in place of the curve, which then lends only its redshifts and scatter. It
            has the parameters of `Background`: omegam, or ombh2 and omch2; and any of H0, w, wa, omk, mnu and nnu.
        noiseless: Give the true values with their errors. A run on them forecasts the errors about the truth.
        size: How many redshifts. The default is 1000 supernovae, 8 BAO bins or 100 sirens.
        z_min, z_max: The range of the redshifts. The default is that of the curve's catalogue.
        distribution: 'catalogue' (the curve's own), 'uniform', 'volume', 'even', or a table of z and n.
        redshifts: In place of a distribution: the redshifts, or a table of z and, if wanted, error.
            For BAO it may also have DM_err, DH_err, DV_err, theta_err and correlation.
        error: In mag for supernovae, where the default is their scatter. A share of the distance for BAO (0.01) and
            for sirens (0.05). BAO also take one for each observable.
        systematics: For supernovae: an error in mag that those in each bin of 0.1 in z share; or a table of z and,
            for each systematic, its 1 sigma shift in mag.
        observables: For BAO, some of 'DM', 'DH', 'DV' and 'theta'.
        correlation: For BAO, that of DM with DH at each redshift. DESI's is near -0.4, and the default is 0.
        Mb, H0: The scale, as an absolute magnitude or in km/s/Mpc. The default is Mb = -19.253. Either gives the
            other, by the real supernovae. A cosmology also takes both.
        rdrag: For BAO, the sound horizon in Mpc. The default is what DESI DR2 measures at that scale, which is 136.2
            at the default one. A cosmology with ombh2 has its own.
        draw_curve: Take a random curve within its errors as the truth, and not the mean.
        extrapolate: Allow rows past the curve's range. The column `extrapolated` marks them.
        seed: The same seed gives the same catalogue.
        output: A file to write: .csv or .txt, or .dataset for Cobaya's sn.pantheon. BAO take .txt alone,
            and if they are correlated NAME_mean.txt, with NAME_cov.txt beside it. Beside a table go its
            systematics, as NAME_systematics.txt.
        force: Replace that file if it exists.

    Returns:
        A pandas table, which `ll.check` takes. Its `attrs` hold the `scale` that was used, and the `files` written.
        Systematics are its columns shift_0, shift_1, ..., so `ll.train` takes `table.filter(like="shift_")`.

    Raises:
        InputError: An option is out of range, or the output exists or cannot be written.
    """
    where, errors = (size, z_min, z_max, distribution, redshifts), (error, observables, correlation, systematics)
    survey = Survey(kind, *where, *errors, noiseless, draw_curve, extrapolate)
    given = {
        name: finite_number(value, name)
        for name, value in (("Mb", Mb), ("H0", H0), ("rdrag", rdrag))
        if value is not None
    }
    if given.get("rdrag", 1) <= 0:
        raise InputError(f"rdrag must be positive, not {rdrag}.")
    if draw_curve and cosmology is not None:
        raise InputError("--draw-curve and --cosmology each set the truth. Leave out one.")
    path = None if output is None else Path(output).expanduser()
    if path:
        require_format(path, kind)
    curve, rng = as_curve(model), _generator(kind, whole_number(seed, "--seed", 0))
    universe, scale = (
        curve_truth(curve, kind, given) if cosmology is None else cosmology_truth(curve, kind, given, cosmology)
    )
    frame = survey.observe(universe, scale.get("rdrag", np.nan), rng)
    files = mock_files(path, frame) if path else {}
    for file in files:
        require_writable(file, force)
    for file, text in files.items():
        write_text(file, text)
    frame.attrs = {"scale": scale, "files": list(map(str, files))}
    return frame


def _generator(kind: str, seed: int) -> np.random.Generator:
    """Each kind has a stream of its own, or the probes of one forecast would share their noise."""
    return np.random.default_rng([seed, ("supernovae", "bao", "sirens").index(kind)])
