"""Compare a list of 400 with the notebook's, on the simulated `realistic` carrier of 10,000 lines.

    python -m tests.benchmarks.contact_list [--seeds 201 202 …] [--cache DIRECTORY]

Our list has one row per account and no account with an opted-out line. The notebook lists lines, so it is also
scored under those two rules. The ranking was developed on seeds 1 to 4.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from desktop_app import api
from tests.benchmarks.forecast import LIST_SIZE, generate_export, score_contacts
from tests.benchmarks.timing import print_header, print_row

SEEDS = (201, 202, 203, 204, 205)
LIST_TITLES = ("Churnscope", "Notebook", "Notebook, one row per contactable account")


def score_lists(directory):
    """Return a row of scores for each of LIST_TITLES."""
    customer_path = directory / "customers.csv"
    lines = pl.read_csv(customer_path, infer_schema=False).select(
        "account_id", id="msisdn", is_barred=(pl.col("do_not_contact") == "Y").any().over("account_id")
    )
    table, _ = api.contacts(sorted(directory.glob("calls-*")), members=customer_path, budget=LIST_SIZE)
    notebook = pl.read_parquet(directory / "notebook.parquet").filter(do_not_contact="N").join(lines, "id")
    notebook = notebook.sort(pl.col("risk") * pl.col("arpu"), descending=True)
    accounts = notebook.filter(is_barred=False).unique("account_id", keep="first", maintain_order=True)
    scores = []
    for ranking in (table, notebook, accounts):
        listed = ranking.select("id").head(LIST_SIZE).join(lines, "id")
        account_counts = (rows["account_id"].n_unique() for rows in (listed, listed.filter("is_barred")))
        scores.append((*score_contacts(directory, listed["id"]), *account_counts))
    return scores


def run_list_benchmark(cache_directory, seeds):
    scores = np.array([score_lists(generate_export(cache_directory, "realistic", seed)) for seed in seeds])
    print_header(
        "List", "Preventable churners listed", "Already gone", "On the listed accounts", "Accounts", "With an opt-out"
    )
    standard_errors = scores.std(axis=0, ddof=1) / len(seeds) ** 0.5
    for title, means, errors in zip(LIST_TITLES, scores.mean(axis=0), standard_errors, strict=True):
        print_row(title, *(f"{mean:.1f} ± {error:.1f}" for mean, error in zip(means, errors, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", api.ChurnscopeWarning)
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_list_benchmark(arguments.cache or Path(temporary_directory), arguments.seeds)
