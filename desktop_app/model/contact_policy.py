"""Detects the node columns that state who may be contacted, and evaluates their cells."""

import re
import time
import tomllib
from collections.abc import Callable, Container, Set
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from itertools import accumulate

import numpy as np
import polars as pl

from desktop_app.assets import get_resource_path
from desktop_app.model.core.arrays import Array, freeze_array
from desktop_app.model.core.text import normalise_words
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.labels import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS

_MAX_NAME_LENGTH = 200
_SAMPLE_SIZE = 2_000
_MAX_STATUS_VALUES = 50
_MAX_FLAG_CODES = 3
_MIN_WIDE_TABLE_WIDTH = 100
_UNKNOWN_TERM = "unknown"
# Other years are placeholders, such as 1900, 1970, 2099 and 9999.
_YEAR = r"(?:19[89]\d|20[0-8]\d)"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_TIME = r"(?:[ t,]+\d{1,2}:\d\d[\d:.,]* ?(?:[ap]m)? ?(?:z|utc|[-+][\d:]+)?)?"
_DATE_WORDS = r"\b(date|dt|at|on|ts|time|timestamp|datum|data|fecha)\b"
_SPREADSHEET_DAYS = (30_000, 69_000)
_UNIX_SECONDS = (1e9, 3.7e9)
_SPREADSHEET_EPOCH_DAYS = 25_569
_DATE_FORMATS = ("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %B %Y", "%B %d %Y")
# \N is the null of MySQL, PostgreSQL and Hive exports.
_BLANK_VALUES = MISSING_WORDS | {r"\n"}


class PolicyKind(StrEnum):
    """How a column's cells are evaluated. OPT_OUT and CONSENT are also import option names."""

    OPT_OUT = "opt_out"
    CONSENT = "consent"
    # Any text column in which some cells have a value such as “Do not contact”.
    STATUS = "status"
    # The date on which a consent ends.
    EXPIRY = "expiry"

    @property
    def is_consent(self) -> bool:
        return self in (PolicyKind.CONSENT, PolicyKind.EXPIRY)


@dataclass(frozen=True, eq=False)
class ColumnPolicy:
    kind: PolicyKind
    is_barred: Array


@cache
def load_vocabulary() -> dict[str, dict[str, list[str]]]:
    """Return the word lists of resources/contact_policy.toml, by table and key."""
    return tomllib.loads(get_resource_path("contact_policy.toml").read_text("utf-8"))


def normalise_term(text: str) -> str:
    """Remove case, accents, spaces and punctuation. A lone symbol such as ✓ is unchanged."""
    return normalise_words(text).replace(" ", "") or text


@cache
def _get_terms(table: str, *keys: str) -> frozenset[str]:
    return frozenset(normalise_term(term) for key in keys for term in load_vocabulary()[table][key])


@cache
def _get_term_categories() -> dict[str, str]:
    return {term: key for key in load_vocabulary()["names"] for term in _get_terms("names", key)}


@lru_cache(maxsize=20_000)
def _categorise_terms(name: str) -> tuple[str, ...]:
    """Segment `name` into vocabulary terms and return their categories, in order.

    Terms may be joined, as in `marketingoptout`, but an unknown term is always a whole word. The
    segmentation with the fewest unknown characters wins, and then the one with the fewest terms.
    """
    words = re.findall(r"[^\d\s]+", normalise_words(name[:_MAX_NAME_LENGTH]))
    text = "".join(words)
    word_ends = list(accumulate(map(len, words)))
    end_by_start = dict(zip([0, *word_ends], word_ends, strict=False))
    term_categories = _get_term_categories()
    best: dict[int, tuple[int, int, tuple[str, ...]]] = {0: (0, 0, ())}
    for start in range(len(text)):
        if start not in best:
            continue
        unknown_length, term_count, categories = best[start]
        for end in range(start + 1, len(text) + 1):
            category = term_categories.get(text[start:end])
            if category or end == end_by_start.get(start):
                candidate = (
                    unknown_length + (0 if category else end - start),
                    term_count + 1,
                    (*categories, category or _UNKNOWN_TERM),
                )
                best[end] = min(best.get(end, candidate), candidate)
    return best[len(text)][2]


def classify_name(name: str) -> PolicyKind | None:
    """Return the kind of policy that the column name `name` implies, if any."""
    terms = _categorise_terms(name)
    if "veto" in terms:
        return None
    if "expiry" in terms:
        is_consent = "consent" in terms or {"channel", "permission"} <= set(terms)
        return PolicyKind.EXPIRY if is_consent else None
    if "opt_out" in terms:
        is_negated = terms[: terms.index("opt_out")][-1:] == ("negation",)
        return PolicyKind.CONSENT if is_negated else PolicyKind.OPT_OUT
    if "consent" in terms:
        is_negated = "negation" in terms or "refusal" in terms
        return PolicyKind.OPT_OUT if is_negated != ("requirement" in terms) else PolicyKind.CONSENT
    if {_UNKNOWN_TERM, "requirement"} & set(terms) or not {"channel", "countable_channel"} & set(terms):
        return None
    # A trailing “no” abbreviates “number”, as in contact_no.
    is_negated = "negation" in terms[:-1] and terms[-1] != "negation"
    if "refusal" in terms:
        return PolicyKind.CONSENT if is_negated else PolicyKind.OPT_OUT
    if is_negated:
        return PolicyKind.OPT_OUT
    return PolicyKind.CONSENT if "permission" in terms else None


def detect_policy_kind(column: pl.Series) -> PolicyKind | None:
    """Return the kind of policy that the name of `column` or its values imply, if any."""
    if (kind := classify_name(column.name)) and not _is_usage_count(column):
        return kind
    if _is_marketing_name(column.name):
        values = column.filter(~find_blanks(column))
        is_flag = _find_negatives(values) | _find_affirmatives(values)
        if 2 * is_flag.sum() > len(values) and (column.dtype == pl.String or is_flag.all()):
            return PolicyKind.CONSENT
    return PolicyKind.STATUS if column.dtype == pl.String and _find_opt_out_values(column).any() else None


def _has_subject(name: str, subject: str) -> bool:
    normalised_name = normalise_term(name)
    return any(term in normalised_name for term in _get_terms("subjects", subject))


def _is_marketing_name(name: str) -> bool:
    """Whether `name` is only a marketing channel, such as `Telemarketing`, so that “no” refuses it."""
    categories = {"channel", "countable_channel", "filler"}
    is_date = re.search(_DATE_WORDS, normalise_words(name))
    return _has_subject(name, "marketing") and set(_categorise_terms(name)) <= categories and not is_date


def _is_usage_count(column: pl.Series) -> bool:
    """Whether a column such as `no_calls` or `blocked_calls` holds counts instead of flags."""
    terms = set(_categorise_terms(column.name))
    if "countable_channel" not in terms or terms & {"opt_out", "consent"}:
        return False
    numbers = _parse_numbers(_normalise_cells(column)).filter(~_find_dates(column)).drop_nulls()
    return numbers.n_unique() > _MAX_FLAG_CODES


def find_barred(column: pl.Series, kind: PolicyKind, end_time: float | None = None) -> Array:
    """Return the mask of the nodes that `column` bars. Outside a STATUS column, an unrecognised value bars.

    Expiry dates are compared with the timestamp `end_time`, or with the current time if it is None.
    """
    if kind is PolicyKind.STATUS:
        return _find_opt_out_values(column)
    is_barred = ~find_permitted(column, kind, end_time)
    return is_barred if kind is PolicyKind.CONSENT else is_barred & ~find_blanks(column)


def find_permitted(column: pl.Series, kind: PolicyKind, end_time: float | None = None) -> Array:
    """Return the mask of the cells that explicitly permit contact. Only these lift a saved opt-out."""
    if kind is PolicyKind.EXPIRY:
        is_valid = _parse_expiry_times(column) >= (time.time() if end_time is None else end_time)
        return is_valid.fill_null(False).to_numpy() | _match_terms(column, FALSE_WORDS | {"never"})
    if kind is PolicyKind.CONSENT or (kind is PolicyKind.STATUS and _is_marketing_name(column.name)):
        return _find_affirmatives(column) | _find_dates(column)
    if kind is PolicyKind.STATUS:
        return _match_terms(column, _get_terms("values", "permitted"))
    return _find_negatives(column) | _match_terms(column, _get_terms("values", "permitted", "cleared"))


def find_policies(
    columns: pl.DataFrame,
    opt_out: str | None = "",
    consent: str | None = "",
    *,
    end_time: float | None = None,
    skipped_names: Container[str] = (),
) -> dict[str, ColumnPolicy]:
    """Return the policy of each policy column, by column name. `end_time` is as in `find_barred`.

    `opt_out` and `consent` each name a column to use in addition to the detected ones, or are ""
    for detection only, or None to use no column in that role. Nothing is detected in `skipped_names`.
    """
    policies = {}
    named_kinds = {opt_out: PolicyKind.OPT_OUT, consent: PolicyKind.CONSENT}
    cleared_names = _find_non_policy_text_columns(columns)
    for column in columns:
        is_skipped = column.name in skipped_names or column.name in cleared_names
        kind = named_kinds.get(column.name) or (None if is_skipped else detect_policy_kind(column))
        if kind is PolicyKind.CONSENT and classify_name(column.name) is PolicyKind.EXPIRY:
            kind = PolicyKind.EXPIRY
        if kind and (consent if kind.is_consent else opt_out) is not None:
            policies[column.name] = ColumnPolicy(kind, freeze_array(find_barred(column, kind, end_time)))
    # A column such as `consent_required` applies only if no other column records the consent.
    requirements = {name for name in policies if {"consent", "requirement"} <= set(_categorise_terms(name))}
    if any(policy.kind is PolicyKind.CONSENT for name, policy in policies.items() if name not in requirements):
        return {name: policy for name, policy in policies.items() if name not in requirements or name in named_kinds}
    return policies


def _find_non_policy_text_columns(columns: pl.DataFrame) -> set[str]:
    """Return the text columns in which `detect_policy_kind` finds nothing, by one pass over a wide table."""
    if columns.width < _MIN_WIDE_TABLE_WIDTH:
        return set()
    text_columns = [
        column
        for column in columns
        if column.dtype == pl.String
        and not (
            classify_name(column.name) or _is_marketing_name(column.name) or _has_subject(column.name, "preference")
        )
    ]
    if not text_columns:
        return set()
    values = pl.concat([column.unique().alias("value") for column in text_columns]).drop_nulls().unique()
    matches = values.filter(_match_opt_out_terms(values, True) | _match_opt_out_terms(values, False)).implode()
    return {column.name for column in text_columns if not len(matches[0]) or not column.is_in(matches).any()}


def barred_by(column: pl.Series) -> Array | None:
    """Return the mask of the nodes that `column` bars, or None if it is not a policy column."""
    kind = detect_policy_kind(column)
    return None if kind is None else find_barred(column, kind)


def flagged(column: pl.Series) -> Array:
    """Return the mask of the cells that have any value other than a blank, 0 or a word for no."""
    return ~(find_blanks(column) | _find_negatives(column))


def _find_negatives(column: pl.Series) -> Array:
    is_zero = (_parse_numbers(_normalise_cells(column)) == 0).fill_null(False).to_numpy()
    return is_zero | _match_terms(column, FALSE_WORDS | _get_terms("values", "negative"))


def _find_affirmatives(column: pl.Series) -> Array:
    is_one = (_parse_numbers(_normalise_cells(column)) == 1).fill_null(False).to_numpy()
    return is_one | _match_text(column, _is_affirmative)


def find_blanks(column: pl.Series) -> Array:
    """Return the mask of the cells that are null or a placeholder such as n/a."""
    return _normalise_cells(column).is_in(_BLANK_VALUES).fill_null(True).to_numpy()


def _normalise_cells(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().str.to_lowercase()


def _parse_numbers(cells: pl.Series) -> pl.Series:
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _match_text(column: pl.Series, predicate: Callable[[str], bool]) -> Array:
    """Apply `predicate` once to each distinct lower-case value that does not start as a number."""
    cells = _normalise_cells(column)
    values = cells.drop_nulls().unique()
    matches = list(filter(predicate, values.filter(~values.str.contains(r"^\W?\d"))))
    return cells.is_in(matches).fill_null(False).to_numpy()


def _match_terms(column: pl.Series, terms: Set[str]) -> Array:
    """Match whole cells. Punctuation, as in “no?” or “n/e”, makes a value unrecognised."""
    pattern = re.compile(r"[^\W_]+\.?|[^\W_]{2,}(?:[-_ ][^\W_]{2,})+\.?")
    return _match_text(column, lambda text: bool(pattern.fullmatch(text)) and normalise_term(text) in terms)


def _find_opt_out_values(column: pl.Series) -> Array:
    """Return the mask of the cells that contain an opt-out term, with or without other text."""
    cells = column.cast(pl.String)
    sample = cells.drop_nulls()[:_SAMPLE_SIZE]
    is_free_text = sample.n_unique() > max(_MAX_STATUS_VALUES, len(sample) // 2)
    values = cells.drop_nulls().unique()
    # Every term has two letters or more, unlike most dates and keys.
    values = values.filter(values.str.contains(r"(?s)\p{L}.*\p{L}"))
    if len(values):
        values = values.filter(_match_opt_out_terms(values, is_free_text))
    is_barred = cells.is_in(values.implode()).fill_null(False).to_numpy() if len(values) else np.zeros(len(cells), bool)
    if _is_marketing_name(column.name):
        is_barred = is_barred | _find_negatives(column)
    if _is_marketing_name(column.name) or _has_subject(column.name, "preference"):
        is_barred = is_barred | _match_text(column, _is_refusal)
    return is_barred


def _match_opt_out_terms(values: pl.Series, is_free_text: bool) -> pl.Series:
    """Return the mask of the `values` that contain an opt-out term that is not negated."""
    words = values.str.replace_all("([a-z])([A-Z])", "$1 $2").str.normalize("NFKD").str.to_lowercase()
    words = words.str.replace_all(r"[\p{M}'’]", "").str.replace_all(r"[=:] ?(?:no|n|false|0) *(?:$|[;,|])", "0 ")
    words = words.str.replace_all(r"\b(?:not|never)[ _]+(?:opted|unsubscribed|deceased|on dn[cd])", " ")
    return words.str.replace_all(r"[\W_]+", " ").str.contains(_get_opt_out_pattern(is_free_text))


@cache
def _get_opt_out_pattern(is_free_text: bool) -> str:
    """Return a regular expression for normalised words. Free text matches only unambiguous terms."""
    phrases = {normalise_words(term) for term in load_vocabulary()["names"]["opt_out"]}
    ambiguous = set(load_vocabulary()["values"]["ambiguous"])
    # An abbreviation as a cell value may be any code.
    phrases = {phrase for phrase in phrases - ambiguous if len(phrase) > 4 or not phrase.isascii()}
    pattern = f"(?:^| )(?:{'|'.join(sorted(phrases))})(?: |$)"
    pattern += "|^dn[cd] ?$" if is_free_text else f"|(?:^| )dn[cd](?: |$)|^(?:{'|'.join(sorted(ambiguous))}) ?$"
    return re.sub(r"(?<=\w) (?=\w)", " ?", pattern)


def _is_refusal(text: str) -> bool:
    """Whether any part of `text` refuses a channel, as in “VIP; no calls after 6 pm”."""
    return any(
        classify_name(part) is PolicyKind.OPT_OUT or _categorise_terms(part)[:2] == ("negation", "countable_channel")
        for part in re.split(r"[;,|/(]| - ", text)
        if not re.search(r"[=:] ?(no|n|false|0)\b", part)
        and normalise_term(part) not in _get_terms("values", "permitted")
    )


def _parse_expiry_times(column: pl.Series) -> pl.Series:
    """Return timestamps, or null where unreadable. A date with two readings takes the earlier."""
    cells = _normalise_cells(column)
    dates = cells.str.replace(rf"{_TIME}$", "").str.replace_all(r"\W+", " ")
    numbers = _parse_numbers(cells)
    readings = [dates.str.to_date(pattern, strict=False).dt.epoch("d").cast(pl.Float64) for pattern in _DATE_FORMATS]
    # %Y also accepts a two-digit year, which gives a negative day number.
    days = [pl.when(reading >= 0).then(reading) for reading in readings]
    days.append(pl.when(numbers.is_between(*_SPREADSHEET_DAYS)).then(numbers - _SPREADSHEET_EPOCH_DAYS))
    unix_times = [pl.when((numbers / scale).is_between(*_UNIX_SECONDS)).then(numbers / scale) for scale in (1, 1000)]
    return pl.select(pl.coalesce(*unix_times, pl.min_horizontal(days) * SECONDS_PER_DAY)).to_series()


def _is_affirmative(text: str) -> bool:
    """Whether `text` is an affirmative term followed only by qualifiers or a date."""
    terms = TRUE_WORDS | _get_terms("values", "affirmative", "permitted", "approval")
    words = normalise_words(re.sub(_get_date_pattern(), " ", text)).split() or [text]
    while words and "".join(words) not in terms:
        if words.pop() not in terms | _get_terms("values", "qualifier"):
            return False
    return bool(words) and not re.search(r"[?\\]", text)


@cache
def _get_date_pattern() -> str:
    month_name = rf"(?:{'|'.join(load_vocabulary()['values']['months'])})[a-zäéûçz]*\.?"
    year = rf"(?:{_YEAR}|[0-3]\d)"
    forms = (
        rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
        rf"{_YEAR}-(?:0[1-9]|1[0-2])",
        rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d(?:\d{{6}})?(?:\.0)?",
        rf"{_DAY}[-/.]{_DAY}[-/.]{year}",
        rf"{_DAY}\.?[- /]?{month_name}[- /]?{year}",
        rf"{month_name} {_DAY},? {_YEAR}",
    )
    return rf"(?:{'|'.join(forms)}){_TIME}"


def _find_dates(column: pl.Series) -> Array:
    cells = _normalise_cells(column)
    is_date = cells.str.contains(f"^{_get_date_pattern()}$")
    if re.search(_DATE_WORDS, normalise_words(column.name)):
        numbers = _parse_numbers(cells)
        is_date |= numbers.is_between(*_SPREADSHEET_DAYS) | numbers.is_between(*_UNIX_SECONDS)
        is_date |= (numbers / 1000).is_between(*_UNIX_SECONDS)
    return is_date.fill_null(False).to_numpy()
