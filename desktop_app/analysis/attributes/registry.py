"""The registry of node attributes: anything that has a value for each node.

Colours, sizes, filters, segments, tooltips, tables and exported graphs all read it.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from desktop_app.analysis.attributes.computed import REQUIREMENTS, define_computed_attributes
from desktop_app.analysis.attributes.definition import NodeAttribute, get_network_key
from desktop_app.analysis.context import Analysis
from desktop_app.files.import_options import ImportOptions
from desktop_app.model.core.arrays import Array, memoise_weakly
from desktop_app.model.core.errors import InputError
from desktop_app.project.state import Project
from desktop_app.project.view import View


@dataclass(frozen=True, eq=False)
class AttributeValues:
    """The current values of one attribute, with a `query_key` so that they can be a query's input.

    `import_options` say how to parse values that are dates.
    """

    name: str
    attribute: NodeAttribute
    values: Array | pl.Series
    query_key: Hashable
    import_options: ImportOptions = field(default_factory=ImportOptions)

    @property
    def column(self) -> pl.Series:
        return pl.Series(self.values, nan_to_null=True)


def _get_node_column(name: str, analysis: Analysis, view: View) -> pl.Series:
    return analysis.project.network.columns[name]


def _define_column_attributes(project: Project, reserved_names: Iterable[str]) -> dict[str, NodeAttribute]:
    """Return an attribute for each node column, named `member_<name>` if it is in `reserved_names`."""
    reserved_names = {"id", *reserved_names}
    return {
        f"member_{name}" if name in reserved_names else name: NodeAttribute(
            name,
            partial(_get_node_column, name),
            is_numeric=dtype.is_numeric(),
            get_cache_key=get_network_key,
            source_column=name,
        )
        for name, dtype in project.network.columns.schema.items()
    }


@memoise_weakly
def get_attributes(project: Project) -> dict[str, NodeAttribute]:
    """Return all attributes of `project` by name: the computed ones, then the node columns."""
    computed = define_computed_attributes(project)
    return computed | _define_column_attributes(project, computed)


def resolve_attribute_name(project: Project, requested_name: str) -> str:
    """Return the attribute name that matches `requested_name`, ignoring case, or raise InputError.

    "degree" is an alias of "ties".
    """
    attributes = get_attributes(project)
    names = {"degree": "ties"} | {name.casefold(): name for name in reversed(attributes)}
    if (
        name := requested_name if requested_name in attributes else names.get(requested_name.strip().casefold())
    ) is None:
        requirement = REQUIREMENTS.get(requested_name.strip().casefold())
        reason = f", which requires {requirement}" if requirement else ""
        raise InputError(f"Members have no “{requested_name}”{reason}. They have: {', '.join(attributes)}.")
    return name


def get_attribute_values(analysis: Analysis, view: View, requested_name: str) -> AttributeValues:
    name = resolve_attribute_name(analysis.project, requested_name)
    attribute = get_attributes(analysis.project)[name]
    key = (name, attribute.get_cache_key(analysis, view))
    return AttributeValues(name, attribute, attribute.get_values(analysis, view), key, analysis.project.import_options)


def select_table_attributes(project: Project, score_names: Iterable[str]) -> dict[str, NodeAttribute]:
    """Return the node table's attributes: name, label, degree, `score_names`, then the node columns."""
    attributes = define_computed_attributes(project)
    names = ("name", "label", "ties", *score_names)
    computed = {name: attributes[name] for name in names if name in attributes}
    return computed | _define_column_attributes(project, computed)


def build_attribute_table(analysis: Analysis, view: View, score_names: Iterable[str]) -> pl.DataFrame:
    """Return a row for each node, with its id and the attributes of `select_table_attributes`."""
    attributes = select_table_attributes(analysis.project, score_names)
    columns = {name: attribute.build_column(analysis, view) for name, attribute in attributes.items()}
    return pl.DataFrame({"id": analysis.project.network.ids} | columns)
