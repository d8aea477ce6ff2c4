"""Import counts and results on the public data sets."""

import csv

import pytest

from desktop_app import api
from desktop_app.model.evaluate.homophily import measure_homophily
from tests.support.public_data import DATA_DIRECTORY, load_public_network

pytestmark = pytest.mark.skipif(not DATA_DIRECTORY.exists(), reason="the public data is not here")
INDEX_PATH = DATA_DIRECTORY / "files" / "index.tsv"
INDEX_ROWS = list(csv.DictReader(INDEX_PATH.read_text().splitlines(), delimiter="\t")) if INDEX_PATH.exists() else []


@pytest.mark.parametrize("row", INDEX_ROWS, ids=[row["file"] for row in INDEX_ROWS])
def test_node_and_edge_counts_match_the_index(row):
    project = api.load(DATA_DIRECTORY / "files" / row["file"])
    assert (project.network.size, len(project.network.edges)) == (int(row["members"]), int(row["ties"]))
    assert project.file_xy is not None or "positions" not in row["notes"]


def test_student_homophily_matches_reference_values():
    project = load_public_network("student-churn")
    result = measure_homophily(project.network, project.labels)
    measures = (result.connectance, result.dyadicity, result.heterophilicity)
    assert measures == pytest.approx((0.001014031, 2.152641, 0.9110363), rel=1e-6)


def test_shuffled_student_labels_give_auc_near_half():
    table, _ = api.evaluate(load_public_network("student-churn"), ["flat", "auto"], shuffle_labels=True)
    assert (table["auc"] - 0.5).abs().max() < 0.06
