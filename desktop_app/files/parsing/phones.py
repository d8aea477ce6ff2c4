"""Matching of equivalent ids: phone numbers in different formats, full-width digits, and 12.0 for 12."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.files.import_options import NO_COLUMN
from desktop_app.files.parsing.numbers import to_ascii_digits
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.progress import track_progress

_PHONE_PATTERN = r"^(tel:)?\(?\+?([\s().-]*\d){7,17}$"
_PHONE_FORMATTING_PATTERN = r"^(tel:|\+)|[\s(]|^\d{3}[-.]\d{3}[-.]\d{4}$"
# An E.164 country code and a trunk prefix 0. Omits +1, and codes such as +39 after which 0 is significant.
_TRUNK_PREFIX_PATTERN = (
    r"^(7|2[07]|3[0-46]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]"
    r"|22[0-46-8]|24[03-9]|37[0-7]|(?:2[135689]|3[58]|42|5[09]|6[7-9]|8[58]|9[679])\d)0"
)
_MIN_NATIONAL_DIGITS = 8


@dataclass(frozen=True, eq=False)
class IdAliases:
    """Equivalence classes of ids.

    `canonical_indices[i]` is the index of the first id that denotes the same node as id i.
    `country` is the region code used for phone numbers, or empty.
    """

    canonical_indices: IndexArray
    country: str = ""


def find_id_aliases(ids: pl.Series, country: str) -> IdAliases:
    """Find the `ids` that denote the same node.

    An empty `country` is inferred from numbers that occur both with and without a country code;
    "none" disables phone number matching.
    """
    keys = strip_float_suffix(to_ascii_digits(ids))
    region = ""
    if country.lower() != NO_COLUMN:
        keys, region = _normalise_phone_numbers(keys, _parse_region(country) if country else "")
    if keys is ids:
        return IdAliases(np.arange(len(ids)))
    indexed_keys = keys.to_frame("key").with_row_index()
    canonical_indices = indexed_keys.select(pl.col("index").first().over("key")).to_series()
    return IdAliases(canonical_indices.to_numpy().astype(np.int64), region)


def find_id_indices(ids: pl.Series, known_ids: pl.Series, country: str) -> IndexArray:
    """Return the index in `known_ids` of each of `ids`, or -1. An exact match precedes an alias."""
    all_ids = pl.concat([known_ids.alias("id").fill_null(""), ids.alias("id").fill_null("\0")])
    indexed_ids = all_ids.to_frame().with_row_index()
    exact_indices = indexed_ids.select(pl.col("index").first().over("id")).to_series().to_numpy()[len(known_ids) :]
    match_indices = np.where(
        exact_indices < len(known_ids),
        exact_indices,
        find_id_aliases(all_ids, country).canonical_indices[exact_indices],
    )
    return np.where(match_indices < len(known_ids), match_indices, -1)


def to_known_ids(ids: pl.Series, indices: IndexArray, known_ids: pl.Series) -> pl.Series:
    """Return `known_ids[indices]`, keeping the entry of `ids` where the index is -1."""
    return known_ids.gather(pl.Series(indices).replace(-1, None)).fill_null(ids)


def strip_float_suffix(ids: pl.Series) -> pl.Series:
    """Rewrite 12.0 as 12 unless an id is fractional. pandas writes 12.0 in a column with nulls."""
    are_integers = ids.str.ends_with(".0").any() and not ids.str.contains(r"^\d+\.\d*[1-9]").any()
    return ids.str.replace(r"^(\d+)\.0$", "$1") if are_integers else ids


def _parse_region(country: str) -> str:
    """Return the region code for `country`, which is a code such as "BR", "55" or "+55"."""
    import phonenumbers

    code = country.strip().lstrip("+").upper().replace("UK", "GB")
    region = phonenumbers.region_code_for_country_code(int(code)) if code.isdecimal() else code
    if region not in phonenumbers.SUPPORTED_REGIONS:
        raise InputError(f"{make_option_placeholder('country')} is a code such as BR or 55, not “{country}”.")
    return region


def _normalise_phone_numbers(ids: pl.Series, region: str) -> tuple[pl.Series, str]:
    """Return `ids` with phone numbers as international digits, and the region used (or empty).

    An empty `region` is inferred. Return `ids` itself if there is nothing to normalise.
    """
    if ids.str.len_bytes().n_unique() == 1 and not ids.str.contains(r"^0|\D").any():
        return ids, ""
    phone_indices = ids.str.contains(_PHONE_PATTERN).arg_true()
    phone_numbers = ids.gather(phone_indices)
    digits = phone_numbers.str.replace_all(r"\D", "").str.strip_prefix("00")
    has_country_code = phone_numbers.str.contains(r"\+|^00|\d\W*\(0\)")
    # +44 (0)7700 is +447700. An id of digits only may be a zero-padded integer, and is unchanged.
    is_formatted = phone_numbers.str.contains(r"\D")
    digits = digits.str.replace(_TRUNK_PREFIX_PATTERN, "$1").zip_with(has_country_code & is_formatted, digits)
    region = region or _infer_region(digits, has_country_code)
    if region:
        digits = _convert_to_e164(digits, has_country_code, region)
    elif not phone_numbers.str.contains(_PHONE_FORMATTING_PATTERN).any():
        return ids, ""
    return ids.clone().scatter(phone_indices, digits), region


def _infer_region(digits: pl.Series, has_country_code: pl.Series) -> str:
    """Infer the region from numbers that occur with and without a country code; empty if unclear."""
    national_numbers = digits.filter(~has_country_code).str.strip_prefix("0").unique()
    national_numbers = national_numbers.filter(national_numbers.str.len_bytes() >= _MIN_NATIONAL_DIGITS)
    lengths = national_numbers.str.len_bytes().unique().implode()
    digits = digits.filter(~digits.str.starts_with("0"))
    matched_codes = []
    for code_length in (1, 2, 3):
        candidates = digits.filter((digits.str.len_bytes() - code_length).is_in(lengths))
        matched_codes.append(
            candidates.filter(candidates.str.slice(code_length).is_in(national_numbers.implode())).str.head(code_length)
        )
    code_counts = pl.concat(matched_codes).alias("code").value_counts().sort("count", "code", descending=True)
    if not len(code_counts):
        return ""
    import phonenumbers

    code, count = code_counts.row(0)
    region = phonenumbers.region_code_for_country_code(int(code))
    # Sequential ids also share suffixes, but their leading digits are uniformly distributed.
    is_significant = count > 2 or has_country_code.any() or 9 * count > len(digits)
    is_conclusive = count >= 0.6 * sum(map(len, matched_codes)) and is_significant
    return region if is_conclusive and region in phonenumbers.SUPPORTED_REGIONS else ""


def _convert_to_e164(digits: pl.Series, has_country_code: pl.Series, region: str) -> pl.Series:
    """Return `digits` in E.164 form, without the "+".

    Numbers of equal length and prefix follow the same dialling rule, so one of each is parsed.
    """
    import phonenumbers

    def format_e164(number: str) -> str:
        try:
            parsed = phonenumbers.parse(number, region)
        except phonenumbers.NumberParseException:
            return number.lstrip("+")
        reason = phonenumbers.is_possible_number_with_reason(parsed)
        if reason != phonenumbers.ValidationResult.IS_POSSIBLE:
            return number.lstrip("+")
        return phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164)[1:]

    numbers = ("+" + digits).zip_with(has_country_code, digits)
    # Dialling rules do not affect the last six digits.
    prefix = pl.col("number").str.head(-6).str.head(7)
    table = numbers.to_frame("number").with_columns(
        prefix=prefix, suffix=pl.col("number").str.slice(prefix.str.len_bytes())
    )
    table = table.with_columns(length=pl.col("suffix").str.len_bytes())
    prefix_table = table.group_by("prefix", "length").agg(pl.col("number").min())
    e164_prefixes = [format_e164(number)[:-length] for _, length, number in track_progress(prefix_table.rows())]
    prefix_table = prefix_table.drop("number").with_columns(e164_prefix=pl.Series(e164_prefixes, dtype=pl.String))
    table = table.join(prefix_table, ["prefix", "length"], maintain_order="left")
    return table["e164_prefix"] + table["suffix"]
