"""Previews for the import dialog: the first rows of each table and its detected column roles."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from desktop_app.files.edges.matrix import is_matrix
from desktop_app.files.format_detection import GRAPH_FORMATS, NON_TABULAR_FORMATS, detect_format, read_graph
from desktop_app.files.import_options import EDGE_ROLES, NODE_ROLES, ImportOptions
from desktop_app.files.parsing.column_types import has_numbers
from desktop_app.files.roles.description import describe_columns, describe_node_columns, mark_graph_id
from desktop_app.files.roles.edge_columns import detect_edge_roles, sample_endpoint_ids
from desktop_app.files.roles.node_columns import detect_node_roles
from desktop_app.files.schema import ColumnSchema
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.table import ROW_NUMBER, open_table
from desktop_app.model.contact_policy import find_policies
from desktop_app.model.core.errors import InputError
from desktop_app.model.inference.tabular.column_selection import sort_value_names

_MAX_ROWS = 30


@dataclass(frozen=True, eq=False)
class TablePreview:
    """The first rows and all columns of a table. `roles` is None for a graph file's edges or a matrix."""

    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    columns: list[str] = field(default_factory=list)
    roles: dict[str, str] | None = None
    schema: tuple[ColumnSchema, ...] = ()


def build_previews(
    edge_path: Path, node_path: Path | None, options: ImportOptions
) -> tuple[TablePreview, TablePreview]:
    """Return previews of the edge file and the node table, or else of a graph file's node attributes.

    Input errors are suppressed and give an empty or partial preview; the import reports them.
    """
    edge_preview = node_preview = TablePreview()
    endpoint_ids = None
    with suppress(InputError, OSError), wrap_read_errors(edge_path):
        file_format = detect_format(edge_path)
        if file_format in GRAPH_FORMATS and node_path is None:
            cells = read_graph(edge_path, options).build_node_cells().with_row_index(ROW_NUMBER, 1)
            node_preview = _build_node_preview(cells, replace(options, id="id"), None)
            node_preview = replace(node_preview, schema=mark_graph_id(node_preview.schema))
        elif file_format not in NON_TABULAR_FORMATS:
            table = open_table(edge_path, options)
            cells = table.first_batch.drop(ROW_NUMBER)
            edge_preview = TablePreview(cells[:_MAX_ROWS], table.columns)
            if not is_matrix(table, options):
                roles = _get_specified_roles(table.columns, EDGE_ROLES, options)
                with suppress(InputError):
                    roles = detect_edge_roles(table, options)
                    endpoint_ids = sample_endpoint_ids(table, roles)
                edge_preview = replace(edge_preview, roles=roles, schema=describe_columns(cells, roles, options))
    with suppress(InputError):
        if node_path is not None:
            cells = open_table(node_path, options, is_node_table=True).first_batch
            node_preview = _build_node_preview(cells, options, endpoint_ids)
    return edge_preview, node_preview


def _get_specified_roles(names: list[str], roles: tuple[str, ...], options: ImportOptions) -> dict[str, str]:
    return {role: name for role in roles if (name := getattr(options, role)) in names}


def _build_node_preview(batch: pl.DataFrame, options: ImportOptions, endpoint_ids: pl.Series | None) -> TablePreview:
    """Describe the node table whose first rows are `batch`. If detection fails, only specified roles appear."""
    cells = batch.drop(ROW_NUMBER)
    roles = _get_specified_roles(cells.columns, NODE_ROLES, options)
    with suppress(InputError):
        roles = detect_node_roles(batch, options, endpoint_ids)
    policies = find_policies(cells, *options.get_policy_arguments(), skipped_names=options.plain_columns)
    value_names = (name for name in sort_value_names(cells.columns) if name not in options.plain_columns)
    value_column = options.value_column or next((name for name in value_names if has_numbers(cells[name])), "")
    role_columns = describe_columns(cells[list(roles.values())], roles, options) if roles else ()
    schema = describe_node_columns(cells, role_columns, policies, value_column, options)
    policy_roles = {policy.kind.value: name for name, policy in reversed(policies.items())}
    return TablePreview(cells[:_MAX_ROWS], cells.columns, policy_roles | roles, schema)
