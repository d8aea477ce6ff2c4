"""The `infer` and `features` questions: predicted labels, and the table of node features."""

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_column_selection
from desktop_app.analysis.queries.inference import get_feature_table, get_inference
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.core.errors import make_option_placeholder
from desktop_app.model.inference.run import InferenceResult, score_all_nodes
from desktop_app.questions.answer import Answer, describe_column_settings, describe_settings

_NO_LABELS_WARNING = (
    f"No labels were found. Give a member table with {make_option_placeholder('members')}, and name its "
    f"column with {make_option_placeholder('label')}."
)


def _describe_inference_settings(analysis: Analysis, **settings: str) -> dict[str, str]:
    return describe_settings(analysis.project, settings | describe_column_settings(get_column_selection(analysis)))


def answer_infer(analysis: Analysis, score_known: bool = False) -> Answer:
    """Return each node's class probabilities. With `score_known`, labelled nodes are scored too."""
    inference = get_inference(analysis)
    warnings = (
        get_column_selection(analysis).warnings if inference.observed.labels.is_known.any() else (_NO_LABELS_WARNING,)
    )
    return Answer(
        _get_probability_table(analysis, score_known),
        _describe_inference_settings(analysis, method=inference.method, psi=analysis.project.infer.psi),
        inference.convergence_summary,
        details=(str(get_column_selection(analysis)),),
        warnings=warnings,
    )


@query
def _get_probability_table(analysis: Analysis, score_known: bool) -> QueryCall[pl.DataFrame]:
    return QueryCall(_build_probability_table, get_inference(analysis), score_known)


def _build_probability_table(inference: InferenceResult, score_known: bool) -> pl.DataFrame:
    observed = inference.observed
    labels = observed.labels
    probabilities = score_all_nodes(inference) if score_known else inference.final_round.to_probabilities(observed)
    table = {
        "id": observed.network.ids,
        "known": labels.to_text(),
        "predicted": labels.to_text(probabilities.argmax(axis=1)),
    }
    probability_columns = {f"p_{name}": probabilities[:, code] for code, name in enumerate(labels.classes)}
    return pl.DataFrame(table | probability_columns)


def answer_features(analysis: Analysis) -> Answer:
    ids = analysis.project.network.ids.to_frame("id")
    table = ids.hstack(get_feature_table(analysis))
    return Answer(
        table,
        _describe_inference_settings(analysis),
        str(get_column_selection(analysis)),
        warnings=get_column_selection(analysis).warnings,
    )
