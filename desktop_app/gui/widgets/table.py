"""A sortable view of a polars DataFrame that stays responsive at a million rows."""

from dataclasses import replace
from typing import Any, override

import polars as pl
from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from desktop_app.gui.widgets.basic import ShortcutOverrideFilter, format_tooltip
from desktop_app.project.inspection.formatting import format_cell
from desktop_app.render.painters.text import FONT_FAMILY
from desktop_app.scene.tabs.presenter import TabularResults

type _ModelIndex = QModelIndex | QPersistentModelIndex
_DataRole = Qt.ItemDataRole
# Qt asks for seven roles per painted cell, and looking up an enum member costs more than most answers.
_DISPLAY_ROLE, _ALIGNMENT_ROLE, _FONT_ROLE, _TOOLTIP_ROLE = map(
    int, (_DataRole.DisplayRole, _DataRole.TextAlignmentRole, _DataRole.FontRole, _DataRole.ToolTipRole)
)
_MAX_CACHED_CELLS = 5_000
_ROOT_INDEX = QModelIndex()
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_MAX_COLUMN_WIDTH = 420
_TOOLTIP_LENGTH_THRESHOLD = 20


def filter_and_sort(
    results: TabularResults, sort_column: str, descending: bool, search_text: str = ""
) -> TabularResults:
    """Return the rows of `results` with `search_text` in any string column, sorted by `sort_column`.

    The search ignores case. A string column that is entirely numeric, such as ids, sorts
    numerically.
    """
    table, keys = results.table, results.row_keys
    if search_text:
        is_match = pl.col(pl.String).str.to_lowercase().str.contains(search_text.lower(), literal=True)
        keep_mask = table.select(pl.any_horizontal(is_match).fill_null(False)).to_series()
        table, keys = table.filter(keep_mask), keys.filter(keep_mask)
    if sort_column in table.columns:
        column = table[sort_column]
        if column.dtype == pl.String:
            numbers = column.cast(pl.Float64, strict=False)
            column = numbers if numbers.null_count() == column.null_count() else column
        order = column.arg_sort(descending=descending, nulls_last=True)
        table, keys = table[order], keys.gather(order)
    return replace(results, table=table, row_keys=keys)


class _DataFrameModel(QAbstractTableModel):
    """A read-only model of a result table. An interval's bounds are displayed in its estimate's cell."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.results = TabularResults(pl.DataFrame(), pl.Series())
        self.columns: list[pl.Series] = []
        self._column_names: list[str] = []
        self._alignments: list[Qt.AlignmentFlag] = []
        self._row_count = 0
        self._text_by_cell: dict[tuple[int, int], str] = {}
        self.highlighted_column = ""

    def set_results(self, results: TabularResults) -> None:
        """Replace the data, resetting the model only if the columns or the row count change."""
        old_table, new_table = self.results.table, results.table
        needs_reset = new_table.columns != old_table.columns or len(new_table) != len(old_table)
        if needs_reset:
            self.beginResetModel()
        bound_columns = [name + suffix for name in results.interval_columns for suffix in ("_low", "_high")]
        self.results = results
        self.columns = new_table.drop(bound_columns).get_columns()
        self._column_names = [column.name for column in self.columns]
        self._alignments = [_ALIGN_RIGHT if column.dtype.is_numeric() else _ALIGN_LEFT for column in self.columns]
        self._row_count = len(new_table)
        self._text_by_cell = {}
        if needs_reset:
            self.endResetModel()

    @override
    def rowCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return self._row_count

    @override
    def columnCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return len(self.columns)

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE) -> Any:
        if role not in (_DISPLAY_ROLE, _ALIGNMENT_ROLE):
            return None
        if orientation == Qt.Orientation.Vertical:
            names = self.results.row_names
            is_name = role == _DISPLAY_ROLE and section < len(self.results.row_keys)
            return names[self.results.row_keys[section]] if is_name and names is not None else None
        if section >= len(self.columns):
            return None
        name = self._column_names[section]
        return self.results.column_titles.get(name, name) if role == _DISPLAY_ROLE else self._alignments[section]

    @override
    def data(self, index: _ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if role == _DISPLAY_ROLE:
            return self.get_cell_text(index.row(), index.column())
        if role == _ALIGNMENT_ROLE:
            return self._alignments[index.column()]
        if role == _FONT_ROLE and self._column_names[index.column()] == self.highlighted_column:
            return QFont(FONT_FAMILY, weight=QFont.Weight.Bold)
        if role == _TOOLTIP_ROLE:
            text = self.get_cell_text(index.row(), index.column())
            return format_tooltip(text) if len(text) > _TOOLTIP_LENGTH_THRESHOLD else None
        return None

    def get_cell_text(self, row: int, column_index: int) -> str:
        """Return the display text of a cell. It is cached, since every polars call can hand the GIL to a job."""
        if (row, column_index) not in self._text_by_cell:
            if len(self._text_by_cell) >= _MAX_CACHED_CELLS:
                self._text_by_cell.clear()
            self._text_by_cell[row, column_index] = self._format_cell(self.columns[column_index], row)
        return self._text_by_cell[row, column_index]

    def _format_cell(self, column: pl.Series, row: int) -> str:
        """Return the display text of `column` at `row`, with its interval if it has one."""
        cell = column[row]
        if cell is None:
            return ""
        if column.name in self.results.interval_columns:
            low, high = (self.results.table[row, column.name + suffix] for suffix in ("_low", "_high"))
            return f"{cell:.{3 if abs(cell) < 1 else 2}f} ({low:.2f}–{high:.2f})"
        formatter = self.results.formatters.get(column.name) if column.dtype.is_float() else None
        return (formatter or format_cell)(cell)


class TableView(QTableView):
    """A table of results. A header click sets `sort_order` and emits a signal; the owner sorts.

    `sort_order` is (column name, descending).
    """

    row_selected = Signal(object)
    column_selected = Signal(str)
    sort_changed = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        ShortcutOverrideFilter(self, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
        self._model = _DataFrameModel(self)
        self._is_updating = False
        self.sort_order = ("", False)
        self.placeholder = ""
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setMaximumWidth(160)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.sectionClicked.connect(self._on_header_clicked)
        self.selectionModel().currentRowChanged.connect(self._emit_row_selected)
        self.selectionModel().currentColumnChanged.connect(self._emit_column_selected)
        self.clicked.connect(self._emit_column_selected)

    @property
    def table(self) -> pl.DataFrame:
        return self._model.results.table

    def get_row_key(self, row: int) -> Any:
        return self._model.results.row_keys[row]

    def show_table(self, table: pl.DataFrame) -> None:
        self.show_results(TabularResults(table, pl.Series()))

    def show_results(self, results: TabularResults, selected_key: int | str | None = None) -> None:
        """Display `results` and select the row of `selected_key`, without emitting selection signals."""
        self._is_updating = True
        if results is not self._model.results:
            old_columns = self.table.columns
            self._model.set_results(results)
            self.verticalHeader().setVisible(results.row_names is not None)
            self.verticalHeader().viewport().update()
            if old_columns != self.table.columns:
                self._fit_columns()
            self.viewport().update()
        row = None if selected_key is None else results.row_keys.index_of(selected_key)
        if row is None:
            self.selectionModel().clear()
        elif row != self.currentIndex().row():
            scroll_x = self.horizontalScrollBar().value()
            self.selectRow(row)
            self.horizontalScrollBar().setValue(scroll_x)
        self._is_updating = False

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.table.width:
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.placeholder)

    @override
    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._fit_columns()

    def _fit_columns(self) -> None:
        """Size each column from its title, its first 25 rows and its largest value."""
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        measure_width = self.fontMetrics().horizontalAdvance
        for column_index, column in enumerate(self._model.columns):
            magnitudes = column.str.len_bytes() if column.dtype == pl.String else column
            rows = [*range(min(len(column), 25)), magnitudes.arg_max() if magnitudes.dtype.is_numeric() else None]
            texts = [self._model.get_cell_text(row, column_index) for row in rows if row is not None]
            max_width = max(
                [
                    measure_width(self._model.results.column_titles.get(column.name, column.name)) + 4,
                    *map(measure_width, texts),
                ]
            )
            self.setColumnWidth(column_index, min(max_width + 22, _MAX_COLUMN_WIDTH))
        self.horizontalHeader().setStretchLastSection(self.table.columns[-1:] == ["reasons"])

    def _on_header_clicked(self, section: int) -> None:
        """Sort by column `section`, or reverse the order if it is already the sort column."""
        column = self._model.columns[section]
        default_descending = column.dtype.is_numeric() and column.name != "rank"
        descending = not self.sort_order[1] if self.sort_order[0] == column.name else default_descending
        self.sort_order = (column.name, descending)
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicatorShown(True)
        self.horizontalHeader().setSortIndicator(section, order)
        self.sort_changed.emit()
        self.column_selected.emit(column.name)

    def _emit_column_selected(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_updating:
            self.column_selected.emit(self._model.columns[index.column()].name)

    def highlight_column(self, name: str) -> None:
        """Show the column `name` in bold and scroll it into view."""
        if name != self._model.highlighted_column:
            self._model.highlighted_column = name
            self.viewport().update()
            if name in self.table.columns:
                self.scrollTo(self._model.index(max(self.rowAt(0), 0), self.table.get_column_index(name)))

    def _emit_row_selected(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_updating and len(self._model.results.row_keys):
            self.row_selected.emit(self.get_row_key(index.row()))
