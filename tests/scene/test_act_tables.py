"""The tables of the Act tab."""

import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.query_cache import QueryCache, Ready, try_query
from desktop_app.project.view import ActQuestion, TabId, View
from desktop_app.scene.style.theme import LIGHT
from desktop_app.scene.tabs import create_presenter


@pytest.mark.parametrize(
    "question", [ActQuestion.KEEP, ActQuestion.MATTERS, ActQuestion.FORECAST, ActQuestion.SEGMENTS]
)
def test_table_with_readable_headers_appears_once_its_jobs_have_finished(question):
    tasks = []
    cache = QueryCache(tasks.append)
    presenter = create_presenter(Analysis(api.sample("few-ties"), cache), View(tab=TabId.ACT, question=question), LIGHT)
    outcome = try_query(presenter.get_results)
    while tasks:
        task = tasks.pop()
        cache.store_result(task, try_query(task.call.compute))
        outcome = try_query(presenter.get_results)
    assert isinstance(outcome, Ready)
    assert len(outcome.value.table) and set(outcome.value.table.columns) <= set(outcome.value.column_titles)
