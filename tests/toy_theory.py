"""A theory with a shifting wave for a spectrum, quick enough to be sampled exactly, and a likelihood of it."""

import os
import time
from pathlib import Path
from typing import ClassVar

import numpy as np
from cobaya import Likelihood, Theory

X = np.linspace(0, 1, 200)
SCALE = 1.0


def spectrum(height, phase, tilt):
    return np.exp(height + tilt * (X - 0.5)) * (2 + np.sin(20 * X * (1 + phase)))


class Wave(Theory):
    params: ClassVar = {"height": None, "phase": None, "tilt": None, "top": {"derived": True}}
    fails: str = "False"  # where, as an expression in the parameters
    jump: float = 0.0
    seconds: float = 0.0
    slow_where: str = "True"
    tally: str | None = None  # a file that gets a line for each call
    hidden: bool = False

    def calculate(self, state, want_derived=True, **params):
        time.sleep(self.seconds * eval(self.slow_where, {}, params))
        if self.tally:
            with Path(self.tally).open("a") as stream:
                print(os.getpid(), *params.values(), file=stream)
        if eval(self.fails, {}, params):
            return False
        self.wave = SCALE * spectrum(**params) * (1 + self.jump * (params["tilt"] > 0) * np.cos(50 * X))
        state["wave"] = None if self.hidden else self.wave
        state["derived"] = {"top": float(self.wave[15])}
        return True

    def get_wave(self):
        return self.wave if self.hidden else self.current_state["wave"]


class WaveData(Likelihood):
    params: ClassVar = {"gain": {"prior": {"dist": "norm", "loc": 1, "scale": 0.01}}}
    error: float = 0.2
    tally: str | None = None  # a file that gets the process of each evaluation

    def initialize(self):
        self.data = spectrum(0, 0, 0) + self.error * np.random.default_rng(1).standard_normal(len(X))

    def get_requirements(self):
        return {"wave": None}

    def logp(self, gain, **others):
        if self.tally:
            with Path(self.tally).open("a") as stream:
                print(os.getpid(), file=stream)
        return -0.5 * np.sum(((gain * self.provider.get_wave() - self.data) / self.error) ** 2)
