"""The parts that learn a slow theory over one posterior, on functions that are known exactly."""

from types import SimpleNamespace

import numpy as np
import pytest

from ladder_likelihoods.emulator.aligned import AlignedSurrogate
from ladder_likelihoods.emulator.examination import error_at_cliffs, surround
from ladder_likelihoods.emulator.local import Call, LocalEmulator, Patchwork, Region


class Model:
    """A theory of all the parameters. Its first product is ln p, which the emulator takes to be `emulated`."""

    terms = 1

    def __init__(self, theory, points, emulated=None, allows=lambda point: True):
        self.theory, self.emulated, self.allows, self.calls = theory, emulated, allows, []
        self.region = Region.of(np.ones(points.shape[1], bool), np.zeros(points.shape[1]), points, np.ones(len(points)))
        self.call(points)

    def call(self, points):
        new = [Call(point, self.theory(point)[:1], self.theory(point)) for point in points]
        self.calls += new
        return new

    def wrapped(self, points):
        return points

    def rows_with(self, emulator, points):
        return np.array([self.emulated(point) for point in points])

    def fitted(self):
        quantities = np.zeros(len(self.calls[0].products), int)
        return Patchwork((LocalEmulator.of(self.calls, self.region, quantities, np.random.default_rng(0)),))

    def samples(self, points, function):
        return SimpleNamespace(
            points=points, weights=np.ones(len(points)), rows=np.array([function(x)[:1] for x in points])
        )


def test_wiggles_along_an_oblique_direction_are_learnt_from_few_calls():
    """As those of P(k) move with the sound horizon. Along the axes of the design, the error would be about 1."""
    phases, direction = np.linspace(0.5, 2, 30), np.array([0.6, -0.5, 0.4, 0.3, -0.37])

    def outputs(x):
        return np.sin(np.outer(x @ direction, phases)) + x[:, :1] * x[:, 1:2]

    rng = np.random.default_rng(0)
    design, fresh = rng.uniform(-2, 2, (80, 5)), rng.uniform(-1.2, 1.2, (100, 5))
    surrogate = AlignedSurrogate.of(design, outputs(design), np.zeros(30, int))
    assert abs(surrogate.axes[:, 0] @ direction) == pytest.approx(np.linalg.norm(direction), abs=1e-3)
    assert np.array([surrogate(point) for point in fresh]) == pytest.approx(outputs(fresh), abs=0.01)


def test_one_parameter_of_many_may_be_far_from_quadratic():
    def outputs(x):
        return np.column_stack([np.tanh(x[:, 6]) + x[:, 0] * x[:, 1], np.exp(x[:, 6] / 2) + x[:, 2]])

    design, fresh = np.random.default_rng(0).uniform(-2, 2, (2, 100, 7))
    surrogate = AlignedSurrogate.of(design, outputs(design), np.arange(2))
    assert np.array([surrogate(point) for point in fresh]) == pytest.approx(outputs(fresh), abs=0.05)


@pytest.mark.parametrize(
    "theory",
    [lambda x: np.array([x[0] * x[1] ** -2.5, x[0] ** 0.3]), lambda x: np.array([x[0] - x[1], x[0] * x[1] - 2])],
)
def test_power_laws_and_polynomials_are_both_exact_over_a_wide_posterior(theory):
    design, fresh = np.exp(np.random.default_rng(0).uniform(-1, 1, (2, 16, 2)))
    emulator = Model(theory, design).fitted()
    assert np.array(list(map(emulator, fresh))) == pytest.approx(np.array(list(map(theory, fresh))), rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("emulated_edge", "is_wrong"), [(0.0, False), (-0.25, True)])
def test_a_cliff_that_hides_part_of_the_posterior_is_found(emulated_edge, is_wrong, seed):
    """The posterior ends at 0. The emulator is exact at every one of its own samples, but may end too soon."""

    def ending_at(edge):
        return lambda x: np.array([-x @ x / 2 - 50 * (x[0] > edge)])

    rng, real, emulated = np.random.default_rng(seed), ending_at(0), ending_at(emulated_edge)
    points = rng.standard_normal((4000, 3))
    points = points[points[:, 0] < emulated_edge]
    model = Model(real, points[:10], emulated)
    error = error_at_cliffs(model, model.fitted(), model.samples(points, emulated), rng)
    assert error == pytest.approx(100 * is_wrong) and len(model.calls) > 10


def test_calls_about_narrow_samples_teach_the_emulator_what_lies_beyond_them():
    def theory(x):
        return np.sin(np.linspace(0.5, 2, 20) * (x[0] + x[1]))

    def largest_error():
        emulator = model.fitted()
        return max(np.abs(emulator(point) - theory(point)).max() for point in wide)

    rng = np.random.default_rng(0)
    narrow, wide = rng.uniform(-1, 1, (300, 3)), rng.uniform([-1.7, -1.7, -1], [1.7, 1.7, 1], (100, 3))
    model = Model(theory, narrow[:30], allows=lambda point: abs(point[2]) < 1)
    before = largest_error()
    surround(model, model.fitted(), model.samples(narrow, theory), 40, rng)
    assert largest_error() < before / 10
    assert len(model.calls) == 70 and all(model.allows(call.point) for call in model.calls)
