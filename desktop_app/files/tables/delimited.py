"""Batched reading of delimited text (CSV, TSV, space-separated), with separator detection.

Batches go from the file to polars as UTF-8 bytes, without conversion to `str`.
"""

import csv
import io
import math
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from desktop_app.files.parsing.numbers import SQL_NULL
from desktop_app.files.streams import count_characters, get_file_size, open_utf8, read_line
from desktop_app.files.tables.grid import SAMPLE_ROWS, CellGrid, clean_cells
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError, make_option_placeholder

_BATCH_BYTES = 4_000_000
_MAX_SAMPLE_CHARACTERS = 20_000_000
_QUOTED_CELL_PATTERN = r'(?<![^,;\t|\n])"(?:[^"]|"")*+(?:"|\Z)'
_SPACED_NUMBERS_PATTERN = re.compile(r"(?:(?:0|[1-9]\d*)(?:\.\d+)?\s+){2,4}")


def read_csv_grid(path: Path, separator: str, allow_space_separator: bool, encoding: str = "") -> CellGrid:
    """Open a delimited text file as a `CellGrid`, detecting an empty `separator` or `encoding`."""
    if len(separator.encode()) > 1 or separator in ('"', "\n"):
        raise InputError(f"{make_option_placeholder('separator')} is one character, “tab” or “space”.")
    with open_utf8(path, encoding) as stream:
        lines = _read_sample_lines(stream)
    separator = separator or _detect_separator(lines, allow_space_separator)
    apostrophe_pattern = _detect_apostrophe_quoting(lines, separator)

    def normalise_text(text: bytes) -> bytes:
        """Convert apostrophe quoting to quotation marks, and collapse whitespace if it is the separator."""
        if apostrophe_pattern:
            text = apostrophe_pattern.sub(_requote_cell, text.decode()).encode()
        if separator != " " or not re.search(rb"\t|  |^ | $", text, re.MULTILINE):
            return text
        return re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", text))

    def iter_batches(first_row: int, width: int) -> Iterator[pl.DataFrame]:
        with open_utf8(path, encoding) as stream:
            rows = csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True)
            for _ in islice(rows, first_row):
                pass
            while text := _read_batch_text(stream):
                cells = _parse_batch(normalise_text(text), separator, width)
                yield cells if _is_clean_text(text, separator) else clean_cells(cells)

    sample_rows = [
        ["" if cell == SQL_NULL else cell for cell in map(str.strip, row)]
        for row in _split_rows(normalise_text("".join(lines).encode()), separator)
    ]
    batch_count = get_file_size(path) // _BATCH_BYTES + 1
    count_rows = cache(partial(_count_rows, path, encoding))
    return CellGrid(sample_rows, iter_batches, batch_count, separator, count_rows=count_rows)


def _read_sample_lines(stream: IO[bytes]) -> list[str]:
    lines: list[str] = []
    character_count = 0
    while len(lines) < SAMPLE_ROWS and character_count < _MAX_SAMPLE_CHARACTERS:
        if not (line := _read_checked_line(stream).decode()):
            break
        lines.append(line)
        character_count += len(line)
    return lines


def _count_rows(path: Path, encoding: str, max_count: int) -> int:
    """Count the non-empty lines that end outside quotation marks, up to just above `max_count`.

    Stop early once the rest of the file, at two bytes a row, is too short to exceed `max_count`.
    """
    max_unread_bytes = math.inf if path.suffix.lower() == ".gz" else get_file_size(path)
    row_count = blank_count = 0
    is_quoted = False
    with open_utf8(path, encoding) as stream:
        while row_count <= max_count < row_count + max_unread_bytes / 2 and (text := _read_whole_lines(stream)):
            max_unread_bytes -= count_characters(text)
            byte_values = np.frombuffer(text, np.uint8)
            is_line_end = byte_values == ord("\n")
            is_row_end = is_line_end[1:] & ~is_line_end[:-1]
            blank_count += int(np.count_nonzero(is_line_end) - np.count_nonzero(is_row_end))
            if is_quoted or b'"' in text:
                in_quotes = np.logical_xor.accumulate(byte_values == ord('"')) ^ is_quoted
                is_row_end &= ~in_quotes[1:]
                is_quoted = bool(in_quotes[-1])
            if is_quoted and not is_row_end.any():
                # An unclosed quotation mark hides the remaining rows; the parser will report it.
                break
            row_count += int(np.count_nonzero(is_row_end))
            limits.SKIPPED_ROWS.check_count(blank_count - row_count)
    return row_count


def _is_clean_text(text: bytes, separator: str) -> bool:
    """Return whether no cell in `text` needs `clean_cells`; this is faster than checking the cells."""
    if not text.isascii() or any(byte in text for byte in {*b"\"'=\t\\"} - {ord(separator)}):
        return False
    if separator == " " or b" " not in text:
        return True
    byte_values = np.frombuffer(text, np.uint8)
    space_indices = np.flatnonzero(byte_values == ord(" "))
    adjacent_bytes = byte_values.take([space_indices - 1, space_indices + 1], mode="clip")
    return not any((adjacent_bytes == ord(boundary)).any() for boundary in (separator, "\n", " "))


def _read_checked_line(stream: IO[bytes], prefix_length: int = 0) -> bytes:
    """Read one line, rejecting NUL characters and lines longer than `limits.LINE_LENGTH`."""
    return _reject_nul_bytes(read_line(stream, prefix_length))


def _read_whole_lines(stream: IO[bytes]) -> bytes:
    # A line above the length limit cannot fit in one read, so only the last line needs a check.
    text = _reject_nul_bytes(stream.read(min(_BATCH_BYTES, limits.LINE_LENGTH.maximum)))
    return text + _read_checked_line(stream, prefix_length=count_characters(text[text.rfind(b"\n") + 1 :]))


def _reject_nul_bytes(text: bytes) -> bytes:
    if b"\0" in text:
        raise InputError("the text is damaged: it holds zero bytes.")
    return text


def _read_batch_text(stream: IO[bytes]) -> bytes:
    """Read about `_BATCH_BYTES` bytes, up to a line end outside quotation marks."""
    parts = [_read_whole_lines(stream)]
    quote_count = parts[0].count(b'"') if b'"' in parts[0] else 0
    continuation_length = 0
    while quote_count % 2 and parts[-1] and len(parts) < 1_000:
        parts.append(_read_checked_line(stream, continuation_length))
        continuation_length += count_characters(parts[-1])
        quote_count += parts[-1].count(b'"')
    return b"".join(parts)


def _detect_separator(lines: list[str], allow_space_separator: bool) -> str:
    """Return the separator that occurs in the majority of data lines; clevercsv decides among several.

    If there is none, return a space (if allowed and present) or a comma.
    """
    rows = re.sub(_QUOTED_CELL_PATTERN, '""', "".join(lines)).splitlines(keepends=True)
    # Sample the last lines, which excludes title rows.
    non_blank_lines = [line for line in rows if line.strip()]
    data_lines = [line[:2_000] for line in non_blank_lines if not line.startswith(("#", "%"))] or non_blank_lines
    # An adjacency list has rows of one id, which show no separator.
    separated_lines = [line for line in data_lines if re.search(r"[,;\t| ]", line.strip())]
    if allow_space_separator and 2 * len(separated_lines) > len(data_lines):
        data_lines = separated_lines
    data_lines = data_lines[len(data_lines) // 3 :][-20:]
    candidates = [
        candidate for candidate in ",;\t|" if 2 * sum(candidate in line for line in data_lines) > len(data_lines)
    ]
    if allow_space_separator and candidates == ["\t"] and all(map(_SPACED_NUMBERS_PATTERN.fullmatch, data_lines)):
        return " " if " " in "".join(data_lines) else "\t"
    if not candidates:
        return " " if allow_space_separator and " " in "".join(data_lines[-1:]).strip() else ","
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv

    dialect = clevercsv.Detector().detect("".join(data_lines), delimiters=candidates)
    return (dialect and dialect.delimiter) or candidates[-1]


def _detect_apostrophe_quoting(lines: list[str], separator: str) -> re.Pattern[str] | None:
    """Return a pattern for cells such as `'Ana'`, if most `lines` have one, as in SQL dumps; otherwise None.

    The pattern also matches cells in quotation marks, so that apostrophes within those are skipped.
    """
    escaped = re.escape(separator)
    pattern = re.compile(
        rf"""(?<![^{escaped}\n]) ?(?:"(?:[^"]|"")*+"|'((?>''|[^\n])*?)'(?={escaped}|$))""", re.MULTILINE
    )
    data_lines = [line[:2_000] for line in lines if line.strip()]
    quoted_count = sum("'" in line and any(pattern.findall(line)) for line in data_lines)
    return pattern if 2 * quoted_count >= len(data_lines) > 0 else None


def _requote_cell(match: re.Match[str]) -> str:
    return match[0] if match[1] is None else '"' + match[1].replace("''", "'").replace('"', '""') + '"'


def _split_rows(text: bytes, separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(io.StringIO(text.decode()), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"a quotation mark is opened and never closed ({error}).") from error


def _parse_batch(text: bytes, separator: str, width: int) -> pl.DataFrame:
    """Parse `text` into `width` text columns with `pl.read_csv`, or with `csv` if polars cannot."""
    schema = {str(column_index): pl.String for column_index in range(width)}
    try:
        if b'"' not in text or f'{separator} "'.encode() not in text:
            return pl.read_csv(
                text,
                has_header=False,
                separator=separator,
                schema=schema,
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
            )
    except pl.exceptions.PolarsError:
        pass
    # polars rejects a quotation mark after a space or within an unquoted cell (as in 12").
    rows = [(row + [""] * width)[:width] for row in _split_rows(text, separator)]
    return pl.DataFrame(rows, schema, orient="row")
