"""An implausible outcome of the column roles is a question, which the named option answers."""

import polars as pl
import pytest

from desktop_app import api
from desktop_app.model.core.errors import AmbiguousInputError

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")
IDS = [f"u{index % 40}" for index in range(60)]
NEXT_IDS = [f"u{(index + 1) % 40}" for index in range(60)]
TIMES = [f"2026-03-14 09:{index:02d}:01" for index in range(60)]
CALLS = pl.DataFrame({"caller": IDS, "callee": NEXT_IDS, "time": TIMES})
MIRRORED_CALLS = pl.concat([CALLS, CALLS.select(caller="callee", callee="caller", time="time")])


@pytest.mark.parametrize(
    ("edges", "option", "answers"),
    [
        (
            CALLS.with_columns(callee=pl.Series(NEXT_IDS[:3] + [None] * 57), z=pl.Series(NEXT_IDS)),
            "target",
            {"target": "z"},
        ),
        (CALLS.with_columns(callee="caller"), "source", {"source": "caller", "target": "callee"}),
        (CALLS.with_columns(caller=pl.lit("web"), callee=pl.lit("app"), z="caller"), "source", {"source": "z"}),
        (MIRRORED_CALLS, "direction", {"direction": "none"}),
        (CALLS.with_columns(time=739_987.5 + pl.int_range(60)), "number_times", {"number_times": "matlab"}),
        (CALLS.with_columns(pl.col("time").str.replace("2026-03-14", "1904-01-01")), "time", {"time": "none"}),
    ],
)
def test_implausible_edges_are_a_question(edges, option, answers):
    with pytest.raises(AmbiguousInputError) as error:
        api.load(edges)
    assert error.value.option == option
    assert api.load(edges, **answers).network.size


def test_an_unexplained_flag_is_a_question_before_inactivity_defines_churn():
    members = pl.DataFrame({"id": IDS[:40], "lahtenyt": ["kyllä", "ei"] * 20})
    with pytest.raises(AmbiguousInputError, match="lahtenyt"):
        api.load(CALLS, members)
    assert api.load(CALLS, members, label="lahtenyt", left="kyllä").labels.has_churned.sum() == 20
    assert not api.load(CALLS, pl.DataFrame({"id": IDS[:40], "roaming": ["yes", "no"] * 20})).has_explicit_labels


@pytest.mark.parametrize("name", ["Evasion", "Gekuendigt6M", "Отток"])
def test_a_churn_column_is_found_in_another_language(name):
    assert api.load(CALLS, pl.DataFrame({"id": IDS[:40], name: [1, 0, 0, 0] * 10})).labels.has_churned.sum() == 10
