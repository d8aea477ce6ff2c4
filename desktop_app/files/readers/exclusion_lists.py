"""Reading of do-not-contact lists, and matching of their ids to nodes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.files.format_detection import WORKBOOK_SUFFIXES, detect_format
from desktop_app.files.import_options import NO_COLUMN, ImportOptions
from desktop_app.files.import_report import SkippedRows
from desktop_app.files.parsing import column_types
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.parsing.numbers import replace_missing
from desktop_app.files.parsing.phones import find_id_indices, to_known_ids
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.delimited import read_csv_grid
from desktop_app.files.tables.grid import CellGrid
from desktop_app.files.tables.header import Row, TableLayout, detect_table_layout, is_comment
from desktop_app.files.tables.table import ROW_NUMBER, Table, get_source_name, open_table
from desktop_app.files.tables.typed import is_parquet, read_workbook_grids
from desktop_app.files.writers.tables import SETTINGS_HEADER
from desktop_app.model.contact_policy import load_vocabulary, normalise_term
from desktop_app.model.core.arrays import BoolArray, IndexArray, memoise_weakly
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.text import normalise_words
from desktop_app.model.graph.network import Network
from desktop_app.model.invalid_cells import is_invalid_cell_column

_SAMPLE_SIZE = 2_000
# An integer this short may equal a node's id by coincidence: an age, a count or a row number.
_SHORT_INTEGER = r"^\d{1,6}(\.0)?$"
_TOKEN_WITH_DIGITS = r"^\S*\d\S*\d\S*$|^\p{L}+[-_]?\d+$|^\S+@\S+$|^[-+ ().\d]{7,}$"
_DATE_OR_DECIMAL = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?$|^-?\d+[.,]\d*[1-9]\d*$"
_DELIMITERS = r"[,;|\t\n]"


def read_excluded_ids(source: Path | pl.DataFrame, network: Network, country: str) -> pl.Series:
    """Return the distinct ids in `source`.

    An id that matches a node, directly or through a key column such as a customer number, has the
    network's spelling. An id that matches no node is returned as written.
    """
    reader = _IdReader(network, country)
    with wrap_read_errors(get_source_name(source, "the list")):
        parts = [reader.resolve_ids(column) for column in reader.read_id_columns(source) if len(column)]
        # IdEncoder removes duplicates, and rejects ids that a spreadsheet has rounded.
        id_encoder = IdEncoder()
        if parts:
            id_encoder.encode_ids(pl.concat(parts))
        return id_encoder.ids


def match_excluded_ids(ids: pl.Series, network: Network, country: str) -> IndexArray:
    """Return the node index of each of `ids`, or -1. Node ids have priority over key columns."""
    return _match_all_keys(ids, _find_keys(network), country)[0]


def find_excluded_nodes(ids: pl.Series, network: Network, country: str) -> IndexArray:
    """Return the sorted indices of all nodes that `ids` match.

    Unlike `match_excluded_ids`, this includes every node that shares a customer number.
    """
    return _match_all_keys(ids, _find_keys(network), country)[1]


@memoise_weakly
def _find_keys(network: Network) -> list[pl.Series]:
    """Return the node ids, then the node columns that identify a customer, as text."""
    keys = [network.ids.alias("id")]
    for column in network.columns:
        name = column.name
        if column.dtype.is_float() or _is_index_name(name) or is_invalid_cell_column(name):
            continue
        cells = replace_missing(column.cast(pl.String))
        if not cells.count() or _has_other_subject(name):
            continue
        distinct_count = cells.drop_nulls().n_unique()
        if _is_id_name(name):
            is_key = 2 * distinct_count > cells.count()
        else:
            is_distinctive = not column_types.sample_values(cells).str.contains(_SHORT_INTEGER).any()
            is_key = distinct_count == cells.count() and is_distinctive
            is_key = is_key and not column_types.has_dates(cells)
        if is_key:
            keys.append(cells)
    return keys


def _normalise_ids(ids: pl.Series) -> pl.Series:
    """Remove letter case, and the leading zeros that a spreadsheet drops."""
    return ids.str.to_lowercase().str.replace(r"^0+(\d+)$", "$1")


def _match_key(ids: pl.Series, key: pl.Series, country: str) -> IndexArray:
    indices = find_id_indices(ids, key, country)
    if (is_unmatched := indices < 0).any():
        indices[is_unmatched] = find_id_indices(
            _normalise_ids(ids.filter(is_unmatched)), _normalise_ids(key), NO_COLUMN
        )
    return indices


def _match_all_keys(ids: pl.Series, keys: list[pl.Series], country: str) -> tuple[IndexArray, IndexArray]:
    """Return the first node of each id (or -1), and the sorted indices of all matching nodes."""
    indices = np.full(len(ids), -1, np.int64)
    nodes: IndexArray = np.empty(0, np.int64)
    for key in keys:
        if not (is_unmatched := indices < 0).any():
            break
        indices[is_unmatched] = matches = _match_key(ids.filter(is_unmatched), key, country)
        is_matched = key.is_in(key.gather(matches[matches >= 0]).implode())
        nodes = np.union1d(nodes, is_matched.arg_true().to_numpy())
    return indices, nodes


def _get_name_words(name: str) -> list[str]:
    return re.findall(r"[^\d\s]+", normalise_words(name))


def _is_index_name(name: str) -> bool:
    index_names = load_vocabulary()["id_columns"]["index"]
    # pandas writes the header “0” above the values of an unnamed Series.
    return not name.isdecimal() and " ".join(_get_name_words(name)) in index_names


def _has_other_subject(name: str) -> bool:
    return bool(set(_get_name_words(name)) & set(load_vocabulary()["id_columns"]["other_subject"]))


def _is_id_name(name: str) -> bool:
    words = _get_name_words(name)
    if not words or _is_index_name(name) or _has_other_subject(name):
        return False
    suffixes = load_vocabulary()["id_columns"]["suffix"]
    return words[-1] in suffixes or words[0] == "id" or is_role_name(" ".join(words), ["id"])


def _is_row_number(cells: pl.Series) -> bool:
    """Return whether `cells` count up from 0 or 1."""
    numbers = cells.str.strip_suffix(".").cast(pl.Float64, strict=False).to_numpy()
    return len(numbers) > 1 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _has_only_short_integers(cells: pl.Series) -> bool:
    return bool(cells.str.strip_suffix(".").str.contains(_SHORT_INTEGER).all())


def _detect_pandas_layout(sample_rows: list[Row]) -> TableLayout | None:
    """Return the layout if the header has an empty cell above a column of integers: `,customer_id`."""
    rows = [row for row in sample_rows if any(row)]
    for row_index, row in enumerate(rows[:-1]):
        if not row[0]:
            first_cells = pl.Series([other[0] for other in rows[row_index + 1 :]])
            first_cells = first_cells.filter(first_cells != "")
            is_index = len(first_cells) > 0 and _has_only_short_integers(first_cells)
            if is_index and not re.search(r"\d\d", row[1]):
                named_rows = [["index", *row[1:]] if other is row else other for other in sample_rows]
                return detect_table_layout(named_rows, "yes", 1)
            break
    return None


def _compute_patterns(cells: pl.Series) -> pl.Series:
    """Return each cell's pattern: `c9` for C0042, `9` for a phone number, `a` for a word."""
    text = cells.str.to_lowercase().str.replace_all(r"[-+ ().]", "")
    with_digits = text.str.replace_all(r"\d+", "9")
    patterns = with_digits.zip_with(text.str.contains(r"\d"), text.str.replace_all(r"\p{L}+", "a"))
    return patterns.set(cells.str.contains(_DATE_OR_DECIMAL).fill_null(False), None)


def _is_majority(mask: BoolArray, cells: pl.Series) -> bool:
    return 2 * int(mask.sum()) >= max(cells.count(), 1)


class _IdReader:
    """Finds the id columns of an exclusion file. A column without a header has the name ""."""

    def __init__(self, network: Network, country: str) -> None:
        self._keys = _find_keys(network)
        self._country = country

    @cached_property
    def _key_patterns(self) -> pl.Series:
        samples = (key.gather_every(len(key) // _SAMPLE_SIZE + 1) for key in self._keys)
        patterns = [_compute_patterns(sample).alias("pattern") for sample in samples]
        # A column of unique names must not make every word look like an id.
        patterns[1:] = [pattern.filter(pattern != "a") for pattern in patterns[1:]]
        return pl.concat(patterns).drop_nulls().unique()

    def _find_matches(self, cells: pl.Series) -> BoolArray:
        return _match_all_keys(cells, self._keys, self._country)[0] >= 0

    def _match_key_patterns(self, cells: pl.Series) -> BoolArray:
        return _compute_patterns(cells).is_in(self._key_patterns.implode()).fill_null(False).to_numpy()

    def _find_id_like(self, cells: pl.Series) -> BoolArray:
        """Return the mask of the cells that could be ids in any network, or in this one."""
        is_token = cells.str.contains(_TOKEN_WITH_DIGITS) & ~cells.str.contains(_DATE_OR_DECIMAL)
        return is_token.fill_null(False).to_numpy() | self._match_key_patterns(cells)

    def _find_named_keys(self, name: str) -> list[pl.Series]:
        return [key for key in self._keys if normalise_term(key.name) == normalise_term(name)]

    def _is_id_header(self, name: str) -> bool:
        return _is_id_name(name) or bool(self._find_named_keys(name))

    def read_id_columns(self, source: Path | pl.DataFrame) -> Iterator[pl.Series]:
        if isinstance(source, pl.DataFrame) or is_parquet(source):
            table = open_table(source, ImportOptions(), is_node_table=True)
            yield from self._select_columns(table.read_all_rows(SkippedRows()).drop(ROW_NUMBER).get_columns())
        elif detect_format(source) in WORKBOOK_SUFFIXES:
            for _, grid in read_workbook_grids(source, ""):
                # The second sheet of an exported list holds its settings, not ids.
                if SETTINGS_HEADER not in map(tuple, grid.sample_rows[:1]):
                    yield from self._read_grid(source, grid)
        else:
            # A space may be part of an id, so `_split_cells` decides where it is a separator.
            yield from self._read_grid(source, read_csv_grid(source, "", allow_space_separator=False))

    def _read_grid(self, path: Path, grid: CellGrid) -> Iterator[pl.Series]:
        layout = _detect_pandas_layout(grid.sample_rows) or self._detect_layout(grid.sample_rows)
        columns = Table(path, grid, layout).read_all_rows(SkippedRows()).drop(ROW_NUMBER).get_columns()
        if not layout.has_header:
            columns = [column.alias("") for column in columns if column.count()]
            if len(columns) > 1 and self._is_wrapped_list(columns):
                columns = [pl.concat(columns)]
        yield from self._select_columns(columns)

    def _detect_layout(self, sample_rows: list[Row]) -> TableLayout:
        layout = detect_table_layout(sample_rows, "auto", 1)
        if self._is_header(sample_rows[layout.first_row - layout.has_header], layout.has_header) != layout.has_header:
            layout = detect_table_layout(sample_rows, "no" if layout.has_header else "yes", 1)
        # Short lines above the first full row are titles to `detect_table_layout`, but may hold ids.
        for row_number in () if layout.has_header else layout.title_rows:
            if self._has_only_ids(sample_rows[row_number - 1]):
                return replace(layout, first_row=row_number - 1, title_rows=[])
        return layout

    def _has_only_ids(self, row: list[str]) -> bool:
        cells = pl.Series([cell for cell in row if cell], dtype=pl.String)
        is_id = self._find_matches(cells) | self._match_key_patterns(cells)
        return not is_comment(row) and bool(is_id.all())

    def _is_header(self, row: list[str], is_detected: bool) -> bool:
        """Correct the generic detection `is_detected`, using the network's ids and key names."""
        cells = pl.Series([cell for cell in row if cell], dtype=pl.String)
        if self._find_matches(cells).any():
            return False
        header_terms = load_vocabulary()["id_columns"]["heading"]
        has_digits = cells.str.contains(r"\d")
        names = cells.filter(~has_digits | (is_detected & ~pl.Series(self._match_key_patterns(cells))))
        if any(self._is_id_header(name) or normalise_words(name) in header_terms for name in names):
            return is_detected or not has_digits.any()
        if any(_is_index_name(name) for name in names):
            return is_detected
        return is_detected and not self._find_id_like(self._split_cells(cells)).any()

    def _is_wrapped_list(self, columns: list[pl.Series]) -> bool:
        """Return whether headerless `columns` are one line of ids, or lines of unequal numbers of ids."""
        if len(columns[0]) == 1:
            return True
        is_ragged = any(column.has_nulls() for column in columns)
        cells = pl.concat(columns).drop_nulls()
        return is_ragged and not _is_row_number(columns[0]) and all(self._match_key_patterns(cells))

    def _select_columns(self, columns: list[pl.Series]) -> list[pl.Series]:
        """Return the cells of each column that holds ids. Raise InputError if that is unclear."""
        columns = [replace_missing(column).drop_nulls() for column in columns]
        if not (columns := [column for column in columns if len(column)]):
            return []
        candidates = [
            self._split_cells(column)
            for column in columns
            if not _has_other_subject(column.name) and not self._is_index(column, len(columns))
        ]
        named, unnamed, coincidental, unmatched = [], [], [], []
        for cells in candidates:
            is_matched = self._find_matches(cells)
            has_key_pattern = _is_majority(is_matched | self._match_key_patterns(cells), cells)
            is_id_like = _is_majority(self._find_id_like(cells), cells)
            if self._is_id_header(cells.name):
                if is_matched.any() or has_key_pattern:
                    named.append(cells)
                elif is_id_like:
                    unmatched.append(cells)
            elif not is_matched.any():
                if (is_id_like and len(candidates) == 1) or (has_key_pattern and not cells.name):
                    unmatched.append(cells)
            elif _has_only_short_integers(cells):
                coincidental.append(cells)
            else:
                is_id_column = has_key_pattern or len(candidates) == 1
                unnamed.append(cells if is_id_column else cells.filter(is_matched))
        if named or unnamed:
            unmatched = [cells for cells in unmatched if not cells.name and self._is_distinct_id(cells)]
            return self._remove_row_numbers([*named, *unnamed, *unmatched])
        # A column that is named as an id outranks integers that match by coincidence.
        if selected := [cells for cells in unmatched if cells.name] or coincidental:
            if selected is coincidental and len(selected) > 1:
                raise InputError(
                    "several of its columns hold numbers that match members' ids. Add a header "
                    "row that names the id column “id”, or put one id on each line."
                )
            return selected
        if unmatched:
            return unmatched
        names = ", ".join(f"“{column.name or column[0][:30]}”" for column in columns[:8])
        raise InputError(
            f"none of its columns holds the id of a member ({names}). Row numbers are not read as "
            "ids. Name the id column “id”."
        )

    def _is_distinct_id(self, cells: pl.Series) -> bool:
        """Return whether unmatched `cells` beside an id column are ids too, not counts or remarks."""
        return not _has_only_short_integers(cells) and bool(cells.str.contains(r"[\d@]").all())

    def _is_index(self, cells: pl.Series, column_count: int) -> bool:
        if self._is_id_header(cells.name) or not _has_only_short_integers(cells):
            return False
        if cells.name and _is_index_name(cells.name):
            return True
        return column_count > 1 and _is_row_number(cells)

    def _remove_row_numbers(self, columns: list[pl.Series]) -> list[pl.Series]:
        """Handle `id,customer_id`, where `id` counts the rows of a database table."""
        others = [cells for cells in columns if not _is_row_number(cells)]
        if len(others) in (0, len(columns)):
            return columns
        other_ids = pl.concat([self.resolve_ids(cells) for cells in others]).implode()
        for cells in filter(_is_row_number, columns):
            matched = cells.filter(self._find_matches(cells))
            if not self.resolve_ids(matched).is_in(other_ids).all():
                raise InputError(
                    f"column “{cells.name}” counts up from {cells[0]}, so it could hold row "
                    "numbers or ids. Rename it “row”, or put its ids in a file of their own."
                )
        return others

    def _split_cells(self, cells: pl.Series) -> pl.Series:
        """Split each unmatched cell that is a sequence of ids, such as `C1 C2` or `C1; C2`."""
        for separator in (_DELIMITERS, r"\s"):
            is_composite = cells.str.contains(separator).to_numpy()
            if not is_composite.any():
                continue
            is_composite = is_composite & ~self._find_matches(cells)
            parts = cells.filter(is_composite).str.replace_all(separator, "\0").str.split("\0")
            tokens = parts.to_frame("token").with_row_index().explode("token")
            tokens = tokens.with_columns(pl.col("token").str.strip_chars()).filter(pl.col("token") != "")
            token = tokens["token"]
            is_id = self._find_matches(token) | self._match_key_patterns(token)
            # The digit groups of one phone number or amount are not ids.
            is_fragment = token.str.contains(r"^\W*\d{1,6}\W*$|^\p{L}+$").to_numpy()
            is_evidence = np.where(is_fragment, self._find_matches(token), is_id)
            tokens = tokens.filter(pl.lit(pl.Series(is_evidence)).mean().over("index") >= 0.5)
            split_rows = np.flatnonzero(is_composite)[tokens["index"].unique().to_numpy()]
            unsplit_cells = cells.filter(~np.isin(np.arange(len(cells)), split_rows))
            cells = pl.concat([unsplit_cells, tokens["token"].alias(cells.name)])
        return cells

    def resolve_ids(self, cells: pl.Series) -> pl.Series:
        """Return `cells` in the network's spelling. A header that names a key selects that key."""
        named_keys = self._find_named_keys(cells.name)
        if not named_keys:
            self._check_key_ambiguity(cells)
        indices, nodes = _match_all_keys(cells, [*named_keys, *self._keys], self._country)
        node_ids = self._keys[0]
        return pl.concat([to_known_ids(cells, indices, node_ids), node_ids.gather(nodes)]).alias("id")

    def _check_key_ambiguity(self, cells: pl.Series) -> None:
        """Raise InputError if `cells` match both node ids and, better, another key's values."""
        node_indices = _match_key(cells, self._keys[0], self._country)
        for key in self._keys[1:] if (node_indices >= 0).any() else ():
            indices = _match_key(cells, key, self._country)
            is_conflict = (node_indices >= 0) & (indices >= 0) & (indices != node_indices)
            if is_conflict.any() and (indices >= 0).sum() > (node_indices >= 0).sum():
                raise InputError(
                    f"“{cells.filter(is_conflict)[0]}” is one member's id and another's "
                    f"“{key.name}”. Name the column “id” or “{key.name}”."
                )
