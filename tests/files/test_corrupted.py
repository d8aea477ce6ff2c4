"""A corrupted file either loads or raises an InputError that names the file."""

import gzip
import random

import networkx as nx
import pytest

from desktop_app import api
from desktop_app.files.writers.graphs import build_edge_table
from desktop_app.model.core.errors import InputError

INJECTED_BYTES = [b"\0", b"\xff", b'"', b",", b"\n", b"<", b"]", b"-1", b"nan", b"1e999", b"9" * 25, b";"]
SUFFIXES = ["csv", "calls.csv", "csv.gz", "xlsx", "parquet", "graphml", "gexf", "gml", "net", "churnscope"]


def write_sample(path):
    project, suffix = api.sample("friends"), path.name.partition(".")[2]
    if suffix == "calls.csv":
        path.write_text("caller;callee;date;duration\n" + "a;b;25/03/2026 10:00;1,5\n" * 5)
    elif suffix == "csv.gz":
        path.write_bytes(gzip.compress(build_edge_table(project.network).write_csv().encode()))
    elif suffix in ("csv", "xlsx", "parquet"):
        api.write_table(build_edge_table(project.network), path)
    elif suffix in ("gml", "net"):
        (nx.write_gml if suffix == "gml" else nx.write_pajek)(nx.karate_club_graph(), path)
    else:
        (api.save if suffix == "churnscope" else api.export_network)(project, path)


def apply_random_corruption(data, rng):
    offset = rng.randrange(len(data))
    return rng.choice(
        [
            data[:offset],
            data[:offset] + data[offset + rng.randrange(1, 40) :],
            data[:offset] + rng.choice(INJECTED_BYTES) + data[offset:],
            data[:offset] + rng.randbytes(1) + data[offset + 1 :],
        ]
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_corrupted_file_loads_or_raises_input_error(tmp_path, suffix):
    path, rng, error_count = tmp_path / f"sample.{suffix}", random.Random(suffix), 0
    write_sample(path)
    original_bytes = path.read_bytes()
    for _ in range(120):
        path.write_bytes(apply_random_corruption(original_bytes, rng))
        try:
            assert api.spread(path, rounds=1)["risk"].is_between(0, 1).all()
        except InputError as error:
            assert path.name in str(error)
            error_count += 1
    assert error_count
