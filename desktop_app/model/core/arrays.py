"""Array type aliases and small NumPy helpers."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from desktop_app.model.core.kernel import kernel

type Array = NDArray[Any]
type FloatArray = NDArray[np.floating[Any]]
type IndexArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool]
type FloatScalar = float | np.floating[Any]


def freeze_array(array: Array) -> Array:
    """Make `array` read-only in place, and return it."""
    array.flags.writeable = False
    return array


def copy_with_values(array: Array, indices: Any, values: Any) -> Array:
    """Return a copy of `array` with `values` assigned at `indices` (any NumPy index)."""
    result = array.copy()
    result[indices] = values
    return result


def divide_or_default(
    numerator: Array | np.number, denominator: Array | np.number | float, default: float = 0.0
) -> FloatArray:
    """Return `numerator / denominator` elementwise, with `default` where the denominator is 0."""
    result = np.full(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)), default)
    return np.divide(numerator, denominator, out=result, where=np.not_equal(denominator, 0))


def find_top_indices(values: Array, count: int) -> IndexArray:
    """Return the indices of the `count` largest `values`, descending; equal values keep their order."""
    if not 0 < count < len(values):
        return np.argsort(-values, kind="stable")[:count]
    threshold = np.sort(values)[-count]
    above_threshold = np.flatnonzero(values > threshold)
    top_indices = np.concatenate([above_threshold, np.flatnonzero(values == threshold)[: count - len(above_threshold)]])
    return top_indices[np.argsort(-values[top_indices], kind="stable")]


def sort_by_key(keys: IndexArray, key_count: int, items: IndexArray) -> IndexArray:
    """Return `items` stably sorted by `keys[item]`, by counting sort. Keys lie in [0, key_count)."""
    result = np.empty_like(items)
    _run_counting_sort(keys, items, np.zeros(key_count + 1, np.int64), result)
    return result


@kernel
def _run_counting_sort(keys: IndexArray, items: IndexArray, cursors: IndexArray, result: IndexArray) -> None:
    """Write the sorted `items` to `result`. `cursors` is scratch space of key_count + 1 zeros."""
    for item in items:
        cursors[keys[item] + 1] += 1
    for key in range(1, len(cursors)):
        cursors[key] += cursors[key - 1]
    for item in items:
        result[cursors[keys[item]]] = item
        cursors[keys[item]] += 1


def memoise_weakly[Owner, Value](function: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Cache `function`'s result per immutable argument, until that argument is garbage-collected."""
    cache: WeakKeyDictionary[Any, Value] = WeakKeyDictionary()

    @wraps(function)
    def get_or_compute(owner: Owner) -> Value:
        if owner not in cache:
            cache[owner] = function(owner)
        return cache[owner]

    return get_or_compute


def take_or_fill(array: Array, indices: IndexArray, fill_value: float) -> Array:
    """Return `array[indices]`, with `fill_value` where an index is -1."""
    return np.append(array, array.dtype.type(fill_value))[indices]
