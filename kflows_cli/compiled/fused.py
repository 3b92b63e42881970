"""A formula on arrays as one compiled loop. Compiling takes a fraction of a second, so it suits long jobs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit

from kflows_cli.arrays import Indices
from kflows_cli.compiled import elementary
from kflows_cli.compiled.tape import BLOCK, Operation, Tape
from kflows_cli.compiled.traced import Traced

OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
FUNCTIONS = {name: getattr(np, name) for name in Operation.__members__ if hasattr(np, name)} | {
    name: getattr(elementary, name) for name in ("exp", "log", "sin", "cos", "tanh")
}


def fused(formula: Callable[..., Sequence[Any]], arrays: int, numbers: int) -> Callable[..., None]:
    """`formula` takes so many arrays and then numbers, and works entry by entry.

    The loop takes the same, and then an array to fill for each of the formula's results.
    """
    tape = Tape()
    given = [Traced(tape, tape.block(())) for _ in range(arrays + numbers)]
    results = [
        each.addresses if isinstance(each, Traced) else tape.constant(each) for each in formula(*given)
    ]
    inputs, outputs = [f"in{k}" for k in range(arrays)], [f"out{k}" for k in range(len(results))]
    arguments = [*inputs, *(_names(each.addresses) for each in given[arrays:]), *outputs]
    lines = [f"v{k} = {name}[i]" for k, name in enumerate(inputs)]
    for step in tape.instructions:
        lines.append(f"v{step.result} = {Operation(step.operation).name}({_names(step.operands)})")
    lines += [f"{name}[i] = {_names(each)}" for name, each in zip(outputs, results, strict=True)]
    scope = FUNCTIONS | {f"v{block}": np.frombuffer(value).item() for value, block in tape.constants.items()}
    exec(f"def loop({', '.join(arguments)}):\n for i in range(len(in0)):\n  " + "\n  ".join(lines), scope)
    loop: Callable[..., None] = njit(**OPTIONS)(scope["loop"])
    return loop


def _names(addresses: Indices) -> str:
    """Each block of the tape is one variable."""
    return ", ".join(f"v{address // BLOCK}" for address in np.ravel(addresses))
