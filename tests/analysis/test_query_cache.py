"""The query cache: eviction, identity keys, and pending and failed results."""

import gc
import weakref

import numpy as np
import pytest

from desktop_app.analysis.query_cache import (
    Failed,
    Pending,
    QueryCache,
    QueryCall,
    Ready,
    inline_query,
    query,
    try_query,
)
from desktop_app.model.core.arrays import freeze_array
from desktop_app.model.core.errors import InputError


class SumQueries:
    """A query owner that records the input length of every computation in `computed_lengths`."""

    def __init__(self, cache):
        self.cache = cache
        self.query_results = {}
        self.computed_lengths = []

    def _compute_sum(self, numbers):
        self.computed_lengths.append(len(numbers))
        if not len(numbers):
            raise InputError("nothing to add")
        return sum(numbers)

    @query
    def get_total(self, numbers):
        return QueryCall(self._compute_sum, numbers)

    @query
    def get_other_total(self, numbers):
        return QueryCall(self._compute_sum, numbers)

    @inline_query
    def get_inline_total(self, numbers):
        return QueryCall(self._compute_sum, numbers)


@pytest.fixture
def started_tasks():
    return []


@pytest.fixture
def async_queries(started_tasks):
    return SumQueries(QueryCache(started_tasks.append))


def finish_task(queries, task):
    queries.cache.store_result(task, try_query(task.call.compute))


def test_lru_cache_holds_two_results():
    queries = SumQueries(QueryCache())
    for length in (1, 2, 1, 3, 1, 2):
        assert queries.get_total((1,) * length) == length
    assert queries.computed_lengths == [1, 2, 3, 2]


def test_queries_sharing_a_function_have_separate_caches():
    queries = SumQueries(QueryCache())
    queries.get_total((1,))
    for length in (2, 3, 4):
        queries.get_other_total((1,) * length)
    queries.get_total((1,))
    assert queries.computed_lengths == [1, 2, 3, 4]


def test_array_is_keyed_by_identity_and_must_be_read_only():
    queries = SumQueries(QueryCache())
    assert [queries.get_total(freeze_array(np.full(3, value))) for value in range(50)] == [*range(0, 150, 3)]
    with pytest.raises(TypeError, match="writable"):
        queries.get_total(np.ones(3))


def test_input_is_released_when_its_result_is_evicted():
    queries = SumQueries(QueryCache())
    numbers = freeze_array(np.ones(3))
    queries.get_total(numbers)
    reference = weakref.ref(numbers)
    del numbers
    queries.get_total((1,))
    assert reference() is not None
    queries.get_total((2,))
    gc.collect()
    assert reference() is None


def test_result_is_pending_until_all_dependencies_are_stored(async_queries, started_tasks):
    def sum_totals():
        return async_queries.get_total((1, 2)) + async_queries.get_other_total((4,))

    for _ in range(2):
        assert try_query(sum_totals) == Pending()
        finish_task(async_queries, started_tasks.pop())
    assert (try_query(sum_totals), started_tasks) == (Ready(7), [])


def test_failure_is_cached_until_discarded(async_queries, started_tasks):
    try_query(lambda: async_queries.get_total(()))
    finish_task(async_queries, started_tasks[0])
    outcome = try_query(lambda: async_queries.get_total(()))
    assert isinstance(outcome, Failed) and str(outcome.error) == "nothing to add"
    async_queries.cache.discard_result(started_tasks[0])
    assert try_query(lambda: async_queries.get_total(())) == Pending()


def test_inline_queries_and_detached_caches_start_no_job(async_queries, started_tasks):
    assert async_queries.get_inline_total((5,)) == 5
    async_queries.cache = async_queries.cache.copy_detached()
    assert (async_queries.get_inline_total((5,)), async_queries.get_total((1, 2))) == (5, 3)
    assert (async_queries.computed_lengths, started_tasks) == ([1, 2], [])


def test_query_without_arguments_is_declared_once_per_owner():
    declaring_owners = []

    @query
    def get_constant(owner):
        declaring_owners.append(owner)
        return QueryCall(sum, (1, 2))

    first, second = SumQueries(cache := QueryCache()), SumQueries(cache)
    assert [get_constant(first), get_constant(first), get_constant(second)] == [3, 3, 3]
    assert declaring_owners == [first, second]


def test_inline_query_that_reaches_a_pending_query_is_computed_again(async_queries, started_tasks):
    @inline_query
    def get_doubled_total(owner):
        return QueryCall(compute_doubled_total)

    def compute_doubled_total():
        return 2 * async_queries.get_total((1, 2))

    assert try_query(lambda: get_doubled_total(async_queries)) == Pending()
    finish_task(async_queries, started_tasks[0])
    assert try_query(lambda: get_doubled_total(async_queries)) == Ready(6)


def test_synchronous_failure_is_computed_once():
    queries = SumQueries(QueryCache())
    for _ in range(2):
        with pytest.raises(InputError, match="nothing to add"):
            queries.get_total(())
    assert queries.computed_lengths == [0]
