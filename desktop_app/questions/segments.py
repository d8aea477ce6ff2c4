"""The `segments` question: revenue at risk for each category of an attribute."""

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.categories import Categories, build_categories, get_category_names
from desktop_app.analysis.attributes.privacy import is_identifying_attribute
from desktop_app.analysis.attributes.registry import get_attribute_values, get_attributes
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_column_selection
from desktop_app.analysis.queries.planning import get_customer_values, get_savings_model, get_value_column
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.analysis.retention_plan import CustomerValues, SavingsModel
from desktop_app.model.core.arrays import Array, FloatArray, IndexArray, divide_or_default
from desktop_app.model.inference.tabular.column_selection import parse_billing_months
from desktop_app.model.labels import Labels
from desktop_app.project.inspection.formatting import format_amount, format_money
from desktop_app.project.state import Project
from desktop_app.project.view import View
from desktop_app.questions.answer import Answer
from desktop_app.questions.ranking import add_risk_basis

_MAX_SEGMENT_COUNT = 30
_PERIOD_BY_MONTH_COUNT = {1: " a month", 3: " a quarter", 12: " a year"}


@query
def get_default_segment_attribute(analysis: Analysis) -> QueryCall[str]:
    return QueryCall(_choose_segment_attribute, analysis.project, get_column_selection(analysis).selected)


def _choose_segment_attribute(project: Project, column_names: tuple[str, ...]) -> str:
    """Return the first non-identifying text column of `column_names` with few values, or else "group".

    Such a column (a tariff or region) means more to the reader than a community. Two values are the last resort.
    """
    columns = project.network.columns
    attribute_names = {attribute.source_column: name for name, attribute in get_attributes(project).items()}
    value_counts = {
        attribute_names[name]: columns[name].drop_nulls().n_unique()
        for name in column_names
        if name in attribute_names and columns[name].dtype == pl.String
    }
    candidates = (name for name, count in value_counts.items() if 2 <= count <= _MAX_SEGMENT_COUNT)
    ranked_names = sorted(candidates, key=lambda name: value_counts[name] == 2)
    return next((name for name in ranked_names if not is_identifying_attribute(project, name)), "group")


def describe_segmentation(by: str) -> str:
    return "community" if by == "group" else f"“{by}”"


def format_revenue(analysis: Analysis, amount: float) -> str:
    """Format `amount`, a sum of risk × value, with the currency and billing period of the value column."""
    if not (column := get_value_column(analysis)):
        return f"{format_amount(amount)} customers"
    period = _PERIOD_BY_MONTH_COUNT.get(round(parse_billing_months(column) or 0), "")
    return f"{format_money(amount, analysis.project.act.currency)}{period}"


@query
def get_segment_categories(analysis: Analysis, by: str, show_names: bool = True) -> QueryCall[Categories]:
    values = get_attribute_values(analysis, View(), by)
    return QueryCall(build_categories, values, get_category_names(analysis, values, show_names))


def answer_segments(analysis: Analysis, by: str = "", show_names: bool = True) -> Answer:
    """Rank the categories of the attribute `by` by their total risk × value.

    By default, `by` is a business column. Row i describes category `row_keys[i]` of `get_segment_categories`.
    """
    by = by or get_default_segment_attribute(analysis)
    table = _get_segment_table(analysis, by, show_names)
    column = get_value_column(analysis)
    unit = f"risk × “{column}”" if column else "the expected number of churners"
    summary = f"Revenue at risk is {unit}, summed over the active customers."
    if len(table):
        name, total = table["segment"][0], table["at_stake"].sum()
        fraction = divide_or_default(np.array(table["at_stake"][0]), float(total))
        headline = f"By {describe_segmentation(by)}, “{name}” has the most at risk"
        summary = f"{headline}: {fraction:.0%} of {format_revenue(analysis, float(total))}. {summary}"
    answer = Answer(table.drop("code"), {"by": by}, summary, row_keys=table["code"].to_numpy())
    return add_risk_basis(analysis, answer)


@query
def _get_segment_table(analysis: Analysis, by: str, show_names: bool) -> QueryCall[pl.DataFrame]:
    project = analysis.project
    return QueryCall(
        _aggregate_segments,
        get_segment_categories(analysis, by, show_names),
        get_savings_model(analysis),
        get_customer_values(analysis),
        project.labels,
        project.non_customers,
    )


def _aggregate_segments(
    categories: Categories,
    savings_model: SavingsModel,
    customer_values: CustomerValues,
    labels: Labels,
    non_customers: IndexArray,
) -> pl.DataFrame:
    """Return a row of totals for each category that has customers, including the missing category."""
    segment_count = len(categories.names) + 1
    segment_indices = categories.codes % segment_count
    is_customer = np.ones(len(segment_indices), bool)
    is_customer[non_customers] = False

    def sum_by_segment(values: Array) -> FloatArray:
        return np.bincount(segment_indices, values, segment_count)

    risk = np.where(customer_values.is_eligible, savings_model.risk, 0)
    table = pl.DataFrame(
        {
            "code": np.append(np.arange(segment_count - 1), -1),
            "segment": pl.concat([categories.names, pl.Series([categories.missing_name])]),
            "members": sum_by_segment(is_customer).astype(int),
            "leavers": sum_by_segment(labels.has_churned & is_customer).astype(int),
            "mean_risk": divide_or_default(sum_by_segment(risk), sum_by_segment(customer_values.is_eligible), np.nan),
            "at_stake": sum_by_segment(risk * customer_values.values),
        }
    )
    table = table.filter(pl.col("members") > 0).fill_nan(None)
    return table.sort("at_stake", descending=True, maintain_order=True)
