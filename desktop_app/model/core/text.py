"""Pluralisation of counts and normalisation of names."""

import re
import unicodedata
from functools import lru_cache


def format_count(count: int, noun: str, suffix: str = "") -> str:
    """Format `count`, `noun` (with an "s" unless the count is 1) and `suffix`: "1,200 rows skipped"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'} {suffix}".rstrip()


@lru_cache(maxsize=20_000)
def normalise_words(name: str) -> str:
    """Return `name` as lower-case, unaccented words: "DoNotCall_2" gives "do not call 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)
    unaccented = "".join(
        character for character in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(character)
    )
    return " ".join(re.findall(r"[^\W_]+", unaccented.casefold()))
