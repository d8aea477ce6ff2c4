"""Presenters and frame composition."""

from dataclasses import replace

import numpy as np
import pytest

from desktop_app.analysis.context import Analysis
from desktop_app.loading.samples import load_sample
from desktop_app.project import edits
from desktop_app.project.view import TabId, View
from desktop_app.scene.compose import compose_frame
from desktop_app.scene.frame.frame import AnimatedMessages
from desktop_app.scene.style.theme import LIGHT
from desktop_app.scene.tabs import create_presenter
from tests.scene.builders import build_path_subgraph


@pytest.fixture(scope="module")
def analysis():
    return Analysis(edits.ensure_layout(load_sample("bank")))


@pytest.mark.parametrize("tab", TabId)
def test_every_tab_composes_a_frame_and_implements_its_charts(analysis, tab):
    presenter = create_presenter(analysis, View(tab=tab, selected=0), LIGHT)
    markers = compose_frame(presenter).markers
    assert len(markers.style_indices) == analysis.project.network.size
    assert markers.style_indices.max() < len(markers.palette)
    for chart_id in presenter.chart_titles:
        chart = presenter.build_chart(chart_id)
        assert chart is None or chart.title


def test_names_can_be_hidden(analysis):
    presenter = create_presenter(analysis, View(), LIGHT)
    assert presenter.describe_nodes(np.arange(2)) == ", ".join(analysis.project.network.names[:2])
    assert replace(presenter, show_names=False).describe_nodes(np.arange(2)) == "2 members"


def test_messages_go_only_from_changed_nodes_to_eligible_receivers():
    network = build_path_subgraph(np.zeros((4, 2))).network
    changes, can_receive = np.array([0, 1.0, 0, 0]), np.array([False, True, True, True])
    messages = AnimatedMessages.from_changes(network, changes, np.ones(6), can_receive, str)
    assert (messages.senders.tolist(), messages.receivers.tolist(), messages.colours) == ([1], [2], ["1"])
