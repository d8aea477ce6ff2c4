"""The report's sections on the network: Evaluate's verdicts, and a picture only where it matters."""

from collections.abc import Iterator

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.evaluation import get_verdicts
from desktop_app.analysis.queries.planning import find_list_problem, get_spillover_beta, is_forecast_based
from desktop_app.campaigns import contact_list
from desktop_app.model.contagion.result import ContagionVerdict
from desktop_app.model.evaluate.comparison import Comparison
from desktop_app.project.view import TabId, View
from desktop_app.scene.report.section import ReportSection, join_paragraphs

_MAX_NODES_FOR_WHOLE_NETWORK = 300
_MAX_EXAMPLE_DEGREE = 25
_CONTAGION_TEXTS = {
    ContagionVerdict.CONTAGIOUS: "Churn spreads: customers are more likely to churn soon after someone they talk "
    "to has churned. Only a control group shows cause.",
    ContagionVerdict.NEGLIGIBLE: "There is no sign that churn spreads from one customer to another.",
    ContagionVerdict.CLUSTERED: "Churn clusters among customers who talk to one another, but we cannot tell why.",
}
_INCONCLUSIVE_TEXT = "These data cannot tell whether churn spreads."


def build_network_sections(analysis: Analysis, backtest: Comparison | None) -> Iterator[ReportSection]:
    """Yield the verdicts, and a picture if the network improves the forecast or the plan counts its effect."""
    # The verdict's parenthesis holds the AUCs, which the report does not use.
    benefit = "" if backtest is None else get_verdicts(analysis, backtest).network_benefit.partition(" (")[0]
    contagion = get_contagion_fit(analysis)
    contagion_text = _CONTAGION_TEXTS.get(contagion.verdict, _INCONCLUSIVE_TEXT) if contagion else _INCONCLUSIVE_TEXT
    has_list = not find_list_problem(analysis)
    is_what_if = has_list and not is_forecast_based(analysis)
    counts_spillover = is_what_if or (has_list and get_spillover_beta(analysis) > 0)
    if has_list:
        is_assumed = is_what_if or "beta" in analysis.project.what_if_options
        effect_text = "an assumed network effect" if is_assumed else "that network effect"
        contagion_text += f" The plan counts {effect_text if counts_spillover else 'no network effect'}."
    account_text = ""
    if contagion and contagion.account_effect and contagion.account_effect.is_positive:
        account_text = "The lines of one account tend to churn together, so an account is contacted as one."
    benefit_text = benefit and f"{benefit}, compared with a forecast from each customer's own records."
    yield ReportSection("Does the network matter?", join_paragraphs(benefit_text, contagion_text, account_text))
    if (counts_spillover or benefit.startswith("The network helps")) and (picture := _build_picture(analysis)):
        yield picture


def _build_picture(analysis: Analysis) -> ReportSection | None:
    """Show a small network whole, and otherwise the neighbours of one listed customer."""
    project = analysis.project
    if project.network.size <= _MAX_NODES_FOR_WHOLE_NETWORK:
        text = (
            "Each line joins two customers who talk. Warmer colours are more likely to churn; diamonds are on the list."
        )
        return ReportSection("The network", text, view=View(tab=TabId.ACT))
    adjacency = project.network.adjacency
    plan = contact_list.get_treatment_plan(analysis)
    if not len(plan.customers):
        return None
    churner_counts = (adjacency.to_matrix() @ project.labels.has_churned.astype(float))[plan.customers]
    degrees = adjacency.degree[plan.customers]
    rank = np.lexsort((plan.spillover, churner_counts, degrees <= _MAX_EXAMPLE_DEGREE))[-1]
    text = (
        f"The diamond at the centre is on the list. The inner ring is whom that customer talks to, of whom "
        f"{churner_counts[rank]:.0f} churned; the outer ring is whom they talk to. It is the clearest case, "
        "not a typical one."
    )
    view = View(tab=TabId.ACT, focus=int(plan.customers[rank]), colour_by="label")
    return ReportSection("An example from the list", text, view=view)
