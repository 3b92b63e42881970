"""An echo state network: reservoirpy builds it, and NumPy steps a whole batch of its states at once."""

from collections.abc import Callable

import numpy as np

from benchmarks.horizon.features import Features, Window
from kflows_cli.arrays import Array

UNITS = 500
MOST_WARM_UP_ROWS = 200


class EchoState(Features):
    """The features are a constant, the inputs and the reservoir's state."""

    def __init__(self, window: Window, columns: int, gain: float, radius: float, leak: float) -> None:
        from reservoirpy.mat_gen import uniform  # type: ignore[import-untyped]
        from reservoirpy.nodes import Reservoir  # type: ignore[import-untyped]

        self.window = window
        inputs = window.delay * columns
        self.node = Reservoir(
            UNITS,
            lr=leak,
            sr=radius,
            input_scaling=gain / np.sqrt(inputs),
            input_connectivity=1.0,
            rc_connectivity=0.02,
            Win=uniform,
            bias=uniform,  # Without one, the state is an odd function of the inputs.
            seed=0,
        )
        self.node.initialize(np.zeros((1, inputs)))
        self.bias = np.reshape(self.node.bias, (UNITS, 1))

    def states(self, inputs: Array) -> Array:
        """After each row of inputs, starting from rest."""
        states: Array = inputs @ self.node.Win.T + self.bias.T
        state = np.zeros(UNITS)
        for row, drive in enumerate(states):
            states[row] = state = self._advance(state, drive)
        return states

    def along(self, rows: Array) -> Array:
        inputs = self.window.along(rows)
        warm_up = min(MOST_WARM_UP_ROWS, len(inputs) // 10)
        return _joined(inputs, self.states(inputs))[warm_up:]

    def begin(self, past: Array, copies: int) -> Callable[[Array], Array]:
        state = np.zeros((UNITS, len(past)))

        def step(inputs: Array) -> Array:
            nonlocal state
            state = self._advance(state, self.node.Win @ inputs.T + self.bias)
            return _joined(inputs, state.T)

        # All but the newest window, which is the forecast's first input.
        for end in range(self.window.span, past.shape[1]):
            step(self.window.newest(past[:, :end]))
        state = np.tile(state, copies)
        return step

    def _advance(self, state: Array, drive: Array) -> Array:
        leak = self.node.lr
        return np.asarray((1 - leak) * state + leak * np.tanh(self.node.W @ state + drive))


def _joined(inputs: Array, states: Array) -> Array:
    return np.vstack([np.ones(len(inputs)), inputs.T, states.T]).T
