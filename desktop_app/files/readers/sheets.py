"""The other sheets of a workbook: a node table beside the edges, and further columns of a node table."""

from contextlib import suppress
from pathlib import Path, PurePath

from desktop_app.files.column_names import find_column_by_name, normalise_name
from desktop_app.files.format_detection import WORKBOOK_SUFFIXES, detect_format
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.parsing.column_types import count_shared_values
from desktop_app.files.readers.input_files import is_exclusion_list_name
from desktop_app.files.roles.table_kind import is_keyed_by_endpoints
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.header import detect_table_layout
from desktop_app.files.tables.table import Table, open_table
from desktop_app.files.tables.typed import count_sheets, read_workbook_grids
from desktop_app.model.core.errors import InputError, make_option_placeholder


def _has_several_sheets(path: PurePath) -> bool:
    with wrap_read_errors(path):
        return isinstance(path, Path) and detect_format(path) in WORKBOOK_SUFFIXES and count_sheets(path) > 1


def has_node_sheet(edge_table: Table, options: ImportOptions) -> bool:
    """Return whether the workbook of `edge_table`, if it is in one, has a sheet with one row for each of its nodes."""
    if not _has_several_sheets(edge_table.path):
        return False
    with suppress(InputError):
        table = open_table(Path(edge_table.path), options, is_node_table=True)
        return table.columns != edge_table.columns and is_keyed_by_endpoints(table, edge_table)
    return False


def open_further_sheets(node_table: Table, edge_column_names: list[str]) -> tuple[list[Table], list[str]]:
    """Return the sheets that add columns to `node_table`, and a message on the sheets that are not read.

    Such a sheet has one row per id, and shares only its key column with the sheets before it. Raise
    `InputError` if a sheet is named like an exclusion list, since ignoring it would contact its members.
    A sheet with `edge_column_names` holds the edges, and is not reported.
    """
    if not _has_several_sheets(path := node_table.path):
        return [], []
    tables: list[Table] = []
    unread_names = []
    with wrap_read_errors(path):
        for name, grid in read_workbook_grids(Path(path), ""):
            table = None
            with suppress(InputError):
                table = Table(PurePath(path, name), grid, detect_table_layout(grid.sample_rows, "auto", min_width=1))
            if table and table.columns in (node_table.columns, edge_column_names):
                continue
            if is_exclusion_list_name(name):
                raise InputError(
                    f"sheet “{name}” is named like a do-not-contact list. Move it to a file of its own, and give that "
                    f"with {make_option_placeholder('exclude_file')}. If it is not one, rename it."
                )
            if table and _is_joinable(table, node_table, tables):
                tables.append(table)
            else:
                unread_names.append(f"“{name}”")
    message = f"Sheets of {path.name} that are not read, since they do not add columns with one row per id: "
    return tables, [f"{message}{', '.join(unread_names)}."] if unread_names else []


def _is_joinable(table: Table, node_table: Table, joined_tables: list[Table]) -> bool:
    """Return whether `table` has new columns, and one key that it shares with `node_table` and `joined_tables`."""
    used_names = {normalise_name(name) for other in (node_table, *joined_tables) for name in other.columns}
    shared_names = [name for name in table.columns if normalise_name(name) in used_names]
    if len(shared_names) != 1 or len(table.columns) < 2:
        return False
    keys = []
    with suppress(InputError, StopIteration):
        for other in (table, node_table, *joined_tables):
            name = next(name for name in other.columns if normalise_name(name) == normalise_name(shared_names[0]))
            keys.append(other.first_batch[name].drop_nulls())
        key, node_key, *_ = keys
        is_shared = 2 * count_shared_values(key, node_key) > min(len(key), len(node_key))
        # A lookup table, such as one of plans, shares a column that is not the nodes' id.
        is_node_id = node_key.is_unique().all() or node_key.name == find_column_by_name("id", node_table.columns)
        return is_shared and is_node_id and key.is_unique().all() and len(node_table.columns) > 1
    return False
