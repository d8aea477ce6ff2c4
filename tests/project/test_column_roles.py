"""Any node column takes any node role after opening, and the schema is saved."""

import polars as pl
import pytest

from desktop_app import api
from desktop_app.files.schema import Role
from desktop_app.loading.data_update import reread_project
from desktop_app.project.column_roles import assign_node_roles, get_schema
from desktop_app.project.list_questions import confirm_list_roles, find_list_questions

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")
EDGES = pl.DataFrame({"from": list("abc"), "to": list("bcd"), "score": [0.2, 0.4, 0.6]})
NODES = pl.DataFrame(
    {"id": list("abcd"), "churn": [1, 0, 0, 0], "club": list("ppqq"), "code": list("ABCD"), "fee": [1, 2, 3, 4]}
)


def get_roles(project):
    return {column.name: column.role for column in get_schema(project).node_columns}


def test_the_former_label_becomes_a_column_and_can_be_restored():
    project = assign_node_roles(api.load(EDGES, NODES), {"club": Role.LABEL})
    assert (project.labels.classes, project.network.columns["churn"].to_list()) == (("p", "q"), [1, 0, 0, 0])
    restored = assign_node_roles(project, {"churn": Role.LABEL})
    assert restored.labels.has_churned.tolist() == [True, False, False, False]
    assert restored.network.columns["club"].to_list() == list("ppqq")


def test_roles_given_on_a_saved_project_are_saved(tmp_path):
    api.save(api.load(EDGES, NODES), tmp_path / "a.churnscope")
    project = api.load(tmp_path / "a.churnscope", id="code", value="fee", ignore_columns="club")
    api.save(project, tmp_path / "b.churnscope")
    saved = api.load(tmp_path / "b.churnscope")
    assert saved.network.ids.to_list() == list("ABCD")
    assert get_roles(saved) == {"code": "id", "churn": "label", "club": "ignored", "fee": "value", "id": "feature"}


@pytest.mark.parametrize("role", [Role.ID, Role.LEFT_ON, Role.X, Role.VALUE, Role.SOURCE])
def test_cells_that_do_not_fit_a_role_are_refused(role):
    with pytest.raises(api.InputError):
        assign_node_roles(api.load(EDGES, NODES), {"club": role})


def test_an_edge_role_rereads_the_files(tmp_path):
    EDGES.write_csv(tmp_path / "ties.csv")
    NODES.write_csv(tmp_path / "members.csv")
    project = assign_node_roles(api.load(tmp_path), {"club": Role.LABEL})
    reread, _ = reread_project(project, {}, {"score": Role.WEIGHT})
    assert (reread.network.edges.forward.tolist(), reread.labels.classes) == ([0.2, 0.4, 0.6], ("p", "q"))
    (tmp_path / "ties.csv").unlink()
    with pytest.raises(api.InputError, match=r"ties\.csv no longer exists"):
        reread_project(project, {}, {"score": Role.WEIGHT})


def test_a_list_is_refused_while_a_flag_in_an_unknown_language_is_unexplained():
    nodes = pl.DataFrame({"id": list("abcd"), "kielto": list("EEKE"), "liittymä": list("stuv")})
    project = api.load(EDGES, nodes, start="a")
    with pytest.raises(api.InputError, match="kielto"):
        api.retain(project)
    assert len(api.retain(project, opt_out="none"))
    assert find_list_questions(project)[0].is_required
    for answer in ("kielto", ""):
        assert not find_list_questions(confirm_list_roles(project, {Role.OPT_OUT: answer}))
