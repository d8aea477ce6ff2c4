"""The effect of the mode, coordinate and position roles on a project's layout, and their validation."""

from collections.abc import Set
from dataclasses import replace

from desktop_app.files.schema import Role
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.graph.modes import find_modes
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.methods import LayoutMethod, find_coordinate_columns
from desktop_app.project.settings import LayoutOptions
from desktop_app.project.state import Project

_COORDINATE_ROLES = {Role.LATITUDE, Role.LONGITUDE}
_POSITION_ROLES = {Role.X, Role.Y}
# A column that is unrelated to the edges leaves half of them or more within a side.
_MAX_INNER_EDGE_SHARE = 0.25


def apply_layout_roles(project: Project, changed_roles: Set[str]) -> Project:
    """Validate `changed_roles`, which were assigned or removed, and select the layout method that reflects them.

    The result has no layout if they affect it. Raise InputError if a column does not fit its role.
    """
    network = project.network
    if Role.MODE in changed_roles:
        _validate_modes(network)
    has_coordinates = all(
        name in network.columns for name in (network.roles.latitude or "", network.roles.longitude or "")
    )
    if changed_roles & _COORDINATE_ROLES and has_coordinates:
        if find_coordinate_columns(network) is None:
            raise InputError(
                f"Columns “{network.roles.latitude}” and “{network.roles.longitude}” do not hold the latitudes and "
                "longitudes of two or more places, in degrees."
            )
        method = LayoutMethod.GEOGRAPHIC
    elif changed_roles & _POSITION_ROLES and project.file_xy is not None:
        method = LayoutMethod.FILE
    elif changed_roles & (_COORDINATE_ROLES | _POSITION_ROLES):
        method = LayoutMethod.AUTO
    elif Role.MODE in changed_roles and project.layout_options.layout in (LayoutMethod.AUTO, LayoutMethod.LAYERED):
        return replace(project, layout=None, layout_options=replace(project.layout_options, layout="auto"))
    else:
        return project
    return replace(project, layout=None, layout_options=LayoutOptions(layout=method.value))


def _validate_modes(network: Network) -> None:
    """Raise InputError unless the mode column of `network`, if any, has two values that most edges join."""
    name = network.roles.mode
    if not name or name not in network.columns:
        return
    prefix = f"Column “{name}” cannot be {make_option_placeholder('mode')}"
    if (value_count := network.columns[name].drop_nulls().n_unique()) != 2:
        raise InputError(f"{prefix}: it must have 2 distinct values, not {value_count:,}.")
    if (modes := find_modes(network)) is not None:
        inner_count = int((modes[network.edges.sources] == modes[network.edges.targets]).sum())
        if inner_count > _MAX_INNER_EDGE_SHARE * len(network.edges):
            raise InputError(f"{prefix}: {inner_count:,} of {len(network.edges):,} ties join two members of one side.")
