"""A kernel's α and θ as the two vectors that optimisers work on."""

import numpy as np

from kflows_cli.arrays import Array
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.term import TERMS
from kflows_cli.learning.optimizers import Optimizer

FREEDOM = 1000.0


class Variables:
    def __init__(self, start: Kernel) -> None:
        self.names = list(start.alpha)
        self.alpha = np.array(list(start.alpha.values()), dtype=float)
        self.definite = np.array([TERMS[name].definite for name in self.names])
        self.keys = [(name, key) for name in self.names for key in start.theta[name]]
        self.theta = np.array([start.theta[name][key] for name, key in self.keys], dtype=float)
        limits = [
            TERMS[name].parameters[key].limits or sorted((value / FREEDOM, value * FREEDOM))
            for (name, key), value in zip(self.keys, self.theta, strict=True)
        ]
        self.low, self.high = np.reshape(limits, (-1, 2)).T
        # A parameter that may change sign needs steps that do not vanish at zero.
        self.least_size = np.where(self.low * self.high < 0, 0.3, 0.0)

    @property
    def theta_size(self) -> Array:
        return np.asarray(np.maximum(np.abs(self.theta), self.least_size))

    def kernel(self) -> Kernel:
        theta: dict[str, dict[str, float]] = {name: {} for name in self.names}
        for (name, key), value in zip(self.keys, self.theta.tolist(), strict=True):
            theta[name][key] = value
        return Kernel(dict(zip(self.names, self.alpha.tolist(), strict=True)), theta)

    def move_theta(self, gradient: dict[tuple[str, str], float], optimizer: Optimizer) -> None:
        """Parameters that have no entry in `gradient`, such as a dropped term's, stay where they are."""
        slopes = np.array([gradient.get(key, np.nan) for key in self.keys])
        moving = np.isfinite(slopes)
        direction, rates = optimizer.propose(np.where(moving, slopes, 0.0), self.theta_size, 0.0)
        self.theta = np.where(
            moving, np.clip(self.theta - rates * direction, self.low, self.high), self.theta
        )
