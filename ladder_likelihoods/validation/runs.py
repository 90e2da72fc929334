"""Short ways to write the Cobaya inputs of the studies."""

from typing import Any

from ladder_likelihoods.files import shipped
from ladder_likelihoods.runs.driver import Info, read_yaml

EMULATOR = "ladder_likelihoods.Emulator"


def shipped_run(name: str) -> Info:
    return read_yaml(shipped("yaml", ".yaml")[name])


def flat(low: float, high: float, start: float, step: float) -> Info:
    return {"prior": {"min": low, "max": high}, "ref": start, "proposal": step}


def gaussian(mean: float, sigma: float) -> Info:
    return {"prior": {"dist": "norm", "loc": mean, "scale": sigma}, "ref": mean, "proposal": sigma / 2}


def curve_run(likelihoods: Info, params: Info, **curve: Any) -> Info:
    """Our likelihoods, by their class names, on a curve with these options."""
    return {
        "theory": {"ladder_likelihoods.LadderDistances": curve},
        "likelihood": {f"ladder_likelihoods.{name}": options for name, options in likelihoods.items()},
        "params": params,
    }


def on_background(info: Info) -> Info:
    return info | {"theory": {**info.get("theory", {}), "ladder_likelihoods.Background": None}}
