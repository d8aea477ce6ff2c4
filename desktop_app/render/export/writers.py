"""Encode a Figure as PNG, SVG, PDF or animated GIF."""

import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QSize, QSizeF
from PySide6.QtGui import QGuiApplication, QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from desktop_app.files.atomic_write import write_atomically
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.limits import Limit
from desktop_app.model.core.progress import track_progress
from desktop_app.render.export.figure import Figure
from desktop_app.render.painters.panels import PaintLayer
from desktop_app.render.painters.text import FONT_FAMILY, install_fonts
from desktop_app.scene.compose import compose_frame
from desktop_app.scene.figure_options import STRIP_SUBJECT
from desktop_app.scene.tabs.presenter import Presenter
from desktop_app.scene.viewport.projection import VECTOR_FILE_DETAIL

if TYPE_CHECKING:
    from PIL.Image import Image

_POINTS_PER_PIXEL = 0.5
_HOLD_MS = 650
_TRANSITION_FRAME_MS = 70
_FINAL_FRAME_MS = 2000
_TRANSITION_FRAMES = 7
_GIF_PIXEL_LIMIT = Limit(1_000_000_000, "pixels in all of an animation's frames")


def initialise_qt() -> None:
    """Create a QApplication that needs no display if there is no application, and install the fonts."""
    if QGuiApplication.instance() is None:
        # On Windows the offscreen plugin finds no system fonts, which Arabic and CJK text falls back on.
        QApplication(["churnscope", "-platform", "windows" if sys.platform == "win32" else "offscreen"])
    install_fonts()


@contextmanager
def open_painter(device: QPaintDevice, scale: float = 1.0) -> Iterator[QPainter]:
    """Yield an antialiasing painter on `device`, scaled by `scale`, and end it on exit."""
    painter = QPainter(device)
    try:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        yield painter
    finally:
        painter.end()


def render_image(
    figure: Figure, size_factor: float = 1.0, presenter: Presenter | None = None, phase: float = 0
) -> QImage:
    """Render `figure` at `size_factor` times its size. See `Figure.build_layers` for the rest."""
    width, height = (max(round(length * size_factor), 1) for length in (figure.options.width, figure.options.height))
    image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    if image.isNull():
        raise InputError("There is not enough memory for an image of this size.")
    image.fill(0)
    with open_painter(image, figure.scale * size_factor) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        figure.paint(painter, figure.scale * size_factor, presenter=presenter, phase=phase)
    return image


def _to_pillow_image(image: QImage) -> Image:
    from PIL import Image

    return Image.frombytes("RGBA", (image.width(), image.height()), image.constBits(), "raw", "BGRa")


def _encode_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    _to_pillow_image(render_image(figure)).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def _encode_svg(figure: Figure) -> bytes:
    """Return an SVG with one named `<g>` per layer.

    Qt cannot name a `<g>`, so each layer is rendered as a document and the documents are joined.
    """
    layer_elements = []
    for name, layer in figure.build_layers(figure.scale, VECTOR_FILE_DETAIL).items():
        header, defs_tag, body = _render_svg_layer(figure, layer).partition("<defs>")
        body = (defs_tag + body).rpartition("</svg>")[0]
        # Each document numbers its clip paths from 1, so prefix the ids with the layer name.
        body = re.sub(r'(<clipPath id="|clip-path="url\(#)', rf"\1{name}-", body)
        layer_elements.append(f'<g id="{name}">\n{body}</g>\n')
    return _patch_svg(f"{header}{''.join(layer_elements)}</svg>\n").encode()


def _render_svg_layer(figure: Figure, layer: PaintLayer) -> str:
    buffer = QBuffer()
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setSize(QSize(figure.options.width, figure.options.height))
    generator.setResolution(96)
    generator.setViewBox(figure.box)
    generator.setTitle("Churnscope figure")
    generator.setDescription("")
    with open_painter(generator) as painter:
        layer(painter)
    return bytes(buffer.data().data()).decode()


def _patch_svg(svg: str) -> str:
    """Correct Qt's stray outlines and split text runs in `svg`, and add fallback fonts."""
    # On Windows, Qt writes CRLF line endings.
    svg = svg.replace("\r\n", "\n")
    # Qt serialises the formula's transparent stroke as black.
    svg = svg.replace('stroke="#000000"', 'stroke="none"')
    # Qt splits a text run where the Unicode script changes (as at β), which leaves gaps in a fallback font.
    svg = re.sub(r"(?<= )</text>\n<text [^>]*>", "", svg)
    # The fallback fonts are narrower than FONT_FAMILY, so substituting one causes no overlaps.
    families = f'font-family="{FONT_FAMILY}, Helvetica, Arial, sans-serif"'
    return svg.replace(f'font-family="{FONT_FAMILY}"', families)


def render_pdf(size: QSizeF, scale: float, pages: Sequence[PaintLayer]) -> bytes:
    """Return a PDF with one page of `size` pixels per item of `pages`, at `scale` pixels per unit."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setCreator("Churnscope")
    writer.setResolution(round(72 / _POINTS_PER_PIXEL))
    exact_match = QPageSize.SizeMatchPolicy.ExactMatch
    writer.setPageSize(QPageSize(size * _POINTS_PER_PIXEL, QPageSize.Unit.Point, "", exact_match))
    writer.setPageMargins(QMarginsF())
    with open_painter(writer, scale) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        for page_index, paint_page in enumerate(pages):
            if page_index:
                writer.newPage()
            paint_page(painter)
    return bytes(buffer.data().data())


def _encode_pdf(figure: Figure) -> bytes:
    size = QSizeF(figure.options.width, figure.options.height)
    paint_page = partial(figure.paint, pixel_ratio=figure.scale, detail=VECTOR_FILE_DETAIL)
    return render_pdf(size, figure.scale, [paint_page])


def _build_gif_palette(samples: Image) -> Image:
    """Quantise `samples` to 255 colours, keeping rare ones and the exact background at (0, 0)."""
    from PIL import Image

    palette = samples.quantize(255, Image.Quantize.MAXCOVERAGE)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    background = np.array(samples.getpixel((0, 0)))
    colours[np.abs(colours - background).max(axis=1) <= 8] = background
    palette.putpalette(colours.ravel().tolist())
    return palette


def _compute_hold_ms(speed: float) -> int:
    """Return how long a round is displayed. A GIF cannot pause, so slow steps are held extra long."""
    return round(_HOLD_MS / (min(speed, 4) if speed >= 1 else speed**2))


def _encode_gif(figure: Figure) -> bytes:
    """Return a looping animation of all rounds, with transition frames where messages travel."""
    from PIL import Image

    last_round = figure.presenter.count_rounds()
    options = figure.options
    if not last_round or options.subject == STRIP_SUBJECT:
        raise InputError("An animation needs rounds to play: use the network in Spread or Infer.")
    if options.background == "transparent":
        raise InputError("An animation needs a light or dark background.")
    speeds = [figure.create_round_presenter(round_index).get_playback_speed() for round_index in range(last_round + 1)]

    def has_transition(round_index: int) -> bool:
        return (
            round_index < last_round
            and speeds[round_index] <= 1
            and any(figure.create_round_presenter(round_index).build_pane_messages())
        )

    frame_times = [
        (round_index, step / (_TRANSITION_FRAMES + 1))
        for round_index in range(last_round + 1)
        for step in range(1 + _TRANSITION_FRAMES * has_transition(round_index))
    ]
    _GIF_PIXEL_LIMIT.check_count(len(frame_times) * options.width * options.height)

    def render_frame(round_index: int, phase: float) -> Image.Image:
        return _to_pillow_image(
            render_image(figure, presenter=figure.create_round_presenter(round_index), phase=phase)
        ).convert("RGB")

    # A global palette prevents colour flicker between frames.
    samples = Image.new("RGB", (options.width, 4 * options.height))
    for row, frame_time in enumerate([(0, 0.5), (min(1, last_round), 0), (last_round // 2, 0), (last_round, 0)]):
        samples.paste(render_frame(*frame_time), (0, row * options.height))
    # Add every marker fill, because a style may be absent from the sampled frames.
    for column, style in enumerate(compose_frame(figure.presenter).markers.palette[: options.width]):
        samples.paste(style.fill, (column, 1, column + 1, 9))
    palette = _build_gif_palette(samples)
    frames = [
        render_frame(*frame_time).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame_time in track_progress(frame_times, "Animating")
    ]
    durations = [
        _TRANSITION_FRAME_MS if phase else _compute_hold_ms(speeds[round_index]) for round_index, phase in frame_times
    ]
    buffer = io.BytesIO()
    frames[0].save(
        buffer,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=[*durations[:-1], _FINAL_FRAME_MS],
        loop=0,
        optimize=False,
    )
    return buffer.getvalue()


IMAGE_ENCODERS: dict[str, Callable[[Figure], bytes]] = {
    ".png": _encode_png,
    ".svg": _encode_svg,
    ".pdf": _encode_pdf,
    ".gif": _encode_gif,
}


def check_image_path(path: Path) -> None:
    """Raise InputError unless the suffix of `path` is a supported image format."""
    if path.suffix.lower() not in IMAGE_ENCODERS:
        raise InputError(f"{path.name}: an image is saved as {', '.join(IMAGE_ENCODERS)}.")


def export_figure(figure: Figure, path: Path) -> None:
    """Write `figure` to `path` atomically, in the format that its suffix names."""
    check_image_path(path)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(IMAGE_ENCODERS[path.suffix.lower()](figure))
