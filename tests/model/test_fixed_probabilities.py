"""Labels that are specified as fixed probabilities."""

import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.inference import get_observed_data
from desktop_app.model.inference.collective import belief
from desktop_app.model.inference.methods import METHODS
from desktop_app.project import edits

STAR_EDGES = pl.DataFrame({"from": ["G"] * 5, "to": list("ABCDE")})


@pytest.mark.parametrize(
    "text",
    [
        "id,label\nA,0.9\nB,0.2\nC,0.1\nD,0.4\nE,0.8\nG,\n",
        "id;churn\nA;0,9\nB;0,2\nC;0,1\nD;0,4\nE;0,8\nG;NA\n",
        "id,Churn\nA,90%\nB,20%\nC,10%\nD,40%\nE,80%\n",
        "id,churn\nA,yes\nB,no\nC,0.1\nD,.5\nE,0.8\n",
    ],
)
def test_five_neighbours_match_the_textbook_example(tmp_path, text):
    (node_path := tmp_path / "members.csv").write_text(text)
    table = api.infer(STAR_EDGES, members=node_path, method="wvrn+none")
    assert table.filter(id="G")["p_churned"].item() == pytest.approx(0.48)
    assert table.filter(id="E").select("known", "p_churned").row(0) == ("0.8", 0.8)


@pytest.mark.parametrize("invalid_cell", ["#DIV/0!", "about 0.9", "inf"])
def test_invalid_cell_in_a_probability_column_is_rejected(invalid_cell):
    node_table = pl.DataFrame({"id": list("ABCD"), "churn": ["0.2", invalid_cell, "0.1", "0.4"]})
    with pytest.raises(api.InputError, match=r"row 2, column “churn”.* is not a probability"):
        api.load(STAR_EDGES, node_table)


def test_long_column_of_distinct_values_is_imported_as_probabilities():
    probabilities = np.linspace(0.01, 0.99, 200)
    project = api.load(nx.path_graph(200), pl.DataFrame({"id": range(200), "label": probabilities}))
    assert project.labels.fixed_probabilities == pytest.approx(probabilities) and not project.labels.has_churned.any()


@pytest.mark.parametrize("method", [name for name in METHODS if "+" in name or name in ("belief", "poisson")])
def test_relational_methods_use_fixed_probabilities_without_changing_them(method):
    def infer_probabilities(fixed_probability):
        project = edits.set_churn_probability(api.sample("probabilities"), 0, fixed_probability)
        return api.infer(project, method=method)["p_churned"]

    low, high = infer_probabilities(0.6), infer_probabilities(0.95)
    assert (low[0], high[0]) == (0.6, 0.95) and low[6] != high[6]


def test_belief_with_fixed_probabilities_matches_enumeration():
    node_table = pl.DataFrame({"id": ["0", "3"], "label": [0.9, 0.3]})
    observed_data = get_observed_data(Analysis(api.load(nx.path_graph(4), node_table)))
    psi, prior = np.array([[0.8, 0.2], [0.2, 0.8]]), np.array([0.4, 0.6])
    left_message, right_message = psi @ (0.1, 0.9), psi @ (0.7, 0.3)
    joint = np.zeros((2, 2))
    for left_class, right_class in itertools.product(range(2), repeat=2):
        joint[left_class, right_class] = (
            prior[left_class]
            * prior[right_class]
            * left_message[left_class]
            * psi[left_class, right_class]
            * right_message[right_class]
        )
    *_, last_round = belief.run_belief_propagation(observed_data, psi)
    assert last_round.estimate == pytest.approx(np.array([joint.sum(1), joint.sum(0)]) / joint.sum())


@pytest.mark.parametrize("suffix", [".churnscope", ".graphml", ".gexf"])
def test_probabilities_are_saved_and_exported(tmp_path, suffix):
    project, path = api.sample("probabilities"), tmp_path / f"given{suffix}"
    (api.save if suffix == ".churnscope" else api.export_network)(project, path)
    assert api.infer(path, method="wvrn+none").equals(api.infer(project))


def test_hidden_fixed_probability_is_not_observed():
    labels = api.sample("probabilities").labels.hide_nodes(np.array([0]))
    assert np.isnan(labels.fixed_probabilities[0]) and not labels.one_hot[0].any()
