"""A project's layout: its method, its stored positions, and the positions of off-net numbers."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.graph.customers import build_customer_mask, extract_customer_network
from desktop_app.model.graph.network import Network
from desktop_app.model.layout import methods
from desktop_app.model.layout.incremental import extend_layout
from desktop_app.model.layout.methods import LayoutMethod
from desktop_app.model.layout.positions import Layout
from desktop_app.project.settings import LayoutOptions
from desktop_app.project.state import Project

MIN_NODES_FOR_MAP = 5_000
_FLIP_FACTORS = np.array([1, -1], np.float32)


@dataclass(frozen=True)
class LayoutChoices:
    """The `applicable` layout methods, and the `automatic` one that `auto` stands for."""

    applicable: tuple[LayoutMethod, ...]
    automatic: LayoutMethod

    def resolve_method(self, name: str) -> LayoutMethod:
        return self.automatic if name == LayoutMethod.AUTO else LayoutMethod(name)


def find_layout_choices(
    network: Network, non_customers: IndexArray, file_x: FloatArray | None, file_y: FloatArray | None
) -> LayoutChoices:
    """Return the layout choices for the customers of `network`. The arguments are Project fields."""
    inputs = _select_customers(network, non_customers, file_x, file_y)
    return LayoutChoices(methods.find_applicable_methods(*inputs), methods.choose_layout_method(*inputs))


def _select_customers(
    network: Network, non_customers: IndexArray, file_x: FloatArray | None, file_y: FloatArray | None
) -> tuple[Network, FloatArray | None]:
    """Return the customers' network, and their stored positions or None."""
    file_xy = None
    if file_x is not None and file_y is not None:
        file_xy = np.delete(np.column_stack([file_x, file_y]), non_customers, axis=0)
    return extract_customer_network(network, non_customers), file_xy


def uses_stored_positions(project: Project) -> bool:
    """Return whether the layout method of `project` is `file`, explicitly or by the automatic choice."""
    if project.file_x is None:
        return False
    choices = find_layout_choices(project.network, project.non_customers, project.file_x, project.file_y)
    return choices.resolve_method(project.layout_options.layout) == LayoutMethod.FILE


def iter_project_layouts(project: Project) -> Iterator[Callable[[], Layout]]:
    """Yield a lazy factory for each draft of the layout that `project.layout_options` selects; the last is final."""
    options = project.layout_options
    network, file_xy = _select_customers(project.network, project.non_customers, project.file_x, project.file_y)
    if options.flip and file_xy is not None:
        file_xy = file_xy * _FLIP_FACTORS
    for build_layout in methods.iter_layout_steps(network, project.random.seed, LayoutMethod(options.layout), file_xy):
        yield partial(_add_non_customers, project, build_layout) if len(project.non_customers) else build_layout


def _add_non_customers(project: Project, build_customer_layout: Callable[[], Layout]) -> Layout:
    """Return the customers' layout, with each off-net number beside its highest-weight neighbour."""
    layout = build_customer_layout()
    is_customer = build_customer_mask(project.network.size, project.non_customers)
    customer_indices = np.where(is_customer, np.cumsum(is_customer) - 1, -1)
    return Layout(extend_layout(layout, project.network, customer_indices), layout.spacing)


def compute_project_layout(project: Project) -> Layout:
    """Return the final layout of `iter_project_layouts`."""
    return deque(iter_project_layouts(project), maxlen=1)[0]()


def invalidate_layout(project: Project, previous_options: LayoutOptions) -> Project:
    """Return `project`, whose layout was made under `previous_options`, without it if the method has changed.

    A change of `flip` alone mirrors the stored positions, including those of dragged nodes. Raise
    InputError if `flip` is turned on and there are no stored positions.
    """
    options, layout = project.layout_options, project.layout
    if options.flip and not previous_options.flip and project.file_x is None:
        raise InputError(f"{make_option_placeholder('flip')} needs positions stored in the network's file.")
    if layout is None or options.layout != previous_options.layout:
        return replace(project, layout=None)
    if options.flip != previous_options.flip and uses_stored_positions(project):
        return replace(project, layout=replace(layout, xy=layout.xy * _FLIP_FACTORS))
    return project


def renew_community_layout(project: Project) -> Project:
    """After a data update, discard a layout that the map of communities depends on.

    The old positions do not separate the new communities. The layout is recomputed here only if it
    has pinned nodes to restore, and otherwise by `ensure_layout` when it is next drawn.
    """
    layout = project.layout
    has_map = project.network.size - len(project.non_customers) >= MIN_NODES_FOR_MAP
    method = project.layout_options.layout
    is_by_community = method == LayoutMethod.COMMUNITIES or (method == LayoutMethod.AUTO and project.file_x is None)
    if layout is None or not has_map or not is_by_community:
        return project
    return replace(project, layout=compute_project_layout(project).restore_pins(layout) if layout.pinned else None)
