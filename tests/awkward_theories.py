"""A theory and a likelihood that take their functions as options, so that a test can give them any habit."""

from typing import Any

from cobaya import Likelihood, Theory


def theory_of(predict, names, derived=(), **attributes):
    """A class whose product `y` is predict(**parameters), and which counts its `calls`.

    With `derived`, the function gives `y` and then a value for each of those.
    """

    class Awkward(Theory):
        params: Any = dict.fromkeys(names) | {name: {"derived": True} for name in derived}

        def calculate(self, state, want_derived=True, **values):
            type(self).calls += 1
            state["y"], *others = predict(**values) if derived else [predict(**values)]
            state["derived"] = dict(zip(derived, others, strict=True))

        def get_y(self):
            return self.current_state["y"]

    return type("Awkward", (Awkward,), {"calls": 0, **attributes})


def likelihood_of(log_likelihood):
    """A class that gives log_likelihood(y)."""

    class OfY(Likelihood):
        def get_requirements(self):
            return {"y": None}

        def logp(self, **values):
            return log_likelihood(self.provider.get_y())

    return OfY


def run_of(theory, log_likelihood, params, emulate=True, **entries):
    sampler = {"ladder_likelihoods.Adaptive": {"emulate": emulate, "seed": 0, "workers": 1}}
    blocks = {"theory": {"awkward": theory}, "likelihood": {"of_y": likelihood_of(log_likelihood)}}
    return blocks | {"params": params, "sampler": sampler} | entries
