"""The result of a question. The GUI, the commands and the API only display it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from desktop_app import __version__
from desktop_app.model.core.arrays import Array, IndexArray
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.tabular.column_selection import ColumnSelection
from desktop_app.project.state import Project


@dataclass(frozen=True, eq=False)
class Answer:
    """A result table, with a `summary`, further `details`, and the `settings` that reproduce it.

    `row_keys[i]` is the node index of row i, or its category code for segments; it is None if the
    rows are not a ranking. `import_summary` describes the files that were read.
    """

    table: pl.DataFrame
    settings: dict[str, str]
    summary: str = ""
    details: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    row_keys: IndexArray | None = None
    import_summary: str = ""

    def insert_node_columns(self, network: Network, names: Iterable[str]) -> Answer:
        """Insert the node columns `names` after `id`. "name" selects the display names."""
        requested_columns = (
            network.names.alias(name) if name == "name" else network.find_column(name) for name in names
        )
        columns = {column.name: column for column in requested_columns}
        if not columns:
            return self
        new_columns = [
            (column if self.row_keys is None else column.gather(self.row_keys)).alias(
                f"member_{name}" if name in self.table.columns else name
            )
            for name, column in columns.items()
        ]
        insert_index = self.table.get_column_index("id") + 1
        table = pl.DataFrame([*self.table[:, :insert_index], *new_columns, *self.table[:, insert_index:]])
        return replace(self, table=table)


def build_ranked_table(network: Network, nodes: IndexArray, **columns: Array | pl.Series) -> pl.DataFrame:
    """Return a table of `rank`, `id` and `columns`, for `nodes` in rank order."""
    key_columns = {"rank": np.arange(1, len(nodes) + 1), "id": network.ids.gather(nodes)}
    return pl.DataFrame(key_columns | columns)


def describe_settings(project: Project, question_settings: dict[str, str]) -> dict[str, str]:
    """Combine `question_settings` with those that every answer has, omitting empty values."""
    settings = {
        "network": f"{project.title} (synthetic)" if project.is_synthetic else project.title,
        "members": str(project.network.size),
        "customers": str(project.network.size - len(project.non_customers)) if len(project.non_customers) else "",
        "ties": str(len(project.network.edges)),
    } | question_settings
    if project.calls is not None:
        call_options = vars(project.call_options).items()
        settings["calls"] = ", ".join(f"{name} {value}" for name, value in call_options if value)
    settings |= {"seed": str(project.random.seed), "made by": f"Churnscope {__version__}"}
    return {name: value for name, value in settings.items() if value}


def describe_column_settings(columns: ColumnSelection) -> dict[str, str]:
    return {"columns used": ", ".join(columns.selected), "columns left out": columns.exclusion_summary}
