"""Measure the false positive rate, power and cost of the contagion test.

python -m tests.benchmarks.contagion [NAME…]
"""

import runpy
import sys
import time
import warnings
from collections import Counter

import numpy as np
import polars as pl

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.forecast import get_periods
from desktop_app.model.contagion.fit import fit_contagion
from desktop_app.model.contagion.observations import Confounders
from desktop_app.model.contagion.result import ContagionVerdict
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.questions.registry import QUESTIONS
from tests.benchmarks.timing import print_header, print_row
from tests.support import confounded_worlds
from tests.support.operator_simulation import OperatorSimulation
from tests.support.public_data import DATA_DIRECTORY

# The test was developed on seeds below 100.
FIRST_SEED = 500
NULL_SCENARIOS = (*confounded_worlds.NULL_SCENARIOS, "households")


def load_scenario(scenario, seed, customer_count):
    """Return the project of a scenario of `confounded_worlds`, or of the carrier's `households`."""
    if scenario == "households":
        carrier = runpy.run_path(str(DATA_DIRECTORY.parent / "truth" / "carrier.py"))
        world = carrier["Carrier"](carrier["Config"](line_count=customer_count, seed=seed, households=True))
        return api.load(world.get_calls(0, 181), world.get_customers(181), strength_by="presence")
    calls, _, customers = confounded_worlds.generate_world(scenario, seed, customer_count)
    return api.load(calls, customers, strength_by="presence")


def _count_verdicts(fits):
    counts = Counter(fit.verdict for fit in fits)
    return [str(counts[verdict]) for verdict in ContagionVerdict]


def _run_scenarios(scenarios, customer_count, run_count):
    """Print the verdicts with the account and date columns, and the number of “spreads” without them."""
    print_header("Scenario", *(verdict.value for verdict in ContagionVerdict), "Mean β", "Spreads, without the columns")
    for index, scenario in enumerate(scenarios):
        fits, safe_form_fits = [], []
        # Scenarios with one seed share their random numbers, so each has its own seeds.
        for seed in FIRST_SEED + index * run_count + np.arange(run_count):
            analysis = Analysis(load_scenario(scenario, int(seed), customer_count))
            fits.append(get_contagion_fit(analysis))
            safe_form_fits.append(fit_contagion(get_periods(analysis), Confounders()))
        mean_beta = f"{np.nanmean([fit.beta for fit in fits]):.3f}"
        print_row(f"`{scenario}`", *_count_verdicts(fits), mean_beta, _count_verdicts(safe_form_fits)[0])


def run_scenario_benchmark():
    _run_scenarios((*NULL_SCENARIOS, *confounded_worlds.CONTAGION_EFFECTS), 6_000, 10)


def run_large_scenario_benchmark():
    _run_scenarios(NULL_SCENARIOS[::-1], 40_000, 3)


def permute_callees(events, step_days, seed):
    """Return `events` (caller, callee, Unix time) with the callees permuted within each step."""
    _, callee, timestamp = events.columns
    steps = events[timestamp].to_numpy() // (step_days * SECONDS_PER_DAY)
    order = np.lexsort((np.random.default_rng(seed).random(len(steps)), steps))
    return events[np.argsort(steps, kind="stable")].with_columns(events[callee].gather(order))


def run_placebo_benchmark(run_count=5):
    print_header("Log", "Horizon", *(verdict.value for verdict in ContagionVerdict), "The real log")
    for name, horizons in {"college-messages": (14, 30), "eu-email": (14, 30), "bitcoin-otc": (30, 90)}.items():
        events = pl.read_csv(next((DATA_DIRECTORY / "networks" / name).glob("events.csv*")))
        for horizon in horizons:
            placebos = (permute_callees(events, horizon / 6, FIRST_SEED + run) for run in range(run_count))
            real_fit, *fits = (get_contagion_fit(Analysis(api.load(log, gap=horizon))) for log in (events, *placebos))
            print_row(f"`{name}`", f"{horizon} days", *_count_verdicts(fits), real_fit.verdict.value)


def run_cost_benchmark():
    """Print the duration of `fit` and `forecast`, each on a loaded project with nothing cached."""
    print_header("Data", "`fit`", "`forecast`")
    for customer_count in (3_000, 200_000):
        simulation = OperatorSimulation("contagion", FIRST_SEED, customer_count)
        tables = {
            "operator": (simulation.generate_calls(), simulation.build_customer_table()),
            "accounts and dates": confounded_worlds.generate_world("contagion", FIRST_SEED, customer_count)[::2],
        }
        for title, (calls, customers) in tables.items():
            cells = []
            for question in ("fit", "forecast"):
                analysis = Analysis(api.load(calls, customers))
                start_time = time.perf_counter()
                QUESTIONS[question].compute_answer(analysis)
                cells.append(f"{time.perf_counter() - start_time:.2f} s")
            # The small run only loads the compiled kernels.
            if customer_count > 3_000:
                print_row(f"{title}, {customer_count:,} customers", *cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore", api.ChurnscopeWarning)
    for benchmark in (run_scenario_benchmark, run_large_scenario_benchmark, run_placebo_benchmark, run_cost_benchmark):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
