"""Queries: declared computations, memoised by the identity of their immutable inputs.

A function decorated with `@query` returns the QueryCall that computes its result, and its caller
receives that result. In the GUI a missing result is computed in a background job, so widgets call
queries through `try_query`.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, Protocol

import numpy as np
import polars as pl

from desktop_app.model.core.errors import InputError

_MAX_RESULTS_PER_QUERY = 2


@dataclass(frozen=True)
class Ready[Value]:
    """The query has finished, with the result `value`."""

    value: Value


@dataclass(frozen=True)
class Pending:
    """A background job is computing the result, and will signal its completion."""


@dataclass(frozen=True)
class Failed:
    """The query raised `error`."""

    error: InputError


type QueryResult[Value] = Ready[Value] | Pending | Failed


class _QueryPendingError(Exception):
    """Unwinds the stack from a pending query to `try_query`."""


def try_query[Value](compute: Callable[[], Value]) -> QueryResult[Value]:
    """Call `compute`, which may use queries, and return Ready, Pending or Failed."""
    try:
        return Ready(compute())
    except _QueryPendingError:
        return Pending()
    except InputError as error:
        return Failed(error.with_traceback(None))


class IdentityKey:
    """A cache key that compares an array or table by identity.

    It holds a reference to the object, so that its `id` cannot be reused.
    """

    def __init__(self, values: np.ndarray | pl.Series | pl.DataFrame) -> None:
        if isinstance(values, np.ndarray) and values.flags.writeable:
            raise TypeError("A query's inputs must not change, but this array is writable.")
        self._values = values

    def __hash__(self) -> int:
        return id(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IdentityKey) and other._values is self._values


def _make_cache_key(value: Any) -> Hashable:
    if isinstance(value, np.ndarray | pl.Series | pl.DataFrame):
        return IdentityKey(value)
    return getattr(value, "query_key", value)


class QueryCall[Value]:
    """A pure function with its arguments, and the cache `key` that identifies them.

    An argument that has a `query_key` attribute is identified by that.
    """

    def __init__[**Inputs](
        self, function: Callable[Inputs, Value], *inputs: Inputs.args, **keywords: Inputs.kwargs
    ) -> None:
        self.compute: Callable[[], Value] = lambda: function(*inputs, **keywords)
        self.key = (function, *map(_make_cache_key, (*inputs, *keywords.values())))


@dataclass(frozen=True)
class QueryTask:
    """A query function, and the QueryCall that it declared for the current inputs."""

    query: Callable[..., Any]
    call: QueryCall[Any]


class QueryCache:
    """Stores the most recently used results of each query.

    `start_job` must call `store_result` for its task, immediately or later. Without it, tasks run
    synchronously.
    """

    def __init__(self, start_job: Callable[[QueryTask], None] | None = None) -> None:
        self._start_job = start_job
        self._results: dict[Hashable, dict[Hashable, QueryResult[Any]]] = {}

    def get_or_compute(self, task: QueryTask, in_job: bool) -> Any:
        """Return the value of `task`, computing it if necessary, in a background job if `in_job`.

        Raises _QueryPendingError while the job runs, and the task's InputError if it failed.
        """
        if not self.has_result(task):
            if in_job and self._start_job is not None:
                self._start_job(task)
            elif not isinstance(outcome := try_query(task.call.compute), Pending):
                self.store_result(task, outcome)
        result = self._results.get(task.query, {}).get(task.call.key, Pending())
        if isinstance(result, Pending):
            raise _QueryPendingError
        self.store_result(task, result)
        if isinstance(result, Failed):
            raise result.error.with_traceback(None)
        return result.value

    def has_result(self, task: QueryTask) -> bool:
        return task.call.key in self._results.get(task.query, {})

    def store_result(self, task: QueryTask, result: QueryResult[Any]) -> None:
        """Store `result` as its query's most recent, evicting the least recently used one if full."""
        self.discard_result(task)
        results = self._results.setdefault(task.query, {})
        results[task.call.key] = result
        while len(results) > _MAX_RESULTS_PER_QUERY:
            del results[next(iter(results))]

    def discard_result(self, task: QueryTask) -> None:
        self._results.get(task.query, {}).pop(task.call.key, None)

    def copy_detached(self, start_job: Callable[[QueryTask], None] | None = None) -> QueryCache:
        """Return a copy for another thread. Without `start_job`, it computes missing results synchronously."""
        copy = QueryCache(start_job)
        copy.merge_results(self)
        return copy

    def merge_results(self, other: QueryCache) -> None:
        """Add the results of `other`. A query that then has too many loses them as new ones are stored."""
        for query, results in other._results.items():
            self._results.setdefault(query, {}).update(results)

    def clear_results(self) -> None:
        self._results.clear()


class QueryOwner(Protocol):
    """An immutable object on which queries are called.

    `query_results` memoises its queries without arguments. Declaring one again would also declare
    all of its dependencies, thousands in total.
    """

    @property
    def cache(self) -> QueryCache: ...

    @property
    def query_results(self) -> dict[Hashable, Any]: ...


type QueryDeclaration[Owner: QueryOwner, **Inputs, Value] = Callable[Concatenate[Owner, Inputs], QueryCall[Value]]


def query[Owner: QueryOwner, **Inputs, Value](
    declare: QueryDeclaration[Owner, Inputs, Value], in_job: bool = True
) -> Callable[Concatenate[Owner, Inputs], Value]:
    """Decorate `declare`, which returns a QueryCall, so that it returns the call's cached result."""

    @wraps(declare)
    def get_result(owner: Owner, /, *args: Inputs.args, **keywords: Inputs.kwargs) -> Value:
        results = {} if args or keywords else owner.query_results
        if declare not in results:
            task = QueryTask(declare, declare(owner, *args, **keywords))
            results[declare] = owner.cache.get_or_compute(task, in_job)
        return results[declare]

    return get_result


def inline_query[Owner: QueryOwner, **Inputs, Value](
    declare: QueryDeclaration[Owner, Inputs, Value],
) -> Callable[Concatenate[Owner, Inputs], Value]:
    """Like `query`, but without a background job.

    It is for cheap results that need a stable identity, because other queries take them as input.
    """
    return query(declare, in_job=False)
