"""Reading files of ids to exclude, and matching the ids to nodes."""

from pathlib import Path

import polars as pl
import pytest

from desktop_app import api
from desktop_app.files.readers.exclusion_lists import find_excluded_nodes, match_excluded_ids, read_excluded_ids


def build_network(ids, **columns):
    edges = pl.DataFrame({"from": ids[:-1], "to": ids[1:]})
    return api.load(edges, pl.DataFrame({"id": ids} | columns)).network


NETWORKS = {
    "integers": build_network([str(index) for index in range(60)], age=list(range(20, 80))),
    "codes": build_network([f"C{index:03}" for index in range(60)], customer_no=list(range(500, 560))),
    "names": build_network(["Ana", "Bo", "Cy", "Di Li"]),
    "phones": build_network([f"+55119876500{index:02}" for index in range(60)]),
    "overlap": build_network([str(index) for index in range(60)], customer_no=list(range(50, 110))),
}
TEN_IDS = [f"C{index:03}" for index in range(10)]


def read_ids(tmp_path, network_name, text, suffix=".csv"):
    (path := tmp_path / f"exclude{suffix}").write_text(text, "utf-8")
    return sorted(read_excluded_ids(path, NETWORKS[network_name], "BR"))


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
@pytest.mark.parametrize(
    ("network_name", "text", "expected"),
    [
        ("integers", ",customer_id\n0,41\n1,42\n2,43\n", ["41", "42", "43"]),
        ("integers", ",customer_id\n7,41\n19,900\n", ["41", "900"]),
        ("integers", ",customer_id\n0,901\n1,902\n", ["901", "902"]),
        ("integers", ",customer_id\n,41\n1,42\n2,43\n", ["41", "42", "43"]),
        ("integers", "Unnamed: 0,who\n0,41\n5,42\n", ["41", "42"]),
        ("integers", ",0\n0,41\n1,42\n", ["41", "42"]),
        ("integers", "rank,id,age,agent_id\n1,41,30,7\n2,42,31,8\n", ["41", "42"]),
        ("integers", "1,41\n2,42\n3,43\n", ["41", "42", "43"]),
        ("integers", "1\n2\n3\n", ["1", "2", "3"]),
        ("integers", "id,reason\n1,fraud\n2,died\n", ["1", "2"]),
        ("integers", "1,2,3,900\n", ["1", "2", "3", "900"]),
        ("integers", "41 42 43\n", ["41", "42", "43"]),
        ("integers", "customer_id,partner_id\n41,51\n42,\n", ["41", "42", "51"]),
        *(("codes", separator.join(TEN_IDS), TEN_IDS) for separator in (",", "; ", " ", "\t")),
        ("codes", "C001\nC002,C003\nC004,C005,C999\n", [*TEN_IDS[1:6], "C999"]),
        ("codes", "C001,C002\nC003,C004\n", TEN_IDS[1:5]),
        ("codes", "id,customer_no\nC001,\n,502\n,900\n", ["900", "C001", "C002"]),
        ("codes", "id,customer\n1,C001\n2,C002\n", ["C001", "C002"]),
        ("codes", "C999\nC001\n", ["C001", "C999"]),
        ("codes", "X-77\nC001\n", ["C001", "X-77"]),
        ("codes", "C998\nC999\n", ["C998", "C999"]),
        ("codes", "C001,fraud\nC999,phone\n", ["C001", "C999"]),
        ("codes", ",reason\nC001,fraud\nC002,died\n", ["C001", "C002"]),
        ("codes", "Do not call\nc001\n", ["C001"]),
        ("codes", "id\n", []),
        ("names", "Zed\nBo\nDi Li\n", ["Bo", "Di Li", "Zed"]),
        ("names", "Ana\n", ["Ana"]),
        ("names", "id,agent\nAna,Bo\n", ["Ana"]),
        ("phones", "(11) 98765-0001\n11 90000 0001\n", ["+5511987650001", "11 90000 0001"]),
        ("overlap", "customer_no\n55\n100\n", ["5", "50"]),
        ("overlap", "id\n55\n", ["55"]),
    ],
)
def test_every_id_and_nothing_else_is_read(tmp_path, network_name, text, expected, suffix):
    assert read_ids(tmp_path, network_name, text, suffix) == expected


@pytest.mark.parametrize(
    ("network_name", "text", "message"),
    [
        ("integers", "rank\n1\n2\n", "none of its columns"),
        ("codes", "date,amount\n2026-01-01,3.5\n2026-01-02,4.5\n", "none of its columns"),
        ("integers", "41,30\n45,33\n", "Add a header row"),
        ("integers", "id,customer_id\n1,41\n2,42\n", "row numbers or ids"),
        ("overlap", "55\n100\n", "another's “customer_no”"),
        ("phones", "phone\n5.51199E+12\n", "rounded"),
    ],
)
def test_ambiguous_file_is_rejected_with_the_cause(tmp_path, network_name, text, message):
    with pytest.raises(api.InputError, match=rf"exclude\.csv.*{message}"):
        read_ids(tmp_path, network_name, text)


def test_a_data_frame_and_a_workbook_are_read(tmp_path):
    table = pl.DataFrame({"index": [0, 1], "customer_id": [41, 42]})
    table.write_excel(tmp_path / "exclude.xlsx")
    for source in (table, tmp_path / "exclude.xlsx"):
        assert read_excluded_ids(source, NETWORKS["integers"], "").to_list() == ["41", "42"]


def test_an_id_or_customer_number_matches_once_its_customer_exists():
    ids = pl.Series(["C100", "900", "C777"])
    assert match_excluded_ids(ids, NETWORKS["codes"], "").tolist() == [-1, -1, -1]
    updated_network = build_network(["C001", "C100", "C101", "C102"], customer_no=[1, 2, 900, 900])
    assert match_excluded_ids(ids, updated_network, "").tolist() == [1, 2, -1]
    assert find_excluded_nodes(ids, updated_network, "").tolist() == [1, 2, 3]


@pytest.mark.parametrize("country", ["", "GB"])
@pytest.mark.parametrize("prefix", ["+44", "44", "0"])
def test_phone_number_with_a_trunk_prefix_matches(tmp_path, prefix, country):
    network = build_network([f"{prefix}77009015{index}" for index in range(40, 50)])
    (path := tmp_path / "exclude.csv").write_text("MSISDN\n+44 (0)7700 901547\n")
    assert read_excluded_ids(path, network, country).to_list() == [f"{prefix}7700901547"]


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "parquet"])
def test_exported_contact_list_excludes_exactly_its_customers(tmp_path, suffix):
    project = api.sample("friends")
    table, settings = api.contacts(project, start="Alex", budget=3)
    api.write_table(table, path := tmp_path / f"list.{suffix}", settings)
    assert set(read_excluded_ids(path, project.network, "")) == set(table["id"])


@pytest.mark.parametrize("suffix", [".xls", ".ods"])
def test_every_sheet_of_an_xls_or_ods_workbook_is_read(suffix):
    """The first sheet has a title, a header, a numeric cell and a text cell; the second has only numeric cells."""
    path = Path(__file__).parents[1] / "fixtures" / f"exclusions{suffix}"
    network = NETWORKS["phones"]
    assert sorted(read_excluded_ids(path, network, "BR")) == network.ids[1:5].to_list()
