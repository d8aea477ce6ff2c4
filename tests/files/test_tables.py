"""Import of delimited, Parquet and Excel tables in their common variants."""

import gzip
import unicodedata
from collections import Counter
from datetime import UTC, datetime
from functools import reduce
from operator import or_

import numpy as np
import openpyxl
import polars as pl
import pytest

from desktop_app import api
from desktop_app.files.edges.duplicates import find_cross_file_duplicates
from desktop_app.files.tables import delimited
from desktop_app.files.writers.graphs import build_edge_table
from desktop_app.loading.open_project import open_project
from desktop_app.model.core import limits
from desktop_app.model.core.errors import AmbiguousInputError, InputError

CLEAN_CSV = "source,target,weight\nJoão,007,0.5\n007,+7,0.25\n+7,NA,1\nNA,Conceição,0.75\n"
HEADER, *ROWS = CLEAN_CSV.splitlines()
EXPECTED_EDGES = {("João", "007", 0.5), ("007", "+7", 0.25), ("+7", "NA", 1), ("NA", "Conceição", 0.75)}
BRAZILIAN_CSV = CLEAN_CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
VARIANTS = {
    "clean": CLEAN_CSV,
    "byte order mark": CLEAN_CSV.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN_CSV.replace(",", "\t").encode("utf-16"),
    "Windows, semicolons, decimal commas": BRAZILIAN_CSV.encode("cp1252"),
    "old Mac line ends": CLEAN_CSV.replace("\n", "\r"),
    "title rows": f"Calls of March\nExported:,2026-04-01\n\n{CLEAN_CSV}",
    "padded title": f"Calls of March,,\n,,\n{CLEAN_CSV}",
    "separator line": f"sep=;\r\n{BRAZILIAN_CSV}",
    "blank rows": CLEAN_CSV.replace("\n", "\n\n,,\n   \n"),
    "totals row": f"{CLEAN_CSV}Total,,2.5\n",
    "no header": "\n".join(ROWS),
    "header in capitals": CLEAN_CSV.replace(HEADER, "FROM,To, Weight "),
    "other order": "\n".join(",".join(np.roll(row.split(","), 1)) for row in [HEADER, *ROWS]),
    "percentages": CLEAN_CSV.replace("0.5", "50%").replace("0.25", "25 %").replace("0.75", "75%"),
    "accents as two characters": unicodedata.normalize("NFD", CLEAN_CSV),
    "code fence": f"```csv\n{CLEAN_CSV}```\n",
    "quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS]),
    "spaces after commas": CLEAN_CSV.replace(",", ", "),
    "spaces and comments": "# ties of March\n" + "\n".join(ROWS).replace(",", "  "),
    "repeated header": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
}


def load_edges(*files, **options):
    return set(build_edge_table(api.load(*files, **options).network).rows())


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_result(write_file, variant):
    assert load_edges(write_file(VARIANTS[variant])) == EXPECTED_EDGES


def test_batches_do_not_change_the_result(write_file, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_BYTES", 7)
    assert load_edges(write_file(VARIANTS["totals row"])) == EXPECTED_EDGES


def test_gzip_parquet_and_workbook_give_the_same_edges(write_file, tmp_path):
    table = pl.read_csv(CLEAN_CSV.encode(), schema_overrides={"source": pl.String})
    table.write_parquet(tmp_path / "ties.parquet")
    table.write_excel(tmp_path / "ties.xlsx", position="B3")
    gzip_path = write_file(gzip.compress(CLEAN_CSV.encode()), "ties.csv.gz")
    for path in (gzip_path, tmp_path / "ties.parquet", tmp_path / "ties.xlsx"):
        assert load_edges(path) == EXPECTED_EDGES


def test_long_numeric_ids_and_dates_in_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["caller", "callee", "date"])
    workbook.active.append([5511987654321, 447700900123456, datetime(2026, 3, 4, 10, 30)])
    workbook.save(tmp_path / "calls.xlsx")
    project = api.load(tmp_path / "calls.xlsx")
    assert project.network.ids.to_list() == ["5511987654321", "447700900123456"]
    assert project.calls.records["time"] == datetime(2026, 3, 4, 10, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "matrix",
    [",a,b,c\na,0,0.5,0\nb,0.5,0,1\nc,0,1,0\n", "a;b;c\n0;0,5;0\n0;0;1\n0;0;0\n", ",A,B,C\na,,0.5,\nb,,,1\nc,,,\n"],
)
def test_adjacency_matrices_are_imported(write_file, matrix):
    assert load_edges(write_file(matrix)) == {("a", "b", 0.5), ("b", "c", 1)}


@pytest.mark.parametrize(
    "date_text",
    [
        "2026-03-25 14:30:00",
        "2026-03-25T14:30:00Z",
        "2026-03-25T11:30:00-03:00",
        "2026/3/25 14:30",
        "25/03/2026 14:30",
        "25.03.26 14:30:00",
        "3/25/2026 2:30 PM",
        "25 Mar 2026 14:30",
        '"March 25, 2026 14:30"',
        "20260325143000",
        "1774449000",
        "1774449000000",
        "202603251430",
    ],
)
def test_date_formats_are_parsed(write_file, date_text):
    project = api.load(write_file(f"caller,callee,time\na,b,{date_text}\n"))
    assert project.calls.records["time"] == 1774449000


@pytest.mark.parametrize(
    "text",
    [
        "call_id,from_phone,to_phone,call_start,duration_sec\n9,111,222,2026-03-25 14:30,60",
        "id,party,other,created_at,duration (min)\n9,111,222,2026-03-25 14:30,1",
        "id,caller,phone_dialed,timestamp,duration,amount\n9,111,222,2026-03-25 14:30,60,0.2",
        "caller,callee,date,time,duration\n111,222,20260325,143000,60",
        "caller,callee,date,time,duration\n111,222,25/03/2026,11:30:00.000-03:00,1:00",
        "2026-03-25 14:30:00,111,222,60\n2026-03-25 14:30:00,111,222,60",
    ],
)
def test_call_record_layouts_are_imported(write_file, text):
    project = api.load(write_file(text))
    assert project.network.ids.to_list() == ["111", "222"]
    assert project.calls.records[0].tolist() == (0, 1, 1774449000, 60)


def test_sheets_with_equal_columns_require_the_sheet_option(tmp_path):
    workbook = openpyxl.Workbook()
    for name, edge in [("Jan", ["a", "b"]), ("Feb", ["b", "c"])]:
        for row in ([name], ["from", "to"], edge):
            (workbook[name] if name in workbook else workbook.create_sheet(name)).append(row)
    workbook.save(path := tmp_path / "months.xlsx")
    with pytest.raises(AmbiguousInputError, match='sheet="all" or "Jan" or "Feb"'):
        api.load(path)
    assert load_edges(path, sheet="all") == {("a", "b", 1), ("b", "c", 1)}
    assert load_edges(path, sheet="Feb") == {("b", "c", 1)}


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("churn", "yes no tbd Churned"),
        ("churn", "1 0 pending 1"),
        ("churn", "True. False. False. True."),
        ("churn", "Cancelled Active Suspended Churned"),
        ("is_active", "0 1 1 0"),
        ("churn_date", "2026-01-31 9999-12-31 0000-00-00 2026-02-01"),
        ("churn_date", "2026-01-31T10:00:00+0000 9999-12-31T00:00:00 - 2026-02-01T10:00:00.0000"),
        ("churn_date", "31/01/2026 31/12/2099 - 01/02/2026"),
    ],
)
def test_churn_is_parsed_from_irregular_labels(write_file, column, cells):
    rows = "".join(f"{node_id},{cell}\n" for node_id, cell in zip("abcd", cells.split(), strict=True))
    node_path = write_file(f"id,{column}\n{rows}", "members.csv")
    label = column if column == "is_active" else ""
    project = api.load(write_file("from,to\na,b\n"), node_path, label=label)
    assert project.labels.has_churned.tolist() == [True, False, False, True]


@pytest.mark.parametrize("text", ["id,label,churn\na,Al,1\nb,Bo,0\nc,Cy,0\nd,Di,1\n", "a,1\nb,0\nc,0\nd,1\n"])
def test_the_churn_column_is_found(write_file, text):
    project = api.load(write_file("from,to\na,b\n"), write_file(text, "members.csv"))
    assert project.labels.has_churned.tolist() == [True, False, False, True]


def test_spreadsheet_serial_dates_require_number_times(write_file):
    path = write_file("caller;callee;time;duration\na;b;46106,5;\nb;a;46107;30\n")
    with pytest.raises(AmbiguousInputError, match="number_times="):
        api.load(path)
    record = api.load(path, number_times="days").calls.records[0]
    assert (record["time"], record["duration"]) == (1774440000, 0)


def test_ambiguous_date_requires_date_order(write_file):
    path = write_file("caller,callee,time\na,b,03/04/2026\nb,a,04/04/2026\n")
    with pytest.raises(AmbiguousInputError, match="date_order="):
        api.load(path)
    timestamp = api.load(path, date_order="day-first").calls.records["time"][0]
    assert timestamp == datetime(2026, 4, 3, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("positive", "negative"), [("1", "0"), ("Yes", "no"), ("TRUE", "false"), ("1.0", "0"), ("churned", "stayed")]
)
def test_binary_labels_are_parsed(write_file, positive, negative):
    node_path = write_file(f"ID,Churn\n007,{positive}\nNA,{negative}\n+7,\nlone,{positive.lower()}\n", "members.csv")
    project = api.load(write_file(CLEAN_CSV), node_path)
    assert project.network.ids.to_list() == ["007", "NA", "+7", "lone", "João", "Conceição"]
    assert project.labels.has_churned.tolist() == [True, False, False, True, False, False]
    assert project.labels.is_known.tolist() == [True, True, False, True, False, False]


def test_the_report_accounts_for_every_row(write_file):
    edge_path = write_file("from,to\na,b\nb,a\n\nc,c\nb,\nb,d\n")
    report = open_project(edge_path, write_file("id,baseline\na,5%\nb,\nz,0.2\n", "members.csv")).report
    counts = (report.rows_read, report.edges_created, report.duplicates_merged, report.self_loops)
    assert counts == (5, 2, 1, 1)
    skipped = {reason: rows.examples for reason, rows in report.rows_skipped.items()}
    assert skipped == {"blank": [4], "an id is missing": [6]}
    assert (report.only_in_edges.examples, report.only_in_node_table.examples) == (["c", "d"], ["z"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,weight\na,b,1\nb,c,heavy\n", "ties.csv, row 3, column “weight”: “heavy”"),
        ("source,target,weight\na,b,-2\n", "row 2, column “weight”"),
        ("source,target,weight\na,b,inf\n", "row 2, column “weight”"),
        ("source,target,weight\na,b,1\nb,c,0,5\n", "row 3: “5” lies outside"),
        ("source,target,time\na,b,2026-02-30\n", "row 2, column “time”"),
        ("source,target\n4.47701E+11,b\n", "a spreadsheet has rounded"),
        (",a,b\na,0,1\nb,1,0\nc,0,1\n", "“c” does not name both a row and a column"),
        (",x,y,z\na,0,1,1\nb,1,0,1\nc,1,1,0\n", "looks like a matrix"),
        ("source,target\na,b\n\0", "ties.csv: "),
        ("source,target\n", "no ties"),
        ("", "ties.csv: "),
    ],
)
def test_bad_tables_name_their_row_and_cause(write_file, text, message):
    with pytest.raises(InputError, match=message):
        api.load(write_file(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,churn\nNA,1\nNA,0\n", "members.csv, row 3, column “id”"),
        ("id,baseline\nNA,5\n", "members.csv, row 2, column “baseline”"),
        ("id,churn\nx,1\ny,0\n", "none of its ids"),
    ],
)
def test_invalid_node_tables_are_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        api.load(write_file(CLEAN_CSV), write_file(text, "members.csv"))


@pytest.mark.parametrize(
    ("limit_name", "text"),
    [
        ("NODES", CLEAN_CSV),
        ("EDGES", CLEAN_CSV),
        ("LINE_LENGTH", CLEAN_CSV),
        ("CALLS", "from,to,time\n" + "a,b,2026-01-01\n" * 4),
    ],
)
def test_limits_apply_after_decompression(write_file, monkeypatch, limit_name, text):
    monkeypatch.setattr(limits, limit_name, limits.Limit(3, "things"))
    with pytest.raises(InputError, match="The limit is 3 things"):
        api.load(write_file(gzip.compress(text.encode()), "ties.csv.gz"))


def test_too_many_classes_are_rejected(write_file):
    node_path = write_file("id,topic\n" + "".join(f"{index},t{index}\n" for index in range(65)), "members.csv")
    with pytest.raises(InputError, match="64 classes"):
        api.load(write_file("from,to\n1,2\n"), node_path, label="topic")


@pytest.mark.parametrize("seed", range(4))
def test_cross_file_duplicates_match_a_multiset_union(seed):
    rng = np.random.default_rng(seed)
    values, file_indices = rng.integers(400, size=2_000), np.sort(rng.integers(4, size=2_000))
    is_duplicate = find_cross_file_duplicates(pl.DataFrame({"value": values}), file_indices)
    expected_counts = reduce(or_, (Counter(values[file_indices == file_index]) for file_index in range(4)))
    assert Counter(values[~is_duplicate]) == expected_counts


@pytest.mark.parametrize("rows", [" a,b c\n", "a ,b c\n", "a, b c\n", "a,b c \n", "a,b c "])
def test_cell_whitespace_is_stripped(write_file, rows):
    assert set(api.load(write_file(f"from,to\n{rows}")).network.ids) == {"a", "b c"}


def test_no_break_space_in_an_id_creates_no_duplicate_node(write_file):
    project = api.load(write_file("from,to\nAnn,Bo\u00a0Ek\nBo Ek,Cy\n"))
    assert set(project.network.ids) == {"Ann", "Bo Ek", "Cy"}


@pytest.mark.parametrize("column_name", ["duration", "weight"])
def test_weight_column_is_not_used_as_a_missing_endpoint(write_file, column_name):
    with pytest.raises(api.InputError, match="ends of a tie"):
        api.load(write_file(f"caller,time,{column_name}\nAnn,2026-03-14,30\nBo,2026-03-15,45\n"))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_sql_null_is_missing_in_every_node_column(write_file, tmp_path, suffix):
    values = {"churn": "yes", "plan": "Gold", "age": "30", "baseline": "0.1", "left_on": "2026-01-31", "dnc": "1"}
    nodes = pl.DataFrame({"id": ["a", "b", "c"]} | {name: [value, r"\N", r"\N"] for name, value in values.items()})
    api.write_table(nodes, path := tmp_path / f"nodes{suffix}")
    project = api.load(write_file("from,to\na,b\nb,c\n"), path)
    assert {column.null_count() for column in project.network.columns} == {2}
    assert project.network.columns["age"].dtype.is_integer()
    assert project.labels.is_known.tolist() == [True, False, False]


def test_sql_null_is_missing_in_a_graph_attribute(write_file):
    text = r'graph [ node [ id 1 age "30" ] node [ id 2 age "\N" ] edge [ source 1 target 2 ] ]'
    assert api.load(write_file(text, "graph.gml")).network.columns["age"].to_list() == [30, None]
