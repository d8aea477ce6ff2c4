"""Detection of a table's header and first data row among title, comment and blank rows."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from desktop_app.files.column_names import is_role_name
from desktop_app.model.core.errors import AmbiguousInputError, InputError

Row = list[str]
_MAX_TITLE_ROWS = 20
_NUMERIC_PATTERN = re.compile(r"[-+]?[\d.,:/ T%eE-]*\d[\d.,:/ T%Z+-]*")
_TYPE_NAME_PATTERN = re.compile(
    r"(?i)continuous|discrete|string|text|time(stamp)?|date(time)?|(big)?int(eger)?\d*|long|float\d*|double|numeric"
    r"|number|bool(ean)?|(n?var)?char(acter)?(\(\d+\))?|factor|categorical|<(chr|dbl|int|lgl|fct)>"
)
_ORANGE_TYPE_CODES = frozenset("cdst")
_ORANGE_FLAG_PATTERN = re.compile(r"((class|meta|ignore|weight|[cmiw]|\w+=\S+)( |$))*")


@dataclass(frozen=True)
class TableLayout:
    """The position and column names of a table within a grid.

    The data starts at the 0-based indices `first_row` and `first_column`. `title_rows` holds the
    1-based numbers of the title rows above the table, and `type_rows` those of the rows of column
    types below its header.
    """

    column_names: list[str]
    first_row: int
    first_column: int
    has_header: bool
    has_comments: bool
    title_rows: list[int]
    type_rows: tuple[int, ...] = ()


def detect_table_layout(sample_rows: list[Row], header_option: str, min_width: int) -> TableLayout:
    """Locate the table in `sample_rows`, and name its columns.

    `header_option` is "auto", "yes" or "no". `min_width` is the number of columns that the table
    needs: 2 for edges, 1 for nodes.
    """
    non_blank_rows = {row_index: _strip_trailing_cells(row) for row_index, row in enumerate(sample_rows) if any(row)}
    has_comments = _has_comments(list(non_blank_rows.values()))
    rows = {row_index: row for row_index, row in non_blank_rows.items() if not (has_comments and is_comment(row))}
    if not rows:
        raise InputError("there are no rows.")
    has_header_record = len(rows) > 1 and next(iter(rows.values()))[0] == "HDR"
    top_index = _find_first_row(dict(list(rows.items())[has_header_record:]), min_width)
    top_row = rows[top_index]
    body = [row for row_index, row in rows.items() if row_index > top_index]
    first_column = min(_count_leading_empty_cells(row) for row in [top_row, *body])
    if header_option != "no" and (names := _read_comment_header(non_blank_rows, top_index, min_width)):
        return TableLayout(_make_unique_names(names, 0), top_index, 0, True, has_comments, [])
    has_header = _is_header(top_row, body, top_index, min_width) if header_option == "auto" else header_option == "yes"
    if has_header and _is_corner_cell_missing(top_row, body):
        top_row = ["", *top_row]
    names = top_row[first_column:] if has_header else [""] * (max(map(len, [top_row, *body])) - first_column)
    title_rows = [row_index + 1 for row_index in rows if row_index < top_index]
    return TableLayout(
        _make_unique_names(names, 0 if has_header else first_column),
        top_index + 1 if has_header else top_index,
        first_column,
        has_header,
        has_comments,
        title_rows,
        _find_type_rows(sample_rows, top_index + 1) if has_header else (),
    )


def _read_comment_header(rows: dict[int, Row], top_index: int, min_width: int) -> Row:
    """Return the column names in a comment such as "# source, target, weight" directly above row `top_index`, or [].

    It must have a name for each column and a conventional one among them, and the table no other header.
    """
    comment = rows.get(top_index - 1)
    if not comment or not is_comment(comment) or any(map(is_role_name, rows[top_index])):
        return []
    names = [name for name in (comment[0].lstrip("#% "), *comment[1:]) if name]
    width = max(len(row) for row_index, row in rows.items() if row_index >= top_index and not is_comment(row))
    required_roles = [["source"], ["target"]] if min_width > 1 else [["id", "name", "label"]]
    is_named = all(any(is_role_name(name, roles) for name in names) for roles in required_roles)
    return names if is_named and len(names) == width else []


def _find_type_rows(sample_rows: list[Row], first_index: int) -> tuple[int, ...]:
    """Return the 1-based numbers of the rows of column types and flags that start at `first_index`.

    Orange's one-letter codes could be ids, so they count only above its row of flags, and if each
    "c" (continuous) heads numbers.
    """
    if len(sample_rows) < first_index + 3:
        return ()
    types, flags, *body = sample_rows[first_index:]
    names = [cell for cell in types if cell]
    has_flags = all(map(_ORANGE_FLAG_PATTERN.fullmatch, flags))
    row_numbers = (first_index + 1, first_index + 2)[: 1 + has_flags]
    if len(names) < 2 or any(_is_in_body(name, body) for name in names):
        return ()
    if all(map(_TYPE_NAME_PATTERN.fullmatch, names)):
        return row_numbers
    continuous_cells = [cell for row in body for code, cell in zip(types, row, strict=False) if code == "c"]
    is_orange = (
        has_flags
        and len(flags) == len(types)
        and all(name in _ORANGE_TYPE_CODES or _TYPE_NAME_PATTERN.fullmatch(name) for name in names)
        and all(cell in ("", "?") or _NUMERIC_PATTERN.fullmatch(cell) for cell in continuous_cells)
    )
    return row_numbers if is_orange else ()


def is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "%"))


def _has_comments(rows: list[Row]) -> bool:
    """Return whether the rows that start with "#" or "%" are comments.

    Hashtags and numbered ids also start with "#", but without a following space, and in rows of the
    modal width.
    """
    marked_rows = [row for row in rows if is_comment(row)]
    modal_width = Counter(map(len, rows)).most_common(1)
    return any(
        (row[0][1:2] in ("", " ", "#") and row[0] != "#") or len(row) != modal_width[0][0] for row in marked_rows
    )


def _strip_trailing_cells(row: Row) -> Row:
    return row[: max(column_index for column_index, cell in enumerate(row) if cell) + 1]


def _count_leading_empty_cells(row: Row) -> int:
    return next(column_index for column_index, cell in enumerate(row) if cell)


def _find_first_row(rows: dict[int, Row], min_width: int) -> int:
    """Return the index of the table's first row (header or data), skipping title rows."""
    leading_rows = dict(list(rows.items())[:_MAX_TITLE_ROWS])
    width_counts = Counter(len(row) for row in rows.values() if sum(map(bool, row)) > 1)
    modal_width = max(width_counts, key=lambda width: (width_counts[width], width), default=1)
    for row_index, row in leading_rows.items():
        role_name_count = sum(is_role_name(cell) for cell in row if not cell.endswith(":"))
        if role_name_count >= 2 and len(row) >= modal_width - 1:
            return row_index
    candidate_indices = [
        row_index for row_index, row in leading_rows.items() if sum(map(bool, row)) >= min(modal_width, 2)
    ]
    for row_index in candidate_indices:
        later_rows = [row for later_index, row in rows.items() if later_index > row_index]
        row = rows[row_index]
        if _is_corner_cell_missing(row, later_rows) or (len(row) >= modal_width and not row[0].endswith(":")):
            return row_index
        if any(_is_in_body(cell, later_rows) or _NUMERIC_PATTERN.fullmatch(cell) for cell in row[:1]):
            return row_index
    return (candidate_indices or list(rows))[0]


def _is_in_body(cell: str, body: list[Row]) -> bool:
    return bool(cell) and any(cell in row for row in body)


def _is_corner_cell_missing(top_row: Row, body: list[Row]) -> bool:
    """Return whether `top_row` has no cell above a column of row names, as R writes tables."""
    row_names = [row[0] for row in body]
    has_serial_names = row_names == [str(row_index + 1) for row_index in range(len(body))] and any(
        map(is_role_name, top_row)
    )
    has_extra_column = bool(body) and all(len(row) == len(top_row) + 1 for row in body)
    return has_extra_column and (has_serial_names or row_names == top_row[: len(row_names)])


def _is_header(top_row: Row, body: list[Row], row_index: int, min_width: int) -> bool:
    """Return whether `top_row` names the columns of `body`; raise `AmbiguousInputError` if undecidable.

    The evidence is matrix row names, conventional column names, endpoints that recur in `body`, text
    above numeric columns, and whether the cells of `top_row` resemble those of `body`.
    """
    body = [row for row in body if row != top_row]
    row_names = {row[0] for row in body}
    is_matrix_header = len(set(top_row)) == len(top_row) > 2 and len(body) > 1 and row_names <= set(top_row) and (
        row_names >= set(top_row[1 : len(body) + 1]) or _is_corner_cell_missing(top_row, body)
    )  # fmt: skip
    if is_matrix_header or (not top_row[0] and all(row[0] for row in body)):
        return True
    if sum(is_role_name(cell) and not _is_in_body(cell, body) for cell in top_row) >= min(min_width, len(top_row)):
        return True
    if min_width > 1 and len(top_row) > 1 and all(_is_in_body(cell, body) for cell in top_row[:2]):
        return False
    body_columns = [
        [row[column_index] for row in body if column_index < len(row) and row[column_index]]
        for column_index in range(len(top_row))
    ]
    for cell, column in zip(top_row, body_columns, strict=True):
        if (
            cell
            and column
            and all(map(_NUMERIC_PATTERN.fullmatch, column))
            and not re.search(r"^\W?\d", cell)
            and cell.casefold() not in ("na", "nan", "inf")
            # Ids such as e58 and T7 match the numeric pattern too.
            and _normalise_digits(cell) not in map(_normalise_digits, column)
        ):
            return True
    body_patterns = {_normalise_digits(cell) for row in body for cell in row}
    if any(_NUMERIC_PATTERN.fullmatch(cell) or _normalise_digits(cell) in body_patterns for cell in top_row if cell):
        return False
    has_common_stem = len(top_row) > 1 and len(top_row[0]) > 3 and top_row[0][:-1] == top_row[1][:-1]
    if min_width == 1 or has_common_stem or any(map(is_role_name, top_row)):
        return True
    raise AmbiguousInputError(
        f"row {row_index + 1} ({', '.join(top_row[:4])}) could name the columns or be the first tie.",
        "header",
        {"yes": "It names the columns", "no": "It is a tie"},
    )


def _normalise_digits(cell: str) -> str:
    """Replace each run of digits with "9", so that ids of one pattern compare equal."""
    return re.sub(r"\d+", "9", cell)


def _make_unique_names(names: list[str], first_index: int) -> list[str]:
    """Name empty headers "column N" and append " (N)" to duplicates, where N is the column number."""
    unique_names: dict[str, None] = {}
    for column_index, name in enumerate(names, first_index):
        name = unicodedata.normalize("NFC", name) or f"column {column_index + 1}"
        unique_names[f"{name} ({column_index + 1})" if name in unique_names else name] = None
    return list(unique_names)
