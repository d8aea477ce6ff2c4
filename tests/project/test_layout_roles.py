"""The mode, latitude and longitude roles reach the layout under any column name."""

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.model.graph.modes import find_modes
from desktop_app.project.positioning import compute_project_layout, find_layout_choices

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")
# A cycle of 8 nodes with one chord within a side. Node "h" has no side.
EDGES = pl.DataFrame({"from": list("abcdefgha"), "to": list("bcdefghac")})
NODES = pl.DataFrame(
    {
        "id": list("abcdefgh"),
        "side": [*["club", "person"] * 3, "club", None],
        "half": list("ppppqqqq"),
        "up": [50.0, 51, 52, 53, 54, 55, 56, 57],
        "across": [3.0, 9, 4, 8, 5, 7, 6, 2],
    }
)


@pytest.fixture(params=["at_import", "on_a_project"])
def load_with_roles(request, tmp_path):
    """Return a function that assigns roles, and then saves and reopens the project."""

    def load_project(**roles):
        is_import = request.param == "at_import"
        project = api.load(EDGES, NODES, **roles) if is_import else api.load(api.load(EDGES, NODES), **roles)
        api.save(project, tmp_path / "a.churnscope")
        return api.load(tmp_path / "a.churnscope")

    return load_project


def test_mode_column_gives_the_modes_and_the_layers(load_with_roles):
    assert find_modes(api.load(EDGES, NODES).network) is None
    project = load_with_roles(mode="side")
    assert find_modes(project.network).tolist() == [False, True] * 4
    y = compute_project_layout(project).xy[:, 1]
    assert y[0::2].max() < y[1::2].min()


@pytest.mark.parametrize(("name", "message"), [("half", "7 of 9 ties join two members of one side"), ("up", "not 8")])
def test_column_that_does_not_separate_two_modes_is_refused(load_with_roles, name, message):
    with pytest.raises(api.InputError, match=message):
        load_with_roles(mode=name)


def test_mode_none_disables_detection():
    edges, nodes = EDGES[:3], pl.DataFrame({"id": list("abcd"), "mode": [1, 2, 1, 2]})
    project = api.load(edges, nodes)
    assert find_modes(project.network) is not None
    assert find_modes(api.load(edges, nodes, mode="none").network) is None
    assert find_modes(api.load(project, mode="none").network) is None


def test_coordinates_under_any_names_are_geographic(load_with_roles):
    project = load_with_roles(latitude="up", longitude="across")
    choices = find_layout_choices(project.network, project.non_customers, project.file_x, project.file_y)
    assert choices.automatic == "geographic" and "file" not in choices.applicable
    x, y = compute_project_layout(project).xy.T
    assert np.array_equal(np.argsort(x), NODES["across"].arg_sort()) and (np.diff(y) < 0).all()


def test_coordinates_out_of_range_are_refused():
    with pytest.raises(api.InputError, match="in degrees"):
        api.load(EDGES, NODES.with_columns(pl.col("up") * 10), latitude="up", longitude="across")
