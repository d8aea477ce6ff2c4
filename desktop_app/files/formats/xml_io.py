"""XML reading and writing helpers. No entity is expanded and no external resource is fetched."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import polars as pl

from desktop_app.files.streams import check_markup_size, count_markup_nodes, open_bytes
from desktop_app.model.core.errors import InputError

XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_INVALID_CHARACTER_PATTERN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def count_node_elements(path: Path) -> int:
    """Return a lower bound on the number of <node> elements, within the node limit."""
    return count_markup_nodes(path, rb"<(?:\w+:)?node\s")


def iter_elements(path: Path, root_tag: str) -> Iterator[tuple[bool, Element]]:
    """Yield (is_start, element) for each start and end tag; the root must be `root_tag`.

    Tags are lower-cased and stripped of their namespace, which varies between programs.
    """
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    check_markup_size(path)
    try:
        with open_bytes(path) as stream:
            for event_index, (event, element) in enumerate(iterparse(stream, ("start", "end"))):
                if event == "start":
                    element.tag = element.tag.rpartition("}")[2].lower()
                if event_index == 0 and element.tag != root_tag:
                    raise InputError(f"it opens with <{element.tag}>, not <{root_tag}>.")
                yield event == "start", element
    except DefusedXmlException as error:
        raise InputError("it declares XML entities, which are never expanded.") from error
    except ParseError as error:
        cause = re.sub(r": line \d+.*", "", str(error))
        raise InputError(f"line {error.position[0]}: the XML is damaged ({cause}).") from error
    except (LookupError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"its declared encoding cannot be read ({error}).") from error


def escape_cells(cells: pl.Expr) -> pl.Expr:
    """Cast `cells` to text, escape it for XML, and replace invalid characters with U+FFFD."""
    return cells.cast(pl.String).str.replace_many(_ESCAPES).str.replace_all(_INVALID_CHARACTER_PATTERN, "\ufffd")


def escape_text(text: str) -> str:
    return str(pl.select(escape_cells(pl.lit(text))).item())


def make_escaped_name(name: str, column_names: list[str]) -> str:
    """Return `name` with the prefix "member ", repeated until it is not in `column_names`."""
    while name in column_names:
        name = f"member {name}"
    return name


def get_type_name(column: pl.Series) -> str:
    """Return the attribute type of `column`, as both GraphML and GEXF name it."""
    if column.dtype.is_numeric():
        return "double" if column.dtype.is_float() else "long"
    return "boolean" if column.dtype == pl.Boolean else "string"


def format_rows(table: pl.DataFrame, *parts: pl.Expr) -> Iterator[str]:
    """Yield chunks of text with one line per row of `table`: the non-null `parts`, concatenated."""
    for batch in table.iter_slices(200_000):
        text_frame = batch.select(pl.concat_str(*parts, pl.lit("\n"), ignore_nulls=True).str.join(""))
        yield text_frame.item()


def find_attributes(element: Element, xpath: str) -> dict[str, str]:
    """Return the XML attributes of the first match of `xpath` in `element`; empty if none matches."""
    return {} if (child := element.find(xpath)) is None else child.attrib
