"""The schema editor's table: one row per column of the data, with menus of roles and types."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, override

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    Qt,
    Signal,
    SignalInstance,
)
from PySide6.QtGui import QFont, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QSizePolicy, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from desktop_app.gui.widgets.basic import escape_mnemonics, format_tooltip
from desktop_app.gui.widgets.style import create_icon

type _ModelIndex = QModelIndex | QPersistentModelIndex
_DataRole = Qt.ItemDataRole
_ROOT_INDEX = QModelIndex()
# The title of each table column, and its fraction of the width.
_WIDTH_FRACTIONS = {"Column": 0.19, "Role": 0.16, "Type": 0.12, "Why": 0.18, "Values": 0.35}
# In a narrower table, only the last column shrinks.
_MIN_LAYOUT_WIDTH = 860
NAME_COLUMN, ROLE_COLUMN, TYPE_COLUMN = 0, 1, 2
_MENU_KEYS = (Qt.Key.Key_Space, Qt.Key.Key_F2, Qt.Key.Key_F4, Qt.Key.Key_Menu)
_ICON_SIZE = 11


@dataclass(frozen=True)
class MenuChoice:
    """An entry of a cell's menu. `hint` is shown beside `title`."""

    title: str
    hint: str = ""


@dataclass(frozen=True)
class ColumnRow:
    """The description of one data column. `role` is a key of the table's role choices.

    A row that `is_highlighted` has a role that the user should check, and is emphasised. `type_choices`
    is empty if the role implies the type.
    """

    name: str
    role: str
    role_title: str
    type_title: str
    evidence: str
    values: str
    is_highlighted: bool
    type_choices: tuple[str, ...] = ()

    @property
    def cells(self) -> tuple[str, ...]:
        return self.name, self.role_title, self.type_title, self.evidence, self.values


class _ColumnModel(QAbstractTableModel):
    """A read-only model of ColumnRows. `UserRole` gives whether a cell has a menu."""

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self._view = view
        self.rows: Sequence[ColumnRow] = ()

    def set_rows(self, rows: Sequence[ColumnRow]) -> None:
        """Replace the rows. The current row and scroll position stay if the names are unchanged."""
        if [row.name for row in rows] == [row.name for row in self.rows]:
            self.rows = rows
            self._view.viewport().update()
        else:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()

    @override
    def rowCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return len(self.rows)

    @override
    def columnCount(self, parent: _ModelIndex = _ROOT_INDEX) -> int:
        return len(_WIDTH_FRACTIONS)

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DataRole.DisplayRole) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == _DataRole.DisplayRole
        return list(_WIDTH_FRACTIONS)[section] if is_title else None

    @override
    def data(self, index: _ModelIndex, role: int = _DataRole.DisplayRole) -> Any:
        row, column_index = self.rows[index.row()], index.column()
        is_emphasised = column_index == ROLE_COLUMN and row.is_highlighted
        match role:
            case _DataRole.DisplayRole:
                return row.cells[column_index]
            case _DataRole.UserRole:
                return column_index == ROLE_COLUMN or (column_index == TYPE_COLUMN and bool(row.type_choices))
            case _DataRole.ToolTipRole:
                return format_tooltip(row.cells[column_index])
            case _DataRole.FontRole if is_emphasised:
                font = QFont()
                font.setWeight(QFont.Weight.DemiBold)
                return font
            case _DataRole.ForegroundRole if column_index != NAME_COLUMN:
                palette = self._view.palette()
                return palette.link() if is_emphasised else palette.placeholderText()
        return None


class _MenuDelegate(QStyledItemDelegate):
    """Draws a chevron in each cell that opens a menu."""

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _ModelIndex) -> None:
        super().paint(painter, option, index)
        if not index.data(_DataRole.UserRole):
            return
        cell = option.rect
        icon_rect = QRect(cell.right() - 2 * _ICON_SIZE, cell.center().y() - _ICON_SIZE // 2, _ICON_SIZE, _ICON_SIZE)
        create_icon("down", option.palette.placeholderText().color().name()).paint(painter, icon_rect)


class ColumnTable(QTableView):
    """A table of ColumnRows. A click on a role, or Space, opens the menu of `get_role_choices(name)`.

    A click on a type, or Shift+Space, opens the menu of types. `role_selected` and `type_selected` carry the
    column's name and the choice. No row has a widget, so the number of rows does not affect the time to show the table.
    """

    role_selected = Signal(str, str)
    type_selected = Signal(str, str)

    def __init__(self, name: str, get_role_choices: Callable[[str], Mapping[str, MenuChoice]]) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self._get_role_choices = get_role_choices
        self._min_row_count = self._preferred_row_count = 0
        self._model = _ColumnModel(self)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Maximum)
        self.setItemDelegate(_MenuDelegate(self))
        self.verticalHeader().hide()
        self.ensurePolished()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionsClickable(False)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        self.clicked.connect(lambda index: self._show_menu(index.row(), index.column()))

    @property
    def rows(self) -> Sequence[ColumnRow]:
        return self._model.rows

    def show_rows(self, rows: Sequence[ColumnRow]) -> None:
        self._model.set_rows(rows)

    def set_row_range(self, min_row_count: int, preferred_row_count: int) -> None:
        """Set the numbers of rows that the minimum and the preferred height fit."""
        self._min_row_count, self._preferred_row_count = min_row_count, preferred_row_count
        self.updateGeometry()

    @override
    def minimumSizeHint(self) -> QSize:
        return QSize(0, self._compute_height(self._min_row_count))

    @override
    def sizeHint(self) -> QSize:
        return QSize(0, self._compute_height(self._preferred_row_count))

    def _compute_height(self, row_count: int) -> int:
        """Return the height in pixels at which the header and `row_count` rows are visible."""
        return self.horizontalHeader().sizeHint().height() + row_count * self.verticalHeader().defaultSectionSize()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        for column_index, fraction in enumerate(_WIDTH_FRACTIONS.values()):
            self.setColumnWidth(column_index, int(fraction * max(self.width(), _MIN_LAYOUT_WIDTH)))
        super().resizeEvent(event)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _MENU_KEYS and self.currentIndex().isValid():
            is_shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._show_menu(self.currentIndex().row(), TYPE_COLUMN if is_shifted else ROLE_COLUMN)
        else:
            super().keyPressEvent(event)

    def _show_menu(self, row_index: int, column_index: int) -> None:
        index, row = self._model.index(row_index, column_index), self.rows[row_index]
        if not index.data(_DataRole.UserRole):
            return
        if column_index == ROLE_COLUMN:
            choices, current_key, signal = self._get_role_choices(row.name), row.role, self.role_selected
        else:
            choices = {type_name: MenuChoice(type_name) for type_name in row.type_choices}
            current_key, signal = row.type_title, self.type_selected
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.setStyleSheet("QMenu::item { padding-top: 3px; padding-bottom: 3px; }")
        for key, choice in choices.items():
            action = menu.addAction(escape_mnemonics("\t".join(filter(None, [choice.title, choice.hint]))))
            action.setCheckable(True)
            action.setChecked(key == current_key)
            action.triggered.connect(partial(_emit_choice, signal, row.name, key))
            if key == current_key:
                menu.setActiveAction(action)
        menu.popup(self.viewport().mapToGlobal(self.visualRect(index).bottomLeft()))


def _emit_choice(signal: SignalInstance, name: str, key: str, _is_checked: bool = False) -> None:
    signal.emit(name, key)
