"""How kernels are compiled and spread over threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. No fastmath: ties and NaN must stay as they are."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Map over every core (or NUMBA_NUM_THREADS), keeping the order.

    Kernels release the interpreter lock, so plain threads run them in parallel. Unlike numba's
    own pool, these survive a fork and may be entered from several threads at once.
    """
    threads = min(len(items), numba.config.NUMBA_NUM_THREADS)
    if threads <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(count: int, size: int) -> list[slice]:
    """Cut range(count) into slices of at most `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
