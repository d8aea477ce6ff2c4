"""Regular expressions that match text regardless of case and accents."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

import polars as pl

_LATIN_CODE_POINTS = (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
_COMBINING_MARKS = "[\u0300-\u036f]*"


def _get_base_letter(character: str) -> str:
    """Return the lower-case ASCII letter of an accented Latin `character`, such as é, ø or ł; else `character`."""
    match = re.match(r"LATIN \w+ LETTER (\w) WITH ", unicodedata.name(character, ""))
    return match[1].lower() if match else character


@cache
def _get_accented_letters() -> dict[str, str]:
    """Return the accented forms of each lower-case ASCII letter."""
    forms: defaultdict[str, str] = defaultdict(str)
    for character in map(chr, _LATIN_CODE_POINTS):
        if (base_letter := _get_base_letter(character)) != character:
            forms[base_letter] += character
    return dict(forms)


def strip_accents(text: str) -> str:
    """Return `text` with each accented Latin letter replaced by its lower-case base letter."""
    return "".join(map(_get_base_letter, unicodedata.normalize("NFC", text)))


def build_search_pattern(text: str) -> str:
    """Return a case-insensitive Polars pattern for `text`, in which an ASCII letter also matches its accented forms.

    Expanding the pattern is much faster than normalising every string that it searches.
    """
    accented_letters = _get_accented_letters()
    return "(?i)" + "".join(
        f"[{character}{forms}]{_COMBINING_MARKS}"
        if (forms := accented_letters.get(character.lower()))
        else pl.escape_regex(character)
        for character in text
    )
