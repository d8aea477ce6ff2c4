"""Lay out the A4 PDF report, from the same answers and figures as the window."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QColor, QPainter, QPicture

from desktop_app import __version__
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.planning import find_list_problem
from desktop_app.files.atomic_write import write_atomically
from desktop_app.loading.open_project import open_project
from desktop_app.model.core.errors import InputError
from desktop_app.project import edits
from desktop_app.project.inspection.overview import summarise_calls
from desktop_app.project.list_questions import check_opt_out_is_known
from desktop_app.project.view import View
from desktop_app.questions.registry import QUESTIONS
from desktop_app.render.charts.items import BAR_HEIGHT, TITLE_HEIGHT, draw_picture, record_chart
from desktop_app.render.export.figure import Figure
from desktop_app.render.export.writers import initialise_qt, render_pdf
from desktop_app.render.painters.panels import PaintLayer
from desktop_app.render.painters.primitives import save_painter_state
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.figure_options import FigureOptions
from desktop_app.scene.frame.charts import BarChart, Chart
from desktop_app.scene.report.section import ReportSection
from desktop_app.scene.report_content import build_sections, format_headline
from desktop_app.scene.style.theme import LIGHT

_A4_SIZE = QSizeF(1190, 1684)
_SCALE = 1.5
_CONTENT_BOX = QRectF(56, 52, _A4_SIZE.width() / _SCALE - 112, _A4_SIZE.height() / _SCALE - 116)
_CHART_WIDTH, _LINE_CHART_HEIGHT, _GUTTER, _HEADING_HEIGHT, _SECTION_GAP = 280, 170, 28, 28, 20
_MAP_HEIGHT, _MAP_PIXEL_RATIO = 330, 3
_MAX_PARAGRAPH_LINES = 8
_PARAGRAPH_GAP = 7


class PdfReport:
    """The report on one Analysis. Call `compute_sections`, `record_charts` and `write_pdf` in order.

    `record_charts` must run on the GUI thread; the other two may run on any thread.
    """

    def __init__(self, analysis: Analysis, segment_by: str | None = None, show_names: bool = False) -> None:
        self._analysis = analysis
        self._segment_by = segment_by
        self._show_names = show_names
        self._pictures: list[QPicture | None] = []
        self._body_font = TextStyle(13)

    @cached_property
    def _sections(self) -> list[ReportSection]:
        return list(build_sections(self._analysis, self._segment_by, self._show_names))

    def compute_sections(self) -> list[ReportSection]:
        """Compute, cache and return the sections, which can be slow."""
        return self._sections

    def record_charts(self) -> None:
        """Record each section's chart as a QPicture."""
        self._pictures = [
            record_chart(section.chart, LIGHT, _compute_chart_box(section.chart)) if section.chart else None
            for section in self._sections
        ]

    def write_pdf(self, path: Path) -> None:
        """Paginate the sections, and write them to `path` atomically."""
        pages: list[list[PaintLayer]] = [[self._paint_title]]
        y = _CONTENT_BOX.top() + 74
        for section, picture in zip(self._sections, self._pictures, strict=True):
            height = self._measure_section_height(section) + (_MAP_HEIGHT if section.view else 0)
            if y + height > _CONTENT_BOX.bottom():
                pages.append([])
                y = _CONTENT_BOX.top()
            pages[-1].append(partial(self._paint_section, section, picture, y))
            if section.view:
                pages[-1].append(partial(self._paint_map, section.view, y + height - _MAP_HEIGHT))
            y += height + _SECTION_GAP
        currency = self._analysis.project.act.currency.strip() or "the currency of the customer values and costs"
        footer = f"Made with Churnscope {__version__}. Amounts are in {currency}."
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(
                render_pdf(_A4_SIZE, _SCALE, [partial(_paint_page, page, footer) for page in pages])
            )

    def _wrap_section(self, section: ReportSection) -> list[tuple[float, str]]:
        """Return each line of the section's text, with its vertical offset from the heading."""
        width = _CONTENT_BOX.width() - (_CHART_WIDTH + _GUTTER if section.chart else 0)
        lines: list[tuple[float, str]] = []
        for paragraph_index, paragraph in enumerate(filter(None, section.text.split("\n"))):
            for line in self._body_font.wrap_text(paragraph, width, _MAX_PARAGRAPH_LINES):
                lines.append(((len(lines) + 1) * self._body_font.line_height + paragraph_index * _PARAGRAPH_GAP, line))
        return lines

    def _measure_section_height(self, section: ReportSection) -> float:
        text_height = _HEADING_HEIGHT + max((offset for offset, _ in self._wrap_section(section)), default=0)
        return max(text_height, 8 + _compute_chart_box(section.chart).height() if section.chart else 0) + 8

    def _paint_title(self, painter: QPainter) -> None:
        project = self._analysis.project
        details = [project.title, f"{project.network.size - len(project.non_customers):,} customers"]
        if last_call := summarise_calls(project).get("last_call"):
            details.append(f"records up to {last_call[:10]}")
        if project.is_synthetic:
            details.append("generated data")
        for font, text, y, colour in (
            (TextStyle(21, bold=True), format_headline(self._analysis), 14, LIGHT.text),
            (self._body_font, " · ".join(details), 44, LIGHT.muted),
        ):
            text = font.elide_text(text, _CONTENT_BOX.width())
            font.draw_text(painter, text, _CONTENT_BOX.left(), _CONTENT_BOX.top() + y, colour)

    def _paint_section(self, section: ReportSection, picture: QPicture | None, top: float, painter: QPainter) -> None:
        left = _CONTENT_BOX.left()
        painter.fillRect(QRectF(left, top, _CONTENT_BOX.width(), 0.8), QColor(LIGHT.line))
        TextStyle(14, bold=True).draw_text(painter, section.heading, left, top + 20, LIGHT.accent)
        for offset, line in self._wrap_section(section):
            self._body_font.draw_text(painter, line, left, top + _HEADING_HEIGHT - 2 + offset, LIGHT.text)
        if picture is not None:
            draw_picture(painter, picture, QPointF(_CONTENT_BOX.right() - _CHART_WIDTH, top + 10))

    def _paint_map(self, view: View, top: float, painter: QPainter) -> None:
        """Paint the network as `view` shows it, with its top edge at `top`."""
        width = round(_CONTENT_BOX.width())
        options = FigureOptions(
            width=width,
            height=_MAP_HEIGHT,
            title=False,
            parameters=False,
            names=self._show_names,
            values=False,
            zoom=False,
        )
        analysis = Analysis(edits.ensure_layout(self._analysis.project), self._analysis.cache)
        figure = Figure(analysis, view, options)
        with save_painter_state(painter):
            painter.translate(_CONTENT_BOX.left(), top + 6)
            painter.scale(figure.scale, figure.scale)
            figure.paint(painter, _MAP_PIXEL_RATIO * figure.scale)


def _compute_chart_box(chart: Chart) -> QRectF:
    height = TITLE_HEIGHT + BAR_HEIGHT * len(chart.bars) if isinstance(chart, BarChart) else _LINE_CHART_HEIGHT
    return QRectF(0, 0, _CHART_WIDTH, height)


def _paint_page(layers: list[PaintLayer], footer: str, painter: QPainter) -> None:
    for paint_layer in layers:
        paint_layer(painter)
    TextStyle(10).draw_text(painter, footer, _CONTENT_BOX.left(), _CONTENT_BOX.bottom() + 26, LIGHT.muted)


def write_report(
    network: Any, path: Path, by: str | None = None, with_names: bool = False, **options: Any
) -> list[str]:
    """Open `network`, write its report to `path` without a window, and return the warnings."""
    if path.suffix.lower() != ".pdf":
        raise InputError(f"{path.name}: the report is saved as .pdf.")
    opened = open_project(network, **options)
    check_opt_out_is_known(opened.project)
    analysis = Analysis(opened.project)
    initialise_qt()
    pdf_report = PdfReport(analysis, by, with_names)
    pdf_report.record_charts()
    pdf_report.write_pdf(path)
    if problem := find_list_problem(analysis):
        return [*opened.warnings, f"The report has no plan. {problem}"]
    return [*opened.warnings, *QUESTIONS["retain"].compute_answer(analysis).warnings]
