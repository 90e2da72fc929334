"""`ll.mock`: a mock catalogue from a curve."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.curve.reconstruction import Reconstruction, as_curve
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, protecting_inputs, require_writable, write_text
from ladder_likelihoods.mocks.files import mock_files, require_format
from ladder_likelihoods.mocks.survey import Survey
from ladder_likelihoods.mocks.universe import Universe


@protecting_inputs()
def mock(
    kind: str = "supernovae",
    model: PathLike | Reconstruction = "pantheonplus",
    *,
    size: int | None = None,
    z_min: float | None = None,
    z_max: float | None = None,
    distribution: PathLike | None = None,
    redshifts: ArrayLike | PathLike | None = None,
    error: float | None = None,
    observables: Sequence[str] = ("DM", "DH"),
    Mb: float | None = None,
    H0: float | None = None,
    rdrag: float = 147.09,
    draw_curve: bool = False,
    extrapolate: bool = False,
    seed: int = 0,
    output: PathLike | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Draw a mock catalogue from a curve, with no cosmological model.

    Args:
        kind: 'supernovae', 'bao' or 'sirens'.
        model: A shipped curve, the path of one, or a `Reconstruction`.
        size: How many redshifts. The default is 1000 supernovae, 8 BAO bins or 100 sirens.
        z_min, z_max: The range of the redshifts. The default is that of the curve's catalogue.
        distribution: 'catalogue' (the curve's own), 'uniform', 'volume', 'even', or a table of z and n.
        redshifts: In place of a distribution: the redshifts, or a table of z and, if wanted, error.
        error: In mag for supernovae, where the default is their scatter. A share of the distance for BAO (0.01) and
            for sirens (0.05).
        observables: For BAO, some of 'DM', 'DH', 'DV' and 'theta'.
        Mb, H0: The scale, as an absolute magnitude or in km/s/Mpc. The default is Mb = -19.253.
        rdrag: For BAO, the sound horizon in Mpc.
        draw_curve: Take a random curve within its errors as the truth, and not the mean.
        extrapolate: Allow rows past the curve's range. The column `extrapolated` marks them.
        seed: The same seed gives the same catalogue.
        output: A file to write: .csv or .txt, or .dataset for Cobaya's sn.pantheon. BAO take .txt alone.
        force: Replace that file if it exists.

    Returns:
        A pandas table, which `ll.check` takes. Its `attrs` hold the `scale` that was used, and the `files` written.

    Raises:
        InputError: An option is out of range, or the output exists or cannot be written.
    """
    survey = Survey(
        kind, size, z_min, z_max, distribution, redshifts, error, observables, rdrag, draw_curve, extrapolate
    )
    path = None if output is None else Path(output).expanduser()
    if path:
        require_format(path, kind)
    curve, rng = as_curve(model), np.random.default_rng(whole_number(seed, "--seed", 0))
    scale = curve.scale(Mb, H0)
    if not scale and kind != "supernovae":
        raise InputError(f"{curve.label} lists distance moduli, so it has no scale of its own. Give --H0.")
    # Magnitudes do not depend on the scale, so any will do for supernovae.
    frame = survey.observe(Universe(curve, scale or {"H0": 70.0}), rng)
    files = mock_files(path, frame) if path else {}
    for file in files:
        require_writable(file, force)
    for file, text in files.items():
        write_text(file, text)
    frame.attrs = {"scale": {} if kind == "supernovae" else scale, "files": list(map(str, files))}
    return frame
