"""Number formats and phrases that the GUI, the figures and the exported tables share."""

from desktop_app.model.core.text import format_count
from desktop_app.model.graph.network import Network
from desktop_app.model.spread.rules import RULES, SpreadOptions
from desktop_app.project.inspection.overview import describe_node_counts
from desktop_app.project.state import Project

WHAT_IF_CAVEAT = "A what-if under a chosen β: not a fitted probability, and a tie is no proof of cause."


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage, never rounding an uncertain value to 0% or 100%."""
    if 0 < fraction < 0.0005 or 0.995 <= fraction < 1 - 1e-6:
        return "<0.1%" if fraction < 0.5 else ">99%"
    return f"{fraction:.1%}" if 0 < fraction < 0.0095 else f"{fraction:.0%}"


def format_points(change: float, sign: str = "+") -> str:
    """Format a non-negative `change` of risk in percentage points, prefixed with `sign`."""
    point_count = 100 * change
    return (
        "0" if point_count < 0.05 else f"{sign}{point_count:.1f}" if point_count < 9.95 else f"{sign}{point_count:.0f}"
    )


def format_amount(value: float) -> str:
    """Format `value` as an integer from 100 upwards, and otherwise with 3 significant digits."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_money(value: float, currency: str) -> str:
    """Format `value` as `format_amount` does, after a `currency` symbol or before a currency code."""
    currency = currency.strip()
    if not currency:
        return format_amount(value)
    if currency[-1].isalpha():
        return f"{format_amount(value)}\u00a0{currency}"
    return f"{'-' if value < 0 else ''}{currency}{format_amount(abs(value))}"


def format_cell(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def format_number_cell(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def format_percent_cell(fraction: float) -> str:
    return f"{fraction:.1%}"


def format_amount_cell(value: float) -> str:
    return f"{value:,.3f}" if abs(value) < 0.1 and value else f"{value:,.2f}"


def describe_network_size(project: Project) -> str:
    network = project.network
    size = f"{describe_node_counts(project)}, {format_count(len(network.edges), 'tie')}"
    return f"Synthetic network · {size}" if project.is_synthetic else size


def describe_spread_options(options: SpreadOptions) -> str:
    return (
        f"{RULES[options.rule].title} rule · β = {options.beta:.3g} · baseline "
        f"{options.baseline * 100:.3g}% · {format_count(options.rounds, 'round')}"
    )


def describe_weight_mapping(network: Network) -> str:
    """Return the formula that maps the raw edge weights of `network` to w."""
    if network.weight_mapping == "share":
        return "w is a tie's share of the receiver's total"
    if network.weight_mapping == "equal":
        return "every w is 1"
    return "w\u00a0=\u00a0log(1+x)/log(1+max)" if network.edges.has_raw_weights else "w as given"
