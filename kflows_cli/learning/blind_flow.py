"""Algorithm 1 for a loss that has no gradient, by simultaneous perturbation (Spall's method)."""

from copy import copy

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.learning.batch import Batch
from kflows_cli.learning.flow import SMALL_WEIGHT, Flow
from kflows_cli.learning.lyapunov_loss import LyapunovGap

NUDGE = 0.05


class BlindFlow(Flow):
    """Every variable is nudged up or down at random, then the other way. The change in the loss between the
    two stands in for the gradient, so a step costs two evaluations however many variables there are.
    """

    def step(self, windows: Array, targets: Array) -> float:
        loss, variables = self.schedule.loss, self.variables
        assert isinstance(loss, LyapunovGap)
        alive, batch = variables.alpha != 0, Batch(variables.kernel(), windows)
        if self.schedule.learn_alpha:
            variables.alpha[alive] = self.made_safe(batch, variables.alpha[alive], variables.definite[alive])
        learnable = np.array([key in batch.slopes.get(name, ()) for name, key in variables.keys], dtype=bool)
        alpha_nudge = self._nudge(np.maximum(variables.alpha, SMALL_WEIGHT))
        theta_nudge = self._nudge(variables.theta_size)
        orbit = loss.draw_orbit(self.rng)

        def loss_at(sign: int) -> float:
            moved = copy(variables)
            moved.alpha = variables.alpha + sign * alpha_nudge * alive * self.schedule.learn_alpha
            moved.theta = np.clip(variables.theta + sign * theta_nudge * learnable, moved.low, moved.high)
            return loss(moved.kernel(), windows, targets, orbit)

        above, below = loss_at(1), loss_at(-1)
        if not np.isfinite(above + below):
            return np.nan
        change = (above - below) / 2
        if self.schedule.learn_alpha:
            self.move_alpha(alive * change / alpha_nudge)
        slopes = zip(variables.keys, change / theta_nudge, learnable, strict=True)
        variables.move_theta({key: slope for key, slope, moves in slopes if moves}, self.theta_optimizer)
        return (above + below) / 2

    def _nudge(self, size: Array) -> Array:
        return np.asarray(NUDGE * size * self.rng.choice([-1.0, 1.0], len(size)))


def flow_kind(loss: object) -> type[Flow]:
    return BlindFlow if isinstance(loss, LyapunovGap) else Flow
