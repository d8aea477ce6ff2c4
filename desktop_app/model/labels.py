"""Class labels of nodes, and the parsing of label text into churned and retained classes."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from desktop_app.model.core import limits
from desktop_app.model.core.arrays import (
    Array,
    BoolArray,
    FloatArray,
    IndexArray,
    copy_with_values,
    freeze_array,
    take_or_fill,
)
from desktop_app.model.vocabulary import get_terms

UNKNOWN = -1
MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})
TRUE_WORDS = set(get_terms("values", "yes"))
FALSE_WORDS = set(get_terms("values", "no"))
_UNKNOWN_WORDS = set(get_terms("values", "unknown"))
_CHURNED_WORDS = set(get_terms("values", "yes", "churned"))
_RETAINED_WORDS = set(get_terms("values", "no", "retained"))
_MAX_UNRECOGNISED_WORDS = 2


@dataclass(frozen=True, eq=False)
class Labels:
    """One class label per node.

    `codes` holds indices into `classes`, or UNKNOWN. `churn_class` is the churners' code, if any.
    With two classes, a labelled node may have a soft label: a churn probability in
    `fixed_probabilities`, which is NaN for other nodes. Its code is then the more probable class,
    but it does not count as churned.
    """

    classes: tuple[str, ...]
    codes: IndexArray
    churn_class: int | None = None
    fixed_probabilities: FloatArray | None = None

    def __post_init__(self) -> None:
        limits.CLASSES.check_count(len(self.classes))
        freeze_array(self.codes)
        if self.fixed_probabilities is not None:
            probabilities = np.where(self.is_known, self.fixed_probabilities, np.nan)
            has_soft_labels = self.allows_probabilities and not np.isnan(probabilities).all()
            object.__setattr__(self, "fixed_probabilities", freeze_array(probabilities) if has_soft_labels else None)

    @classmethod
    def from_churn_flags(cls, has_churned: Array) -> Labels:
        """Build binary labels from `has_churned`: 1 or True, 0 or False, or UNKNOWN for each node."""
        return cls(("stayed", "churned"), has_churned.astype(np.int8), churn_class=1)

    @classmethod
    def from_probabilities(cls, probabilities: FloatArray) -> Labels:
        """Build binary labels from churn `probabilities`; 0 and 1 are hard labels, and NaN is unknown."""
        return cls.create_unknown(len(probabilities)).assign_probabilities(np.arange(len(probabilities)), probabilities)

    @classmethod
    def create_unknown(cls, node_count: int) -> Labels:
        """Return binary labels in which every node is unlabelled."""
        return cls.from_churn_flags(np.full(node_count, UNKNOWN))

    @classmethod
    def from_text(cls, cells: pl.Series) -> Labels:
        """Parse one label per cell.

        Texts that differ only in case, or are synonyms for churned or retained, form one class,
        which is named after its most frequent text.
        """
        cells = cells.cast(pl.String).str.strip_chars()
        value_counts = cells.drop_nulls().alias("text").value_counts()
        limits.CLASSES.check_count(value_counts.height // 8)
        distinct_texts = value_counts.sort("count", "text", descending=[True, False])["text"].to_list()
        key_by_text = _map_to_class_keys(distinct_texts)
        if not key_by_text:
            return cls.create_unknown(len(cells))
        name_by_key = {key_by_text[text]: text for text in reversed(distinct_texts) if text in key_by_text}
        class_keys = sorted(name_by_key, key=_get_class_sort_key)
        code_by_text = {text: class_keys.index(key) for text, key in key_by_text.items()}
        limits.CLASSES.check_count(len(class_keys))
        codes = cells.replace_strict(code_by_text, default=UNKNOWN, return_dtype=pl.Int8).to_numpy()
        return cls(tuple(name_by_key[key] for key in class_keys), codes, _find_churn_class(class_keys))

    @property
    def is_known(self) -> BoolArray:
        return self.codes != UNKNOWN

    @property
    def has_churned(self) -> BoolArray:
        """A mask of the nodes with a hard label of the churn class."""
        if self.churn_class is None:
            return np.zeros(len(self.codes), bool)
        return (self.codes == self.churn_class) & ~self.has_fixed_probability

    @property
    def allows_probabilities(self) -> bool:
        return len(self.classes) == 2 and self.churn_class is not None

    @property
    def has_fixed_probability(self) -> BoolArray:
        return (
            np.zeros(len(self.codes), bool) if self.fixed_probabilities is None else ~np.isnan(self.fixed_probabilities)
        )

    @property
    def one_hot(self) -> FloatArray:
        """Class probabilities of shape (nodes, classes); an unlabelled node's row is all zeros."""
        rows = np.eye(len(self.classes) + 1)[:, :-1].take(self.codes, axis=0)
        if self.fixed_probabilities is not None:
            probabilities = self.fixed_probabilities[self.has_fixed_probability, None]
            rows[self.has_fixed_probability] = np.where(
                np.arange(2) == self.churn_class, probabilities, 1 - probabilities
            )
        return rows

    @property
    def class_counts(self) -> IndexArray:
        return np.bincount(self.codes[self.is_known], minlength=len(self.classes))

    @property
    def class_priors(self) -> FloatArray:
        """Each class's fraction of the labelled nodes; uniform if no node is labelled."""
        counts = self.class_counts if self.fixed_probabilities is None else self.one_hot.sum(axis=0)
        counts = counts if self.is_known.any() else np.ones(len(self.classes))
        return counts / counts.sum()

    @property
    def churn_labels(self) -> Labels:
        """These labels as churned or retained. If only churners are labelled, the rest are retained."""
        is_known = self.is_known if (self.is_known & ~self.has_churned).any() else True
        return Labels.from_churn_flags(np.where(is_known, self.has_churned, UNKNOWN))

    def hide_nodes(self, nodes: Array) -> Labels:
        """Return a copy in which `nodes` are unlabelled."""
        return self.assign_code(nodes, UNKNOWN)

    def assign_code(self, nodes: int | Array, code: int) -> Labels:
        """Return a copy in which `nodes` have the hard label `code`."""
        probabilities = (
            None if self.fixed_probabilities is None else copy_with_values(self.fixed_probabilities, nodes, np.nan)
        )
        return replace(self, codes=copy_with_values(self.codes, nodes, code), fixed_probabilities=probabilities)

    def assign_probabilities(self, nodes: int | Array, probabilities: float | FloatArray) -> Labels:
        """Return a copy with these churn `probabilities` for `nodes`; 0 and 1 are hard, NaN is unknown."""
        assert self.churn_class is not None, "churn probabilities require a churn_class"
        likelier_codes = np.where(np.greater_equal(probabilities, 0.5), self.churn_class, 1 - self.churn_class)
        codes = copy_with_values(self.codes, nodes, np.where(np.isnan(probabilities), UNKNOWN, likelier_codes))
        previous = np.full(len(codes), np.nan) if self.fixed_probabilities is None else self.fixed_probabilities
        soft_labels = np.where(np.isin(probabilities, (0, 1)), np.nan, probabilities)
        return replace(self, codes=codes, fixed_probabilities=copy_with_values(previous, nodes, soft_labels))

    def select_nodes(self, nodes: IndexArray) -> Labels:
        """Return the labels of `nodes`, in that order; an index of -1 gives an unlabelled node."""
        probabilities = (
            None if self.fixed_probabilities is None else take_or_fill(self.fixed_probabilities, nodes, np.nan)
        )
        return replace(self, codes=take_or_fill(self.codes, nodes, UNKNOWN), fixed_probabilities=probabilities)

    def describe_class(self, code: int) -> str:
        """Return class `code`'s name for a sentence: "class 1", since a bare number reads as a count."""
        name = self.classes[code]
        return f"class {name}" if _is_integer(name) else name

    def to_text(self, codes: IndexArray | None = None) -> pl.Series:
        """Return the class name of each of `codes`, or by default each node's label or probability."""
        names = pl.Series([None, *self.classes], dtype=pl.String)
        text = names.gather((self.codes if codes is None else codes).astype(np.int32) + 1)
        if codes is not None or self.fixed_probabilities is None:
            return text
        return pl.Series(self.fixed_probabilities, nan_to_null=True).cast(pl.String).fill_null(text)


def parse_churn_words(cells: pl.Series) -> pl.Series:
    """Map words for churned to 1.0, words for retained to 0.0, and other `cells` to null."""
    probability_by_word = dict.fromkeys(_CHURNED_WORDS, 1.0) | dict.fromkeys(_RETAINED_WORDS, 0.0)
    return cells.str.to_lowercase().replace_strict(probability_by_word, default=None, return_dtype=pl.Float64)


def _map_to_class_keys(texts: list[str]) -> dict[str, str]:
    """Map each of `texts` to a canonical class key, omitting those that denote a missing value."""
    keys = {text: re.sub(r"^(-?\d+)[.,]0+$|(?<=\w\w)\.$", r"\1", text.casefold()) for text in filter(None, texts)}
    present_keys = {text: key for text, key in keys.items() if key not in MISSING_WORDS | _UNKNOWN_WORDS}
    words = set(present_keys.values())
    unrecognised = words - _CHURNED_WORDS - _RETAINED_WORDS
    has_both_classes = words & _CHURNED_WORDS and words & _RETAINED_WORDS
    if has_both_classes and len(unrecognised) <= _MAX_UNRECOGNISED_WORDS and not any(map(_is_integer, unrecognised)):
        key_by_word = dict.fromkeys(_CHURNED_WORDS, "1") | dict.fromkeys(_RETAINED_WORDS, "0")
        return {text: key_by_word.get(key, key) for text, key in present_keys.items()}
    if words <= TRUE_WORDS or words <= FALSE_WORDS:
        return dict.fromkeys(present_keys, "1" if words <= TRUE_WORDS else "0")
    # Among free-form classes, "NA" or "none" may be a class rather than a missing value.
    return present_keys if all(map(_is_integer, unrecognised)) else keys


def _is_integer(key: str) -> bool:
    return bool(re.fullmatch(r"-?\d+", key))


def _get_class_sort_key(key: str) -> tuple[float, bool, str]:
    """Order integer keys numerically, then other keys alphabetically, with churn words last."""
    return (int(key) if _is_integer(key) else np.inf, key in _CHURNED_WORDS, key)


def _find_churn_class(keys: list[str]) -> int | None:
    """Return the index in `keys` of the churn class, or None if it cannot be identified."""
    churned_keys = [key for key in keys if key in _CHURNED_WORDS]
    retained_keys = [key for key in keys if key in _RETAINED_WORDS]
    if keys[:2] in (["0", "1"], ["-1", "1"]) and not any(map(_is_integer, keys[2:])):
        return 1
    if len(churned_keys) == 1 and (len(keys) == 1 or churned_keys[0] not in TRUE_WORDS):
        return keys.index(churned_keys[0])
    return 1 - keys.index(retained_keys[0]) if len(keys) == 2 and len(retained_keys) == 1 else None
