"""Writing and reading of campaign contact lists.

The control group is written to a separate file, which is not sent to the call centre.
"""

import glob
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from desktop_app.files.atomic_write import CONTROL_INFIX, restrict_permissions, write_transaction
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import SkippedRows
from desktop_app.files.parsing import column_types
from desktop_app.files.parsing.phones import find_id_indices, to_known_ids
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.table import ROW_NUMBER, get_source_name, open_table
from desktop_app.files.writers.call_sheet import NUMBER_FORMATS, build_call_sheet, restore_column_names
from desktop_app.files.writers.tables import OUTPUT_TABLE_SUFFIXES, write_table
from desktop_app.model.core.arrays import BoolArray, IndexArray
from desktop_app.model.core.errors import InputError, OverwriteError
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import TRUE_WORDS

TREATMENT_ARM, CONTROL_ARM = "contact", "control"
OTHER_LINES_SEPARATOR = "; "
TableSource = Path | pl.DataFrame
_DEFAULT_SOURCE_NAME = "the list"


def get_control_path(path: Path) -> Path:
    """Return the path of the control group file that belongs to the contact list at `path`."""
    return path.with_suffix(CONTROL_INFIX + path.suffix)


def write_contact_list(
    table: pl.DataFrame,
    path: Path,
    settings: Mapping[str, str] | None = None,
    force: bool = False,
    archived_controls: Iterable[pl.Series] = (),
) -> str:
    """Write any table; a list's control rows go to a second file. Return a note on the control files.

    Both files change or neither does. Unless `force` is set, an existing control file in any format
    is only superseded if its ids are among the new controls, or are one of the `archived_controls`,
    which a saved project holds. It is never deleted.
    """
    columns = set(table.columns)
    is_list = {"rank", "id"} <= columns and bool({"arm", "saved"} & columns)
    is_control = pl.repeat(False, len(table), eager=True)
    if is_list and "arm" in columns:
        is_control = table["arm"].cast(str).eq_missing(CONTROL_ARM)
    control_path = get_control_path(path)
    existing_paths = _find_control_files(path) if is_list else []
    archived_controls = tuple(archived_controls)
    for existing_path in () if force else existing_paths:
        _check_control_file(existing_path, _list_line_ids(table), table["id"].filter(is_control), archived_controls)
    if is_list and "reasons" in columns and path.suffix.lower() == ".xlsx":
        table = build_call_sheet(table)
    write_rows = partial(write_table, settings=settings, number_formats=NUMBER_FORMATS if is_list else None)
    notes = []
    with write_transaction():
        if is_control.any():
            write_rows(table.filter(is_control), control_path, is_control_file=True)
            write_rows(table.filter(~is_control), path)
            restrict_permissions(control_path, path)
            notes.append(f"The controls are in {control_path.name}. Keep it, and do not send it.")
            existing_paths = [
                old for old in existing_paths if not (control_path.exists() and old.samefile(control_path))
            ]
        else:
            write_rows(table, path)
    notes += [f"{old.name} is from an earlier export, and was not changed." for old in existing_paths]
    return " ".join(notes)


def _list_line_ids(table: pl.DataFrame) -> pl.Series:
    """Return the ids of the contact list `table`, and those of the other lines of its accounts."""
    ids = table["id"].cast(pl.String)
    if "other_lines" not in table.columns:
        return ids
    other_ids = table["other_lines"].cast(pl.String).str.split(OTHER_LINES_SEPARATOR).explode()
    return pl.concat([ids, other_ids.drop_nulls()]).unique(maintain_order=True)


def _find_control_files(path: Path) -> list[Path]:
    """Return the existing control files for the stem of `path`, in any table format and letter case."""
    matches = path.parent.glob(f"{glob.escape(path.stem)}{CONTROL_INFIX}.*", case_sensitive=False)
    return sorted(match for match in matches if match.suffix.lower() in OUTPUT_TABLE_SUFFIXES and match.is_file())


def _check_control_file(
    path: Path, ids: pl.Series, control_ids: pl.Series, archived_controls: Iterable[pl.Series]
) -> None:
    """Raise OverwriteError if a list of `ids` would overwrite or contradict the file `path`."""
    try:
        with wrap_read_errors(path):
            old_ids = _read_cells(path)["id"]
    except InputError, pl.exceptions.ColumnNotFoundError:
        if len(control_ids):
            raise OverwriteError(f"The new controls would supersede {path.name}.") from None
        return

    def contains_old_ids(known_ids: pl.Series) -> BoolArray:
        return find_id_indices(old_ids, known_ids.cast(pl.String), "") >= 0

    if any(contains_old_ids(known_ids).all() for known_ids in (control_ids, *archived_controls)):
        return
    if len(control_ids):
        raise OverwriteError(f"{path.name} holds other controls, which the new ones would supersede.")
    if count := contains_old_ids(ids).sum():
        raise OverwriteError(f"This list calls {count:,} of the controls in {path.name}.")


def read_contact_list(source: TableSource, network: Network, country: str) -> pl.DataFrame:
    """Return a contact list as columns `id`, `is_control`, `by_hand`, and any `risk` and `other_lines`.

    `id` has the network's ids. If `source` is a path and has no control rows, they are read from its
    control group file.
    """
    with wrap_read_errors(get_source_name(source, _DEFAULT_SOURCE_NAME)):
        cells = _read_cells_with_arms(source)
        if CONTROL_ARM not in cells["arm"] and isinstance(source, Path):
            if not get_control_path(source).exists():
                raise InputError(f"its controls are in {get_control_path(source).name}, which is gone.")
            cells = pl.concat([cells, _read_cells_with_arms(get_control_path(source))], how="diagonal")
        ids, node_indices = _match_id_column(cells.drop("arm", "other_lines", strict=False), network, country)
    is_manual = cells.get_column("by_hand", default=cells["arm"]).str.to_lowercase().is_in(TRUE_WORDS)
    flag_columns = {"is_control": cells["arm"] == CONTROL_ARM, "by_hand": is_manual.fill_null(False)}
    table = pl.DataFrame({"id": to_known_ids(ids, node_indices, network.ids)} | flag_columns)
    for name in ("forecast_risk", "what_if_risk"):
        if name in cells.columns and not (risks := cells[name].cast(pl.Float64, strict=False)).has_nulls():
            table = table.with_columns(risk=risks)
    if "other_lines" in cells.columns:
        table = table.with_columns(cells["other_lines"].str.split(OTHER_LINES_SEPARATOR).fill_null([]))
    table = table.unique(["id", *flag_columns], keep="first", maintain_order=True)
    if len(conflicts := table.filter(pl.col("id").is_duplicated())):
        raise InputError(
            f"{get_source_name(source, _DEFAULT_SOURCE_NAME).name}: “{conflicts['id'][0]}” is in both arms."
        )
    return table


def _read_cells(source: TableSource) -> pl.DataFrame:
    cells = open_table(source, ImportOptions(), is_node_table=True).read_all_rows(SkippedRows()).drop(ROW_NUMBER)
    return cells.rename(dict(zip(cells.columns, restore_column_names(cells.columns), strict=True)))


def _read_cells_with_arms(source: TableSource) -> pl.DataFrame:
    """Read `source`, and validate and lower-case its "arm" column."""
    cells = _read_cells(source)
    cells = cells.rename({name: name.lower() for name in cells.columns if name.lower() == "arm"})
    if "arm" not in cells.columns:
        raise InputError("it has no column “arm”, so no control group to compare with.")
    arms = cells["arm"].str.to_lowercase().fill_null("")
    if len(invalid_arms := arms.filter(~arms.is_in([TREATMENT_ARM, CONTROL_ARM]))):
        raise InputError(f"column “arm”: “{invalid_arms[0]}” is neither {TREATMENT_ARM} nor {CONTROL_ARM}.")
    return cells.with_columns(arms)


def _match_id_column(cells: pl.DataFrame, network: Network, country: str) -> tuple[pl.Series, IndexArray]:
    """Return the id column of `cells` and the node index of each id, or -1 if it has no match.

    If no column matches the node ids, a unique node attribute such as a customer number is the key.
    """
    attribute_columns = (column.cast(pl.String) for column in network.columns if not column.dtype.is_float())
    columns = sorted(cells.drop("rank", strict=False), key=lambda column: column.name.lower() != "id")
    for key in (network.ids, *(column for column in attribute_columns if column.drop_nulls().is_unique().all())):
        known_ids = column_types.normalise_ids(key)
        shared_counts = [
            column_types.count_shared_values(column_types.normalise_ids(column), known_ids) for column in columns
        ]
        if any(shared_counts):
            has_id_column = columns[0].name.lower() == "id" and shared_counts[0]
            ids = columns[0 if has_id_column else int(np.argmax(shared_counts))]
            return ids, find_id_indices(ids, key, country)
    if len(cells):
        raise InputError("none of its columns holds the id of a member.")
    return pl.Series([], dtype=pl.String), np.empty(0, np.int64)
