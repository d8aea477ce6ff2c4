"""Compare default forecasts and plans with the reference model and a simulated ground truth.

python -m tests.benchmarks.decisions [NAME…]
"""

import copy
import itertools
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, format_timestamp
from desktop_app.model.retention.experiment import assign_control_group
from desktop_app.questions.registry import QUESTIONS
from tests.benchmarks import reference_model
from tests.benchmarks.timing import measure_seconds, print_comparison, print_header, print_row
from tests.support.operator_simulation import OperatorSimulation
from tests.support.public_data import DATA_DIRECTORY

# For each horizon, the cut-offs, in days after the first record's midnight.
CUTOFFS = {
    "college-messages": {14: (42, 120), 30: (75, 110, 150)},
    "eu-email": {14: (150, 300, 450), 30: (200, 350, 480)},
    "bitcoin-otc": {30: (600, 900, 1200), 90: (700, 1000, 1300)},
}
OTHER_CUTOFFS = {
    "college-messages": {10: (50, 85, 125, 170), 18: (70, 105, 145)},
    "eu-email": {10: (130, 280, 430), 25: (180, 330, 470)},
    "bitcoin-otc": {45: (650, 950, 1250), 75: (780, 1080, 1400)},
}
SEEDS = range(100, 110)


def _compare_forecasts(name, cutoffs_by_horizon):
    """Yield, per cutoff: our AUC, the reference AUC, our churn rate error and the reference's."""
    path = next((DATA_DIRECTORY / "networks" / name).glob("events.csv*"))
    source, _, time = events = pl.read_csv(path).to_numpy().T
    project = api.load(path)
    for horizon, days in cutoffs_by_horizon.items():
        for cutoff in (time.min() // SECONDS_PER_DAY + np.array(days)) * SECONDS_PER_DAY:
            forecast = api.forecast(project, cutoff=format_timestamp(cutoff), gap=horizon)
            ids = forecast["id"].cast(int).to_numpy()
            reference_risks = reference_model.predict_risk(events, cutoff, horizon)
            is_inactive = ~np.isin(ids, source[(time >= cutoff) & (time < cutoff + horizon * SECONDS_PER_DAY)])
            risks = (forecast["risk"].to_numpy(), np.array([reference_risks[node_id] for node_id in ids]))
            errors = [abs(risk.mean() - is_inactive.mean()) for risk in risks]
            yield *(roc_auc_score(is_inactive, risk) for risk in risks), *errors


def run_event_log_benchmark():
    print_header("Cut-offs", "AUC", "The rival's", "Error in the churn rate", "The rival's")
    for title, cutoffs in [("listed", CUTOFFS), ("others", OTHER_CUTOFFS)]:
        results = [result for dataset in cutoffs.items() for result in _compare_forecasts(*dataset)]
        print_row(f"{len(results)} {title}", *(f"{mean:.4f}" for mean in np.mean(results, axis=0)))


def compute_future_auc(simulation, table):
    future_churn = simulation.simulate_churn(run_count=20)[simulation.find_indices(table["id"])]
    return np.mean([roc_auc_score(outcomes, table["risk"]) for outcomes in future_churn.T])


def _evaluate_simulation(simulation):
    project = api.load(simulation.generate_calls(), simulation.build_customer_table(), budget=300)
    analysis = Analysis(project)
    risks = QUESTIONS["forecast"].compute_answer(analysis).table
    plan = QUESTIONS["contacts"].compute_answer(analysis).table
    customers = simulation.find_indices(risks["id"])
    top_by_expected_loss = customers[np.argsort(-risks["risk"].to_numpy() * simulation.value[customers])[:300]]
    true_saving = simulation.estimate_saving(simulation.find_indices(plan["id"]))
    fit = api.fit(project, strength_by="presence").row(0, named=True)
    saving_ratios = (true_saving / simulation.estimate_saving(top_by_expected_loss), plan["saved"].sum() / true_saving)
    return (compute_future_auc(simulation, risks), *saving_ratios, fit["beta"], fit["finding"] == "spreads")


def run_simulation_benchmark():
    print_header("World", "AUC", "Real saving against risk × value", "Claimed against real", "β", "Spreads")
    for kind in ("own", "alike", "contagion"):
        *results, contagion_flags = np.array([_evaluate_simulation(OperatorSimulation(kind, seed)) for seed in SEEDS]).T
        cells = (f"{values.mean():.3f} ± {values.std(ddof=1) / len(values) ** 0.5:.3f}" for values in results)
        print_row(f"`{kind}`", *cells, f"{contagion_flags.sum():.0f} of {len(SEEDS)}")


def run_undated_labels_benchmark():
    results = []
    for seed in SEEDS[:4]:
        simulation = OperatorSimulation("own", seed, residual_call_share=0)
        dated = simulation.build_customer_table()
        labelled = dated.with_columns(churn=pl.col("churn_date").is_not_null()).drop("churn_date")
        tables = (api.forecast(simulation.generate_calls(), members=customers) for customers in (labelled, dated))
        results.append([compute_future_auc(simulation, table) for table in tables])
    print_header("AUC with labels alone", "With dates")
    print_row(*(f"{mean:.3f}" for mean in np.mean(results, axis=0)))


def run_raw_export_benchmark():
    results = []
    for seed in SEEDS[:4]:
        simulation = OperatorSimulation("contagion", seed)
        with tempfile.TemporaryDirectory() as directory:
            files = (
                simulation.write_files(Path(directory) / str(raw_format), raw_format) for raw_format in (True, False)
            )
            tables = [api.forecast(calls, members=customers) for calls, customers in files]
        results.append([compute_future_auc(simulation, table) for table in tables])
    print_header("AUC as operators export", "Tidy")
    print_row(*(f"{mean:.3f}" for mean in np.mean(results, axis=0)))


def run_speed_benchmark():
    print_header("Work", "Churnscope", "Peer", "Peer's time", "Result", "Target")
    with tempfile.TemporaryDirectory() as directory:
        (calls,), customers = OperatorSimulation("contagion", 0, 3_000).write_files(Path(directory))
        api.contacts(calls, members=customers)
        (calls,), customers = OperatorSimulation("contagion", 0, 200_000).write_files(Path(directory))

        def run_reference_forecast():
            table = pl.read_csv(calls, try_parse_dates=True)
            time = table["start_time"].dt.epoch("s").to_numpy()
            reference_model.predict_risk(
                (table["caller"].to_numpy(), table["callee"].to_numpy(), time), time.max() + 1, 30
            )

        analysis = None

        def run_forecast():
            nonlocal analysis
            analysis = Analysis(api.load(calls, customers, budget=5_000))
            QUESTIONS["forecast"].compute_answer(analysis)

        forecast_seconds = measure_seconds(run_forecast)
        plan_seconds = measure_seconds(lambda: QUESTIONS["contacts"].compute_answer(analysis))
        print_comparison(
            "Forecast for 200,000, from the file",
            forecast_seconds,
            "the rival",
            measure_seconds(run_reference_forecast),
            min_speedup=6,
        )
        print_comparison(
            "Plan of 5,000 among them", plan_seconds, "the forecast before it", forecast_seconds, max_ratio=0.25
        )


def run_coverage_benchmark(seed_count=5, draw_count=200):
    """Print how often the uplift interval contains the true uplift, without contagion."""
    print("| Acceptance | Campaigns | Covered | Called a success |")
    campaigns = []
    for seed in range(seed_count):
        simulation = OperatorSimulation("own", seed, 6_000)
        ids = api.retain(simulation.generate_calls(), members=simulation.build_customer_table(), budget=1_000)["id"]
        customers = simulation.find_indices(ids)
        campaigns.append((simulation, ids, customers, simulation.simulate_churn(run_count=400)[customers].mean()))
    for acceptance in (0, 0.3):
        rows = []
        for (simulation, ids, customers, churn_rate), draw in itertools.product(campaigns, range(draw_count)):
            is_control = assign_control_group(np.random.default_rng(draw).random(len(ids)), len(ids) // 5)
            continuation = copy.copy(simulation)
            continuation.run_campaign(customers[~is_control], acceptance, seed=draw)
            contact_list = pl.DataFrame({"id": ids, "arm": np.where(is_control, "control", "contact")})
            edges = pl.DataFrame({"from": ids[:1], "to": ids[1:2]})
            table, _ = api.measure(edges, members=continuation.build_customer_table(), list=contact_list)
            low, high = table.select("effect_low", "effect_high").row(0)
            rows.append((low <= acceptance * churn_rate <= high, low > 0))
        coverage, success_rate = np.mean(rows, axis=0)
        print(f"| {acceptance:.0%} | {len(rows):,} | {coverage:.1%} | {success_rate:.1%} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore", api.ChurnscopeWarning)
    for benchmark in (
        run_event_log_benchmark,
        run_simulation_benchmark,
        run_undated_labels_benchmark,
        run_raw_export_benchmark,
        run_coverage_benchmark,
        run_speed_benchmark,
    ):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
