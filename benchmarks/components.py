"""One log-posterior of each likelihood on its theory, against Cobaya's own overhead."""

import tempfile
from pathlib import Path

import numpy as np
from timing import compare, per_call

import ladder_likelihoods as ll
from ladder_likelihoods.validation.runs import curve_run, flat, model_of, on_background

MB = {"Mb": flat(-19.3, -19.2, -19.25, 0.01)}
COSMOLOGY = {"H0": flat(67, 68, 67.5, 0.1), "ombh2": 0.0224, "omch2": 0.12}
# What each needs beside a cosmology.
ANCHORS = {
    "Calibrators": {"Calibrators": {}, "Supernovae": {"use_abs_mag": True}},
    "TimeDelayLenses": {"TimeDelayLenses": {"source": "cosmology"}},
    "AbsoluteDistances": {"AbsoluteDistances": {"source": "cosmology"}},
}


def write_quasars(path, size, rng):
    columns = [rng.uniform(0.1, 5, size), *(rng.normal(mean, 0.01, size) for mean in (-27.5, 0.1, -31.5, 0.1))]
    np.savetxt(path, np.transpose(columns), header="z logFUV e_logFUV logFX e_logFX")
    return str(path)


def runs(folder, rng):
    found = {"Cobaya with no likelihood": {"likelihood": {"one": None}, "params": MB}}
    found["BAOCalibration"] = curve_run({"BAOCalibration": {}}, MB | {"rdrag": 137})
    found["GRBAmati"] = curve_run({"GRBAmati": {}}, MB)
    for size in (2000, 100_000):
        quasars = {"data": write_quasars(folder / f"{size}.txt", size, rng), "z_split": 2.4}
        found[f"Quasars, {size} rows, half of them on the curve"] = curve_run({"Quasars": quasars}, MB)
    for name in ("Supernovae", "BAO", "Chronometers", "CompressedCMB"):
        found[name] = on_background({"likelihood": {f"ladder_likelihoods.{name}": None}, "params": COSMOLOGY})
    for name, options in ANCHORS.items():
        found[f"{name}, on the curve"] = curve_run({name: {}}, MB)
        likelihoods = {f"ladder_likelihoods.{each}": value for each, value in options.items()}
        params = COSMOLOGY | ({"Mb": -19.3} if name == "Calibrators" else {})
        found[f"{' and '.join(options)}, on Background"] = on_background({"likelihood": likelihoods, "params": params})
    found["Calibrators, trgb"] = curve_run({"Calibrators": {"data": "trgb"}}, MB)
    ll.mock("sirens", size=100_000, output=folder / "sirens.csv")
    found["AbsoluteDistances, 100000 sirens"] = curve_run(
        {"AbsoluteDistances": {"data": str(folder / "sirens.csv")}}, MB
    )
    found["BAOCalibration, per_bin"] = curve_run({"BAOCalibration": {"per_bin": True}}, MB | {"rdrag": 137})
    offset = {"ladder_likelihoods.Supernovae": {"model": "union3", "offsets": {"low_z": {"z_max": 0.1}}}}
    found["Supernovae, with an offset"] = on_background({"likelihood": offset, "params": COSMOLOGY})
    return found


if __name__ == "__main__":
    rng, functions = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, info in runs(Path(scratch), rng).items():
            model = model_of(info)
            points = [model.draw_near_reference(rng) for _ in range(10)]
            for point in points:
                point[0] += rng.uniform(-0.01, 0.01)
            functions[name] = lambda index, model=model, points=points: model.log_posterior(points[index])
    compare("One log-posterior", per_call(functions, range(10), 5), "Cobaya with no likelihood")
