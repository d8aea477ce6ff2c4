"""Detects columns whose values identify a person, from their contents and their name."""

import re

import polars as pl

from desktop_app.model.core.text import normalise_words
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN, Network

_EMAIL_ADDRESS = r"[^\s@]+@[^\s@]+\.\w"
_PHONE_NUMBER = r"^(?:tel:)?[+(]*\d(?:[-. ()]*\d){6,14}$"
_DATE_OR_DECIMAL = r"^\d{4}[-.]\d\d[-.]\d\d$|^\d\d[-.]\d\d[-.]\d{4}$|^\d+\.\d+$"
_PHONE_NUMBER_IN_TEXT = r"\d(?:[\p{Pd}./\s()]{0,3}\d){6}"
# Dates, times, year ranges, round ranges and amounts, whose digits are not phone numbers or ids.
_NON_IDENTIFYING_NUMBER = (
    r"\b(?:(?:19|20)\d\d(?:[-./]\d\d?[-./]\d\d?|[01]\d[0-3]\d| ?[-–/] ?(?:19|20)\d\d)"
    r"|\d\d?[-./]\d\d?[-./](?:19|20)\d\d|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
    r"|[1-9]\d{0,3}000 ?[-–] ?[1-9]\d{0,3}(?:000|999))\b"
    r"|^-?\d+\.\d+$|\b\d{1,4}\.\d\d ?[-–] ?\d{1,4}\.\d\d\b"
)
_TOKEN_PATTERNS = (r"[^\W_]+", r"\w+(?:[-./]\w+)*")
_LABELLED_NUMBER = r"(?i)(?:#|\b(?:id|customer|cust|member|account|subscriber)\b\W*)\d+"
# Matches headers whose values name a person even if they repeat.
_PERSON_HEADER = re.compile(
    r"\b((first|last|full|given|family|middle|nick|user|customer|client|contact|holder|owner) ?name"
    r"|surname|forename|sobrenome|apellidos?|(vor|nach)name|referrer|referred by)$"
    r"|^(name|nome|nombre|nom)$"
)
# Matches headers that are identifying only at high cardinality: `plan_id` and `PhoneService` have
# few distinct values.
_KEY_HEADER = re.compile(
    r"\b(\w*id|key|ref|reference|code|name|nome|nombre|msisdn|imei|imsi|iban|ssn|cpf|passport"
    r"|\w*phone|tel|mobile|telefon[eo]?|celular|e ?mail|address|login|account|number|no|nr|num)"
    r"( \d+)?$"
)
_QUANTITY_HEADER = re.compile(
    r"\b(total|sum|count|amount|value|valor|revenue|spend|charges?|bill|fee|price|paid|balance"
    r"|income|salary|margin|cl?tv|clv|ltv|arpu|mrr|usage|bytes|[kmg]b|seconds|minutes|days|age"
    r"|tenure|duration|score|points|population|(number|num|no) of)\b"
)
_MAX_CATEGORY_COUNT = 30
_MIN_SAMPLE_SIZE = 20
_MAX_SAMPLE_SIZE = 50_000
# Shorter numbers, such as ages, can equal a node id by coincidence.
_MIN_NUMERIC_ID_LENGTH = 5
_MIN_WORD_ID_LENGTH = 3


def contains_contact_details(values: pl.Series) -> bool:
    """Return whether any of the strings in `values` contains an e-mail address or a phone number."""
    is_phone_number = values.str.contains(_PHONE_NUMBER) & ~values.str.contains(_DATE_OR_DECIMAL)
    is_phone_number |= values.str.replace_all(_NON_IDENTIFYING_NUMBER, ";").str.contains(_PHONE_NUMBER_IN_TEXT)
    return bool(is_phone_number.any() or values.str.contains(_EMAIL_ADDRESS).any())


def is_identifying_node_column(network: Network, name: str) -> bool:
    """Return whether the node column `name` has the type identifier, or identifies people by its contents."""
    return name in network.roles.identifiers or is_identifying_column(network.columns[name], network.ids, network.names)


def is_identifying_column(column: pl.Series, *node_keys: pl.Series) -> bool:
    """Return whether `column` holds ids, names, phone numbers, e-mail addresses or unique keys.

    `node_keys` are the network's ids and names. A column that refers to them is identifying
    whatever its cardinality. Booleans and fractional numbers never are.
    """
    values = column.drop_nulls()
    if values.is_empty() or column.name in (DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN):
        return False
    header = normalise_words(column.name)
    if values.dtype.is_numeric():
        if _QUANTITY_HEADER.search(header) or (values.dtype.is_float() and (values % 1 != 0).any()):
            return False
        values = values.cast(pl.Int128, strict=False).drop_nulls()
    elif values.dtype == pl.Boolean:
        return False
    is_text = not values.dtype.is_numeric()
    values = values.cast(pl.String)
    distinct_values = values.unique(maintain_order=True)
    if any(_refers_to_nodes(distinct_values, keys) for keys in node_keys):
        return True
    if is_text and (_PERSON_HEADER.search(header) or contains_contact_details(distinct_values)):
        return True
    if is_text and any(_mentions_nodes(distinct_values, keys) for keys in node_keys):
        return True
    if (_KEY_HEADER.search(header) or _PERSON_HEADER.search(header)) and (
        len(distinct_values) > _MAX_CATEGORY_COUNT or 2 * len(distinct_values) > len(values)
    ):
        return True
    if is_text:
        return _is_nearly_unique(values, min_share=0.5) or len(distinct_values) == len(values) > 2
    # Integers of 9 to 15 digits are phone or account numbers, even if they repeat.
    is_long = distinct_values.str.contains(r"^\d{9,15}$")
    return 2 * is_long.sum() > len(is_long) or _is_nearly_unique(values, min_share=0.9)


def _refers_to_nodes(distinct_values: pl.Series, node_keys: pl.Series) -> bool:
    candidates = distinct_values.head(_MAX_SAMPLE_SIZE)
    is_short_number = candidates.str.contains(rf"^-?\d{{1,{_MIN_NUMERIC_ID_LENGTH - 1}}}$")
    long_candidates = candidates.filter(~is_short_number)
    # `is_in` hashes its argument, so pass the few candidates and not every node key.
    match_count = node_keys.filter(node_keys.is_in(long_candidates.implode())).n_unique() if len(long_candidates) else 0
    return 2 * match_count >= len(candidates) > 0


def _mentions_nodes(distinct_values: pl.Series, node_keys: pl.Series) -> bool:
    """Return whether any value contains a node key as a token. A short number needs a label, as in “id 12”."""
    texts = distinct_values.str.replace_all(_NON_IDENTIFYING_NUMBER, ";")
    tokens = pl.concat(texts.str.extract_all(pattern).explode() for pattern in _TOKEN_PATTERNS).drop_nulls()
    is_short = tokens.str.contains(rf"^(?:\d{{1,{_MIN_NUMERIC_ID_LENGTH - 1}}}|\D{{1,{_MIN_WORD_ID_LENGTH - 1}}})$")
    labelled_numbers = texts.str.extract_all(_LABELLED_NUMBER).explode().str.extract(r"(\d+)")
    candidates = pl.concat([tokens.filter(~is_short), labelled_numbers]).str.to_lowercase()
    return len(candidates) > 0 and bool(node_keys.str.to_lowercase().is_in(candidates.implode()).any())


def _is_nearly_unique(values: pl.Series, min_share: float) -> bool:
    """Ignore the most frequent value, which may be a placeholder such as “unknown” or 0."""
    counts = values.unique_counts().sort(descending=True)[1:]
    row_count = int(counts.sum())
    return row_count >= _MIN_SAMPLE_SIZE and len(counts) > min_share * row_count
