"""NodeAttribute: how to compute, format and cache one value for each node."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.model.core.arrays import Array
from desktop_app.project.inspection.formatting import (
    format_cell,
)
from desktop_app.project.state import Project
from desktop_app.project.view import View


def _get_results_key(analysis: Analysis, view: View) -> Hashable:
    """Return the cache key of an attribute that may depend on anything in the project."""
    return analysis.project, view.round, view.evaluated_method


def get_network_key(analysis: Analysis, view: View) -> Hashable:
    return analysis.project.network


@dataclass(frozen=True)
class NodeAttribute:
    """The definition of a node attribute.

    `format_value` formats a table cell, and `format_tooltip` a tooltip entry if the attribute has
    one. The values are unchanged while `get_cache_key` returns the same key. `is_listed` says
    whether menus offer the attribute. `source_column` names the node table column that holds the
    values, and is None for a computed attribute.
    """

    title: str
    get_values: Callable[[Analysis, View], Array | pl.Series]
    format_value: Callable[[Any], str] = format_cell
    is_numeric: bool = True
    format_tooltip: Callable[[Any], str] | None = None
    is_applicable: Callable[[Project], bool] = lambda project: True
    get_cache_key: Callable[[Analysis, View], Hashable] = _get_results_key
    is_listed: bool = True
    source_column: str | None = None

    def format_legend_value(self, number: float) -> str:
        """Format `number` with at most 4 significant digits, unless it is an integer."""
        number = float(number)
        return self.format_value(number if number.is_integer() else float(f"{number:.4g}"))

    def build_column(self, analysis: Analysis, view: View) -> pl.Series:
        return pl.Series(self.get_values(analysis, view), nan_to_null=True)
