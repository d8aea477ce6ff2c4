"""Software rasterisers for edges and nodes, used when there are too many for vector drawing."""

from functools import cache, lru_cache

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, freeze_array
from desktop_app.model.core.kernel import compiled_kernel, kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.edges import EdgeList
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.style.markers import MarkerShape, MarkerStyle
from desktop_app.scene.style.theme import parse_rgb

_EDGES_PER_BATCH = 200_000
_EDGES_PER_BLOCK = 512
_MAX_OPACITY = 0.82
_DENSITY_LEVELS = 512
_OPACITY_LOOKUP = (
    255 * _MAX_OPACITY * -np.expm1(np.arange(5 * _DENSITY_LEVELS) / -_DENSITY_LEVELS / _MAX_OPACITY)
).astype("u1")
_EXTRA_RADIUS_THRESHOLD = 5.0
_SINGLE_PIXEL_RADIUS = 0.62
_SQUARE_CODE = 1
_TRIANGLE_CODE = 2
_SHAPE_CODES = {MarkerShape.SQUARE: _SQUARE_CODE, MarkerShape.TRIANGLE: _TRIANGLE_CODE}


def measure_visible_edges(
    points: FloatArray, edges: EdgeList, weights: FloatArray, half_opacity_length: float, camera: Camera
) -> tuple[FloatArray, FloatArray]:
    """Return each edge's length inside the viewport, in pixels, and its opacity factor.

    `points` has the screen position of every node. The factor is 0.5 for an edge whose full length
    is `half_opacity_length`. An edge with a negative entry in `weights` has length 0.
    """
    lengths, attenuation = np.zeros((2, len(edges)), np.float32)
    width, height, half_length = float(camera.width), float(camera.height), float(half_opacity_length)
    x, y = points.T
    outside_masks = (x < 0, x > camera.width, y < 0, y > camera.height)
    outcodes = sum(is_outside.view(np.uint8) << bit for bit, is_outside in enumerate(outside_masks))
    sources, targets = edges.sources, edges.targets
    _measure_edge_range.map_rows(
        len(edges), points, outcodes, sources, targets, weights, width, height, half_length, lengths, attenuation
    )
    return lengths, attenuation


@kernel
def _clip_interval(start: float, delta: float, limit: float, low: float, high: float) -> tuple[float, float]:
    """Narrow [`low`, `high`] to the t where `start + t * delta` is in [0, `limit`] (Liang-Barsky)."""
    if delta == 0:
        return (low, high) if 0 <= start <= limit else (1.0, 0.0)
    a, b = -start / delta, (limit - start) / delta
    return max(low, min(a, b)), min(high, max(a, b))


@kernel
def _measure_edge_range(
    start: int,
    stop: int,
    points: FloatArray,
    outcodes: IndexArray,
    sources: IndexArray,
    targets: IndexArray,
    weights: FloatArray,
    width: float,
    height: float,
    half_opacity_length: float,
    lengths: FloatArray,
    attenuation: FloatArray,
) -> None:
    """Write `lengths` and `attenuation` for edges `start` to `stop`.

    `outcodes` has one bit for each side of the viewport that a point is outside (Cohen-Sutherland).
    """
    candidates = np.empty(_EDGES_PER_BLOCK, np.int64)
    segments = np.empty((_EDGES_PER_BLOCK, 4))
    for block_start in range(start, stop, _EDGES_PER_BLOCK):
        # The first two passes are branchless, so the CPU can overlap their memory loads.
        count = 0
        for edge in range(block_start, min(block_start + _EDGES_PER_BLOCK, stop)):
            candidates[count] = edge
            count += (outcodes[sources[edge]] & outcodes[targets[edge]] == 0) & (weights[edge] >= 0)
        for index, edge in enumerate(candidates[:count]):
            segments[index, 0], segments[index, 1] = (points[sources[edge], 0], points[sources[edge], 1])
            segments[index, 2], segments[index, 3] = (points[targets[edge], 0], points[targets[edge], 1])
        for index, edge in enumerate(candidates[:count]):
            x, y = segments[index, 0], segments[index, 1]
            dx, dy = segments[index, 2] - x, segments[index, 3] - y
            low, high = _clip_interval(x, dx, width, 0.0, 1.0)
            low, high = _clip_interval(y, dy, height, low, high)
            full_length = (dx * dx + dy * dy) ** 0.5
            lengths[edge] = max(high - low, 0.0) * full_length
            attenuation[edge] = 1 / (1 + full_length / half_opacity_length)


def rasterise_edges(
    points: FloatArray,
    edges: EdgeList,
    edge_indices: IndexArray,
    line_densities: FloatArray,
    tint_codes: IndexArray,
    camera: Camera,
) -> IndexArray:
    """Return an image of `edge_indices`, in which each device pixel is tint code × 256 + opacity.

    Each edge adds its entry of `line_densities` to the pixels it crosses, and opacity saturates
    exponentially with the sum. A pixel takes the tint of an edge whose endpoints have equal
    `tint_codes`. Steep edges use a second, transposed buffer, so that all writes run along rows and
    stay in the CPU cache.
    """
    width, height = camera.device_size
    density = np.zeros((2, (height + 2) * (width + 2)), np.float32)
    tints = np.zeros(density.shape, np.uint16)
    points = points * np.float32(camera.pixel_ratio)
    for start in track_progress(range(0, len(edge_indices), _EDGES_PER_BATCH), "Drawing"):
        batch = slice(start, start + _EDGES_PER_BATCH)
        sources, targets = edges.sources[edge_indices[batch]], edges.targets[edge_indices[batch]]
        batch_densities = line_densities[batch] * camera.pixel_ratio
        _accumulate_lines.map_rows(
            2, points, sources, targets, batch_densities, tint_codes, width + 2, height + 2, density, tints
        )
    image = np.empty((height, width), np.uint16)
    _merge_planes.map_rows(height, density, tints, _OPACITY_LOOKUP, image)
    return image


@compiled_kernel
def _accumulate_lines(
    start: int,
    stop: int,
    points: FloatArray,
    sources: IndexArray,
    targets: IndexArray,
    line_densities: FloatArray,
    tint_codes: IndexArray,
    width: int,
    height: int,
    density: FloatArray,
    tints: IndexArray,
) -> None:
    """Add antialiased lines to planes `start` to `stop` of `density` and `tints` (Wu's algorithm).

    Plane 0 takes shallow lines, and plane 1, which is transposed, takes steep ones. Each step
    advances one pixel along a row and is divided between two adjacent rows.
    """
    for plane in range(start, stop):
        plane_density = density[plane]
        plane_tints = tints[plane]
        row_length, row_count = (height, width) if plane else (width, height)
        for edge in range(len(sources)):
            x, y = float(points[sources[edge], plane]), float(points[sources[edge], 1 - plane])
            dx, dy = points[targets[edge], plane] - x, points[targets[edge], 1 - plane] - y
            if abs(dy) > abs(dx) or (plane and abs(dy) == abs(dx)):
                continue
            low, high = _clip_interval(x, dx, row_length - 2.0, 0.0, 1.0)
            low, high = _clip_interval(y, dy, row_count - 2.0, low, high)
            if not low < high:
                continue
            x, y = max(x + low * dx, 0.0), max(y + low * dy, 0.0)
            dx, dy = dx * (high - low), dy * (high - low)
            step_count = int(abs(dx)) + 1
            step_density = line_densities[edge] * (dx * dx + dy * dy) ** 0.5 / step_count
            dx, dy = dx / step_count, dy / step_count
            tint = tint_codes[sources[edge]] if tint_codes[sources[edge]] == tint_codes[targets[edge]] else 0
            for step in range(step_count):
                row_position = y + (step + 0.5) * dy + 0.5
                pixel = np.uint64(int(x + (step + 0.5) * dx + 1) + int(row_position) * row_length)
                fraction = row_position - int(row_position)
                plane_density[pixel] += step_density * (1 - fraction)
                plane_density[pixel + np.uint64(row_length)] += step_density * fraction
                if tint:
                    plane_tints[pixel] = plane_tints[pixel + np.uint64(row_length)] = tint


@compiled_kernel
def _merge_planes(
    start: int, stop: int, density: FloatArray, tints: IndexArray, opacity_lookup: IndexArray, image: IndexArray
) -> None:
    """Sum both planes into rows `start` to `stop` of `image`, as tint code × 256 + opacity."""
    height, width = image.shape
    for row in range(start, stop):
        for column in range(width):
            shallow_index = (row + 1) * (width + 2) + column + 1
            steep_index = (column + 1) * (height + 2) + row + 1
            level = min(
                (density[0, shallow_index] + density[1, steep_index]) * _DENSITY_LEVELS, len(opacity_lookup) - 1
            )
            image[row, column] = (tints[0, shallow_index] or tints[1, steep_index]) << 8 | opacity_lookup[int(level)]


def rasterise_nodes(
    nodes: IndexArray,
    points: FloatArray,
    style_indices: IndexArray,
    sizes: FloatArray | None,
    palette: tuple[MarkerStyle, ...],
    radius: float,
    camera: Camera,
) -> IndexArray:
    """Return a premultiplied ARGB image of `nodes`, whose screen positions are `points`.

    `style_indices` and the relative `sizes` are indexed by node. Where markers overlap, the later
    style in `palette` is on top.
    """
    width, height = camera.device_size
    colours, shape_codes, extra_radii = _tabulate_palette(palette)
    extra_radii = extra_radii * max(min(radius, 1.0, (_EXTRA_RADIUS_THRESHOLD - radius) / 3), 0)
    image = np.zeros((height, width), np.uint32)
    sizes = freeze_array(np.empty(0, np.float32)) if sizes is None else sizes
    # numba compiles separate specialisations for writable and read-only arrays, so always pass read-only.
    style_indices = freeze_array(style_indices.view())
    nodes, radius, pixel_ratio = nodes.astype(np.int32, copy=False), float(radius), float(camera.pixel_ratio)
    _draw_marker_rows.map_rows(
        height, nodes, points, style_indices, sizes, shape_codes, extra_radii, radius, pixel_ratio, colours, image
    )
    return image


@cache
def compile_kernels() -> None:
    """Compile the node and disc kernels on the calling thread, so the GUI thread never has to."""
    no_nodes = np.empty(0, np.int32)
    style_indices = np.empty(0, np.uint16)
    palette = (MarkerStyle("#000000", "#000000"),)
    camera = Camera(0, 0, 1, 1, 1)
    points = np.empty((0, 2), np.float32)
    rasterise_nodes(no_nodes, points, style_indices, None, palette, 1, camera)
    rasterise_discs(points, np.empty(0), style_indices, palette, camera)


def rasterise_discs(
    points: FloatArray, radii: FloatArray, style_indices: IndexArray, palette: tuple[MarkerStyle, ...], camera: Camera
) -> IndexArray:
    """Return a premultiplied ARGB image of filled discs, each composited over the earlier ones."""
    width, height = camera.device_size
    image = np.zeros((height, width, 4), np.uint8)
    colours = np.array([(*parse_rgb(style.fill)[::-1], 255) for style in palette], np.float32)
    discs = np.column_stack([points, radii]).astype(np.float32) * np.float32(camera.pixel_ratio)
    _composite_discs.map_rows(height, discs, colours[style_indices], image)
    return image


@compiled_kernel
def _composite_discs(start: int, stop: int, discs: FloatArray, colours: FloatArray, image: IndexArray) -> None:
    """Blend `discs`, rows of (x, y, radius), into rows `start` to `stop` of `image`."""
    for disc in range(len(discs)):
        x, y, radius = discs[disc, 0], discs[disc, 1], discs[disc, 2]
        for row in range(max(int(y - radius - 0.5), start), min(int(y + radius + 1.5), stop)):
            for column in range(max(int(x - radius - 0.5), 0), min(int(x + radius + 1.5), image.shape[1])):
                coverage = min(radius + 0.5 - np.sqrt((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2), 1.0)
                if coverage > 0:
                    for channel in range(4):
                        backdrop = image[row, column, channel]
                        image[row, column, channel] = backdrop + coverage * (colours[disc, channel] - backdrop)


@lru_cache(8)
def _tabulate_palette(palette: tuple[MarkerStyle, ...]) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return per-style arrays: fill and outline RGB (n, 2, 3), shape codes and extra radii."""
    colours = np.array([[parse_rgb(style.fill), parse_rgb(style.outline)] for style in palette], np.int64)
    shape_codes = np.array([_SHAPE_CODES.get(style.shape, 0) for style in palette], np.uint8)
    return colours, shape_codes, np.array([style.extra_radius for style in palette])


@compiled_kernel
def _draw_marker_rows(
    start: int,
    stop: int,
    nodes: IndexArray,
    points: FloatArray,
    style_indices: IndexArray,
    sizes: FloatArray,
    shape_codes: IndexArray,
    extra_radii: FloatArray,
    radius: float,
    pixel_ratio: float,
    colours: IndexArray,
    image: IndexArray,
) -> None:
    """Draw markers into rows `start` to `stop` of `image`.

    The first pass keeps each pixel's maximum packed (style, coverage, outline). The second converts
    that to premultiplied ARGB.
    """
    width = image.shape[1]
    for index in range(len(nodes)):
        x, y = points[index, 0] * pixel_ratio, points[index, 1] * pixel_ratio
        extent = radius * pixel_ratio * (sizes[nodes[index]] if len(sizes) else 1.0)
        if y + extent + 1 + pixel_ratio < start or y - extent - 1 - pixel_ratio > stop:
            continue
        style = int(style_indices[nodes[index]])
        extent += extra_radii[style] * pixel_ratio
        if extent <= _SINGLE_PIXEL_RADIUS:
            if start <= y < stop and 0 <= x < width:
                image[int(y), int(x)] = max(image[int(y), int(x)], style << 16 | 0xFF70)
            continue
        outline_gain = 255 * min(0.3 + extent / 5, 1.0)
        for row in range(max(int(y - extent + 0.2), start), min(int(y + extent + 0.8), stop)):
            for column in range(max(int(x - extent + 0.2), 0), min(int(x + extent + 0.8), width)):
                dx, dy = abs(column + 0.5 - x), abs(row + 0.5 - y)
                inset = extent - np.sqrt(dx * dx + dy * dy)
                if shape_codes[style] == _SQUARE_CODE:
                    inset = extent - 1.1 * max(dx, dy)
                elif shape_codes[style] == _TRIANGLE_CODE:
                    # The apex and the base touch the bounding square.
                    inset = min(0.447 * (extent + row + 0.5 - y) - 0.894 * dx, extent - dy)
                if inset > -0.3:
                    coverage = int(255 * min(inset + 0.6, 1.0))
                    outline = int(outline_gain * min(max(1.5 - inset / pixel_ratio, 0.0), 1.0))
                    image[row, column] = max(image[row, column], style << 16 | coverage << 8 | outline)
    for row in range(start, stop):
        for column in range(width):
            packed = int(image[row, column])
            if packed:
                top_style = packed >> 16
                coverage = packed >> 8 & 255
                outline = packed & 255
                pixel = coverage
                for channel in range(3):
                    blend = colours[top_style, 0, channel] * (255 - outline) + colours[top_style, 1, channel] * outline
                    pixel = pixel << 8 | blend * coverage >> 16
                image[row, column] = pixel
