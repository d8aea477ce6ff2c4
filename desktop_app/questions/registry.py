"""The registry of questions. Each has one handler, which resolves its own defaults."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from desktop_app.analysis.context import Analysis
from desktop_app.model.evaluate.comparison import EvaluateOptions
from desktop_app.model.evaluate.profit import ProfitOptions
from desktop_app.model.spread.rules import SpreadOptions
from desktop_app.project.settings import LayoutOptions
from desktop_app.project.state import Project
from desktop_app.questions import contacts, evaluate, infer, ranking, results, segments, spread
from desktop_app.questions.answer import Answer
from desktop_app.questions.contact_details import find_contact_columns


@dataclass(frozen=True)
class Question:
    """A question's handler and the names of its `options`.

    The options in `arguments` are passed to `handler`; the rest are project settings. If
    `is_distributed`, the table is for other people, so it includes names, contact details, the
    listed columns and the settings.
    """

    title: str
    help: str
    handler: Callable[..., Answer]
    options: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    is_distributed: bool = False
    is_applicable: Callable[[Project], object] = lambda project: True

    @property
    def selects_contacts(self) -> bool:
        return "budget" in self.options

    def compute_answer(self, analysis: Analysis, with_columns: bool = False, **arguments: Any) -> Answer:
        """Call the handler. The project's listed columns are added if `with_columns` or `is_distributed`."""
        project = analysis.project
        columns = project.listed_columns if with_columns or self.is_distributed else ()
        if self.is_distributed:
            columns = (*find_contact_columns(project), *columns)
        if self.is_distributed and project.network.display_names is not None:
            columns = ("name", *columns)
        return self.handler(analysis, **arguments).insert_node_columns(project.network, columns)


SPREAD_OPTIONS = ("start", "start_left", *SpreadOptions.get_declarations())
LAYOUT_OPTIONS = tuple(LayoutOptions.get_declarations())
INFER_OPTIONS = ("method", "use_strengths", "psi")
_SELECTION_OPTIONS = ("budget", "exclude", "exclude_file", "obey_policy", "rest_contacted", "control")
PLAN_OPTIONS = (
    *SPREAD_OPTIONS,
    *_SELECTION_OPTIONS,
    "value",
    "currency",
    "baselines",
    *ProfitOptions.get_declarations(),
)
_EVALUATE_OPTIONS = (
    "methods",
    "cutoff",
    "test",
    "test_members",
    "use_strengths",
    "value",
    *EvaluateOptions.get_declarations(),
    *ProfitOptions.get_declarations(),
)

QUESTIONS = {
    "spread": Question(
        "Risks", "Everyone's risk after the last round.", spread.answer_spread, (*SPREAD_OPTIONS, "columns")
    ),
    "infer": Question(
        "Inferred labels",
        "Infer the unknown labels.",
        infer.answer_infer,
        (*INFER_OPTIONS, "score_known", "columns"),
        arguments=("score_known",),
    ),
    "features": Question("Features", "The flat table of network features.", infer.answer_features, ("use_strengths",)),
    "evaluate": Question(
        "Evaluation",
        "Say whether the network predicts anything.",
        evaluate.answer_evaluate,
        _EVALUATE_OPTIONS,
        arguments=("methods",),
    ),
    "forecast": Question(
        "Forecast",
        "Rank the active customers by their churn risk.",
        ranking.answer_forecast,
        ("cutoff", "top", "use_strengths", "columns"),
        arguments=("top", "cutoff"),
    ),
    "lines": Question(
        "Dormant and under notice",
        "List the customers who are dormant or under notice, whom the contact list leaves out.",
        ranking.answer_lines,
        ("state", "columns"),
        arguments=("state",),
        is_distributed=True,
        is_applicable=lambda project: project.is_dated,
    ),
    "fit": Question(
        "Fitted β",
        "Say whether churn spreads along ties, and fit β.",
        evaluate.answer_fit,
        ("cutoff", "rounds"),
        arguments=("cutoff",),
    ),
    "influence": Question(
        "Influence",
        "Rank members by the harm that their churn would do.",
        ranking.answer_influence,
        (*SPREAD_OPTIONS, "top", "baselines", "columns"),
    ),
    "retain": Question(
        "Plan", "Choose whom to keep, within a budget.", contacts.answer_retain, (*PLAN_OPTIONS, "columns", "force")
    ),
    "contacts": Question(
        "Contact list",
        "That choice as a contact list, with reasons and settings.",
        contacts.answer_contacts,
        (*PLAN_OPTIONS, "columns", "save", "force"),
        is_distributed=True,
    ),
    "changes": Question(
        "Risks that rose",
        "Say whose risk rose most since last month, and how that forecast did.",
        results.answer_changes,
        ("top", "columns"),
        is_applicable=lambda project: project.previous_risk is not None,
    ),
    "measure": Question(
        "Campaign's effect",
        "Say whether an earlier campaign worked, from later data.",
        results.answer_measure,
        ("list", "by", "all", "value", "currency", "clv", "months", "offer", "contact"),
        arguments=("by", "all", "offer", "contact"),
        is_applicable=lambda project: project.last_campaign,
    ),
    "segments": Question(
        "Segments",
        "Rank the values of a business column, or of any attribute, by revenue at risk.",
        segments.answer_segments,
        ("by", *SPREAD_OPTIONS, "value", "currency", "baselines"),
        arguments=("by",),
    ),
    "groups": Question(
        "Communities", "Find communities, and the subcommunities within them.", spread.answer_communities, ("columns",)
    ),
    "layout": Question("Positions", "Positions for drawing.", spread.answer_layout, (*LAYOUT_OPTIONS, "columns")),
}
