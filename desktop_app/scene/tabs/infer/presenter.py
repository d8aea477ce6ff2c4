"""The default presenter of the Infer tab, and the base class of the others."""

from typing import ClassVar

import numpy as np

from desktop_app.analysis.attributes.computed import define_probability_attributes
from desktop_app.analysis.queries.graph import get_visible_labels
from desktop_app.analysis.queries.inference import (
    get_class_probabilities,
    get_inference,
    get_inference_round,
    get_observed_data,
    get_predicted_labels,
)
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.core.arrays import Array, FloatArray
from desktop_app.model.core.text import format_count
from desktop_app.model.evaluate.homophily import find_positive_class
from desktop_app.model.inference.method_titles import CLASSIFIER_TITLES, PROBABILISTIC_TITLE
from desktop_app.model.inference.methods import METHODS, resolve_method_name
from desktop_app.model.inference.run import InferenceResult
from desktop_app.project.inspection.formatting import format_percent
from desktop_app.questions.answer import Answer
from desktop_app.questions.registry import QUESTIONS
from desktop_app.scene.encoding.class_markers import build_class_markers
from desktop_app.scene.frame.charts import Axis, Bar, BarChart, LineChart, LineSeries, format_log_tick
from desktop_app.scene.frame.frame import AnimatedMessages, Caption, NodeMarkers
from desktop_app.scene.tabs.presenter import Presenter

_MAX_BARS = 5
_MAX_TERMS = 6
_MAX_SHORTCUT_CLASSES = 3


class InferPresenter(Presenter):
    """Shows the known labels, and the labels inferred in each round of collective inference."""

    chart_titles: ClassVar = {"convergence": "Convergence", "classes": "Selected: probabilities"}

    @property
    def has_labels(self) -> bool:
        return bool(get_visible_labels(self.analysis).is_known.any())

    @property
    def displayed_class(self) -> int:
        """The code of the class whose probability is displayed where there is space for only one."""
        labels = get_visible_labels(self.analysis)
        return 0 if len(labels.classes) == 2 and labels.churn_class is None else find_positive_class(labels)

    def get_answer(self) -> Answer | None:
        return QUESTIONS["infer"].compute_answer(self.analysis) if self.has_labels else None

    def describe_convergence(self) -> str:
        """Return a sentence on how the inference ended."""
        return get_inference(self.analysis).convergence_summary

    def get_tab_columns(self) -> tuple[str, ...]:
        return "predicted", *define_probability_attributes(self.project)

    def count_rounds(self) -> int:
        return get_inference(self.analysis).round_count if self.has_labels else 0

    @query
    def _explain_node(self, node: int) -> QueryCall[str]:
        inference, round_index = get_inference(self.analysis), get_inference_round(self.analysis, self.current_round)
        return QueryCall(_format_vote_calculation, inference, node, round_index)

    def build_markers(self) -> NodeMarkers:
        labels = get_visible_labels(self.analysis)
        if not self.has_labels:
            return build_class_markers(labels, self.theme)
        true_codes = self.project.labels.codes if self.project.is_revealed else None
        return build_class_markers(
            labels, self.theme, get_predicted_labels(self.analysis, self.current_round), true_codes
        )

    def describe_holdout_accuracy(self) -> str:
        """Return a sentence on how many hidden labels the current round predicts correctly."""
        hidden_nodes = self.project.hidden_nodes
        predicted_codes = get_class_probabilities(self.analysis, self.current_round)[hidden_nodes].argmax(axis=1)
        correct_count = int((predicted_codes == self.project.labels.codes[hidden_nodes]).sum())
        accuracy = format_percent(correct_count / len(hidden_nodes))
        return f"{correct_count:,} of {len(hidden_nodes):,} hidden labels right ({accuracy})."

    def build_caption(self) -> Caption:
        method_name = self.project.infer.method
        labels = get_visible_labels(self.analysis)
        method = METHODS[resolve_method_name(method_name, labels)]
        title = METHODS[method_name].title
        if labels.has_fixed_probability.any():
            title = title.replace(CLASSIFIER_TITLES["wvrn"], PROBABILISTIC_TITLE)
        symbols = method.symbols
        if not self.project.infer.use_strengths:
            symbols = symbols.replace("w tie weight", "w = 1, as strengths are off")
        return Caption(
            f"Round {self.current_round}",
            f"{title} · {labels.is_known.sum():,} labels known",
            method.formula,
            symbols,
            hint=self._format_hint(),
        )

    def _format_hint(self) -> str:
        classes = self.project.labels.classes
        if self.selected_node is None or not 0 < len(classes) <= _MAX_SHORTCUT_CLASSES:
            return "Click a member for their arithmetic · right-click to set a label"
        shortcuts = (f"{digit} for {name}" for digit, name in enumerate(classes, 1))
        return f"To label them, press {', '.join(shortcuts)}, or 0 for unknown"

    def build_messages(self) -> AnimatedMessages | None:
        """Return messages from the nodes whose prediction changed; in round 0, from the known nodes."""
        labels = get_visible_labels(self.analysis)
        round_index = self.current_round
        predictions = get_predicted_labels(self.analysis, round_index)
        if round_index:
            previous = get_predicted_labels(self.analysis, round_index - 1)
            changes = np.abs(predictions.confidence - previous.confidence)
            changes[predictions.codes != previous.codes] = 1
        else:
            changes = labels.is_known.astype(float)
        codes = np.where(labels.is_known, labels.codes, predictions.codes)
        colours = self.theme.assign_class_colours(labels)
        weights = get_observed_data(self.analysis).weights
        return AnimatedMessages.from_changes(
            self.project.network, changes, weights, ~labels.is_known, lambda sender: colours[codes[sender]]
        )

    def format_calculation(self) -> str:
        if self.selected_node is None or not self.has_labels:
            return ""
        return f"{self.get_node_name(self.selected_node)}{self._explain_node(self.selected_node)}"

    def build_convergence_chart(self) -> LineChart | None:
        """Return the largest change in each round, on a logarithmic axis."""
        if not self.has_labels or get_inference(self.analysis).round_count < 2:
            return None
        log_changes = np.log10(np.maximum(get_inference(self.analysis).changes, 1e-9))
        line = LineSeries("", np.arange(1, len(log_changes) + 1), log_changes, self.theme.accent)
        axes = (Axis("", is_integer=True, tooltip_name="round"), Axis("", format_log_tick, is_integer=True))
        return LineChart("Largest change by round", *axes, [line], self.current_round or None)

    def build_classes_chart(self) -> BarChart | None:
        """Return the class probabilities of the selected node."""
        if self.selected_node is None or not self.has_labels:
            return None
        labels = get_visible_labels(self.analysis)
        probabilities = get_class_probabilities(self.analysis, self.current_round)[self.selected_node]
        colours = self.theme.assign_class_colours(labels)
        bars = [
            Bar(labels.describe_class(code), probabilities[code], f"{probabilities[code]:.1%}", colours[code])
            for code in np.argsort(-probabilities, kind="stable")[:_MAX_BARS]
        ]
        state = "known" if labels.is_known[self.selected_node] else "inferred"
        state = "given" if labels.has_fixed_probability[self.selected_node] else state
        return BarChart(f"{self.get_node_name(self.selected_node, 'This member')}: {state}", bars)


def _format_vote_calculation(inference: InferenceResult, node: int, round_index: int) -> str:
    """Return the calculation for `node` in round `round_index`, as text to append to its name.

    For wvRN it is the weighted mean in full; for other classifiers, the neighbours' labels and the
    resulting probability.
    """
    observed = inference.observed
    labels = inference.observed.labels
    classifier, _, procedure = resolve_method_name(inference.method, labels).partition("+")
    row = observed.network.adjacency.get_row_slice(node)
    neighbours = observed.network.adjacency.neighbours[row]
    weights = observed.weights[row]
    probabilities = inference.get_round(round_index).to_probabilities(observed)[node]
    code = find_positive_class(labels) if labels.churn_class is not None else int(probabilities.argmax())
    class_name = labels.describe_class(code)
    is_known = labels.codes[neighbours] >= 0
    in_class = labels.codes[neighbours] == code
    known_text = format_count(int(is_known.sum()), "known neighbour")
    vote_text = f"{in_class.sum():,} {class_name} of {known_text}"
    if class_name != labels.classes[code]:
        vote_text = f"{in_class.sum():,} of {known_text} in {class_name}"
    if labels.has_fixed_probability[neighbours].any() and weights[is_known].any():
        known_votes = observed.one_hot[neighbours[is_known], code]
        vote_text = f"P({class_name}) = {_format_weighted_mean(known_votes, weights[is_known])}"
    elif is_known.any() and not observed.use_weights:
        vote_text += f" = {in_class.sum() / is_known.sum():.3g}"
    elif weights[is_known].any():
        vote_text += f"; by strength {_format_weighted_mean(in_class[is_known], weights[is_known])}"
    if labels.is_known[node]:
        label_text = (
            f"given {probabilities[code]:.0%}"
            if labels.has_fixed_probability[node]
            else f"known: {labels.describe_class(labels.codes[node])}"
        )
        return f" is {label_text}. The neighbours say: {vote_text}"
    result_text = f"P({class_name}) = {probabilities[code]:.3f}"
    best_code = int(probabilities.argmax())
    winner_text = (
        f"; so {labels.describe_class(best_code)}, at {probabilities[best_code]:.0%}"
        if probabilities[best_code] > probabilities[code] and labels.fixed_probabilities is None
        else ""
    )
    if round_index == 0:
        return f", round 0: starts from the class shares, {result_text}"
    if classifier == "wvrn" and procedure == "none" and weights[is_known].any():
        return f": {vote_text}{winner_text}"
    if classifier == "wvrn" and procedure in ("relaxation", "annealed") and weights.any():
        votes = inference.get_round(round_index - 1).to_probabilities(observed)[neighbours, code]
        is_damped = abs(np.average(votes, weights=weights) - probabilities[code]) > 5e-4
        return f", round {round_index}: P({class_name}) = {_format_weighted_mean(votes, weights)}" + (
            f"; a shortened step gives {probabilities[code]:.3f}" if is_damped else winner_text
        )
    unknown_text = "" if is_known.all() else f", and {(~is_known).sum():,} unknown"
    return f", round {round_index}: {vote_text}{unknown_text}; the rule gives {result_text}{winner_text}"


def _format_weighted_mean(votes: Array, weights: FloatArray) -> str:
    """Write out the mean of `votes` by `weights`, merging the terms after the first `_MAX_TERMS`."""
    terms = [
        f"{vote:.3g}" if weight == 1 else f"{weight:.2g}×{vote:.3g}"
        for vote, weight in zip(votes[:_MAX_TERMS].astype(float), weights, strict=False)
    ]
    if len(votes) > _MAX_TERMS:
        remainder = votes[_MAX_TERMS:] @ weights[_MAX_TERMS:]
        terms.append(f"{remainder:.3g} from {len(votes) - _MAX_TERMS:,} more")
    return f"({' + '.join(terms)}) / {weights.sum():.4g} = {votes @ weights / weights.sum():.3f}"
