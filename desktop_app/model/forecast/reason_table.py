"""The reason codes of a forecast as plain data, which needs neither the model nor the calls."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import IndexArray

REASON_SCHEMA = pl.Schema({"node": pl.Int64, "log_odds": pl.Float32, "text": pl.String})
_NO_REASON_TEXT = "nothing stands out"


@dataclass(frozen=True, eq=False)
class ReasonTable:
    """The `rows`, with REASON_SCHEMA, are sorted by node and then by descending log odds of churn."""

    rows: pl.DataFrame

    def describe_nodes(self, nodes: IndexArray) -> pl.Series:
        """Return the reasons of each of `nodes` as one semicolon-separated string."""
        requested = pl.Series("node", nodes, pl.Int64)
        rows = self.rows.filter(pl.col("node").is_in(requested.implode()))
        joined = rows.group_by("node").agg(pl.col("text").str.join("; "))
        texts = requested.to_frame().join(joined, "node", "left", maintain_order="left")["text"]
        return texts.fill_null(_NO_REASON_TEXT)

    def explain_node(self, node: int) -> list[tuple[str, float]]:
        """Return each reason of `node` with its odds ratio for churn."""
        start, stop = np.searchsorted(self.rows["node"].to_numpy(), [node, node + 1])
        rows = self.rows[int(start) : int(stop)]
        return list(zip(rows["text"], rows["log_odds"].exp(), strict=True))
