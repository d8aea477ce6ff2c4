"""The xlsx form of a contact list: who, how to reach them and why, then the model's figures."""

from collections.abc import Sequence

import polars as pl

_LEADING_HEADERS = {
    "rank": "Priority",
    "id": "Customer ID",
    "name": "Customer name",
    "other_lines": "Other lines on the account",
    "reasons": "Why they may leave",
}
_TRAILING_HEADERS = {
    "forecast_risk": "Churn risk",
    "what_if_risk": "What-if risk",
    "own": "Revenue at risk",
    "knock_on": "Network effect",
    "saved": "Saved if they stay",
    "expected": "Expected net return",
    "by_hand": "Added by hand",
    "arm": "Campaign group",
}
CALL_SHEET_HEADERS = _LEADING_HEADERS | _TRAILING_HEADERS
_COLUMN_BY_HEADER = {header: name for name, header in CALL_SHEET_HEADERS.items()}
NUMBER_FORMATS = {
    **{CALL_SHEET_HEADERS[name]: "0.0%" for name in ("forecast_risk", "what_if_risk")},
    **{CALL_SHEET_HEADERS[name]: "#,##0.00" for name in ("own", "knock_on", "saved", "expected")},
}


def build_call_sheet(table: pl.DataFrame) -> pl.DataFrame:
    """Return the contact list `table` with readable headers, and the model's figures last.

    Each arm is numbered from 1. A node column that already has one of those headers gets the prefix "member_".
    """
    if "arm" in table.columns:
        table = table.with_columns(pl.col("rank").rank("ordinal").over("arm"))
    trailing_names = [name for name in _TRAILING_HEADERS if name in table.columns]
    table = table.select(*table.drop(trailing_names).columns, *trailing_names)
    return table.rename(
        lambda name: f"member_{name}" if name in _COLUMN_BY_HEADER else CALL_SHEET_HEADERS.get(name, name)
    )


def restore_column_names(headers: Sequence[str]) -> list[str]:
    """Return the documented column names for the `headers` of a call sheet; other tables' are unchanged."""
    if CALL_SHEET_HEADERS["id"] not in headers or not {CALL_SHEET_HEADERS["saved"], CALL_SHEET_HEADERS["arm"]} & set(
        headers
    ):
        return list(headers)
    names = [_COLUMN_BY_HEADER.get(header, header) for header in headers]
    return [header if name in headers else name for header, name in zip(headers, names, strict=True)]
