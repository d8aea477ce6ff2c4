"""The policy on ids and names in exports for presentation: figures and the PDF report."""

from desktop_app.analysis.attributes.registry import get_attributes, resolve_attribute_name
from desktop_app.model.core.arrays import memoise_weakly
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.graph.network import Network
from desktop_app.model.identifiers import contains_contact_details, is_identifying_node_column
from desktop_app.project.state import Project


def should_show_names(project: Project) -> bool:
    """Return whether an export shows node names when the user has not chosen.

    It does not for real call records, or if the names include phone numbers or e-mail addresses.
    """
    return project.is_synthetic or (project.calls is None and not _has_contact_details_as_names(project.network))


@memoise_weakly
def _has_contact_details_as_names(network: Network) -> bool:
    return contains_contact_details(network.names)


def is_identifying_attribute(project: Project, name: str) -> bool:
    """Return whether the values of the attribute `name` identify people."""
    name = resolve_attribute_name(project, name)
    column_name = get_attributes(project)[name].source_column
    if column_name is None:
        return name == "name"
    return is_identifying_node_column(project.network, column_name)


def check_attribute_is_anonymous(project: Project, name: str, option: str, names_option: str = "names") -> None:
    """Raise InputError if an export without names would print values of an identifying attribute.

    `option` selected the attribute `name`, and `names_option` is the option that allows names.
    """
    if is_identifying_attribute(project, name):
        raise InputError(
            f"{make_option_placeholder(option)}: the values of “{name}” identify members, and this export "
            f"has no names or ids. Choose another attribute, or allow them with "
            f"{make_option_placeholder(names_option)}."
        )
