"""The `opt_out` and `consent` options, and opt-outs across data updates."""

import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_column_selection
from desktop_app.cli.main import main
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.readers.preview import build_previews
from desktop_app.project.contact_policy import describe_policy, find_policy_masks

EDGES = pl.DataFrame({"from": list("abc"), "to": list("bcd")})
CALLS = pl.DataFrame({"caller": list("aac"), "callee": list("cdd"), "time": [f"2026-01-0{day} 10:00" for day in "123"]})


def build_table(ids="abcd", **columns):
    cells = {name: [None if character == "_" else character for character in text] for name, text in columns.items()}
    return pl.DataFrame({"id": list(ids)} | cells, schema=dict.fromkeys(["id", *columns], pl.String))


def get_barred_ids(project):
    masks = find_policy_masks(project).values()
    return "".join(sorted({node_id for mask in masks for node_id in project.network.ids.filter(mask)}))


@pytest.fixture(params=[EDGES, CALLS], ids=["edges", "calls"])
def network(request):
    return request.param


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "b"),
        ({"opt_out": "FLAG"}, "bc"),
        ({"consent": "flag"}, "abd"),
        ({"opt_out": "none"}, ""),
        ({"consent": "none"}, "b"),
    ],
    ids=str,
)
def test_a_named_column_adds_to_the_detected_ones(options, expected, tmp_path):
    table = build_table(dnc="NYNN", flag="NNYN")
    project = api.load(EDGES, table, **options)
    api.save(project, tmp_path / "p.churnscope")
    assert get_barred_ids(api.load(tmp_path / "p.churnscope")) == expected
    assert get_barred_ids(api.load(api.load(EDGES, table), **options)) == expected
    assert project.network.columns.columns == ["dnc", "flag"]
    contact_list, _ = api.contacts(project, baseline=0.5)
    assert set(contact_list["id"]) == set("abcd") - set(expected)


def test_a_named_column_is_never_a_feature():
    table = build_table(flag="NNYN")
    assert get_column_selection(Analysis(api.load(EDGES, table))).selected == ("flag",)
    for features in (None, "flag"):
        selection = get_column_selection(Analysis(api.load(EDGES, table, opt_out="flag", features=features)))
        assert (selection.selected, selection.excluded) == ((), (("flag", "a contact policy"),))


def test_a_named_column_must_exist(tmp_path, capsys):
    table = build_table(flag="NNYN")
    for sources in ([EDGES, table], [EDGES], [api.load(EDGES, table)], [api.load(EDGES)]):
        with pytest.raises(api.InputError, match="column “flog”"):
            api.load(*sources, opt_out="flog")
    EDGES.write_csv(tmp_path / "edges.csv")
    table.write_csv(tmp_path / "nodes.csv")
    command = ["contacts", str(tmp_path / "edges.csv"), "--members", str(tmp_path / "nodes.csv")]
    assert main([*command, "--consent", "flog"]) == 2
    assert "“flog” for --consent" in capsys.readouterr().err
    assert main([*command, "--consent", "flag"]) == 0


def test_policy_description_names_every_column():
    project = api.load(EDGES, build_table(dnc="NYNN", consent="YY__"))
    columns = "opt-out column “dnc” (1 barred), consent column “consent” (2 barred)."
    assert describe_policy(project) == f"Obeyed: {columns}"
    assert describe_policy(api.load(project, obey_policy=False)).endswith(f"Ignored: {columns}")
    assert "consent column is set to none" in describe_policy(api.load(project, consent="none"))
    assert describe_policy(api.load(EDGES)) == "No opt-out or consent column was found."


def test_the_preview_shows_detected_columns_which_are_not_stored(tmp_path):
    EDGES.write_csv(edge_path := tmp_path / "edges.csv")
    build_table(DNCFlag="NYNN").write_csv(node_path := tmp_path / "nodes.csv")
    assert build_previews(edge_path, node_path, ImportOptions())[1].roles["opt_out"] == "DNCFlag"
    assert api.load(edge_path, node_path).import_options.opt_out == ""


@pytest.mark.parametrize(
    ("columns", "expected", "warning"),
    [
        ({"dnc": "____"}, "b", "is empty in"),
        ({"plan": "xyxy"}, "b", "is missing from"),
        ({"consent": "YYYN"}, "bd", "is missing from"),
        ({"no_email": "NNYN"}, "bc", "is missing from"),
        ({"flag": "NYNN"}, "b", "is missing from"),
        ({"dnc": "__Y_"}, "bc", "unrecognised for 1 member"),
        ({"dnc": "0_10"}, "bc", "unrecognised for 1 member"),
    ],
    ids=str,
)
def test_opt_outs_persist_after_a_new_table(network, columns, expected, warning):
    project = api.load(network, build_table(dnc="NYNN"))
    for _ in range(2):
        with pytest.warns(api.ChurnscopeWarning, match=warning):
            project = api.load(project, build_table(**columns).reverse(), label="none")
        assert get_barred_ids(project) == expected


@pytest.mark.parametrize("name", ["do_not_call", "DoNotCall"])
def test_explicit_no_clears_an_opt_out(network, name):
    project = api.load(network, build_table(do_not_call="NYNN"))
    with pytest.warns(api.ChurnscopeWarning, match="lifts 1 opt-out in"):
        assert get_barred_ids(api.load(project, build_table(**{name: "_N__"}))) == ""


@pytest.mark.parametrize(("cell", "expected"), [("_", "b"), ("N", "")])
def test_opt_out_persists_while_its_customer_is_absent(network, cell, expected):
    project = api.load(network, build_table(dnc="NYNN"))
    project = api.load(project, build_table("acd", dnc="NNN"))
    assert get_barred_ids(api.load(project, build_table(dnc=f"N{cell}NN"))) == expected


def test_named_column_persists_and_can_be_replaced(network):
    project = api.load(network, build_table(flag="NYYN"), opt_out="flag")
    project = api.load(project, build_table(plan="xyxy"))
    assert (project.import_options.opt_out, get_barred_ids(project)) == ("flag", "bc")
    assert get_barred_ids(api.load(project, build_table(mark="Y_NN"), opt_out="mark")) == "ab"


def test_a_new_customer_has_no_consent_while_the_column_is_missing(network):
    project = api.load(network, build_table(consent="YNYY"))
    assert get_barred_ids(api.load(project, build_table("abcde", plan="xyxyx"))) == "be"


@pytest.mark.parametrize(
    ("name", "old_cells", "new_cells", "expected"),
    [
        ("dnc", list("NYNN"), [r"\N"] * 4, "b"),
        ("Telemarketing", list("YNYY"), ["Unknown"] * 4, "b"),
        ("dnc", list("NYNN"), ["N", r"\N", "Y", r"\N"], "bc"),
        ("preference", ["Email", "Do not call", None, None], ["Email", "Unknown", "Unknown", None], "b"),
        ("preference", ["Email", "Do not call", None, None], ["Email", "Opted in", "No calls", None], "c"),
    ],
)
def test_only_a_permitting_value_lifts_an_opt_out(network, name, old_cells, new_cells, expected):
    project = api.load(network, build_table(**{name: old_cells}))
    with pytest.warns(api.ChurnscopeWarning) as warnings:
        project = api.load(project, build_table(**{name: new_cells}))
    assert get_barred_ids(project) == expected
    is_lifted = "b" not in get_barred_ids(project)
    assert is_lifted == ("b" not in expected) == any("lifts 1 opt-out" in str(item.message) for item in warnings)


def test_consent_expires_at_the_end_of_the_records():
    table = build_table(ConsentExpiryDate=["2026-01-02", "2026-02-01", None, "2025-12-31"])
    assert get_barred_ids(api.load(CALLS, table, left_on="none")) == "ad"
    assert get_barred_ids(api.load(CALLS, table, left_on="none", consent="none")) == ""


def test_a_consent_column_supersedes_consent_required():
    assert get_barred_ids(api.load(EDGES, build_table(consent_required="YYNN"))) == "ab"
    assert get_barred_ids(api.load(EDGES, build_table(consent_required="YYNN", consent="YNYY"))) == "b"
