"""`--recipe authors`: learning as the code of Part V's authors does it, which is not quite Algorithm 1.

Every step is plain gradient descent on all the variables at once, with no bounds. See docs/method.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from kflows_cli.arrays import Array
from kflows_cli.errors import SolveError
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.term import TERMS
from kflows_cli.kernels.variants import AUTHORS_TERMS
from kflows_cli.learning.batch import Batch
from kflows_cli.learning.compiled_batch import CompiledBatch
from kflows_cli.learning.flow import Schedule, random_batch
from kflows_cli.regression.pseudo_inverse import inverse_form
from kflows_cli.runtime.progress import Progress
from kflows_cli.runtime.threads import given_threads

LEVELS, THETAS = (0.1, 2.0), (0.1, 5.0)
# Rounded down where they start, so they have no gradient.
WHOLE = ("degree", "exponent")
# Their code has no driver for Trained RBF. This start and this length give the widths in their records.
FIRST_WIDTH, WIDTH_STEPS = 0.1, 1000
# Sparse KF adds it to ρ's denominator.
GUARD = 1e-8
MOST_STARTS = 5
STEPS_WORTH_COMPILING = 3000


@dataclass(frozen=True)
class Start:
    """A term's weight α² is a function of its level: the logistic one if `logistic`, else max(level, 0)."""

    levels: dict[str, float]
    theta: dict[str, dict[str, float]]
    logistic: bool = False

    @classmethod
    def of_dictionary(cls, lambda2: float, rng: np.random.Generator) -> "Start":
        def drawn(key: str) -> float:
            value = rng.uniform(*THETAS)
            return float(int(value) if key in WHOLE else value)

        levels = {name: rng.uniform(*LEVELS) for name in AUTHORS_TERMS}
        theta = {name: {key: drawn(key) for key in TERMS[name].parameters} for name in AUTHORS_TERMS}
        return cls(levels, theta, logistic=not lambda2)

    @classmethod
    def of_gaussian(cls) -> "Start":
        return cls({"gaussian": 1.0}, {"gaussian": {"width": FIRST_WIDTH}})


class Descent:
    def __init__(self, start: Start, schedule: Schedule) -> None:
        self.schedule, self.logistic = schedule, start.logistic
        self.names, self.levels = list(start.levels), np.array(list(start.levels.values()))
        self.theta = {name: dict(own) for name, own in start.theta.items()}
        self.batch_kind = CompiledBatch if schedule.iterations >= STEPS_WORTH_COMPILING else Batch

    @property
    def weights(self) -> Array:
        return np.asarray(expit(self.levels) if self.logistic else np.maximum(self.levels, 0.0))

    def kernel(self) -> Kernel:
        return Kernel(dict(zip(self.names, np.sqrt(self.weights).tolist(), strict=True)), self.theta)

    def run(self, windows: Array, targets: Array, rng: np.random.Generator, progress: Progress) -> Array:
        """The loss at each step. It ends early if every term is dropped."""
        schedule, count = self.schedule, 2 if self.schedule.lambda2 else 1
        losses: list[float] = []
        with given_threads(at_most=1), np.errstate(all="ignore"):
            while len(losses) < schedule.iterations and self.weights.any():
                batches = [random_batch(windows, targets, schedule.batch, rng) for _ in range(count)]
                losses.append(self.step(batches))
                progress("Learning the kernel", len(losses), schedule.iterations)
        return np.array(losses)

    def step(self, batches: list[tuple[Array, Array]]) -> float:
        """The batches' mean loss before the step, without the penalty. NaN if a negative one rejected it."""
        kernel, weights = self.kernel(), self.weights
        alive, rate, lambda2 = weights != 0, self.schedule.rate, self.schedule.lambda2
        alpha, total = np.sqrt(weights[alive]), 0.0
        by_weight = np.zeros_like(weights)
        by_theta: list[tuple[tuple[str, str], float]] = []
        for windows, targets in batches:
            batch = self.batch_kind(kernel, windows)
            loss, slope = self.loss(batch.matrix(alpha), targets)
            slope /= len(batches)
            total += loss / len(batches)
            by_weight[alive] += batch.weight_gradient(slope)
            by_theta += batch.theta_gradient(alpha, slope).items()
        if not np.isfinite(total + by_weight.sum() + sum(slope for _, slope in by_theta)):
            raise OverflowError
        if total < 0:
            return np.nan
        if self.logistic:
            self.levels -= rate * by_weight * weights * (1 - weights)
        else:  # The penalty is λ₂ Σ (1 − exp(−α²)), so it spares a large weight.
            self.levels -= rate * alive * (by_weight + lambda2 * np.exp(-weights))
        for (name, key), theta_slope in by_theta:
            if key not in WHOLE:
                self.theta[name][key] -= rate * theta_slope
        return total

    def loss(self, matrix: Array, targets: Array) -> tuple[float, Array]:
        """ρ, or for Sparse KF its square, and the derivative with respect to the matrix."""
        if not np.isfinite(matrix.sum()):
            raise OverflowError
        half, sparse = len(targets) // 2, self.schedule.lambda2 > 0
        matrix.flat[:: len(matrix) + 1] += self.schedule.lambda1
        numerator, of_half = inverse_form(matrix[:half, :half], targets[:half])
        denominator, slope = inverse_form(matrix, targets)
        denominator += GUARD * sparse
        rho = 1 - numerator / denominator
        slope *= 1 - rho
        slope[:half, :half] -= of_half
        slope *= (2 * rho if sparse else 1) / denominator
        return rho**2 if sparse else rho, slope


def descend(
    starts: list[Start],
    windows: Array,
    targets: Array,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Kernel, Array]:
    """The kernel and the losses of the first run that does not overflow. The authors ran such cells again."""
    for start in starts:
        descent = Descent(start, schedule)
        try:
            losses = descent.run(windows, targets, rng, progress)
        except ArithmeticError:
            continue
        return descent.kernel(), losses
    raise SolveError("The authors' recipe overflowed from every start. Try another --seed, or no --recipe.")
