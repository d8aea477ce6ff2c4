"""Known column names and cell values, from resources/column_vocabulary.toml."""

import re
import tomllib
from functools import cache

from desktop_app.assets import get_resource_path
from desktop_app.model.core.text import normalise_words

_PATTERN_BY_TOKEN = {"*": r"\w*", "?": r"\w", " ": " ?"}


@cache
def _load_vocabulary() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(get_resource_path("column_vocabulary.toml").read_text("utf-8"))


def get_terms(table: str, *keys: str) -> list[str]:
    """Return the terms under `keys` in `table`, in order. A key that is absent has none."""
    return [term for key in keys for term in _load_vocabulary()[table].get(key, ())]


@cache
def get_word_pattern(*keys: str, table: str = "words") -> str:
    """Return a regular expression group that matches any term under `keys` in normalised words.

    In a term, `*` matches any word characters, `?` matches one, and a space is optional.
    """
    patterns = (
        "".join(_PATTERN_BY_TOKEN.get(token) or normalise_words(token) for token in re.split(r"([*? ])", term))
        for term in get_terms(table, *keys)
    )
    return f"(?:{'|'.join(patterns)})"


def contains_term(text: str, *keys: str, table: str = "words") -> bool:
    """Return whether `text` contains a term under `keys` as whole words."""
    return bool(re.search(rf"\b{get_word_pattern(*keys, table=table)}\b", normalise_words(text[:200])))


def equals_term(text: str, *keys: str) -> bool:
    """Return whether the words of `text` are exactly one term under `keys`."""
    return bool(re.fullmatch(get_word_pattern(*keys), normalise_words(text[:200])))
