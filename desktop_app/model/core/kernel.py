"""Numeric loops written once in Python and JIT-compiled by numba when the input is large.

Importing numba and loading compiled code takes longer than opening the window, so a kernel is
interpreted on small inputs. Rows are divided between threads here and not with numba's `prange`,
whose fallback threading layer aborts when two jobs enter it concurrently. Each row is written by
one worker only, so no result depends on the number of cores.
"""

import hashlib
import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

MAX_INTERPRETED_SIZE = 1_500
MIN_PARALLEL_SIZE = 60_000
CORE_COUNT = min(os.process_cpu_count() or 1, 8)

_executor = ThreadPoolExecutor(4 * CORE_COUNT, "kernel")


class Kernel:
    """A function that is interpreted or JIT-compiled, depending on the size of its array arguments.

    `interpret_budget` is the total number of elements, over all small calls, that are interpreted
    before every call uses the compiled code.
    """

    def __init__(self, function: Callable[..., Any], interpret_budget: float = math.inf) -> None:
        self._function = function
        self._interpret_budget = interpret_budget

    def __call__(self, *args: Any) -> Any:
        if self._interpret_budget <= 0 or (size := _get_max_array_size(args)) > MAX_INTERPRETED_SIZE:
            return self._run_compiled(*args)
        self._interpret_budget -= size
        return self._function(*args)

    def map_rows(self, row_count: int, *args: Any) -> list[Any]:
        """Call the kernel as `(start, stop, *args)` on ranges that partition `range(row_count)`.

        Large inputs run on one thread per core. Return one result per range, in row order.
        """
        if _get_max_array_size(args) < MIN_PARALLEL_SIZE:
            return [self(0, row_count, *args)]
        first_range, *other_ranges = pairwise(row_count * core // CORE_COUNT for core in range(CORE_COUNT + 1))
        futures = [_executor.submit(self._run_compiled, *row_range, *args) for row_range in other_ranges]
        return [self._run_compiled(*first_range, *args), *(future.result() for future in futures)]

    def _run_compiled(self, *args: Any) -> Any:
        try:
            return self._compiled(*args)
        except OSError:
            # Compilation succeeded, but writing the disk cache failed (disk full).
            return self._compiled(*args)

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        compiled = self._build_dispatcher(nogil=True)
        # Without a writable cache directory, the kernel is recompiled in every process.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    @property
    def _referenced_globals(self) -> dict[str, Any]:
        scope = self._function.__globals__
        return {name: scope[name] for name in self._function.__code__.co_names if name in scope}

    @cached_property
    def _fingerprint(self) -> str:
        """A hash of the bytecode and of the constants and kernels that it references.

        numba's own cache is invalidated only by changes to this kernel's file.
        """
        code = self._function.__code__
        parts: list[object] = [code.co_code, code.co_consts, code.co_names]
        for value in self._referenced_globals.values():
            if isinstance(value, Kernel):
                parts.append(value._fingerprint)
            elif isinstance(value, int | float | tuple | np.ndarray | np.generic):
                parts.append(np.asarray(value).tobytes())
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]

    def _build_dispatcher(self, **options: Any) -> Any:
        """Wrap the function in `numba.njit(**options)`, inlining the kernels that it calls."""
        import numba

        inlined_kernels = {
            name: value._build_dispatcher(inline="always")
            for name, value in self._referenced_globals.items()
            if isinstance(value, Kernel)
        }
        # numba derives the cache directory from `co_filename`, which is relative in the frozen app
        # and would be resolved against the working directory. An absolute one is unchanged.
        code = self._function.__code__
        code = code.replace(co_filename=str(Path(sys.executable, code.co_filename)))
        function = FunctionType(code, self._function.__globals__ | inlined_kernels)
        # numba derives the cache file names from `__qualname__`.
        function.__qualname__ += f"_{self._fingerprint}"
        return numba.njit(error_model="numpy", **options)(function)


def _get_max_array_size(args: tuple[Any, ...]) -> int:
    return max((arg.size for arg in args if isinstance(arg, np.ndarray)), default=0)


def kernel(function: Callable[..., Any]) -> Kernel:
    """Decorate a loop whose cost is proportional to the size of its largest array argument."""
    return Kernel(function)


def repeated_kernel(function: Callable[..., Any]) -> Kernel:
    """Decorate a loop that may be called thousands of times, so it is soon compiled at any size.

    Its interpreted and compiled results must be bit-identical.
    """
    return Kernel(function, interpret_budget=300_000)


def compiled_kernel(function: Callable[..., Any]) -> Kernel:
    """Decorate a loop that is always compiled: too slow to interpret, or reliant on integer overflow."""
    return Kernel(function, interpret_budget=0)


@compiled_kernel
def sample_uniform(stream: int, index: int) -> float:
    """Return draw number `index` of `stream`, uniform in [0, 1), by stateless SplitMix64."""
    mixed = np.uint64(stream) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed >> np.uint64(11)) * 2.0**-53


def generate_streams(random_seed: int, count: int) -> np.ndarray:
    """Return `count` independent `stream` arguments for `sample_uniform`."""
    return np.random.default_rng(random_seed).integers(2**63, size=count)
