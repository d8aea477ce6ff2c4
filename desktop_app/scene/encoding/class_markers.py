"""Markers for known, soft and inferred class labels."""

from functools import lru_cache

import numpy as np

from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.inference.predicted_labels import UNDECIDED, PredictedLabels
from desktop_app.model.labels import UNKNOWN, Labels
from desktop_app.project.inspection.formatting import format_percent
from desktop_app.scene.frame.frame import NamedCategories, NodeMarkers
from desktop_app.scene.style.markers import LabelPalette
from desktop_app.scene.style.theme import Theme


def build_class_markers(
    labels: Labels, theme: Theme, predictions: PredictedLabels | None = None, true_codes: IndexArray | None = None
) -> NodeMarkers:
    """Return markers for `labels` (squares) and `predictions` (discs shaded by confidence).

    Predictions that contradict `true_codes`, one class code per node, are crossed out.
    """
    label_palette = LabelPalette(labels, theme)
    style_indices = label_palette.get_known_indices(labels.codes)
    is_soft_label = labels.has_fixed_probability
    if labels.fixed_probabilities is not None:
        style_indices[is_soft_label] = label_palette.get_soft_label_indices(labels.fixed_probabilities[is_soft_label])
    predictions = predictions or PredictedLabels.create_empty(len(style_indices))
    codes = predictions.codes
    confidence = predictions.confidence
    predicted_nodes = np.flatnonzero(codes != UNKNOWN)
    style_indices[predicted_nodes] = label_palette.get_inferred_indices(
        codes[predicted_nodes], confidence[predicted_nodes]
    )
    style_indices[predictions.is_undecided] = label_palette.undecided_index
    if true_codes is not None:
        misclassified = predicted_nodes[
            (true_codes[predicted_nodes] != UNKNOWN) & (true_codes[predicted_nodes] != codes[predicted_nodes])
        ]
        style_indices[misclassified] = label_palette.get_misclassified_indices(codes[misclassified])

    def format_value(node: int) -> str:
        if labels.codes[node] != UNKNOWN:
            return (
                format_percent(labels.fixed_probabilities[node])
                if labels.fixed_probabilities is not None and is_soft_label[node]
                else ""
            )
        if codes[node] == UNKNOWN:
            return "?"
        # With soft labels, every displayed value is the churn probability.
        is_complement = labels.fixed_probabilities is not None and codes[node] != labels.churn_class
        return format_percent(1 - confidence[node] if is_complement else confidence[node])

    def format_annotation(node: int) -> str:
        if labels.codes[node] != UNKNOWN:
            return "given" if is_soft_label[node] else labels.describe_class(labels.codes[node])
        if codes[node] == UNKNOWN:
            return ""
        class_name = labels.describe_class(codes[node])
        if labels.fixed_probabilities is not None and true_codes is None:
            return "inferred"
        if true_codes is None or true_codes[node] == UNKNOWN:
            return UNDECIDED if predictions.is_undecided[node] else f"{class_name}?"
        return (
            f"{class_name} ✓"
            if true_codes[node] == codes[node]
            else f"really {labels.describe_class(true_codes[node])}"
        )

    longest_name = max((*map(labels.describe_class, range(len(labels.classes))), UNDECIDED), key=len)
    return NodeMarkers(
        style_indices,
        label_palette.palette,
        label_palette.build_legend_entries(),
        f"{'Label' if labels.fixed_probabilities is None else 'Churn probability'} (squares are known)",
        np.where(labels.is_known, 1.0, confidence),
        format_value=format_value,
        format_annotation=format_annotation,
        longest_annotation=longest_name if true_codes is None else f"really {longest_name}",
        categories=name_classes(labels, theme),
    )


@lru_cache(2)
def name_classes(labels: Labels, theme: Theme) -> NamedCategories:
    """Return the known classes of `labels`. The result is cached, because its identity keys the label placement."""
    names = tuple(map(labels.describe_class, range(len(labels.classes))))
    return NamedCategories(labels.codes, names, tuple(theme.assign_class_colours(labels)))
