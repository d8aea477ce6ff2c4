"""The join of node tables that hold different columns for the same ids."""

from collections import Counter

import polars as pl

from desktop_app.files.column_names import find_column_by_name, normalise_name
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing.column_types import count_shared_values
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.core.errors import InputError

_RIGHT_SUFFIX = "\0right"


def join_node_tables(
    tables: list[Table], frames: list[pl.DataFrame], options: ImportOptions, report: ImportReport
) -> pl.DataFrame | None:
    """Return the full outer join of `frames`, the rows of `tables`, or None if they are to be concatenated.

    They are joined if each has a column that no other has, most ids are shared, and at most one has repeated
    ids or a snapshot date. A row's `ROW_NUMBER` is from the last table that has it. Raise `InputError` if a
    shared column has conflicting values.
    """
    name_counts = Counter(normalise_name(name) for table in tables for name in table.columns)
    key_names = [_find_key_column(table.columns, name_counts, options) for table in tables]
    keys = [frame[name].drop_nulls() for frame, name in zip(frames, key_names, strict=True)]
    has_own_columns = all(
        any(name_counts[normalise_name(name)] == 1 for name in table.columns if name != key_name)
        for table, key_name in zip(tables, key_names, strict=True)
    )
    dated_count = sum(
        options.snapshot_date in table.columns or bool(find_column_by_name("snapshot_date", table.columns))
        for table in tables
    )
    if not has_own_columns or dated_count > 1 or sum(not key.is_unique().all() for key in keys) > 1:
        return None
    if any(2 * count_shared_values(key, keys[0]) <= min(len(key), len(keys[0])) for key in keys[1:]):
        return None
    id_name = options.id if options.id in key_names else key_names[0]
    joined = frames[0].rename({key_names[0]: id_name})
    for table, frame, key_name in zip(tables[1:], frames[1:], key_names[1:], strict=True):
        right = frame.rename({key_name: id_name})
        shared_names = [name for name in right.columns if name in joined and name not in (id_name, ROW_NUMBER)]
        joined = joined.join(right, id_name, "full", suffix=_RIGHT_SUFFIX, coalesce=True, maintain_order="left_right")
        for name in shared_names:
            if len(conflicting_ids := joined[id_name].filter(joined[name] != joined[name + _RIGHT_SUFFIX])):
                raise InputError(
                    f"{table.path.name} and another member table give “{conflicting_ids[0]}” different values in "
                    f"“{name}”. Rename or remove one of those columns."
                )
        merged_names = [*shared_names, ROW_NUMBER]
        joined = joined.with_columns(
            joined[name + _RIGHT_SUFFIX].fill_null(joined[name]).alias(name) for name in merged_names
        ).drop(name + _RIGHT_SUFFIX for name in merged_names)
    report.assumptions.append(f"Joined {', '.join(table.path.name for table in tables)} by “{id_name}”.")
    return joined


def _find_key_column(names: list[str], name_counts: Counter[str], options: ImportOptions) -> str:
    """Return the specified id among `names`, or else an id name or other name that tables share, or the first."""
    if options.id in names:
        return options.id
    shared_names = [name for name in names if name_counts[normalise_name(name)] > 1]
    return find_column_by_name("id", shared_names) or find_column_by_name("id", names) or (shared_names or names)[0]
