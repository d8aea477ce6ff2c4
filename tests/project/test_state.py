"""Immutability of a project's arrays, and their reindexing after graph edits."""

from dataclasses import is_dataclass, replace

import numpy as np
import pytest

from desktop_app import api
from desktop_app.loading import samples
from desktop_app.model.synthetic import CallSampleOptions
from desktop_app.project import edits, graph_edits
from desktop_app.project.state import NODE_SET_FIELDS, NODE_VALUE_FIELDS


def iter_arrays(value):
    """Yield every array reachable from `value`, including cached properties."""
    if isinstance(value, np.ndarray):
        yield value
    elif is_dataclass(value) or isinstance(value, tuple):
        for part in value if isinstance(value, tuple) else vars(value).values():
            yield from iter_arrays(part)


def test_project_arrays_are_read_only(tmp_path):
    project = edits.ensure_layout(samples.generate_call_sample(CallSampleOptions(60, 40)))
    project = edits.set_baseline(edits.hide_label_sample(project, 0.2), 3, 0.5)
    api.save(project, tmp_path / "a.churnscope")
    for variant in (project, api.load(tmp_path / "a.churnscope")):
        api.spread(variant)
        arrays = list(iter_arrays(variant))
        assert len(arrays) > 18
        for array in arrays:
            with pytest.raises(ValueError, match="read-only"):
                array[...] = array


def test_per_node_fields_are_reindexed_after_graph_edits():
    values = dict.fromkeys(NODE_VALUE_FIELDS, np.arange(12) / 100)
    sets = dict.fromkeys(NODE_SET_FIELDS, np.array([1, 2, 7]))
    project = replace(api.sample("friends"), **values, **sets)
    project = graph_edits.add_node(graph_edits.remove_node(project, 2), (0, 0))
    for name in NODE_VALUE_FIELDS:
        expected = [0, 0.01, *np.arange(3, 12) / 100, np.nan]
        assert getattr(project, name) == pytest.approx(expected, nan_ok=True)
    for name in NODE_SET_FIELDS:
        assert getattr(project, name).tolist() == [1, 6]
