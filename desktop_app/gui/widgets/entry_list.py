"""A paged list of names with values, in which a name can be a link."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from desktop_app.gui.widgets.basic import (
    STRETCH,
    create_label,
    create_link,
    create_row,
    defer_layout,
    escape_mnemonics,
    format_tooltip,
)

_MAX_TOOLTIP_LENGTH = 1_000
_ROW_SPACING = 8
_LINK_PADDING = 10
_MIN_NAME_FRACTION = 0.45


@dataclass(frozen=True)
class Entry:
    """One row. With a `target`, `name` is a link. `help_text` is added to the row's tooltip."""

    name: str
    value: str
    target: int | None = None
    help_text: str = ""


class _EntryRow(QWidget):
    """Displays one Entry as plain text on one line, elided to the available width."""

    def __init__(self, parent: QWidget, on_click: Callable[[int], None] | None) -> None:
        super().__init__(parent)
        self._entry = Entry("", "")
        self._on_click = on_click
        self._name_widget = create_link("", self._follow_link) if on_click else create_label(role="muted", wrap=False)
        self._value_label = create_label(role="muted" if on_click else "value", wrap=False)
        self._value_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._value_label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0 if on_click else 1, 0, 0 if on_click else 1)
        layout.setSpacing(0)
        layout.addWidget(self._name_widget)
        layout.addStretch()
        layout.addWidget(self._value_label)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_entry(self, entry: Entry) -> None:
        if entry == self._entry:
            return
        self._entry = entry
        heading = f"{entry.name}: {entry.value}" if entry.value else entry.name
        self.setToolTip(format_tooltip(f"{heading[:_MAX_TOOLTIP_LENGTH]}\n{entry.help_text}".strip()))
        self._elide_texts()

    def _follow_link(self) -> None:
        if self._on_click is not None and self._entry.target is not None:
            self._on_click(self._entry.target)

    def _elide_texts(self) -> None:
        """Share the width; a long value leaves the name at least `_MIN_NAME_FRACTION` of it."""
        name, value = (" ".join(text[:_MAX_TOOLTIP_LENGTH].split()) for text in (self._entry.name, self._entry.value))
        self._value_label.ensurePolished()
        metrics = self._value_label.fontMetrics()
        width = self.width() - (_LINK_PADDING if self._on_click else _ROW_SPACING)
        name_width = max(width - metrics.horizontalAdvance(value), round(_MIN_NAME_FRACTION * width))
        name = metrics.elidedText(name, Qt.TextElideMode.ElideRight, name_width)
        value_width = width - metrics.horizontalAdvance(name) + 2
        self._value_label.setText(metrics.elidedText(value, Qt.TextElideMode.ElideRight, value_width))
        self._name_widget.setText(escape_mnemonics(name) if isinstance(self._name_widget, QToolButton) else name)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self._elide_texts()


class EntryList(QWidget):
    """Shows `page_size` entries at a time in `column_count` columns, so its cost is bounded.

    `on_click` receives the target of a clicked link; without it, names are plain labels.
    """

    def __init__(
        self, on_click: Callable[[int], None] | None = None, column_count: int = 1, page_size: int = 20
    ) -> None:
        super().__init__()
        self._on_click = on_click
        self._column_count = column_count
        self._page_size = page_size
        self._entry_count = self._first_index = 0
        self._get_entry: Callable[[int], Entry] = lambda _: Entry("", "")
        self._rows: list[_EntryRow] = []
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(14)
        self._grid.setVerticalSpacing(0)
        for column_index in range(column_count):
            self._grid.setColumnStretch(column_index, 1)
        self._range_label = create_label(role="muted", wrap=False)
        self._previous_link = create_link("‹ Previous", lambda: self._show_page(self._first_index - page_size))
        self._next_link = create_link("Next ›", lambda: self._show_page(self._first_index + page_size))
        self._pager = create_row(self._range_label, STRETCH, self._previous_link, self._next_link)
        self._vbox = layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self._pager)
        layout.addLayout(self._grid)
        self._pager.hide()

    def show_entries(self, entries: list[Entry]) -> None:
        self.show_lazily(len(entries), entries.__getitem__)

    def show_lazily(self, entry_count: int, get_entry: Callable[[int], Entry]) -> None:
        """Show the first page of `entry_count` entries. `get_entry` is called only for visible indices."""
        self._entry_count = entry_count
        self._get_entry = get_entry
        self._show_page(0)

    def _show_page(self, first_index: int) -> None:
        self._first_index = first_index
        stop_index = min(first_index + self._page_size, self._entry_count)
        while len(self._rows) < stop_index - first_index:
            row = _EntryRow(self, self._on_click)
            self._grid.addWidget(row, *divmod(len(self._rows), self._column_count))
            self._rows.append(row)
        with defer_layout(self._vbox):
            for entry_index, row in enumerate(self._rows, first_index):
                if entry_index < stop_index:
                    row.show_entry(self._get_entry(entry_index))
                row.setVisible(entry_index < stop_index)
        self._pager.setVisible(self._entry_count > self._page_size)
        self._range_label.setText(f"{first_index + 1:,}–{stop_index:,} of {self._entry_count:,}")
        self._previous_link.setEnabled(first_index > 0)
        self._next_link.setEnabled(stop_index < self._entry_count)
