"""Runs independent computations side by side, on one thread per core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from desktop_app.model.core.kernel import CORE_COUNT
from desktop_app.model.core.progress import track_progress


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], description: str = ""
) -> list[Result]:
    """Return `function(item)` for each of `items`, in order. It gains only where `function` releases the GIL.

    The calling thread reports progress under `description`. An error or a cancellation drops the
    items that have not started, and is raised once the running ones have finished.
    """
    executor = ThreadPoolExecutor(CORE_COUNT, "map")
    try:
        futures = [executor.submit(function, item) for item in items]
        return [future.result() for future in track_progress(futures, description)]
    finally:
        executor.shutdown(cancel_futures=True)


def limit_blas_threads() -> AbstractContextManager[object]:
    """Return a context manager in which BLAS uses one thread, in the whole process.

    Its threads would compete with ours, and would make rounding errors depend on the core count.
    """
    limiter: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limiter
