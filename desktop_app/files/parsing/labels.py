"""Parsing of a label column, and detection of its churn class."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from desktop_app.files.parsing import column_types
from desktop_app.files.parsing.numbers import replace_missing, require_valid_cells
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.text import normalise_words
from desktop_app.model.labels import FALSE_WORDS, TRUE_WORDS, UNKNOWN, Labels
from desktop_app.model.vocabulary import get_word_pattern

_RETAINED_NAME_PATTERN = rf"\b(is|still|has)?{get_word_pattern('retained')}(flag)?\b"


def parse_label_cells(cells: pl.Series, row_numbers: pl.Series, churn_label: str) -> Labels:
    """Parse text `cells` as churn probabilities, or else as classes of which `churn_label` is the churn class."""
    if (probabilities := column_types.parse_probabilities(cells)) is None:
        return _parse_labels(cells, churn_label)
    text = replace_missing(cells)
    require_valid_cells(text.is_null() | probabilities.is_not_null(), text, row_numbers, "a probability")
    return Labels.from_probabilities(probabilities.to_numpy())


def _parse_labels(cells: pl.Series, churn_label: str) -> Labels:
    """Parse class labels, with `churn_label` as the churn class.

    If `churn_label` is empty, the class is detected; in a column such as "is_active" it is "no".
    """
    try:
        labels = Labels.from_text(cells)
    except InputError as error:
        raise InputError(f"column “{cells.name}”: {error}") from error
    if not churn_label:
        is_retention_column = re.search(_RETAINED_NAME_PATTERN, normalise_words(cells.name))
        is_inverted = is_retention_column and labels.classes[-1].lower() in TRUE_WORDS | FALSE_WORDS
        return _invert_churn_class(labels) if is_inverted else labels
    matching_codes = labels.codes[(cells.str.to_lowercase() == churn_label.lower()).fill_null(False).to_numpy()]
    class_names = [name.casefold() for name in labels.classes]
    if len(matching_codes) and matching_codes[0] != UNKNOWN:
        return replace(labels, churn_class=int(matching_codes[0]))
    if churn_label.casefold() not in class_names:
        raise InputError(f"no member is labelled “{churn_label}”. The labels are: {', '.join(labels.classes)}.")
    return replace(labels, churn_class=class_names.index(churn_label.casefold()))


def _invert_churn_class(labels: Labels) -> Labels:
    """Return yes/no `labels` with "no" as the churn class."""
    if len(labels.classes) == 2:
        return replace(labels, churn_class=0)
    return Labels.from_churn_flags(np.where(labels.is_known, labels.classes[0].lower() in FALSE_WORDS, UNKNOWN))
