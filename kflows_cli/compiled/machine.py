"""The one compiled function, which replays a tape. Addresses are unsigned, so that its loops vectorise."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit, uint64

from kflows_cli.compiled.elementary import exp, inlined
from kflows_cli.compiled.tape import Operation

# Nothing is allocated here, and counting references to arrays would cost more than a small instruction.
OPTIONS: dict[str, Any] = {"_nrt": False, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
INNER: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
fused: Callable[[Any], Any] = njit(fastmath={"contract"}, **INNER)
in_any_order: Callable[[Any], Any] = njit(fastmath={"contract", "reassoc"}, **INNER)


@fused
def _exp(memory: Any, out: Any, a: Any, size: Any) -> None:
    for i in range(size):
        memory[out + i] = exp(memory[a + i])


@fused
def _product(memory: Any, out: Any, a: Any, b: Any, inner: Any, width: Any) -> None:
    """A row times a matrix, four of the matrix's rows at a time."""
    for j in range(width):
        memory[out + j] = 0.0
    fours = inner - inner % uint64(4)
    for k in range(uint64(0), fours, uint64(4)):
        w, x, y, z = (
            memory[a + k],
            memory[a + k + uint64(1)],
            memory[a + k + uint64(2)],
            memory[a + k + uint64(3)],
        )
        first = b + k * width
        second, third, fourth = first + width, first + width + width, first + width + width + width
        for j in range(width):
            total = memory[out + j] + w * memory[first + j] + x * memory[second + j]
            memory[out + j] = total + y * memory[third + j] + z * memory[fourth + j]
    for k in range(fours, inner):
        x, first = memory[a + k], b + k * width
        for j in range(width):
            memory[out + j] += x * memory[first + j]


@in_any_order
def _transposed_product(memory: Any, out: Any, a: Any, b: Any, inner: Any, width: Any) -> None:
    for j in range(width):
        total, first = 0.0, b + j * inner
        for k in range(inner):
            total += memory[a + k] * memory[first + k]
        memory[out + j] = total


@inlined
def _of_one(function: Any, memory: Any, out: Any, a: Any, size: Any) -> None:
    for i in range(size):
        memory[out + i] = function(memory[a + i])


@inlined
def _of_two(function: Any, memory: Any, out: Any, a: Any, b: Any, size: Any) -> None:
    for i in range(size):
        memory[out + i] = function(memory[a + i], memory[b + i])


@fused
def _rare(operation: Any, x: float, y: float) -> Any:
    """Operations that do not vectorise, or that a step seldom has many of, share one loop."""
    if operation == Operation.power:
        return np.power(x, y)
    if operation == Operation.fmax:
        return np.fmax(x, y)
    if operation == Operation.fmin:
        return np.fmin(x, y)
    if operation == Operation.less:
        return 1.0 * (x < y)
    if operation == Operation.less_equal:
        return 1.0 * (x <= y)
    if operation == Operation.equal:
        return 1.0 * (x == y)
    if operation == Operation.log:
        return np.log(x)
    if operation == Operation.log1p:
        return np.log1p(x)
    if operation == Operation.sin:
        return np.sin(x)
    if operation == Operation.cos:
        return np.cos(x)
    if operation == Operation.tanh:
        return np.tanh(x)
    if operation == Operation.arccos:
        return np.arccos(x)
    if operation == Operation.arctan:
        return np.arctan(x)
    return np.abs(x) if operation == Operation.absolute else np.sign(x)


@fused
def _step(code: Any, gathered: Any, memory: Any) -> None:
    for line in range(len(code)):
        operation, out, a, b = np.int64(code[line, 0]), code[line, 1], code[line, 2], code[line, 3]
        size = code[line, 5]
        if operation == Operation.gather:
            for i in range(size):
                memory[out + i] = memory[gathered[a + i]]
        elif operation <= Operation.transposed_product:
            height, inner, width = code[line, 6], code[line, 7], code[line, 8]
            for _ in range(size):
                for _ in range(height):
                    if operation == Operation.product:
                        _product(memory, out, a, b, inner, width)
                    else:
                        _transposed_product(memory, out, a, b, inner, width)
                    out, a = out + width, a + inner
                b += inner * width
        elif operation == Operation.add:
            _of_two(np.add, memory, out, a, b, size)
        elif operation == Operation.multiply:
            _of_two(np.multiply, memory, out, a, b, size)
        elif operation == Operation.subtract:
            _of_two(np.subtract, memory, out, a, b, size)
        elif operation == Operation.divide:
            _of_two(np.divide, memory, out, a, b, size)
        elif operation == Operation.maximum:
            _of_two(np.maximum, memory, out, a, b, size)
        elif operation == Operation.minimum:
            _of_two(np.minimum, memory, out, a, b, size)
        elif operation == Operation.sqrt:
            _of_one(np.sqrt, memory, out, a, size)
        elif operation == Operation.exp:
            _exp(memory, out, a, size)
        elif operation == Operation.where:
            for i in range(size):
                memory[out + i] = memory[b + i] if memory[a + i] else memory[code[line, 4] + i]
        else:
            for i in range(size):
                memory[out + i] = _rare(operation, memory[a + i], memory[b + i])


def _replay(
    code: Any, gathered: Any, memory: Any, results: int, states: Any, inputs: Any, outputs: Any, runs: Any
) -> None:
    """Take the states of `runs` through all the steps, in place. The results begin with the next state."""
    size = states.shape[1]
    for run in runs:
        for step in range(len(inputs)):
            for i in range(size):
                memory[i] = states[run, i]
            for i in range(inputs.shape[2]):
                memory[size + i] = inputs[step, run, i]
            _step(code, gathered, memory)
            for i in range(size):
                states[run, i] = memory[uint64(results + i)]
            for i in range(outputs.shape[2]):
                outputs[step, run, i] = memory[uint64(results + size + i)]


replay = njit(**OPTIONS)(_replay)
with suppress(RuntimeError):  # No folder can be written, so each process compiles for itself.
    replay.enable_caching()
