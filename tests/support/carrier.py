"""A small synthetic operator, exported in the layouts that real operators use."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

START_DATE = date(2026, 1, 1)
MONTH_ENDS = (31, 59, 90, 120, 151, 181)
_NEVER = 10_000
_GERMAN_HEADERS = {
    "served_msisdn": "Rufnummer", "other_party": "Gegenstelle", "direction": "Richtung", "start_time": "Beginn",
    "duration": "Dauer", "msisdn": "Rufnummer", "account_id": "Kundenkonto", "arpu": "Monatsumsatz",
    "activation_date": "Aktivierungsdatum", "status": "Status", "churn_date": "Kündigungsdatum",
    "churn_type": "Kündigungsgrund", "do_not_contact": "Werbesperre", "snapshot_date": "Stichtag",
    "caller": "A_Rufnummer", "callee": "B_Rufnummer",
}  # fmt: skip
_GERMAN_VALUES = {"active": "aktiv", "churned": "gekündigt", "Y": "J"}


def _to_dates(days: np.ndarray) -> pl.Series:
    return pl.Series([None if day >= _NEVER else START_DATE + timedelta(int(day)) for day in days], dtype=pl.Date)


@dataclass(frozen=True)
class Carrier:
    """`line_count` lines over six months. The last `reused_count` take the numbers of early churners."""

    line_count: int = 200
    reused_count: int = 0

    def build_tables(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the calls, and a row for each line with its activation and churn day."""
        rng, count = np.random.default_rng(1), self.line_count
        churn_days = rng.exponential(500, count).astype(int) + 5
        activation_days = -rng.integers(1, 900, count)
        churn_days[:5], churn_days[-5:], activation_days[-5:] = 20, _NEVER, 100
        numbers = 491_510_000_000 + rng.choice(9_999_999, 2 * count, replace=False)
        numbers[count - self.reused_count : count] = numbers[: self.reused_count]
        callers = rng.integers(2 * count, size=120 * count)
        callees = (callers + rng.choice([-2, -1, 1, 2, count], len(callers))) % (2 * count)
        seconds = rng.integers(MONTH_ENDS[-1] * 86_400, size=len(callers))
        days, draws = seconds // 86_400, rng.random(len(callers))
        keep_mask = (callers < count) | (callees < count)
        for party in (callers, callees):
            remaining_days = churn_days[party % count] - days
            is_active = (days >= activation_days[party % count]) & (remaining_days > 60 * draws)
            keep_mask &= (party >= count) | is_active
        calls = pl.DataFrame({
            "caller": numbers[callers], "callee": numbers[callees],
            "start_time": np.datetime64(START_DATE, "ms") + 1_000 * seconds,
            "duration": rng.integers(1, 600, len(callers)), "day": days,
            "is_caller_served": callers < count, "is_callee_served": callees < count,
        })  # fmt: skip
        lines = pl.DataFrame({
            "msisdn": numbers[:count], "account_id": [f"A{index // 2:05d}" for index in range(count)],
            "arpu": rng.uniform(9, 60, count).round(2), "activation_date": _to_dates(activation_days),
            "do_not_contact": np.where(rng.random(count) < 0.12, "Y", "N"),
            "activation_day": activation_days, "churn_day": churn_days,
        })  # fmt: skip
        return calls.filter(keep_mask).sort("start_time"), lines

    def write_export(
        self, directory: Path, layout: str = "current", has_directions: bool = False, is_german: bool = False
    ) -> Path:
        """Write `calls.csv` and the customers, whose `layout` is "current", "stacked" or "monthly"."""
        directory.mkdir()
        calls, lines = self.build_tables()
        tables = {"calls": calls.select("caller", "callee", "start_time", "duration")}
        if has_directions:
            tables["calls"] = pl.concat(
                calls.filter(f"is_{served}_served").select(
                    "start_time", "duration", served_msisdn=served, other_party=other, direction=pl.lit(direction)
                )
                for direction, served, other in (("MO", "caller", "callee"), ("MT", "callee", "caller"))
            ).sort("start_time")
        snapshots = [
            _build_customers(lines.filter(pl.col("churn_day") >= start), end).with_columns(
                snapshot_date=START_DATE + timedelta(end - 1)
            )
            for start, end in zip((0, *MONTH_ENDS), MONTH_ENDS, strict=False)
        ]
        if layout == "monthly":
            tables |= {f"customers-{month}": table for month, table in enumerate(snapshots, 1)}
        else:
            tables["customers"] = (
                pl.concat(snapshots) if layout == "stacked" else _build_customers(lines, MONTH_ENDS[-1])
            )
        for name, table in tables.items():
            _write_table(table, directory / f"{name}.csv", is_german)
        return directory


def _build_customers(lines: pl.DataFrame, day: int) -> pl.DataFrame:
    lines = lines.filter(pl.col("activation_day") < day)
    has_churned = lines["churn_day"].to_numpy() < day
    return lines.drop("activation_day", "churn_day").with_columns(
        status=np.where(has_churned, "churned", "active"),
        churn_date=_to_dates(np.where(has_churned, lines["churn_day"], _NEVER)),
        churn_type=pl.when(pl.Series(has_churned)).then(pl.lit("port-out")),
    )


def _write_table(table: pl.DataFrame, path: Path, is_german: bool) -> None:
    if not is_german:
        table.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
        return
    table = table.with_columns(pl.col(pl.String).replace(_GERMAN_VALUES)).rename(_GERMAN_HEADERS, strict=False)
    table.write_csv(path, separator=";", decimal_comma=True, date_format="%d.%m.%Y", datetime_format="%d.%m.%Y %T")
