"""The registry of tabs and their presenters. A tab's panel has the tab's name in `gui/tabs`."""

from collections.abc import Callable
from dataclasses import dataclass

from desktop_app.analysis.context import Analysis
from desktop_app.model.inference.sweep_trace import can_trace_sweeps
from desktop_app.project.view import ActQuestion, TabId, View
from desktop_app.scene.style.theme import Theme
from desktop_app.scene.tabs.act.follow_up import RiskChangesPresenter, UpliftPresenter
from desktop_app.scene.tabs.act.targeting import (
    ContactListPresenter,
    ForecastPresenter,
    InfluencePresenter,
    SegmentsPresenter,
)
from desktop_app.scene.tabs.evaluate import EvaluatePresenter
from desktop_app.scene.tabs.infer.belief import BeliefPresenter
from desktop_app.scene.tabs.infer.features import FeaturesPresenter
from desktop_app.scene.tabs.infer.presenter import InferPresenter
from desktop_app.scene.tabs.infer.sequential import SequentialPresenter
from desktop_app.scene.tabs.presenter import Presenter
from desktop_app.scene.tabs.spread.playback import PlaybackPresenter
from desktop_app.scene.tabs.spread.propagation import SpreadPresenter
from desktop_app.scene.tabs.spread.scenarios import ScenariosPresenter


@dataclass(frozen=True)
class TabDefinition:
    """A tab's title, the question that it answers, and the factory of its presenter."""

    title: str
    question: str
    create_presenter: Callable[[Analysis, View, Theme, bool], Presenter]


def _create_spread_presenter(analysis: Analysis, view: View, theme: Theme, show_names: bool) -> Presenter:
    if view.in_time:
        return PlaybackPresenter(analysis, view, theme, show_names)
    presenter_class = SpreadPresenter if analysis.project.pinned_spread is None else ScenariosPresenter
    return presenter_class(analysis, view, theme, show_names)


def _create_infer_presenter(analysis: Analysis, view: View, theme: Theme, show_names: bool) -> Presenter:
    method = analysis.project.infer.method
    class_by_method = {"belief": BeliefPresenter, "flat": FeaturesPresenter, "flat-trees": FeaturesPresenter}
    is_sequential = can_trace_sweeps(method, analysis.project.network.size)
    presenter_class = SequentialPresenter if is_sequential else class_by_method.get(method, InferPresenter)
    return presenter_class(analysis, view, theme, show_names)


def _create_evaluate_presenter(analysis: Analysis, view: View, theme: Theme, show_names: bool) -> Presenter:
    if view.shuffle_check is not None:
        analysis = Analysis(view.shuffle_check, analysis.cache)
    return EvaluatePresenter(analysis, view, theme, show_names)


def _create_act_presenter(analysis: Analysis, view: View, theme: Theme, show_names: bool) -> Presenter:
    class_by_question: dict[str, Callable[[Analysis, View, Theme, bool], Presenter]] = {
        ActQuestion.KEEP: ContactListPresenter,
        ActQuestion.MATTERS: InfluencePresenter,
        ActQuestion.FORECAST: ForecastPresenter,
        ActQuestion.SEGMENTS: SegmentsPresenter,
        ActQuestion.CHANGES: RiskChangesPresenter,
        ActQuestion.WORKED: UpliftPresenter,
    }
    return class_by_question[view.question](analysis, view, theme, show_names)


TABS: dict[str, TabDefinition] = {
    TabId.SPREAD: TabDefinition("Spread", "Who feels it?", _create_spread_presenter),
    TabId.INFER: TabDefinition("Infer", "What are the unknown labels?", _create_infer_presenter),
    TabId.EVALUATE: TabDefinition("Evaluate", "Does it predict?", _create_evaluate_presenter),
    TabId.ACT: TabDefinition("Act", "Whom do we contact?", _create_act_presenter),
}


def create_presenter(analysis: Analysis, view: View, theme: Theme, show_names: bool = True) -> Presenter:
    """Return the presenter for the tab and mode that `view` selects."""
    return TABS[view.tab].create_presenter(analysis, view, theme, show_names)
