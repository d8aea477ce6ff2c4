"""Analysis: a project with its query cache. The queries are in `queries/`."""

from collections.abc import Callable, Hashable
from typing import Any

from desktop_app.analysis.query_cache import QueryCache, Ready, try_query
from desktop_app.project.state import Project


class Analysis:
    """An immutable project with the cache for its queries. Successive projects can share one cache."""

    def __init__(self, project: Project, cache: QueryCache | None = None) -> None:
        self.project = project
        self.query_key = project
        self.cache = cache or QueryCache()
        self.query_results: dict[Hashable, Any] = {}

    def copy_detached(self) -> Analysis:
        """Return a copy for another thread. It has the results so far, and its queries are never pending."""
        return Analysis(self.project, self.cache.copy_detached())

    def peek_result[Value](
        self, get_result: Callable[[Analysis], Value], project: Project | None = None
    ) -> Value | None:
        """Return the result of the query `get_result`, for `project` if given; None unless it is cached."""
        read_only = Analysis(project or self.project, self.cache.copy_detached(lambda task: None))
        result = try_query(lambda: get_result(read_only))
        return result.value if isinstance(result, Ready) else None
