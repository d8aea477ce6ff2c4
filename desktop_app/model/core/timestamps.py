"""Parsing and formatting of timestamps, which are Unix seconds in UTC."""

import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from desktop_app.model.core.errors import InputError

SECONDS_PER_DAY = 86_400.0
MAX_TIMESTAMP = 32_503_680_000.0  # the year 3000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_ABBREVIATIONS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def parse_timestamp(text: str) -> float:
    """Parse an ISO 8601 date or time (UTC by default) or Unix seconds; raise InputError otherwise."""
    with suppress(ValueError):
        parsed = datetime.fromisoformat(text.strip())
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    with suppress(ValueError):
        if math.isfinite(number := float(text)) and abs(number) < MAX_TIMESTAMP:
            return number
    raise InputError(f"“{text}” is not a date such as 2026-03-31 or 2026-03-31T12:00.")


def to_datetime(timestamp: float) -> datetime:
    """Convert `timestamp` to a UTC datetime. On Windows, `datetime.fromtimestamp` rejects dates before 1970."""
    return _EPOCH + timedelta(seconds=float(timestamp))


def format_timestamp(timestamp: float) -> str:
    """Format `timestamp` as "YYYY-MM-DD HH:MM" in UTC, omitting the time at midnight."""
    return to_datetime(timestamp).replace(tzinfo=None).isoformat(" ", "minutes").removesuffix(" 00:00")


def format_day_and_month(timestamp: float) -> str:
    """Format `timestamp` as in "3 Mar". Unlike `strftime`, this does not depend on the locale, which Qt sets."""
    utc_time = to_datetime(timestamp)
    return f"{utc_time.day} {_MONTH_ABBREVIATIONS[utc_time.month - 1]}"
