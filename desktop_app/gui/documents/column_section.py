"""The schema editor's section for one table: its files, a column filter and the columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from desktop_app.files.schema import EDGE_ROLE_CHOICES, NODE_ROLE_CHOICES, SHARED_ROLES, ColumnType, Role
from desktop_app.gui.documents.column_table import ColumnRow, ColumnTable, MenuChoice
from desktop_app.gui.widgets.basic import STRETCH, create_button, create_label, create_row, format_tooltip
from desktop_app.gui.widgets.controls import configure_input
from desktop_app.loading.schema_draft import ColumnSummaries, ColumnSummary, preview_role

_MAX_UNFILTERED_COLUMNS = 20
_MIN_VISIBLE_ROWS = 5
_MAX_VISIBLE_ROWS = 40
_MAX_FILE_NAME_WIDTH = 300
_MAX_HINT_WIDTH = 160


class ColumnSection(QWidget):
    """The columns of either the edge files or the node tables.

    A wide table gets a filter box, and lists the columns with a specific role first.
    `role_changed` carries the column's ColumnSchema before the change, and its new Role. `type_changed`
    carries the column's name and its new ColumnType.
    """

    role_changed = Signal(object, object)
    type_changed = Signal(str, object)

    def __init__(self, title: str, is_node_section: bool) -> None:
        super().__init__()
        self.is_node_section = is_node_section
        self.summaries: ColumnSummaries = ()
        self._rank_by_name: dict[str, int] = {}
        self.table = ColumnTable(title, self._build_role_choices)
        self.table.role_selected.connect(self._on_role_selected)
        self.table.type_selected.connect(self._on_type_selected)
        self.filter_box: QLineEdit = configure_input(QLineEdit(clearButtonEnabled=True), "Find a column")
        self.filter_box.setFixedWidth(220)
        self.filter_box.textChanged.connect(self._refresh_rows)
        self._file_label = create_label("", "muted", wrap=False)
        self._note_label = create_label("", "muted")
        self._title_row = create_row(
            create_label(title, "strong", wrap=False), self._file_label, STRETCH, self.filter_box
        )
        for widget in (self, self._title_row):
            widget.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        vbox = QVBoxLayout(self)
        vbox.setContentsMargins(0, 0, 0, 0)
        vbox.setSpacing(5)
        for widget in (self._title_row, self._note_label, self.table):
            vbox.addWidget(widget)
        self.show_note("")
        self.show_columns(())

    def add_browse_button(self, on_click: Callable[[], None]) -> None:
        self._title_row.layout().addWidget(create_button("Choose…", on_click, role="small"))  # type: ignore[union-attr]

    def show_paths(self, paths: Sequence[Path]) -> None:
        """Show the name of the first of `paths` and the number of others, with all in a tooltip."""
        name = self._elide_text(paths[0].name, _MAX_FILE_NAME_WIDTH) if paths else ""
        self._file_label.setText(f"{name} and {len(paths) - 1} more" if paths[1:] else name)
        self._file_label.setToolTip(format_tooltip("\n".join(map(str, paths[:_MAX_UNFILTERED_COLUMNS]))))

    def show_note(self, text: str) -> None:
        self._note_label.setText(text)
        self._note_label.setVisible(bool(text))

    def show_columns(self, summaries: ColumnSummaries) -> None:
        """Show `summaries`. The rows keep their order while the column names stay the same."""
        self.summaries = summaries
        is_wide = len(summaries) > _MAX_UNFILTERED_COLUMNS
        if self._rank_by_name.keys() != {summary.column.name for summary in summaries}:
            ordered = sorted(summaries, key=lambda summary: is_wide and summary.column.role in SHARED_ROLES)
            self._rank_by_name = {summary.column.name: rank for rank, summary in enumerate(ordered)}
            self.filter_box.clear()
        self.filter_box.setPlaceholderText(f"Find among {len(summaries):,} columns")
        self.filter_box.setVisible(is_wide)
        self.table.setVisible(bool(summaries))
        self.table.set_row_range(min(len(summaries), _MIN_VISIBLE_ROWS), min(len(summaries), _MAX_VISIBLE_ROWS))
        self._refresh_rows()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Let Enter or Down in the filter box select the first match, rather than accept the dialog."""
        if self.filter_box.hasFocus() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down):
            self.table.setFocus()
            self.table.selectRow(0)
        else:
            super().keyPressEvent(event)

    def _refresh_rows(self) -> None:
        """Show the columns whose name or role contains the filter text."""
        search_text = self.filter_box.text().strip().casefold()
        rows = sorted(map(self._build_row, self.summaries), key=lambda row: self._rank_by_name[row.name])
        self.table.show_rows([row for row in rows if search_text in f"{row.name}\n{row.role_title}".casefold()])

    def _elide_text(self, text: str, max_width: int) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, max_width)

    def _build_role_choices(self, name: str) -> dict[str, MenuChoice]:
        """Return the roles for the column `name`, each with the other column that now has it."""
        holder_by_role = {
            summary.column.role: summary.column.name
            for summary in self.summaries
            if summary.column.name != name and summary.column.role not in SHARED_ROLES
        }
        return {
            role: MenuChoice(role.label, self._elide_text(holder_by_role.get(role, ""), _MAX_HINT_WIDTH))
            for role in (NODE_ROLE_CHOICES if self.is_node_section else EDGE_ROLE_CHOICES)
        }

    def _on_role_selected(self, name: str, role_name: str) -> None:
        """Show the new role immediately, since the result of the change may be slow or an error."""
        role = Role(role_name)
        column = next((summary.column for summary in self.summaries if summary.column.name == name), None)
        if column is not None and column.role is not role:
            fallback_role = Role.FEATURE if self.is_node_section else Role.IGNORED
            self.show_columns(preview_role(self.summaries, name, role, fallback_role))
            self.role_changed.emit(column, role)

    def _on_type_selected(self, name: str, type_name: str) -> None:
        """Show the new type immediately, as `_on_role_selected` does for a role."""
        column_type = ColumnType(type_name)
        summaries = tuple(
            replace(summary, column=replace(summary.column, type=column_type))
            if summary.column.name == name
            else summary
            for summary in self.summaries
        )
        if summaries != self.summaries:
            self.show_columns(summaries)
            self.type_changed.emit(name, column_type)

    def _build_row(self, summary: ColumnSummary) -> ColumnRow:
        column = summary.column
        has_shared_role = column.role in SHARED_ROLES
        return ColumnRow(
            name=column.name,
            role=column.role,
            role_title=column.role.label,
            type_title=column.type,
            evidence=column.evidence,
            values=summary.sample_text,
            is_highlighted=not has_shared_role,
            type_choices=tuple(ColumnType) if self.is_node_section and has_shared_role else (),
        )
