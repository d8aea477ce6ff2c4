"""Detection of yes/no columns whose meaning the vocabulary does not give."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.model.contact_policy import classify_name, find_blanks
from desktop_app.model.inference.tabular.column_selection import rank_value_name
from desktop_app.model.labels import FALSE_WORDS, TRUE_WORDS
from desktop_app.model.vocabulary import contains_term, equals_term

# This many columns that differ only in a number, such as word1 and word2, are a feature matrix.
_MIN_SERIES_LENGTH = 10


def is_known_name(name: str) -> bool:
    """Return whether the vocabulary has the column name `name`, or one of its words."""
    return (
        contains_term(name, "attribute", "sensitive", "churn", "retained")
        or is_role_name(name)
        or rank_value_name(name) is not None
        or classify_name(name) is not None
    )


def is_known_language(names: Sequence[str]) -> bool:
    """Return whether over half of the column `names` are known, apart from international ones."""
    names = [name for name in names if not equals_term(name, "international")]
    return not names or 2 * sum(map(is_known_name, names)) > len(names)


def _get_distinct_values(column: pl.Series) -> set[str]:
    """Return the lower-case values of `column` without blanks; a sample if there are many."""
    values = column.unique()[:50]
    return set(values.filter(~find_blanks(values)).cast(pl.String).str.to_lowercase())


def has_two_values(column: pl.Series) -> bool:
    """Return whether `column` has two values, one value and blanks, or only words for yes and no."""
    values = _get_distinct_values(column)
    if len(values) == 1:
        return column.n_unique() > 1
    return len(values) == 2 or (bool(values) and values <= TRUE_WORDS | FALSE_WORDS)


def find_unexplained_flags(columns: Sequence[pl.Series], is_language_known: bool) -> list[str]:
    """Return the names of the yes/no `columns` whose name is unknown.

    Unless `is_language_known`, any two values may be the words for yes and no.
    """
    stems = [re.sub(r"\d+", "", column.name) for column in columns]
    stem_counts = Counter(stems)
    return [
        column.name
        for column, stem in zip(columns, stems, strict=True)
        if stem_counts[stem] < _MIN_SERIES_LENGTH
        and has_two_values(column)
        and (not is_language_known or _get_distinct_values(column) <= TRUE_WORDS | FALSE_WORDS)
        and not is_known_name(column.name)
    ]
