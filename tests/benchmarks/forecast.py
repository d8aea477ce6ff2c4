"""Compare the default forecast and list with an analyst's notebook, on simulated carriers of 10,000 lines.

    python -m tests.benchmarks.forecast [accuracy] [layouts] [--seeds 101 102 …] [--cache DIRECTORY]

The cache keeps each export, its truth and the notebook's result. The forecast was developed on seeds 1 to 3.
"""

import argparse
import operator
import tempfile
import warnings
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_forecast
from desktop_app.analysis.queries.planning import get_value_column
from desktop_app.project.contact_policy import find_policy_masks
from desktop_app.questions.registry import QUESTIONS
from tests.benchmarks import notebook_baseline
from tests.benchmarks.timing import print_header, print_row
from tests.support.carrier_simulation import MONTH_STARTS, VARIANTS, Carrier, Config
from tests.support.forecast_scoring import CUTOFF_DAY, compute_true_auc, get_truth, score_list

SEEDS = (101, 102, 103, 104, 105)
LIST_SIZE = 400
# The least margin over the notebook's AUC.
AUC_MARGINS = {"postpaid": -0.005, "contagion": 0.015, "realistic": 0.0, "prepaid": 0.0}
MIN_SNAPSHOT_AUC = 0.72
TIDY_PATTERN = "customers.csv"
# The variants with prepaid lines are also forecast from a table that has a status and no churn date.
LAGGED_VARIANTS = ("realistic", "prepaid")
UNDATED_PATTERN = "undated.csv"
# Each layout's variant and customer files, and the variant whose tidy export holds the same facts.
LAYOUTS = {
    "german": ("german", TIDY_PATTERN, "realistic"),
    "direction": ("direction", TIDY_PATTERN, "postpaid"),
    "recycled": ("recycled", TIDY_PATTERN, "postpaid"),
    "stacked": ("postpaid", "stacked.csv", "postpaid"),
    "monthly": ("postpaid", "snapshot-*.csv", "postpaid"),
}


@dataclass(frozen=True)
class Result:
    """One forecast's scores. `list_scores` are those of `score_contacts`, and `facts` do not depend on the layout."""

    claimed_auc: float
    true_auc: float
    risk_ratio: float
    list_scores: tuple[int, int, int]
    facts: tuple[int, int, float]


def generate_export(cache_directory, variant, seed):
    """Return the directory with the carrier's files, its truth and, for AUC_MARGINS, the notebook's risks."""
    directory = cache_directory / f"{variant}-{seed}"
    if not (directory / "truth.parquet").exists():
        carrier = Carrier(Config(seed=seed, **VARIANTS[variant]))
        carrier.write_export(directory)
        if variant == "postpaid":
            snapshots = [carrier.get_snapshot(day) for day in MONTH_STARTS[1:] if day <= CUTOFF_DAY]
            carrier.write_table(pl.concat(snapshots), directory / "stacked.csv")
            for month, snapshot in enumerate(snapshots, 1):
                carrier.write_table(snapshot, directory / f"snapshot-{month:02d}.csv")
        if variant in LAGGED_VARIANTS:
            carrier.write_table(carrier.get_customers(CUTOFF_DAY).drop("churn_date"), directory / UNDATED_PATTERN)
        if variant in AUC_MARGINS:
            risks = notebook_baseline.predict_churn(directory)
            risks.with_columns(id=pl.col("msisdn").cast(pl.String)).write_parquet(directory / "notebook.parquet")
        get_truth(carrier).write_parquet(directory / "truth.parquet")
    return directory


def score_contacts(directory, ids):
    """Return the preventable churners among `ids`, how many had gone, and the churners on all of their accounts."""
    truth = pl.read_parquet(directory / "truth.parquet")
    lines = pl.read_csv(directory / TIDY_PATTERN, infer_schema=False)
    accounts = lines.filter(pl.col("msisdn").is_in(ids.implode()))["account_id"]
    account_ids = lines.filter(pl.col("account_id").is_in(accounts.implode()), do_not_contact="N")["msisdn"]
    return *score_list(ids, truth), score_list(account_ids, truth)[0]


@cache
def score_forecast(directory, customer_pattern):
    truth = pl.read_parquet(directory / "truth.parquet")
    project = api.load(
        sorted(directory.glob("calls-*")), sorted(directory.glob(customer_pattern)), budget=LIST_SIZE, control=0
    )
    analysis = Analysis(project)
    forecast = get_forecast(analysis)
    risks = pl.DataFrame({"id": project.network.ids, "risk": forecast.risk}).filter(forecast.is_active)
    barred_count = int(np.any(list(find_policy_masks(project).values()), axis=0)[forecast.is_active].sum())
    total_value = project.network.columns[get_value_column(analysis)].filter(forecast.is_active).sum()
    result = Result(
        forecast.holdout_auc,
        compute_true_auc(risks, truth),
        risks["risk"].sum() / truth["is_preventable"].sum(),
        (0, 0, 0),
        (len(project.network.edges), barred_count, round(total_value, 2)),
    )
    if not directory.name.startswith("realistic") or customer_pattern != TIDY_PATTERN:
        return result
    listed_ids = QUESTIONS["contacts"].compute_answer(analysis).table["id"]
    return replace(result, list_scores=score_contacts(directory, listed_ids))


def score_notebook(directory):
    """Return the notebook's true AUC, and `score_contacts` of its contactable lines with most revenue at risk."""
    truth, risks = (pl.read_parquet(directory / f"{name}.parquet") for name in ("truth", "notebook"))
    ranked = risks.filter(do_not_contact="N").sort(pl.col("risk") * pl.col("arpu"), descending=True)
    return compute_true_auc(risks, truth), *score_contacts(directory, ranked["id"].head(LIST_SIZE))


def format_verdict(is_met):
    return "met" if is_met else "MISSED"


def run_accuracy_benchmark(cache_directory, seeds):
    print_header("Variant", "Claimed AUC", "True AUC", "Notebook", "Target", "Within 0.05", "Risks / churners")
    rows = [
        *((variant, variant, TIDY_PATTERN) for variant in AUC_MARGINS),
        ("June alone", "postpaid", "snapshot-06.csv"),
        *((f"{variant}, status alone", variant, UNDATED_PATTERN) for variant in LAGGED_VARIANTS),
    ]
    list_row = ()
    for title, variant, pattern in rows:
        directories = [generate_export(cache_directory, variant, seed) for seed in seeds]
        results = [score_forecast(directory, pattern) for directory in directories]
        claimed_auc, true_auc, risk_ratio, *list_scores = np.mean(
            [(result.claimed_auc, result.true_auc, result.risk_ratio, *result.list_scores) for result in results],
            axis=0,
        )
        notebook_auc, *notebook_scores = np.mean(list(map(score_notebook, directories)), axis=0)
        min_auc = notebook_auc + AUC_MARGINS[variant] if title != "June alone" else MIN_SNAPSHOT_AUC
        print_row(
            title,
            *(f"{auc:.3f}" for auc in (claimed_auc, true_auc, notebook_auc)),
            "" if pattern == UNDATED_PATTERN else f"≥ {min_auc:.3f} {format_verdict(true_auc >= min_auc)}",
            format_verdict(abs(claimed_auc - true_auc) <= 0.05),
            f"{risk_ratio:.2f} {format_verdict(0.8 <= risk_ratio <= 1.25)}",
        )
        if title == "realistic":
            targets = (notebook_scores[0], 20, notebook_scores[2])
            list_row = [
                f"{score:.1f} against {notebook_score:.1f} {format_verdict(compare(score, target))}"
                for score, notebook_score, target, compare in zip(
                    list_scores, notebook_scores, targets, (operator.ge, operator.le, operator.ge), strict=True
                )
            ]
    print_header("List", "Preventable churners listed", "Already gone", "Preventable churners on the listed accounts")
    print_row(f"{LIST_SIZE} of realistic", *list_row)


def run_layout_benchmark(cache_directory, seeds):
    print_header("Layout", "True AUC", "Tidy export's", "Within 0.01", "Difference in ties, exclusions, value")
    for title, (variant, pattern, tidy_variant) in LAYOUTS.items():
        results, tidy_results = (
            [score_forecast(generate_export(cache_directory, name, seed), files) for seed in seeds]
            for name, files in ((variant, pattern), (tidy_variant, TIDY_PATTERN))
        )
        true_auc, tidy_auc = (np.mean([result.true_auc for result in group]) for group in (results, tidy_results))
        differences = np.subtract(*([result.facts for result in group] for group in (results, tidy_results)))
        print_row(
            title,
            f"{true_auc:.3f}",
            f"{tidy_auc:.3f}",
            format_verdict(abs(true_auc - tidy_auc) <= 0.01),
            ", ".join(f"{difference:g}" for difference in np.abs(differences).max(axis=0)),
        )


BENCHMARKS = {"accuracy": run_accuracy_benchmark, "layouts": run_layout_benchmark}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=list(BENCHMARKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", api.ChurnscopeWarning)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for benchmark_name in arguments.names or BENCHMARKS:
            BENCHMARKS[benchmark_name](arguments.cache or Path(temporary_directory), arguments.seeds)
