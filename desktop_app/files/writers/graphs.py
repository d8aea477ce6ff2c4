"""Export of the network and its node attributes as GraphML or GEXF, for Gephi and other tools."""

from pathlib import Path

import polars as pl

from desktop_app.files.atomic_write import write_atomically
from desktop_app.files.formats import gexf, graphml
from desktop_app.files.formats.xml_io import make_escaped_name
from desktop_app.files.roles.node_columns import CHURN_COLUMN
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.edges import EdgeList
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels

NETWORK_WRITERS = {".graphml": graphml.serialise_graphml, ".gexf": gexf.serialise_gexf}
_POSITION_SCALE = 40


def _select_export_edges(network: Network) -> EdgeList:
    """Return the raw amounts if reimporting them gives the same weights, otherwise the weights."""
    edges = network.edges
    has_raw_amounts = edges.has_raw_weights and network.weight_mapping == "auto" and (edges.forward > 1).any()
    return edges if has_raw_amounts else network.weighted_edges


def build_edge_table(network: Network) -> pl.DataFrame:
    """Return the edges as columns source, target and weight; see `_select_export_edges`."""
    sources, targets, weights = _select_export_edges(network).to_rows()
    endpoints = {"source": network.ids.gather(sources), "target": network.ids.gather(targets)}
    return pl.DataFrame(endpoints | {"weight": pl.Series(weights)})


def add_class_columns(node_table: pl.DataFrame, labels: Labels) -> pl.DataFrame:
    """Add the columns `class` and `has_left`, renaming existing ones to `member_<name>`.

    The name `label` is avoided because other tools display it as the node's caption.
    """
    if not labels.is_known.any():
        return node_table
    class_columns = {"class": labels.to_text()}
    if labels.churn_class is not None:
        class_columns[CHURN_COLUMN] = pl.Series(labels.has_churned).set(pl.Series(~labels.is_known), None)
    return node_table.rename({name: f"member_{name}" for name in class_columns}, strict=False).with_columns(
        **class_columns
    )


def write_network(network: Network, positions: FloatArray, node_table: pl.DataFrame, path: Path) -> str:
    """Write `network` in the format of the suffix of `path`. `positions` has shape (nodes, 2).

    Return a warning if the file is too large to import again, otherwise an empty string.
    """
    writer = NETWORK_WRITERS.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"{path.name}: a network is saved as {' or '.join(NETWORK_WRITERS)}.")
    x, y = _POSITION_SCALE * positions.T
    base_columns = pl.DataFrame({"id": network.ids, "x": x, "y": -y, "name": network.names})
    attribute_columns = node_table.drop("id", "name", strict=False)
    attribute_columns = attribute_columns.rename(
        {axis: make_escaped_name(axis, [axis, *attribute_columns.columns]) for axis in "xy"}, strict=False
    )
    chunks = writer(
        base_columns.hstack(attribute_columns),
        build_edge_table(network),
        not _select_export_edges(network).is_symmetric,
    )
    with write_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8") as file:
        file.writelines(track_progress(chunks, "Writing", 20 + len(network.edges) // 200_000))
    if path.stat().st_size <= limits.MARKUP_BYTES.maximum:
        return ""
    return f"{path.name} is too large for Churnscope to open again. For that, save a project."
