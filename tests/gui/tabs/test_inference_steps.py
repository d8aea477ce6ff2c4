"""The displayed steps of each inference method, against manual calculation."""

import re
from itertools import pairwise

import networkx as nx
import numpy as np
import polars as pl
import pytest
from PySide6.QtTest import QTest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.inference import get_class_probabilities, get_observed_data, get_sweep_trace
from desktop_app.gui.tabs.infer.psi_table import PsiTable
from desktop_app.model.inference.tabular.provenance import find_contributing_nodes
from desktop_app.project import edits
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.style.theme import LIGHT, parse_rgb
from tests.support.simulated_user import LEFT_BUTTON


def open_infer_tab(open_window, sample, **settings):
    user = open_window(edits.apply_settings(api.sample(sample), **settings))
    user.select_tab("infer")
    return user


def get_calculation(user):
    return user.window.lower_pane.formula.worked_example


def test_entered_probability_is_used_by_wvrn(open_window):
    user = open_infer_tab(open_window, "probabilities")
    user.click_canvas("G")
    assert "P(churned) = (0.9 + 0.2 + 0.1 + 0.4 + 0.8) / 5 = 0.480" in get_calculation(user)
    original_colour = user.get_node_colour("B")
    user.click_canvas("B")
    user.fill_field("probability", "70")
    assert parse_rgb(user.get_node_colour("B"))[0] > parse_rgb(original_colour)[0] + 40
    user.click_canvas("H")
    user.select_option("label", "a probability")
    user.click_canvas("G")
    assert get_calculation(user).endswith("= 0.580") and user.project.labels.fixed_probabilities[7] == 0.5


@pytest.mark.parametrize("procedure", ["iterative", "gibbs"])
@pytest.mark.parametrize("sample", ["two-unknowns", "karate"])
def test_node_update_follows_from_the_previous_state(procedure, sample):
    project = edits.apply_settings(api.sample(sample), method=f"wvrn+{procedure}")
    analysis, graph = (
        Analysis(project),
        nx.Graph(zip(project.network.edges.sources, project.network.edges.targets, strict=True)),
    )
    known_codes, states = project.visible_labels.codes, get_sweep_trace(analysis).states
    for previous, state in pairwise(states):
        if (update := state.update) is None:
            continue
        labels = np.maximum(known_codes, previous.codes)
        votes = [sum(labels[neighbour] == code for neighbour in graph[update.node]) for code in (0, 1)]
        assert update.votes.tolist() == votes
        assert np.flatnonzero(state.codes != previous.codes).tolist() in ([], [update.node])
        if sum(votes):
            first_class_share = votes[0] / sum(votes)
            assert update.probabilities == pytest.approx([first_class_share, 1 - first_class_share])
            assert update.new_code == (
                first_class_share < 0.5 if update.variate is None else update.variate >= first_class_share
            )
    result = api.infer(project).drop("id", "known", "predicted").to_numpy()
    assert get_class_probabilities(analysis, len(states)) == pytest.approx(result)
    is_unlabelled, final_state = known_codes < 0, states[-1]
    if procedure == "iterative":
        assert (final_state.codes == result.argmax(axis=1))[is_unlabelled].all()
    else:
        assert (final_state.sample_counts[is_unlabelled].sum(axis=1) == 500).all()
        assert final_state.sample_counts[is_unlabelled] / 500 == pytest.approx(result[is_unlabelled], abs=0.15)


def test_gibbs_shows_the_update_the_sample_and_a_converging_trace(open_window):
    user = open_infer_tab(open_window, "two-unknowns", method="wvrn+gibbs")
    user.press_keys("Home", ".")
    assert user.canvas.frame.caption.status == "Sweep 1 · burn-in · F's turn"
    assert "D blue, E blue, G has no label, I green" in get_calculation(user)
    assert "2 for blue and 1 for green, so 67% blue, 33% green" in get_calculation(user)
    draw, sampled_class = re.search(r"draw, (0\.\d+),.*: (\w+)\.$", get_calculation(user)).groups()
    assert sampled_class == ("blue" if float(draw) < 2 / 3 else "green")
    _, green, blue = parse_rgb(user.get_node_colour("F"))
    assert (blue > green) == (sampled_class == "blue") and user.get_node_colour("G") == LIGHT.canvas
    user.press_keys("End", ",")
    chart = user.workspace.run_query(lambda presenter: presenter.build_chart("convergence")).value
    final_values = {line.name: line.y[-1] for line in chart.lines}
    assert (final_values["F"], final_values["G"]) == pytest.approx((12 / 19, 10 / 19), abs=0.06)


def test_belief_on_a_chain_shows_messages_that_multiply_to_the_belief(open_window):
    user = open_infer_tab(open_window, "chain")
    assert "assumes that like attracts like" in user.visible_text
    user.click_canvas("B")
    tags = {(edge_tag.sender, edge_tag.receiver): edge_tag.text for edge_tag in user.canvas.frame.markers.edge_tags}
    # Each edge retains 0.6 of a message's distance from 0.5.
    assert [tags[0, 1], tags[1, 2], tags[2, 3], tags[2, 1]] == ["0.80", "0.68", "0.61", "0.39"]
    assert "blue 0.5 × 0.8 × 0.392 = 0.157; green 0.5 × 0.2 × 0.608 = 0.0608" in get_calculation(user)
    assert get_calculation(user).endswith(f"{0.1568 / (0.1568 + 0.0608):.3f}")
    tag_point = user.get_point("A") + (user.get_point("B") - user.get_point("A")) * 0.6
    assert (
        user.capture_pixels()[tag_point.y() - 6, tag_point.x(), 2]
        > user.capture_pixels()[tag_point.y() - 6, tag_point.x(), 0] + 50
    )
    user.fill_field(user.window.findChild(PsiTable).cells[0, 1], "6.4")
    assert user.project.infer.psi == "1.6,6.4;6.4,1.6" and "P(green)" in get_calculation(user)
    expected = api.infer(api.sample("chain"), psi="0.2 0.8; 0.8 0.2")["p_green"][1]
    assert get_calculation(user).endswith(f"{expected:.3f}")
    user.click_button("Learn it")
    assert "P(blue)" in get_calculation(user)


@pytest.mark.parametrize("psi", ["1,2;3,4", "1,0;0,1", "1,2,3", "a", "1,1,1;1,1,1;1,1,1"])
def test_invalid_psi_is_rejected(psi):
    with pytest.raises(api.InputError, match="psi"):
        api.infer(api.sample("chain"), psi=psi)


def test_feature_cell_highlights_its_contributing_nodes(open_window):
    user = open_infer_tab(open_window, "bank", method="flat")
    view = user.window.lower_pane.results.table_view
    assert view.table.drop("label").equals(api.features(user.project).drop("id"))
    cell = view.model().index(6, view.table.get_column_index("count_churned"))
    view.scrollTo(cell)
    QTest.mouseClick(view.viewport(), LEFT_BUTTON, pos=view.visualRect(cell).center())
    user.wait_until_idle()
    assert "For G it is 3, from the 3 members lit" in user.visible_text
    assert user.canvas.frame.markers.legend_title == "count_churned"
    highlighted = [name for name in "ABCDEFHIJ" if min(parse_rgb(user.get_node_colour(name))) < 150]
    assert highlighted == ["C", "D", "I"]


def test_mean_cell_lists_the_values_that_it_averages(open_window):
    node_table = pl.DataFrame({"id": list("01234"), "label": [None, *"abab"], "age": [70, 20, None, 30, 55]})
    user = open_window(api.load(nx.star_graph(4), node_table))
    user.select_tab("infer")
    user.select_option("family", "Logistic regression on features")
    view = user.window.lower_pane.results.table_view
    cell = view.model().index(0, view.table.get_column_index("mean_age"))
    view.scrollTo(cell)
    QTest.mouseClick(view.viewport(), LEFT_BUTTON, pos=view.visualRect(cell).center())
    user.wait_until_idle()
    assert "it is 35, averaged from the 3 members lit: 20, 30, 55." in user.visible_text


def test_feature_is_independent_of_non_contributing_labels():
    project = api.sample("bank")
    observed_data, table = get_observed_data(Analysis(project)), api.features(project)
    for flipped_node in range(10):
        if project.labels.is_known[flipped_node]:
            changed_table = api.features(edits.set_label(project, flipped_node, 1 - project.labels.codes[flipped_node]))
            for name in ("share_churned", "share2_churned", "relaxation_churned"):
                for node in set(range(10)) - {flipped_node}:
                    if flipped_node not in find_contributing_nodes(observed_data, name, node):
                        assert changed_table[name][node] == pytest.approx(table[name][node], abs=0.01)


def test_table_and_canvas_agree_on_an_undecided_node(open_window):
    user = open_infer_tab(open_window, "two-unknowns", method="wvrn+none")
    user.press_keys("Ctrl+T")
    assert (
        user.canvas.frame.markers.format_annotation(6)
        == user.window.node_table.table_view.table["predicted"][6]
        == "undecided"
    )
    assert user.get_node_colour("G") == LIGHT.line


def test_numeric_classes_are_described_with_a_class_prefix(open_window):
    node_table = pl.DataFrame({"id": list("1234"), "label": [1, 1, 2, 3]})
    user = open_window(api.load(nx.star_graph(4), node_table))
    user.select_tab("infer")
    user.select_option("family", "Relational neighbour classifier")
    user.select_option("procedure", "One pass")
    user.click_canvas("0")
    assert "2 of 4 known neighbours in class 1 = 0.5" in get_calculation(user)


def test_wrapped_calculation_ends_with_its_result(app):
    lines = TextStyle(13).wrap_eliding_middle("Ana: " + "(1 − 0.4) " * 90 + "= 0.123", 300, 2)
    assert len(lines) == 2 and lines[0].startswith("Ana:") and lines[1].endswith("= 0.123")
