"""Adds two-line accounts, e-mail addresses and opt-outs to the customer table of an OperatorSimulation."""

from pathlib import Path

import polars as pl

from tests.support.operator_simulation import OperatorSimulation


def write_account_files(simulation: OperatorSimulation, directory: Path) -> tuple[list[Path], Path]:
    """Write the simulation's files. Customers 2k and 2k + 1 share the account "Ak"."""
    call_paths, customer_path = simulation.write_files(directory)
    table = pl.read_csv(customer_path, infer_schema=False)
    indices = simulation.find_indices(table[:, 0])
    table.with_columns(
        account_id=pl.Series([f"A{index // 2}" for index in indices]),
        email=pl.Series([f"customer{index}@example.org" for index in indices]),
        do_not_contact=pl.Series(simulation.opted_out[indices]),
    ).write_csv(customer_path)
    return call_paths, customer_path
