"""LADDER's network (Shah et al. 2024, section 3.3), as an ensemble that runs in one batch.

Every weight has the member as its first axis, so the members share nothing but the arithmetic.
"""

import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]

# Gradients flow back through this many support points. The whole sequence doubles the time for no gain.
_BACKPROPAGATED = 4


class Dense(nn.Module):
    """An affine layer for each member: (members, rows, inputs) to (members, rows, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int, bound: float, generator: torch.Generator):
        super().__init__()
        uniform = torch.rand(members, inputs + 1, outputs, generator=generator, dtype=torch.float64)
        values = bound * (2 * uniform - 1)
        self.weight = nn.Parameter(values[:, :-1].clone())
        self.bias = nn.Parameter(values[:, -1:].clone())

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


def lstm_cell(gates: Tensor, memory: Tensor) -> State:
    """One LSTM update from the gates' activations. tanh(a/2) = 2 sigmoid(a) - 1 lets one call do all four."""
    write, keep, candidate, show = torch.sigmoid(gates).chunk(4, dim=-1)
    memory = torch.addcmul(keep * memory, write, 2 * candidate - 1)
    return show * torch.tanh(memory), memory


class Network(nn.Module):
    """Two heads, for the mean and the width, on the hidden state that a subclass computes at each query."""

    def __init__(self, members: int, width: int, generator: torch.Generator):
        super().__init__()
        self.mean_head = Dense(members, width, 1, 0.1 * width**-0.5, generator)
        self.width_hidden = Dense(members, width + 1, 8, 1.0, generator)
        self.width_head = Dense(members, 8, 1, 0.01, generator)
        self.width = width

    def mean(self, hidden: Tensor) -> Tensor:
        return self.mean_head(hidden).squeeze(-1)

    def log_width(self, hidden: Tensor, log_redshift: Tensor) -> Tensor:
        """The head reads the hidden state without training it, so that the width cannot pull on the curve."""
        inputs = torch.cat([hidden.detach(), log_redshift.expand(len(hidden), -1).unsqueeze(-1)], dim=-1)
        return self.width_head(torch.tanh(self.width_hidden(inputs))).squeeze(-1)


class Perceptron(Network):
    """The paper's alternative (eq. 11): four layers that read the whole support and the query at once."""

    def __init__(self, members: int, width: int, query_size: int, points: int, generator: torch.Generator):
        super().__init__(members, width, generator)
        bound = width**-0.5
        self.support_input = Dense(members, 2 * points, width, bound / (1 + points), generator)
        self.query_input = Dense(members, query_size, width, bound, generator)
        self.layers = nn.ModuleList(Dense(members, width, width, 2 * bound, generator) for _ in range(2))

    def forward(self, support: Tensor, queries: Tensor) -> Tensor:
        members, draws = support.shape[:2]
        from_support = self.support_input(support.flatten(2)).unsqueeze(2)
        hidden = torch.tanh(from_support + self.query_input(queries.expand(members, -1, -1)).unsqueeze(1)).flatten(1, 2)
        for layer in self.layers:
            hidden = torch.tanh(layer(hidden))
        return hidden.unflatten(1, (draws, len(queries))).mean(dim=1)


class Ladder(Network):
    """A two-layer LSTM that reads the support points in order of redshift, and then a query."""

    def __init__(self, members: int, width: int, query_size: int, generator: torch.Generator):
        super().__init__(members, width, generator)
        bound = width**-0.5
        self.support_input = Dense(members, 2, 4 * width, bound, generator)
        self.query_input = Dense(members, query_size, 4 * width, bound, generator)
        self.lower = Dense(members, width, 4 * width, bound, generator)
        self.upper = Dense(members, 2 * width, 4 * width, bound, generator)

    def forward(self, support: Tensor, queries: Tensor) -> Tensor:
        """The last hidden state at each query, averaged over the support draws (eq. 10).

        `support` is (members, draws, points, 2) and `queries` is (knots, query_size). Each support sequence
        is read once, and all queries start from the state that it leaves.
        """
        members, draws, points, _ = support.shape
        empty = support.new_zeros(members, draws, self.width)
        states = (empty, empty), (empty, empty)
        sequence = self.support_input(support.flatten(1, 2)).unflatten(1, (draws, points)).unbind(2)
        with torch.no_grad():
            for inputs in sequence[:-_BACKPROPAGATED]:
                states = self._step(inputs, *states)
        for inputs in sequence[-_BACKPROPAGATED:]:
            states = self._step(inputs, *states)
        lower, upper = (
            (hidden.repeat_interleave(len(queries), 1), memory.repeat_interleave(len(queries), 1))
            for hidden, memory in states
        )
        inputs = self.query_input(queries.expand(members, -1, -1)).repeat(1, draws, 1)
        _, (hidden, _) = self._step(inputs, lower, upper)
        return hidden.unflatten(1, (draws, len(queries))).mean(dim=1)

    def _step(self, inputs: Tensor, lower: State, upper: State) -> tuple[State, State]:
        lower = lstm_cell(inputs + self.lower(lower[0]), lower[1])
        return lower, lstm_cell(self.upper(torch.cat([lower[0], upper[0]], dim=-1)), upper[1])
