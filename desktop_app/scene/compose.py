"""Compose a Frame from a presenter's markers and the view's encodings, filters and selection."""

from dataclasses import replace

import numpy as np

from desktop_app.analysis.attributes.categories import get_category_names
from desktop_app.analysis.attributes.conditions import Condition
from desktop_app.analysis.attributes.privacy import check_attribute_is_anonymous
from desktop_app.analysis.attributes.registry import get_attribute_values
from desktop_app.analysis.queries.graph import (
    get_communities,
    get_community_names,
    get_community_significance,
    get_ego_network,
    get_layout_choices,
    get_modes,
    get_visible_labels,
)
from desktop_app.analysis.query_cache import QueryCall, inline_query, query
from desktop_app.model.core.arrays import BoolArray, copy_with_values
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.graph.customers import build_customer_mask
from desktop_app.model.layout.methods import LayoutMethod
from desktop_app.project.inspection.formatting import describe_network_size, format_percent
from desktop_app.project.positioning import MIN_NODES_FOR_MAP
from desktop_app.project.view import AUTO, NO_NODE, UNIFORM_SIZE
from desktop_app.scene.encoding.colouring import Colouring, build_colouring, build_sizing, compress_sizing
from desktop_app.scene.frame.appearance import Appearance, CrossingEdges, NodeSizing
from desktop_app.scene.frame.community_map import CommunityMap, build_community_map
from desktop_app.scene.frame.frame import Caption, ComparisonPane, Frame, NodeMarkers
from desktop_app.scene.frame.highlight import Highlight, highlight_neighbourhood
from desktop_app.scene.geometry.subgraph import Subgraph
from desktop_app.scene.style.markers import MarkerShape, build_muted_style
from desktop_app.scene.tabs.presenter import Presenter

_MAP_LAYOUTS = (LayoutMethod.AUTO, LayoutMethod.COMMUNITIES, LayoutMethod.FILE)
# Above these sizes the adjustments would cost more time than they add legibility.
_MAX_EDGES_FOR_CROSSING_GAIN = 200_000
_MAX_NODES_FOR_COMPRESSED_SIZES = 20_000


def compose_frame(presenter: Presenter) -> Frame:
    """Return the complete Frame for the tab and view of `presenter`."""
    markers, appearance = _encode_attributes(presenter)
    appearance = replace(appearance, active_edges=presenter.get_active_edge_filter())
    subgraph = _build_subgraph(presenter, markers)
    frame = _build_frame(presenter, subgraph, appearance, markers, presenter.build_caption())
    if (modes := get_modes(presenter.analysis)) is not None:
        frame = replace(frame, modes=modes, subtitle=f"{frame.subtitle} · two-mode")
    if crossing_edges := _find_crossing_edges(presenter, subgraph):
        subtitle = f"{frame.subtitle} · {format_percent(crossing_edges.fraction)} of ties cross communities"
        if _should_emphasise_crossing_edges(presenter, markers):
            appearance = replace(appearance, crossing_edges=crossing_edges)
        frame = replace(frame, appearance=appearance, subtitle=subtitle)
    if _should_draw_map(presenter, subgraph):
        community_names = get_community_names(presenter.analysis, presenter.show_names)
        appearance = replace(appearance, community_map=_get_community_map(presenter))
        frame = replace(frame, appearance=appearance, get_community_name=community_names.__getitem__)
    halo_node = NO_NODE if (active_node := presenter.get_active_node()) is None else active_node
    frame = replace(frame, highlight=_choose_highlight(presenter, subgraph, markers), halo_node=halo_node)
    if not (panes := presenter.build_panes()):
        return frame
    first_panel, *other_panels = (_apply_pane(frame, pane) for pane in panes)
    return replace(first_panel, extra_panels=tuple(other_panels))


def _find_crossing_edges(presenter: Presenter, subgraph: Subgraph) -> CrossingEdges | None:
    """Return the edges between significant communities, or None if the layout option cannot separate them."""
    is_applicable = presenter.project.layout_options.layout in (LayoutMethod.AUTO, LayoutMethod.COMMUNITIES)
    if not is_applicable or presenter.is_small or subgraph.ego_network is not None:
        return None
    significance = get_community_significance(presenter.analysis)
    if not significance.is_significant:
        return None
    return CrossingEdges(get_communities(presenter.analysis), significance.crossing_fraction)


def _should_emphasise_crossing_edges(presenter: Presenter, markers: NodeMarkers) -> bool:
    """Return whether the communities layout is in use, in a picture whose edges are not faded under a signal."""
    project = presenter.project
    if markers.added_risk is not None or len(project.network.edges) > _MAX_EDGES_FOR_CROSSING_GAIN:
        return False
    method = get_layout_choices(presenter.analysis).resolve_method(project.layout_options.layout)
    return method is LayoutMethod.COMMUNITIES


def _should_draw_map(presenter: Presenter, subgraph: Subgraph) -> bool:
    """Return whether `subgraph` is all of a large network's customers, and they have significant communities."""
    project = presenter.project
    return (
        subgraph.ego_network is None
        and subgraph.packed_mask is None
        and not (presenter.view.show_off_net and len(project.non_customers))
        and project.network.size - len(project.non_customers) >= MIN_NODES_FOR_MAP
        and project.layout_options.layout in _MAP_LAYOUTS
        and get_community_significance(presenter.analysis).is_significant
    )


def _apply_pane(frame: Frame, pane: ComparisonPane) -> Frame:
    """Return `frame` with the markers and heading of `pane`, restricted to its partition if any."""
    frame = replace(frame, markers=pane.markers, heading=pane.heading)
    if pane.is_training is None:
        return frame
    subgraph = replace(frame.subgraph, is_training=pane.is_training)

    def get_node_name(node: int) -> str:
        return frame.get_node_name(node) if subgraph.training_mask[node] == pane.is_training else ""

    return replace(frame, subgraph=subgraph, get_node_name=get_node_name)


def compose_fallback_frame(presenter: Presenter) -> Frame:
    """Return a Frame of the network alone, for when the tab's results are pending or have failed."""
    project = presenter.project
    style_indices = np.zeros(project.network.size, np.uint16)
    markers = NodeMarkers(style_indices, (build_muted_style(presenter.theme, MarkerShape.DISC),), [], "")
    subgraph = Subgraph(project.network, project.required_layout, packed_customer_mask=_pack_customer_mask(presenter))
    return _build_frame(presenter, subgraph, Appearance(), markers, Caption())


def _build_frame(
    presenter: Presenter, subgraph: Subgraph, appearance: Appearance, markers: NodeMarkers, caption: Caption
) -> Frame:
    view = presenter.view
    subtitle = describe_network_size(presenter.project)
    if not presenter.project.network.edges.is_symmetric:
        subtitle += " · directed"
    if subgraph.ego_network is not None:
        subtitle = f"Around {presenter.get_node_name(view.focus, 'one member')} · {subtitle}"
    theme, title = presenter.theme, presenter.project.title
    frame = Frame(
        theme, subgraph, appearance, markers, caption, title, subtitle, view.selected, presenter.get_node_name
    )
    return replace(frame, has_full_legend=view.full_legend)


def _encode_attributes(presenter: Presenter) -> tuple[NodeMarkers, Appearance]:
    """Return the markers and appearance for the colour and size attributes of `presenter`."""
    size_by = presenter.get_size_attribute()
    sizing = None if size_by == UNIFORM_SIZE else _get_sizing(presenter, size_by)
    if (colour_by := presenter.get_colour_attribute()) is None:
        markers = presenter.build_markers()
        if (
            sizing is not None
            and markers.added_risk is not None
            and (presenter.view.size_by, size_by) == (AUTO, "ties")
            and presenter.project.network.size <= _MAX_NODES_FOR_COMPRESSED_SIZES
        ):
            sizing = _get_compressed_sizing(presenter, sizing)
        return markers, Appearance(sizing)
    colouring = _get_colouring(presenter, colour_by)
    markers = colouring.markers
    if colour_by in ("group", "circle") and not get_community_significance(presenter.analysis).is_significant:
        markers = replace(markers, legend_title=f"{markers.legend_title} (not significant)", categories=None)
    return presenter.apply_overlays(markers), Appearance(sizing, colouring.tints)


@query
def _get_colouring(presenter: Presenter, attribute_name: str) -> QueryCall[Colouring]:
    analysis = presenter.analysis
    values = get_attribute_values(analysis, presenter.view, attribute_name)
    if not presenter.show_names:
        check_attribute_is_anonymous(presenter.project, attribute_name, "colour_by")
    category_names = get_category_names(analysis, values, presenter.show_names)
    return QueryCall(
        build_colouring,
        values,
        category_names,
        get_visible_labels(analysis),
        presenter.theme,
        presenter.view.colour_scale,
    )


@query
def _get_sizing(presenter: Presenter, attribute_name: str) -> QueryCall[NodeSizing]:
    values = get_attribute_values(presenter.analysis, presenter.view, attribute_name)
    if not values.attribute.is_numeric:
        raise InputError(f"{make_option_placeholder('size_by')}: “{attribute_name}” does not hold numbers.")
    if not presenter.show_names:
        # The legend prints the maximum value.
        check_attribute_is_anonymous(presenter.project, attribute_name, "size_by")
    return QueryCall(build_sizing, values, presenter.project.non_customers)


@inline_query
def _get_compressed_sizing(presenter: Presenter, sizing: NodeSizing) -> QueryCall[NodeSizing]:
    return QueryCall(compress_sizing, sizing, presenter.project.seed_nodes)


@query
def _get_community_map(presenter: Presenter) -> QueryCall[CommunityMap | None]:
    project = presenter.project
    communities = get_communities(presenter.analysis)
    customer_count = project.network.size - len(project.non_customers)
    return QueryCall(build_community_map, project.network, project.required_layout, communities, customer_count)


def _build_subgraph(presenter: Presenter, markers: NodeMarkers) -> Subgraph:
    """Return the whole network, or the focused ego network, with the view's filters applied."""
    project = presenter.project
    view = presenter.view
    subgraph = Subgraph(
        project.network, project.required_layout, None, view.least_strength, None, presenter.get_split_seed()
    )
    if view.focus >= 0:
        ego_network = get_ego_network(presenter.analysis, view.focus)
        subgraph = replace(subgraph, network=ego_network.network, layout=ego_network.layout, ego_network=ego_network)
    else:
        subgraph = replace(subgraph, packed_customer_mask=_pack_customer_mask(presenter))
    if (filter_mask := _compute_filter_mask(presenter, markers)) is not None:
        local_mask = filter_mask if subgraph.ego_network is None else filter_mask[subgraph.ego_network.nodes]
        subgraph = replace(subgraph, packed_mask=np.packbits(local_mask).tobytes())
    return _intern_subgraph(presenter, subgraph)


@inline_query
def _intern_subgraph(presenter: Presenter, subgraph: Subgraph) -> QueryCall[Subgraph]:
    """Return an earlier subgraph that equals `subgraph`, if any, to reuse its cached per-edge arrays."""
    return QueryCall(replace, subgraph)


def _pack_customer_mask(presenter: Presenter) -> bytes | None:
    """Return the packed mask of the customers and the selected node, or None if no off-net number is hidden."""
    project, view = presenter.project, presenter.view
    if view.show_off_net or not len(project.non_customers):
        return None
    mask = build_customer_mask(project.network.size, project.non_customers)
    if view.selected >= 0:
        mask[view.selected] = True
    return np.packbits(mask).tobytes()


@query
def _evaluate_condition(presenter: Presenter, condition: Condition) -> QueryCall[BoolArray]:
    """Return whether each node satisfies `condition`."""
    values = get_attribute_values(presenter.analysis, presenter.view, condition.attribute)
    return QueryCall(Condition.match_values, condition, values)


def _compute_filter_mask(presenter: Presenter, markers: NodeMarkers) -> BoolArray | None:
    """Return whether each node passes all of the view's node filters, or None if there are none.

    The selected node always passes.
    """
    view = presenter.view
    labels = get_visible_labels(presenter.analysis)
    masks = []
    if view.least_risk:
        score = presenter.build_markers().score if markers.score is None else markers.score
        masks += [] if score is None else [score >= view.least_risk]
    if view.only_label in labels.classes:
        masks.append(labels.codes == labels.classes.index(view.only_label))
    if view.only:
        masks.append(_evaluate_condition(presenter, Condition.from_text(view.only)))
    if view.isolated is not None:
        masks.append(copy_with_values(np.zeros(len(markers.style_indices), bool), view.isolated.nodes, True))
    if not masks:
        return None
    filter_mask = np.logical_and.reduce(masks)
    if view.selected >= 0:
        filter_mask[view.selected] = True
    return filter_mask


def _choose_highlight(presenter: Presenter, subgraph: Subgraph, markers: NodeMarkers) -> Highlight | None:
    """Highlight the multiple selection, else the tab's own choice, else the active node's neighbours.

    The last does not dim other nodes in a small network, or while colours show a churn signal.
    """
    view = presenter.view
    if view.selection is not None and view.selection is not view.isolated:
        return Highlight(view.selection.nodes, dims_others=True)
    if (tab_highlight := presenter.build_highlight()) is not None:
        return tab_highlight
    node = presenter.get_active_node()
    if node is None or subgraph.ego_network is not None:
        return None
    dims_others = not presenter.is_small and not presenter.is_showing_signal()
    return highlight_neighbourhood(subgraph, node, dims_others, None if dims_others else markers.added_risk)
