"""The node columns that Infer can predict, and the edit that chooses one."""

from dataclasses import dataclass

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.schema import Role
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels
from desktop_app.project import edits
from desktop_app.project.column_roles import assign_node_roles, find_label_candidates
from desktop_app.project.state import Project


@dataclass(frozen=True)
class LabelColumns:
    """The `names` of the columns that can be the label. `current` is the one that is, or ""."""

    names: tuple[str, ...] = ()
    current: str = ""


@query
def get_label_columns(analysis: Analysis) -> QueryCall[LabelColumns]:
    """Return the columns to predict. There are none if the only labels were not read from a column."""
    project = analysis.project
    return QueryCall(
        _find_label_columns,
        project.network,
        project.labels,
        project.import_options,
        project.churn_times,
        project.has_explicit_labels,
    )


def _find_label_columns(
    network: Network, labels: Labels, options: ImportOptions, churn_times: FloatArray | None, has_explicit_labels: bool
) -> LabelColumns:
    """The arguments are the only Project fields that the result depends on, so other edits reuse it."""
    project = Project(
        "", network, labels, import_options=options, churn_times=churn_times, has_explicit_labels=has_explicit_labels
    )
    names = find_label_candidates(project)
    current = names[0] if names and names[0] not in network.columns else ""
    return LabelColumns() if names == [current] and not options.label else LabelColumns(tuple(names), current)


def set_predicted_column(project: Project, name: str) -> Project:
    """Make the node column `name` the label, and hide the same fraction of its values as was hidden before."""
    hidden_fraction = compute_hidden_fraction(project)
    project = assign_node_roles(project, {name: Role.LABEL})
    return edits.hide_label_sample(project, hidden_fraction) if hidden_fraction else project


def compute_hidden_fraction(project: Project) -> float:
    """Return the fraction of the known labels that are hidden, rounded to whole percent."""
    return round(len(project.hidden_nodes) / max(int(project.labels.is_known.sum()), 1), 2)
