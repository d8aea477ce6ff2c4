"""Simulate a phone operator, as ground truth for forecasts and retention plans.

In all three kinds, a customer's hazard depends on their own attributes, and they call less between
deciding to churn and churning. In `alike`, each subcommunity also shares a latent risk, without
contagion. In `contagion`, each churn adds a decaying hazard, 0.12 in total, to each neighbour.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

START_TIMESTAMP, SECONDS_PER_DAY, HISTORY_DAYS = 1_767_225_600, 86_400, 180
SUBCOMMUNITY_SIZE, CONTAGION_HAZARD, DECAY_DAYS, MAX_NOTICE_DAYS = 40, 0.12, 10, 20
CALL_CENTRE = "1052"


class OperatorSimulation:
    """Customers, their call graph and their churn, simulated daily for `HISTORY_DAYS` days."""

    def __init__(
        self, kind: str = "own", seed: int = 0, customer_count: int = 12_000, residual_call_share: float = 0.3
    ) -> None:
        """`residual_call_share` is the share of calls made after deciding to churn."""
        self._residual_call_share = residual_call_share
        rng = self._rng = np.random.default_rng(seed)
        self.customer_count, self.subcommunity = (customer_count, np.arange(customer_count) // SUBCOMMUNITY_SIZE)
        self.ids = (5511_9_8000_0000 + rng.choice(2 * 10**7, 2 * customer_count, replace=False)).astype(str)
        sources = rng.choice(
            customer_count, 4 * customer_count, p=(activity := rng.lognormal(0, 0.7, customer_count)) / activity.sum()
        )
        local_targets = np.minimum(
            self.subcommunity[sources] * SUBCOMMUNITY_SIZE + rng.integers(0, SUBCOMMUNITY_SIZE, len(sources)),
            customer_count - 1,
        )
        targets = np.where(
            rng.random(len(sources)) < 0.85, local_targets, rng.integers(0, customer_count, len(sources))
        )
        self.edges = np.unique(np.sort(np.c_[sources, targets][sources != targets]), axis=0)
        upper_triangle = sparse.csr_array(
            (np.ones(len(self.edges), "f4"), self.edges.T), (customer_count, customer_count)
        )
        self._adjacency = upper_triangle + upper_triangle.T

        self.plan = rng.choice(["Prepaid", "Control", "Postpaid"], customer_count, p=[0.4, 0.35, 0.25])
        self.complaints, self.out_of_contract = (rng.poisson(0.35, customer_count), rng.random(customer_count) < 0.35)
        self.value = (rng.lognormal(3.6, 0.4, customer_count) * np.where(self.plan == "Postpaid", 2, 1)).round(2)
        self.opted_out = rng.random(customer_count) < 0.1
        log_hazard = 0.7 * (self.plan == "Prepaid") + 0.7 * self.complaints + 0.9 * self.out_of_contract
        if kind == "alike":
            log_hazard = log_hazard + rng.normal(size=self.subcommunity[-1] + 1)[self.subcommunity]
        self._contagion = CONTAGION_HAZARD if kind == "contagion" else 0.0
        self._hazard = np.exp(log_hazard) / np.exp(log_hazard).mean() * (0.02 if self._contagion else 0.035) / 30

        no_event = np.full((customer_count, 1), np.inf)
        decision_day, churn_day, self._excess_hazard = self._simulate_days(
            no_event, no_event.copy(), np.zeros((customer_count, 1)), 0, HISTORY_DAYS, rng
        )
        self.decision_day, self.churn_day = decision_day[:, 0], churn_day[:, 0]
        self.elapsed_days = HISTORY_DAYS

    @property
    def has_churned(self) -> np.ndarray:
        return self.churn_day < self.elapsed_days

    def run_campaign(self, contacted, acceptance: float, seed: int = 0, day_count: int = 30) -> None:
        """Advance `day_count` days; retain `contacted` customers with probability `acceptance`."""
        rng = np.random.default_rng([seed, self.elapsed_days])
        retained = np.asarray(contacted, int)[rng.random(len(contacted)) < acceptance]
        decision_day, churn_day = self.decision_day[:, None].copy(), self.churn_day[:, None].copy()
        decision_day[retained], churn_day[retained] = 0, np.inf
        day_range = (self.elapsed_days, self.elapsed_days + day_count)
        decision_day, churn_day, self._excess_hazard = self._simulate_days(
            decision_day, churn_day, self._excess_hazard, *day_range, rng
        )
        decision_day[retained] = np.inf
        self.decision_day, self.churn_day, self.elapsed_days = (
            decision_day[:, 0],
            churn_day[:, 0],
            self.elapsed_days + day_count,
        )

    def _simulate_days(self, decision_day, churn_day, excess_hazard, start_day, stop_day, rng):
        for day in range(start_day, stop_day):
            draw, notice_share = rng.random((2, *decision_day.shape), "f4")
            decides_today = np.isinf(decision_day) & (draw < self._hazard[:, None] + excess_hazard)
            decision_day[decides_today], churn_day[decides_today] = (
                day,
                day + MAX_NOTICE_DAYS * notice_share[decides_today],
            )
            if self._contagion:
                churned_neighbours = self._adjacency @ (np.floor(churn_day) == day).astype("f4")
                excess_hazard = excess_hazard + (self._contagion * churned_neighbours - excess_hazard) / DECAY_DAYS
        return decision_day, churn_day, excess_hazard

    def simulate_churn(self, retained=(), day_count: int = 30, run_count: int = 60) -> np.ndarray:
        """Return a (customers, `run_count`) mask of churn in the next `day_count` days.

        `retained` customers do not churn. All calls use the same random numbers.
        """
        decision_day, churn_day, excess_hazard = (
            np.tile(state.reshape(-1, 1), run_count)
            for state in (self.decision_day, self.churn_day, self._excess_hazard)
        )
        retained = [customer for customer in retained if not self.has_churned[customer]]
        decision_day[retained], churn_day[retained] = 0, np.inf
        _, churn_day, _ = self._simulate_days(
            decision_day,
            churn_day,
            excess_hazard,
            self.elapsed_days,
            self.elapsed_days + day_count,
            np.random.default_rng(1),
        )
        return (churn_day < self.elapsed_days + day_count) & ~self.has_churned[:, None]

    def estimate_saving(self, retained, run_count: int = 60) -> float:
        """Return the expected value saved in 30 days if no `retained` customer churns."""
        return float(
            self.value
            @ (
                self.simulate_churn(run_count=run_count).mean(1)
                - self.simulate_churn(retained, run_count=run_count).mean(1)
            )
        )

    def find_indices(self, ids) -> np.ndarray:
        """Return the customer index of each phone number in `ids`, in any format."""
        index_by_number = {phone_number[-11:]: index for index, phone_number in enumerate(self.ids)}
        return np.array(
            [index_by_number["".join(filter(str.isdigit, str(phone_number)))[-11:]] for phone_number in ids]
        )

    def generate_calls(self) -> pl.DataFrame:
        """Return the call records. Each customer also calls one number at another operator."""
        rng, customer_count = np.random.default_rng(2), self.customer_count
        pairs = np.r_[
            self.edges,
            np.c_[np.arange(customer_count), customer_count + rng.integers(0, customer_count, customer_count)],
        ]
        pairs = np.repeat(
            pairs, rng.poisson(11 * self.elapsed_days / HISTORY_DAYS * rng.lognormal(-0.2, 0.6, len(pairs))), axis=0
        )
        pairs = np.where(rng.random((len(pairs), 1)) < 0.5, pairs, pairs[:, ::-1])
        day = rng.uniform(0, self.elapsed_days, len(pairs))
        decision_day, churn_day = (
            np.r_[event_day, np.full(customer_count, np.inf)] for event_day in (self.decision_day, self.churn_day)
        )
        is_made = (day[:, None] < churn_day[pairs]).all(1) & (
            (day < decision_day[pairs[:, 0]]) | (rng.random(len(day)) < self._residual_call_share)
        )
        caller, callee = (pl.Series(self.ids).gather(pairs[is_made, 0]), pl.Series(self.ids).gather(pairs[is_made, 1]))
        times, durations = (_to_datetimes(day[is_made]), rng.lognormal(4.3, 1, is_made.sum()).astype(int))
        return pl.DataFrame({"caller": caller, "callee": callee, "start_time": times, "duration": durations}).sort(
            "start_time"
        )

    def build_customer_table(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "msisdn": self.ids[: self.customer_count],
                "plan": self.plan,
                "complaints": self.complaints,
                "out_of_contract": np.where(self.out_of_contract, "Y", "N"),
                "arpu": self.value,
                "churn_date": _to_datetimes(np.where(self.has_churned, self.churn_day, 0)),
            }
        ).with_columns(churn_date=pl.when(pl.Series(self.has_churned)).then("churn_date"))

    def write_files(self, directory: Path, raw_format: bool = False) -> tuple[list[Path], Path]:
        """Write CSV files and return (call paths, customer table path).

        `raw_format` imitates an operator's uncleaned export.
        """
        directory.mkdir(parents=True, exist_ok=True)
        calls, customers = self.generate_calls(), self.build_customer_table()
        call_tables = {"calls": calls}
        if raw_format:
            call_tables, customers = self._to_raw_format(calls, customers)
        for name, table in {**call_tables, "customers": customers}.items():
            table.write_csv(directory / f"{name}.csv", datetime_format="%Y-%m-%d %H:%M:%S")
        return [directory / f"{name}.csv" for name in call_tables], directory / "customers.csv"

    def write_two_periods(self, directory: Path) -> tuple[list[Path], Path, list[Path], Path]:
        """Write raw files and return (early calls, old customers, late calls, new customers) paths.

        The first two omit the last month. The month before it is in both lists of call files.
        """
        calls, customers = self.write_files(directory, raw_format=True)
        table = pl.read_csv(customers, infer_schema=False)
        is_later = pl.col("deactivation_date") >= calls[-1].stem.removeprefix("calls-")
        earlier_table = table.with_columns(
            latest_bill=pl.when(is_later).then("arpu").otherwise("latest_bill"),
            deactivation_date=pl.when(~is_later).then("deactivation_date"),
        )
        earlier_table.write_csv(directory / "earlier customers.csv")
        return calls[:-1], directory / "earlier customers.csv", calls[-2:], customers

    def _to_raw_format(self, calls, customers):
        """Split `calls` by month; vary number formats; add a call centre and leaking columns."""
        rng = np.random.default_rng(3)
        callers, day = (
            rng.integers(0, self.customer_count, self.customer_count),
            rng.uniform(0, self.elapsed_days, self.customer_count),
        )
        is_made = day < self.churn_day[callers]
        call_centre_calls = pl.DataFrame(
            {"caller": self.ids[callers[is_made]], "start_time": _to_datetimes(day[is_made])}
        )
        call_centre_calls = call_centre_calls.select(
            "caller", callee=pl.lit(CALL_CENTRE), start_time="start_time", duration=pl.lit(240, pl.Int64)
        )
        format_draw, number = pl.Series(rng.random(len(calls))), pl.col("callee")
        calls = calls.with_columns(
            callee=pl.when(format_draw < 0.25)
            .then("0" + number.str.slice(2))
            .when(format_draw < 0.35)
            .then("+" + number)
            .otherwise(number)
        )
        calls = (
            pl.concat([calls, call_centre_calls])
            .sort("start_time")
            .rename({"caller": "a_number", "callee": "b_number"})
        )
        months = calls.group_by(pl.col("start_time").dt.strftime("calls-%Y-%m").alias("month"), maintain_order=True)
        customers = customers.select(
            pl.format("C{}", pl.int_range(pl.len()) + 100_000).alias("customer_id"),
            pl.col("msisdn").str.replace(r"(..)(..)(.....)(....)", "+$1 $2 $3-$4"),
            pl.exclude("msisdn", "churn_date"),
            do_not_contact=pl.Series(np.where(self.opted_out, "Y", "N")),
            latest_bill=pl.Series(np.where(self.has_churned, 0, self.value)),
            deactivation_date=pl.col("churn_date"),
        )
        return {name: table for (name,), table in months}, customers


def _to_datetimes(days: np.ndarray) -> pl.Series:
    return pl.from_epoch(pl.Series((START_TIMESTAMP + days * SECONDS_PER_DAY).astype(np.int64)))
