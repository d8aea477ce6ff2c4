"""Lay out a figure: the network, a strip of rounds or a chart, with its text and legend."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPicture

from desktop_app.analysis.context import Analysis
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import track_progress
from desktop_app.project.view import AUTO, View
from desktop_app.render.charts.items import draw_picture, record_chart
from desktop_app.render.painters.captions import HEADING_HEIGHT, Legend, paint_formula, paint_heading, typeset_formula
from desktop_app.render.painters.panels import FigurePanel, PaintLayer, build_panel_layers, paint_panel_messages
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.compose import compose_frame
from desktop_app.scene.encoding.legend import collect_legend_entries
from desktop_app.scene.figure_options import NETWORK_SUBJECT, STRIP_SUBJECT, FigureOptions
from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.frame.charts import Chart
from desktop_app.scene.frame.frame import Frame, collect_regions, get_empty_text
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.region import fit_regions
from desktop_app.scene.geometry.subgraph import Subgraph
from desktop_app.scene.geometry.tiling import compute_tiling
from desktop_app.scene.style.theme import LIGHT, THEMES
from desktop_app.scene.tabs import create_presenter
from desktop_app.scene.tabs.presenter import Presenter
from desktop_app.scene.viewport.projection import SCREEN_DETAIL, DetailLimits, Projection, project_subgraph

_MARGIN = 24.0
_FORMULA_HEIGHT = 50.0
_CALCULATION_LINES = 2
_MAX_STRIP_ROUNDS = 12
_SLIDE_AREA = 1120 * 630
_MIN_LOGICAL_SIZE = (520, 400)
_MAX_LAYER_PIXELS = 16_000_000


class Figure:
    """A figure to export, laid out in the logical units of `box`, at `scale` output pixels per unit.

    With `camera`, it shows that camera's region; otherwise it fits the visible nodes, or with
    `options.zoom` a small region that the signal affects.
    """

    def __init__(self, analysis: Analysis, view: View, options: FigureOptions, camera: Camera | None = None) -> None:
        self.options = options
        self.theme = THEMES.get(options.background, LIGHT)
        self._camera = camera
        self._picture: QPicture | None = None
        if not self.is_network:
            # A chart draws neither attribute, so an identifying one must not prevent its export.
            view = replace(view, colour_by=AUTO, size_by=AUTO)
        self.presenter = create_presenter(analysis, view, self.theme, options.names)
        width, height = options.width, options.height
        preferred_scale = (width * height / _SLIDE_AREA) ** 0.5 * options.text_size
        preferred_scale *= 1 if self.is_network else 1.6
        self.scale = min(preferred_scale, width / _MIN_LOGICAL_SIZE[0], height / _MIN_LOGICAL_SIZE[1])
        self.box = QRectF(0, 0, width / self.scale, height / self.scale)
        self._projections: dict[tuple[Subgraph, Appearance, Camera], Projection] = {}

    @property
    def is_network(self) -> bool:
        return self.options.subject in (NETWORK_SUBJECT, STRIP_SUBJECT)

    def create_round_presenter(self, round_index: int) -> Presenter:
        return replace(self.presenter, view=replace(self.presenter.view, round=round_index))

    @cached_property
    def chart_and_box(self) -> tuple[Chart, QRectF] | None:
        """The chart to draw and its box; None if the subject is the network or a strip."""
        subject = self.options.subject
        if self.is_network:
            return None
        presenter = self.presenter
        if subject not in presenter.chart_titles or not (chart := presenter.build_chart(subject)):
            subjects = ", ".join([NETWORK_SUBJECT, STRIP_SUBJECT, *presenter.chart_titles])
            raise InputError(f"There is no “{subject}” figure to draw here yet. This tab has: {subjects}.")
        content_box = self._compute_content_box(compose_frame(presenter))
        return chart, QRectF(0, 0, content_box.width(), content_box.height())

    def record_chart(self) -> None:
        """Record the chart, if any. Call on the GUI thread, which owns pyqtgraph's items, before a job."""
        if self.chart_and_box is not None and self._picture is None:
            chart, box = self.chart_and_box
            self._picture = record_chart(chart, self.theme, box)

    @cached_property
    def _strip_rounds(self) -> list[int]:
        """The rounds that `options.strip` lists; by default 0, 1, 2 and the last."""
        last_round = self.presenter.count_rounds()
        text = self.options.strip
        text = re.sub(r"(?i)\b(last|end)\b", str(last_round), text)
        if not re.fullmatch(r"[\d,;\s]*", text):
            raise InputError(f"“{text}” is not a list of rounds such as 0, 1, 2, last.")
        rounds = [int(digits) for digits in re.findall(r"\d+", text)]
        if any(round_index > last_round for round_index in rounds) or len(rounds) > _MAX_STRIP_ROUNDS:
            raise InputError(f"A strip takes up to {_MAX_STRIP_ROUNDS} rounds, from 0 to {last_round}.")
        return list(dict.fromkeys(rounds)) or sorted({0, min(1, last_round), min(2, last_round), last_round})

    def paint(
        self,
        painter: QPainter,
        pixel_ratio: float,
        detail: DetailLimits = SCREEN_DETAIL,
        presenter: Presenter | None = None,
        phase: float = 0,
    ) -> None:
        """Paint all layers. One unit of `painter` is a logical unit, or `pixel_ratio` device pixels."""
        for paint_layer in self.build_layers(pixel_ratio, detail, presenter, phase).values():
            paint_layer(painter)

    def build_layers(
        self, pixel_ratio: float, detail: DetailLimits, presenter: Presenter | None = None, phase: float = 0
    ) -> dict[str, PaintLayer]:
        """Return the layers from the bottom up, keyed by SVG layer id.

        `presenter` overrides the figure's own, to draw another round. A non-zero `phase` (0 to 1)
        adds the animated messages.
        """
        presenter = presenter or self.presenter
        frame = self._compose_frame(presenter)
        content_box = self._compute_content_box(frame)
        layers: dict[str, PaintLayer] = {}
        if self.options.background != "transparent":
            background_box = self.box.adjusted(0, 0, 1, 1)
            layers["background"] = lambda painter: painter.fillRect(background_box, QColor(self.theme.canvas))
        self.record_chart()
        if (picture := self._picture) is not None:
            layers["chart"] = lambda painter: draw_picture(painter, picture, content_box.topLeft())
        else:
            frames = self._compose_strip_frames() if self.options.subject == STRIP_SUBJECT else frame.panels
            panels = self._build_panels(frames, content_box, pixel_ratio, detail)
            layers |= build_panel_layers(panels)
            if phase:
                layers["messages"] = partial(paint_panel_messages, panels, presenter.build_pane_messages(), phase)
            if self.options.legend:
                layers["legend"] = partial(self._paint_legend, panels, content_box)
        return layers | {"words": lambda painter: self._paint_text(painter, frame, presenter.format_calculation)}

    def _compose_frame(self, presenter: Presenter) -> Frame:
        """Return the frame of `presenter` with any saturation note, and without values unless `options.values`."""
        frame = compose_frame(presenter)
        if saturation_note := presenter.describe_saturation():
            caveat = f"{frame.caption.caveat} {saturation_note}".strip()
            frame = replace(frame, caption=replace(frame.caption, caveat=caveat))
        if self.options.values:
            return frame
        markers = replace(
            frame.markers, format_value=get_empty_text, format_annotation=get_empty_text, longest_annotation=""
        )
        return replace(frame, markers=markers)

    def _compute_content_box(self, frame: Frame) -> QRectF:
        """Return the box that the text and the legend leave free. It is equal in every round."""
        scratch = QPicture()
        with QPainter(scratch) as painter:
            box = self._paint_text(painter, frame, str)
        if not self.options.legend or not self.is_network:
            return box.adjusted(0, 0, 0, -8)
        legend = Legend(frame.markers.legend_title, collect_legend_entries(frame.panels), box.width())
        return box.adjusted(0, 0, 0, -legend.height - 12)

    def _paint_legend(self, panels: list[FigurePanel], content_box: QRectF, painter: QPainter) -> None:
        first_panel = panels[0]
        entries = collect_legend_entries([panel.frame for panel in panels], first_panel.projection)
        entries = [replace(entry, is_link=False) for entry in entries]
        legend = Legend(first_panel.frame.markers.legend_title, entries, content_box.width())
        legend.paint(painter, content_box.left(), content_box.bottom() + 6, self.theme, first_panel.projection.radius)

    def _paint_text(self, painter: QPainter, frame: Frame, format_calculation: Callable[[], str]) -> QRectF:
        """Paint the heading, notes, formula, calculation and caption; return the remaining box."""
        options = self.options
        theme = self.theme
        caption = frame.caption if self.is_network else self.presenter.build_figure_caption(options.subject)
        note_font = TextStyle(11)
        box = self.box.adjusted(_MARGIN, _MARGIN - 4, -_MARGIN, 8 - _MARGIN)
        if options.title:
            status = "" if options.subject == STRIP_SUBJECT else caption.status
            paint_heading(painter, box, theme, options.heading or frame.title, frame.subtitle, status)
            box.setTop(box.top() + HEADING_HEIGHT + 6)
        notes = [caption.symbols] if options.formula else []
        if options.parameters:
            notes += [caption.parameters, caption.caveat]
        for line in reversed([line for note in notes for line in note_font.wrap_text(note, box.width())]):
            note_font.draw_text(painter, line, box.left(), box.bottom() - note_font.line_height / 2, theme.muted)
            box.setBottom(box.bottom() - note_font.line_height)
        if options.formula and caption.formula:
            box.setBottom(box.bottom() - _FORMULA_HEIGHT)
            formula_box = QRectF(box.left(), box.bottom(), box.width(), _FORMULA_HEIGHT)
            paint_formula(painter, typeset_formula(caption.formula, theme.text), formula_box)
        body_font = TextStyle(13)
        is_requested = options.formula and self.presenter.selected_node is not None and self.presenter.count_rounds()
        if (self.presenter.shows_calculation or is_requested) and options.subject == NETWORK_SUBJECT and options.values:
            # Reserve a constant height, so that the content box is equal in every round.
            box.setBottom(box.bottom() - _CALCULATION_LINES * body_font.line_height - 4)
            lines = body_font.wrap_eliding_middle(format_calculation(), box.width(), _CALCULATION_LINES)
            for row, line in enumerate(lines):
                y = box.bottom() + (row + 0.5) * body_font.line_height
                body_font.draw_text(painter, line, box.left(), y, theme.text)
        for line in reversed(body_font.wrap_text(options.caption, box.width())):
            body_font.draw_text(painter, line, box.left(), box.bottom() - body_font.line_height / 2 - 3, theme.text)
            box.setBottom(box.bottom() - body_font.line_height)
        return box

    def _compose_strip_frames(self) -> list[Frame]:
        if self.presenter.build_panes():
            raise InputError("Pictures that are side by side already cannot be put into a strip.")
        return [
            replace(
                self._compose_frame(self.create_round_presenter(round_index)),
                heading=f"{self.presenter.step_name} {round_index}",
            )
            for round_index in self._strip_rounds
        ]

    def _build_panels(
        self, frames: Sequence[Frame], content_box: QRectF, pixel_ratio: float, detail: DetailLimits
    ) -> list[FigurePanel]:
        """Tile `frames` in `content_box` and project them, reusing the previous call's projections."""
        subgraph = frames[0].subgraph
        tiling = compute_tiling(
            len(frames), subgraph.overview_layout, max(content_box.width(), 20), max(content_box.height(), 20)
        )
        camera = Camera.fit_layout(subgraph.layout, *tiling.cell_size, node_indices=subgraph.visible_indices)
        close_up = self._camera and self._camera.resize_viewport(*tiling.cell_size)
        if close_up is None and self.options.zoom:
            close_up = fit_regions(subgraph, collect_regions(frames), camera)
        camera = close_up or camera
        max_ratio = (_MAX_LAYER_PIXELS / (camera.width * camera.height)) ** 0.5
        keys = [
            (panel_frame.subgraph, panel_frame.appearance, replace(camera, pixel_ratio=min(pixel_ratio, max_ratio)))
            for panel_frame in frames
        ]
        self._projections = {
            key: self._projections.get(key) or project_subgraph(*key, detail)
            for key in track_progress(dict.fromkeys(keys), "Drawing")
        }
        return [
            FigurePanel(
                frame, self._projections[key], (content_box.left() + x, content_box.top() + y), close_up is not None
            )
            for frame, key, (x, y) in zip(frames, keys, tiling.origins, strict=True)
        ]
