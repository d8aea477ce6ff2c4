"""Recognises the tables that Churnscope exports, so that they are not read back as input.

A false positive hides a user's file and lets `-o` replace it, so each signature is strict.
"""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from desktop_app.files.import_options import ImportOptions
from desktop_app.files.streams import open_bytes
from desktop_app.files.tables.table import Table, open_table
from desktop_app.files.writers.call_sheet import restore_column_names
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import InputError

# `--columns` inserts node columns directly after `id`.
_ID = r"id,(.*,)?"
# Patterns for the comma-joined header, which suffice on their own.
_DISTINCTIVE_HEADERS = {
    "contacts, retain": rf"rank,{_ID}saved(,.*)?",
    "influence": rf"rank,{_ID}influence",
    "forecast, changes": rf"rank,{_ID}risk,(.*,)?reasons(,.*)?",
    "spread --rule simulated": rf"{_ID}baseline,risk,standard_error",
    "infer": rf"{_ID}known,predicted(,p_.*)?",
    "features": r"id,degree,(.*,)?neighbour_degree(,.*)?",
    "evaluate": r"method,(.*,)?auc,(.*,)?auc_low,.*",
    "fit": r"beta,beta_low,beta_high,.*",
    "measure": r"(segment,)?contacted,contacted_left,control,control_left,.*",
    "segments": r"segment,members,leavers,mean_risk,at_stake(,.*)?",
    "groups": rf"{_ID}group,circle",
}
# A user's node table can have these headers too, so the values must also match.
_SPREAD_HEADER = rf"{_ID}baseline,risk"
_LAYOUT_HEADER = rf"{_ID}x,y"
_INFO_PREFIX = b'{\n  "members": '
_CSV_FLOAT = r"\.\d{9}$"


def is_exported_table(path: Path) -> bool:
    """Return whether `path` is the output of a command. An unreadable file is not."""
    with suppress(InputError, OSError):
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            with open_bytes(path) as stream:
                if stream.read(len(_INFO_PREFIX)) == _INFO_PREFIX:
                    return True
        # The header rules for node tables also accept a header without rows.
        table = open_table(path, ImportOptions(), is_node_table=True)
        header = ",".join(restore_column_names(table.columns))
        if re.fullmatch(_SPREAD_HEADER, header, re.DOTALL):
            return _has_exported_risks(table)
        if re.fullmatch(_LAYOUT_HEADER, header, re.DOTALL):
            return _has_exported_coordinates(table)
        return any(re.fullmatch(pattern, header, re.DOTALL) for pattern in _DISTINCTIVE_HEADERS.values())
    return False


def _has_exported_risks(table: Table) -> bool:
    """Return whether the risks have nine decimals (CSV), or none is below its baseline (other formats)."""
    if table.grid.separator:
        return table.first_batch["risk"].str.contains(_CSV_FLOAT).all()
    baselines, risks = (_parse_floats(table, name) for name in ("baseline", "risk"))
    return bool(((baselines >= 0) & (risks >= baselines - 1e-6) & (risks <= 1)).all())


def _has_exported_coordinates(table: Table) -> bool:
    """Return whether x and y are float32 values written with at least seven decimals, as a layout is."""
    values = np.concatenate([_parse_floats(table, axis) for axis in "xy"])
    with np.errstate(over="ignore"):
        is_float32 = np.isclose(values, values.astype(np.float32), rtol=0, atol=1e-9).all()
    return bool(is_float32) and table.first_batch["x"].str.contains(r"\.\d{7}").any()


def _parse_floats(table: Table, column_name: str) -> FloatArray:
    return table.first_batch[column_name].cast(pl.Float64, strict=False).to_numpy()
