"""Column role detection, id aliases, malformed cells and multi-file imports."""

import re
import warnings
from itertools import pairwise

import networkx as nx
import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.files.parsing.phones import find_id_aliases
from desktop_app.files.writers.graphs import build_edge_table
from tests.support.operator_simulation import CALL_CENTRE, OperatorSimulation

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")
CALLS_CSV = "caller,callee,time\na,b,2026-01-05 10:00\nb,c,2026-03-20 10:00\nc,a,2026-03-25 10:00\n"


def get_churner_ids(project):
    return sorted(project.network.ids.filter(project.labels.has_churned))


def get_edge_weights(project):
    """Map each unordered pair of normalised ids to its raw weight."""
    rows = build_edge_table(project.network).rows()
    normalised_ids = [(re.sub(r"^0", "55", re.sub(r"\W", "", node_id)) for node_id in row[:2]) for row in rows]
    return {frozenset(endpoints): row[2] for endpoints, row in zip(normalised_ids, rows, strict=True)}


def generate_daily_calls(day_count=60, node_count=6):
    start_time = np.datetime64("2026-01-01T10:00:00")
    times = [str(start_time + np.timedelta64(day, "D")) for day in range(day_count)]
    return [f"m{index % node_count},m{(index + 1) % node_count},{time},30" for index, time in enumerate(times)]


@pytest.mark.parametrize("with_header", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_call_log_is_read_in_any_column_order(tmp_path, seed, with_header):
    rng = np.random.default_rng(seed)
    numbers = rng.choice(np.arange(5_550_000, 5_560_000), 80, replace=False)
    start_times = 1_767_225_600 + np.sort(rng.integers(0, 9_000_000, 600))
    talk_seconds = rng.integers(0, 300, 600)
    columns = {
        "p": rng.choice(numbers, 600),
        "q": rng.choice(numbers, 600),
        "ref": np.arange(600),
        "cell": rng.integers(0, 40, 600),
        "total": talk_seconds + rng.integers(1, 9, 600),
        "talk": talk_seconds,
        "ok": rng.choice(["Y", "N"], 600),
        "billed": rng.choice(["Y", "N"], 600),
        "began": pl.from_epoch(pl.Series(start_times)),
    }
    table = pl.DataFrame(columns).select(rng.permutation(list(columns)).tolist())
    table.write_csv(tmp_path / "log.csv", include_header=with_header)
    project = api.load(tmp_path / "log.csv")
    pairs = {frozenset(map(str, row)) for row in table.select("p", "q").rows() if row[0] != row[1]}
    assert set(get_edge_weights(project)) == pairs
    assert project.calls.records["time"].tolist() == start_times.tolist()


@pytest.mark.parametrize(
    "table",
    [
        "id,Attrition_Flag\na,Attrited Customer\nb,Existing Customer\nc,Existing Customer",
        "id,Account Status\na,Closed\nb,Active\nc,Suspended",
        "id,is_active\na,0\nb,1\nc,1",
        "id,customer_active\na,N\nb,Y\nc,Y",
        "id,TerminationDate\na,14/03/2026\nb,\nc,",
        "id,DT_CANCEL\na,20260314\nb,\nc,",
        "id,churn\na,1\nb,-1\nc,-1",
        "id,label,churn\na,gold,1\nb,gold,0\nc,plain,0",
        "id,Churn Score,Churn Reason,Churn Value\na,90,Price,1\nb,20,,0\nc,35,,0",
        "row,account,line,churn\n1,K1,a,1\n2,K2,b,0\n3,K3,c,0",
    ],
)
def test_churn_column_is_detected_from_its_values(write_file, table):
    assert get_churner_ids(api.load(write_file(CALLS_CSV.replace("01-05", "03-21")), write_file(table, "m.csv"))) == [
        "a"
    ]


@pytest.mark.parametrize(
    ("table", "option"),
    [
        ("id,status\na,1\nb,2\nc,2", "label"),
        ("id,stage\na,Gold\nb,Cancelled\nc,New", "label"),
        ("id,contract_end\na,2026-03-14\nb,2027-01-01\nc,2027-02-01", "left_on"),
        ("id,end_date\na,2026-03-14\nb,9999-12-31\nc,9999-12-31", "left_on"),
        ("id,target\na,1\nb,0\nc,0", "label"),
        ("id,dt_x\na,2026-03-14\nb,\nc,", "left_on"),
    ],
)
def test_possible_churn_column_blocks_inactivity_labels(write_file, table, option):
    files = write_file(CALLS_CSV), write_file(table, "m.csv")
    with pytest.raises(api.InputError, match=f'{option}=".*" or "none"'):
        api.load(*files)
    assert get_churner_ids(api.load(*files, **{option: "none"})) == ["a"]


def test_unrecognised_churn_values_require_the_left_option(write_file):
    files = write_file(CALLS_CSV), write_file("id,churn\na,K\nb,C\nc,K", "m.csv")
    with pytest.raises(api.InputError, match='left="C" or "K"'):
        api.load(*files)
    assert get_churner_ids(api.load(*files, left="C")) == ["b"]


@pytest.mark.parametrize(
    ("ids", "country", "expected_indices"),
    [
        (["+351 912 345 678", "912345678", "00351912345678", "912345679"], "", [0, 0, 0, 3]),
        (["(212) 555-0101", "1-212-555-0101", "+12125550101"], "", [0, 0, 0]),
        (["01713677049", "01712275373", "+491713677049"], "", [0, 1, 0]),
        (["912\u00a0345\u00a0678", "+351912345678"], "", [0, 0]),
        (["+39 06 6982 1234", "0669821234"], "IT", [0, 0]),
        (["+5511980001234", "01511980001234", "011980001234"], "55", [0, 0, 0]),
        (["+44 (0)7700 901547", "+447700901547", "0044 (0) 7700 901547", "44(0)7700901547"], "", [0, 0, 0, 0]),
        (["+44 (0)7700 901547", "07700901547", "+44 07700 901547"], "", [0, 0, 0]),
        (["+353 (01) 234 5678", "+35312345678"], "", [0, 0]),
        (["+39 (0)6 6982 1234", "+390669821234", "+39669821234"], "", [0, 0, 2]),
        (["07700900101", "7700900101"], "GB", [0, 0]),
        (["07700900101", "7700900101"], "", [0, 1]),
        (["+447700900101", "07700900101"], "none", [0, 1]),
        (["10.1.11.120", "10.11.1.120", "0012345678", "12345678"], "", [0, 1, 2, 3]),
        (["1", "1.0", "1.1"], "", [0, 1, 2]),
    ],
)
def test_only_formats_of_the_same_phone_number_are_merged(ids, country, expected_indices):
    assert find_id_aliases(pl.Series(ids), country).canonical_indices.tolist() == expected_indices


def test_serial_numbers_with_equal_suffixes_are_not_merged():
    suffixes = np.random.default_rng(0).integers(10**9, 10**10, 300)
    ids = pl.Series([f"{prefix}{suffix}" for prefix in ("", *"123456789") for suffix in suffixes])
    assert find_id_aliases(ids, "").canonical_indices.tolist() == list(range(len(ids)))


@pytest.fixture(scope="module")
def operator_files(tmp_path_factory):
    simulation = OperatorSimulation("contagion", seed=5, customer_count=800)
    directory = tmp_path_factory.mktemp("operator")
    return simulation.write_files(directory / "tidy"), simulation.write_files(directory / "untidy", raw_format=True)


def test_raw_export_gives_the_same_edges_and_churners_as_clean_files(operator_files):
    clean_project, (calls, customers) = api.load(*operator_files[0]), operator_files[1]
    with pytest.warns(api.ChurnscopeWarning) as caught_warnings:
        raw_project = api.load(customers.parent)
    assert get_edge_weights(raw_project) == get_edge_weights(clean_project)
    assert np.array_equal(raw_project.churn_times[:800], clean_project.churn_times[:800], equal_nan=True)
    assert raw_project.network.ids[:800].equals(pl.read_csv(customers)["msisdn"])
    warning_text = " ".join(str(warning.message) for warning in caught_warnings)
    assert f"service number set aside: {CALL_CENTRE}" in warning_text
    assert "(country BR)" in warning_text
    assert CALL_CENTRE in api.load(calls, customers, keep_services=True).network.ids
    first_id = clean_project.network.ids[0]
    assert raw_project.network.resolve_nodes([first_id, f"0{first_id[2:]}", f"+{first_id}"]) == [0, 0, 0]
    assert raw_project.network.search_nodes(f"0{first_id[2:]}", 5) == [0]


def test_command_prints_an_import_summary(operator_files, capsys):
    calls, customers = operator_files[1]
    assert main(["layout", *map(str, calls), "--members", str(customers)]) == 0
    churner_count = pl.read_csv(customers)["deactivation_date"].count()
    stderr = capsys.readouterr().err
    assert stderr.startswith("800 customers and ")
    assert f"{churner_count} churned, by column “deactivation_date”" in stderr


def test_full_length_service_number_creates_no_edges(write_file):
    numbers = [f"44770090{index:04}" for index in range(600)]
    rows = [f"{caller},{callee},2026-01-01 10:00" for caller, callee in pairwise(numbers)] * 2
    rows += [f"{number},448001234567,2026-01-02 10:00" for number in numbers]
    project = api.load(write_file("caller,callee,time\n" + "\n".join(rows)))
    assert (project.network.size, len(project.network.edges)) == (600, 599)


def test_office_extensions_are_imported_as_nodes(write_file):
    rows = [f"{201 + index % 3},44770090{index:04},2026-01-01 10:00" for index in range(40)]
    assert api.load(write_file("caller,callee,time\n" + "\n".join(rows))).network.size == 43


def test_duplicates_are_dropped_across_files_but_not_within_a_file(write_file):
    header, *rows = CALLS_CSV.splitlines()
    first_path = write_file("\n".join([header, rows[0], rows[1], rows[1]]), "1.csv")
    second_path = write_file("\n".join([header, rows[1], rows[2]]).replace(",", ";"), "2.csv")
    expected = {frozenset("ab"): 1, frozenset("bc"): 2, frozenset("ac"): 1}
    assert (
        get_edge_weights(api.load([first_path, second_path]))
        == get_edge_weights(api.load(first_path.parent))
        == expected
    )
    with pytest.raises(api.InputError, match="only one has a time column"):
        api.load([first_path, write_file("from,to\na,b", "3.csv")])


def test_sms_ignores_shortest_call_and_data_sessions_create_no_edge(write_file, tmp_path):
    path = write_file(
        "from,to,service,time,duration\na,b,VOICE,2026-01-01 10:00,3\n"
        "b,c,SMS,2026-01-01 11:00,0\na,apn,GPRS,2026-01-01 12:00,900\n"
    )
    api.save(api.load(path), tmp_path / "kept.churnscope")
    project = api.load(tmp_path / "kept.churnscope", shortest_call=5)
    assert list(get_edge_weights(project)) == [frozenset("bc")]
    assert "apn" not in project.network.ids


@pytest.mark.parametrize("invalid_date", ["2062-01-30", "1970-01-01", "2025-01-30", "2026-13-45"])
def test_one_invalid_date_is_skipped_with_a_warning(write_file, invalid_date):
    rows = ["from,to,time,duration", *generate_daily_calls(), f"m0,m3,{invalid_date}T10:00:00,oops"]
    with pytest.warns(api.ChurnscopeWarning, match="set aside|cannot be read"):
        project = api.load(write_file("\n".join(rows)))
    assert get_churner_ids(project) == []
    assert len(project.network.edges) == 6


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.csv", '{"rows": []}', "JSON"),
        ("a.txt", "digraph G {\na -> b\n}", "Graphviz"),
        ("a.txt", "nodedef>name VARCHAR\na\n", "GDF"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "not a readable xls workbook"),
    ],
)
def test_unsupported_format_is_named_in_the_error(write_file, name, content, format_name):
    with pytest.raises(api.InputError, match=format_name):
        api.load(write_file(content, name))


def test_pajek_partitions_and_vectors_are_columns(write_file):
    network_text = '*Network n\n*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n'
    attribute_text = "*Partition churn.clu\n*Vertices 2\n0\n1\n*Vector bill\n*Vertices 2\n2.5\n4\n"
    project = api.load(write_file(attribute_text + network_text, "a.paj"))
    assert get_churner_ids(project) == ["b"]
    assert project.network.columns["bill"].to_list() == [2.5, 4]


@pytest.mark.parametrize(("classes", "churn_class"), [("0,1,1", "0"), ("x,y,z", "y"), ("no,yes,no", "no")])
@pytest.mark.parametrize("export_format", ["graphml", "gexf", "networkx"])
def test_churn_class_round_trips(write_file, tmp_path, export_format, classes, churn_class):
    node_table = pl.DataFrame({"id": list("abc"), "label": classes.split(","), "class": [3, 1, 2]})
    project = api.load(write_file("from,to\na,b\nb,c"), node_table, left=churn_class)
    exported = api.to_networkx(project)
    if export_format != "networkx":
        api.export_network(project, exported := tmp_path / f"out.{export_format}")
        assert getattr(nx, f"read_{export_format}")(exported).nodes["a"].get("label", "a") == "a"
    reloaded = api.load(exported)
    assert get_churner_ids(reloaded) == get_churner_ids(project)
    assert reloaded.labels.to_text().equals(project.labels.to_text())


def test_too_many_classes_warn_and_overlong_cells_raise(write_file, tmp_path):
    node_table = pl.DataFrame({"id": ["a", *map(str, range(99))], "class": range(100)})
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        api.load(write_file("from,to\na,b"), node_table)
    assert any("over 64 classes" in str(warning.message) for warning in caught_warnings)
    with pytest.raises(api.InputError, match="cut short"):
        api.write_table(pl.DataFrame({"note": ["x" * 40_000]}), tmp_path / "list.xlsx")


@pytest.mark.parametrize("row_count", [40, 250_000])
def test_call_edges_match_a_polars_aggregation(row_count):
    rng = np.random.default_rng(row_count)
    columns = {name: rng.integers(0, row_count // 8, row_count) for name in ("caller", "callee", "duration")}
    calls = pl.DataFrame(columns).with_columns(time=1_767_225_600)
    project = api.load(calls, directed=True, strength_by="duration")
    non_self_calls = calls.filter(pl.col("caller") != pl.col("callee"))
    totals = non_self_calls.group_by("caller", "callee").agg(pl.sum("duration"))
    assert set(build_edge_table(project.network).cast(pl.Int64).rows()) == set(totals.rows())


def test_spreadsheet_serial_dates_with_durations_require_number_times(write_file):
    path = write_file("from,to,began,duration\na,b,46095.4,12\nb,c,46096.5,40")
    with pytest.raises(api.InputError, match="number_times"):
        api.load(path)
    assert len(api.load(path, number_times="days").calls.records) == 2
    with pytest.raises(api.InputError, match="no rows"):
        api.load(write_file("p,q,date,duration"))


@pytest.mark.parametrize(
    "text",
    [
        "from,to,time,duration_ms\na,b,2026-03-14 09:30:15,734000",
        "from,to,time,duration,billsec\na,b,14-MAR-26 09.30.15.000000 AM,750,734",
        "from,to,time,duration\na,b,2026-03-14 09:30:15,00h12m14s",
        "5550101|5550102|20260314|093015|734\n5550102|5550103|20260315|093015|7",
    ],
)
def test_telephony_time_and_duration_formats_are_parsed(write_file, text):
    record = api.load(write_file(text)).calls.records[0]
    assert (record["time"], record["duration"]) == (1_773_480_615, 734)


def test_endpoints_follow_a_leading_time_column(write_file):
    pairs = np.random.default_rng(0).integers(1, 40, (500, 2))
    path = write_file(
        "\n".join(f"{20 * index} {source} {target}" for index, (source, target) in enumerate(pairs)), "tij.dat"
    )
    with pytest.raises(api.InputError, match='time="column 1"'):
        api.load(path)
    assert api.load(path, time="column 1").network.size == 39


def test_date_order_is_inferred_across_files(write_file):
    write_file("from,to,date\na,b,25/02/2026", "1.csv")
    path = write_file("from,to,date\na,b,01/03/2026", "2.csv")
    assert np.ptp(api.load(path.parent).calls.records["time"]) == 4 * 86_400


def test_full_width_digits_equal_ascii_digits(tmp_path):
    tables = {
        "ties.csv": "source,target,weight\n101,102,2\n{one}02,103,{one}5\n103,104,4\n",
        "members.csv": "id,arpu\n101,{one}2.5\n{one}02,30\n103,7\n104,9\n",
    }
    networks = []
    for one in "1１":
        for name, text in tables.items():
            (tmp_path / name).write_text(text.format(one=one), encoding="utf-8")
        networks.append(api.load(tmp_path / "ties.csv", tmp_path / "members.csv").network)
    expected, actual = networks
    # As with phone numbers, a member keeps one of the spellings in the files.
    assert actual.ids.str.normalize("NFKC").to_list() == ["101", "102", "103", "104"]
    assert actual.edges.forward.tolist() == [2, 15, 4]
    assert actual.columns.equals(expected.columns)
