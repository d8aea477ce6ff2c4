"""Project file round trips, validation and atomic writes."""

import json
import subprocess
import sys
import time
import zipfile
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_app import api
from desktop_app.loading import samples
from desktop_app.model.core.errors import InputError
from desktop_app.model.synthetic import CallSampleOptions
from desktop_app.project import edits, graph_edits
from desktop_app.project.column_roles import get_schema
from desktop_app.project.state import Project
from desktop_app.project.view import View
from desktop_app.storage import project_file

FORMAT_1_PATH = Path(__file__).parents[1] / "fixtures" / "format-1" / "small.churnscope"


def to_comparable(value):
    """Convert `value` recursively to built-in types that support ==."""
    if isinstance(value, Project):
        # Saving completes the schema, so compare the complete one. The fitted results have their own tests.
        value = replace(value, schema=get_schema(value), stored_results=None, stored_project=None)
    if is_dataclass(value):
        return {field.name: to_comparable(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return repr(value.tolist())
    if isinstance(value, pl.DataFrame):
        return value.schema, value.rows()
    return value.to_list() if isinstance(value, pl.Series) else value


NODE_INDICES, FRACTIONS = st.integers(0, 5), st.floats(0, 1)
EDITS = st.one_of(
    st.tuples(st.just(graph_edits.add_node), st.tuples(FRACTIONS, FRACTIONS)),
    st.tuples(st.just(graph_edits.remove_node), NODE_INDICES),
    st.tuples(st.just(graph_edits.rename_node), NODE_INDICES, st.text(max_size=6)),
    st.tuples(st.just(graph_edits.set_edge_weight), st.integers(0, 2), st.integers(3, 5), FRACTIONS),
    st.tuples(st.just(graph_edits.remove_edge), NODE_INDICES, NODE_INDICES),
    st.tuples(st.just(edits.toggle_seed_node), NODE_INDICES),
    st.tuples(st.just(edits.set_baseline), NODE_INDICES, FRACTIONS),
    st.tuples(st.just(edits.set_label_by_name), NODE_INDICES, st.text(min_size=1, max_size=3)),
    st.tuples(st.just(edits.move_node), NODE_INDICES, st.tuples(FRACTIONS, FRACTIONS)),
    st.tuples(st.just(edits.hide_label_sample), FRACTIONS),
    st.tuples(st.just(edits.set_weight_mapping), st.sampled_from(["equal", "share"])),
    st.tuples(st.just(lambda project, beta: edits.apply_settings(project, beta=beta)), FRACTIONS),
)


@given(st.lists(EDITS, max_size=6), NODE_INDICES)
def test_edited_project_round_trips(tmp_path_factory, edit_sequence, selected):
    project, view = api.sample("friends"), View("act", 2, selected=selected)
    for edit, *arguments in edit_sequence:
        project = edit(project, *arguments)
    project_file.save_project(project, view, path := tmp_path_factory.mktemp("saved") / "a.churnscope")
    loaded, loaded_view = project_file.load_project(path)
    assert (to_comparable(loaded), loaded_view) == (to_comparable(project), view)
    assert api.spread(loaded).equals(api.spread(project))


def test_call_records_and_test_network_round_trip(tmp_path):
    project = samples.generate_call_sample(CallSampleOptions(60, 40))
    project = replace(project, test_project=api.sample("karate"))
    api.save(project, path := tmp_path / "calls.churnscope")
    assert to_comparable(api.load(path)) == to_comparable(project)
    assert len(api.load(path, reciprocal=True).network.edges) < len(project.network.edges)


def copy_with_modified_part(path, part_name, transform):
    with zipfile.ZipFile(FORMAT_1_PATH) as source, zipfile.ZipFile(path, "w") as destination:
        for part in source.namelist():
            destination.writestr(part, transform(source.read(part)) if part == part_name else source.read(part))
    return path


def test_save_requires_the_project_suffix(tmp_path):
    with pytest.raises(InputError, match=r"ends in \.churnscope"):
        api.save(api.sample("friends"), tmp_path / "p.zip")
    assert not list(tmp_path.iterdir())


def test_newer_format_version_is_reported(tmp_path):
    def increment_version(text):
        return json.dumps(json.loads(text) | {"version": project_file.FORMAT_VERSION + 1})

    with pytest.raises(InputError, match="newer Churnscope"):
        api.load(copy_with_modified_part(tmp_path / "a.churnscope", "project.json", increment_version))


@pytest.mark.parametrize("part", ["second.bin", "labels.bin", "starters.bin", "calls.bin"])
def test_out_of_range_node_indices_are_reported_as_corruption(tmp_path, part):
    with pytest.raises(InputError, match="damaged"):
        api.load(copy_with_modified_part(tmp_path / "a.churnscope", part, lambda data: b"\x7f" * len(data)))


WRITE_STATEMENTS = {
    "a.churnscope": "api.save(project, path, force=True)",
    "a.csv": "api.write_table(api.spread(project), path)",
    "a.graphml": "api.export_network(project, path)",
}


def start_writer_process(path, setup_code):
    script = f"""
import os, pathlib, signal, sys, time
from desktop_app import api
project, path = api.sample("friends"), pathlib.Path(sys.argv[1])
{setup_code}
{WRITE_STATEMENTS[path.name]}"""
    path.write_bytes(b"earlier")
    return subprocess.Popen([sys.executable, "-c", script, path], stderr=subprocess.PIPE)


@pytest.mark.parametrize("name", WRITE_STATEMENTS)
def test_kill_during_write_preserves_the_existing_file(tmp_path, name):
    with start_writer_process(tmp_path / name, "os.fsync = lambda file: time.sleep(60)") as process:
        while process.poll() is None and not any(
            temporary_path.stat().st_size for temporary_path in tmp_path.glob(".*")
        ):
            time.sleep(0.01)
        assert process.poll() is None
        process.kill()
    assert (tmp_path / name).read_bytes() == b"earlier"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("name", WRITE_STATEMENTS)
def test_full_disk_preserves_the_existing_file_and_leaves_no_temporary_file(tmp_path, name):
    setup_code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    _, stderr = start_writer_process(tmp_path / name, setup_code).communicate()
    assert b"could not be written" in stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: b"earlier"}
