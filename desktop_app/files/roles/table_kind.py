"""Classification of a table as a node table or an edge table."""

import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.parsing import column_types
from desktop_app.files.roles.edge_columns import detect_edge_roles, sample_endpoint_ids
from desktop_app.files.roles.endpoints import ENDPOINT_ROLES, UnexpectedNodeTableError
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.core.errors import InputError

_SAMPLE_ROWS = 20_000
_MAX_CATEGORIES = 8
# Role detection is slow on a feature matrix, and no call record format has this many columns.
_MAX_EDGE_TABLE_WIDTH = 400


def is_node_table(table: Table, options: ImportOptions) -> bool:
    """Return whether `table` has a key column or customer columns, and no clear source and target."""
    if {options.source, options.target} & set(table.columns):
        return False
    cells = table.first_batch.drop(ROW_NUMBER)[:_SAMPLE_ROWS]
    key = cells[:, 0]
    is_unique = key.is_unique().all()
    has_key = is_unique and (is_role_name(key.name, ["id", "name"]) or key.name == options.id)
    has_source_name = any(is_role_name(name, ["source"]) for name in table.columns)
    if cells.width > _MAX_EDGE_TABLE_WIDTH and not has_source_name:
        return has_key or is_unique or is_role_name(key.name, ["id"])
    try:
        roles = detect_edge_roles(table, ImportOptions())
    except InputError as error:
        has_unnamed_key = is_unique and table.layout.has_header and column_types.has_identifiers(key)
        return isinstance(error, UnexpectedNodeTableError) or has_key or (has_unnamed_key and not has_source_name)
    if has_source_name or not is_unique or key.name not in map(roles.get, ENDPOINT_ROLES):
        return False
    other = cells[roles["target" if roles["source"] == key.name else "source"]]
    if not has_key:
        # Under unknown headers, a unique column beside a few categories is a key beside an attribute.
        is_category = other.n_unique() <= _MAX_CATEGORIES and not other.is_in(key.implode()).any()
        return table.layout.has_header and "time" not in roles and is_category and _has_class_values(other)
    # In `id,target`, the second column is a class unless it holds the ids of the first.
    return not is_role_name(other.name, ["target"]) or _has_class_values(other)


def is_keyed_by_endpoints(table: Table, edge_table: Table) -> bool:
    """Return whether `table` has one unique column, and no other, that holds the node ids of `edge_table`.

    This recognises a node table whose headers are in an unknown language.
    """
    if not table.layout.has_header or any(is_role_name(name, ["source"]) for name in table.columns):
        return False
    try:
        endpoint_ids = column_types.normalise_ids(
            sample_endpoint_ids(edge_table, detect_edge_roles(edge_table, ImportOptions()))
        )
    except InputError:
        return False
    cells = table.first_batch.drop(ROW_NUMBER)[:_SAMPLE_ROWS]

    def has_node_ids(column: pl.Series) -> bool:
        ids = column_types.normalise_ids(column)
        is_varied = len(ids) > _MAX_CATEGORIES or not column_types.has_numbers(column) or column.is_unique().all()
        return is_varied and 2 * column_types.count_shared_values(ids, endpoint_ids) > min(len(ids), len(endpoint_ids))

    id_columns = list(filter(has_node_ids, cells))
    return len(id_columns) == 1 and id_columns[0].is_unique().all()


def _has_class_values(cells: pl.Series) -> bool:
    """Return whether each distinct value of `cells` occurs twice or more on average."""
    return 2 * cells.n_unique() <= len(cells)
