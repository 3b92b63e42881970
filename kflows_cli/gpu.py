"""Whether large matrices go to a GPU. Learning and free runs never do: their matrices are too small."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING

from kflows_cli.arrays import Array
from kflows_cli.errors import KflowsError, unknown_name

if TYPE_CHECKING:
    from torch import Tensor

DEVICES = ("cpu", "cuda")
TORCH_DEVICE = "cuda"
# The trial fits that choose a kernel are smaller than this, so both devices learn the same one.
ENTRIES_WORTH_A_GPU = 10**6
# Beside a kernel matrix: the temporaries of its terms, and the workspace of its factorisation.
WORKING_BYTES = 500_000_000

_in_use = ContextVar("gpu_in_use", default=False)


def check_device(device: str) -> None:
    if device not in DEVICES:
        raise unknown_name("device", device, DEVICES)
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            cause = "it finds no GPU" if torch.version.cuda else "it was built without CUDA"
            raise KflowsError(f"torch {torch.__version__} cannot use cuda: {cause}. Use --device cpu.")


@contextmanager
def using_device(device: str) -> Iterator[None]:
    check_device(device)
    before = _in_use.set(device == "cuda")
    try:
        with _memory_given_back() if device == "cuda" else nullcontext():
            yield
    finally:
        _in_use.reset(before)


def worth_gpu(entries: int) -> bool:
    """Whether a matrix of this size goes there."""
    return entries >= ENTRIES_WORTH_A_GPU and _in_use.get()


def to_gpu(array: Array) -> "Tensor":
    import torch

    return torch.from_numpy(array.copy()).to(TORCH_DEVICE)  # torch takes no reversed view.


def free_gpu_memory() -> int:
    """In bytes."""
    import torch

    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0]


def require_gpu_memory(needed: int, purpose: str, remedy: str) -> None:
    if (needed := needed + WORKING_BYTES) > (free := free_gpu_memory()):
        raise KflowsError(
            f"{purpose} needs {needed / 1e9:.3g} GB on the GPU and {free / 1e9:.3g} GB is free. {remedy}"
        )


@contextmanager
def _memory_given_back() -> Iterator[None]:
    """torch keeps what it has freed, which other workers on the same GPU need."""
    import torch

    try:
        yield
    except torch.cuda.OutOfMemoryError as error:
        raise KflowsError("The GPU ran out of memory. Use fewer rows or --jobs, or --device cpu.") from error
    finally:
        torch.cuda.empty_cache()
