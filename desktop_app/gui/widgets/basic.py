"""Widget factories and containers from which panels and dialogs are built."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any, override

from PySide6.QtCore import QEvent, QObject, QRect, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
_TOOLTIP_TIMEOUT_MS = 600_000


def format_tooltip(text: str) -> str:
    """Return `text` as escaped rich text, since Qt would auto-detect markup in user data."""
    return f"<qt>{escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def show_tooltip(widget: QWidget, event: QMouseEvent | None, text: str) -> None:
    """Show `text` at the position of `event` until the pointer moves on. Empty `text` hides it."""
    if event is None or not text:
        QToolTip.hideText()
    else:
        QToolTip.showText(event.globalPosition().toPoint(), format_tooltip(text), widget, QRect(), _TOOLTIP_TIMEOUT_MS)


def escape_mnemonics(text: str) -> str:
    """Escape & in `text`, which menus and buttons would treat as a mnemonic."""
    return text.replace("&", "&&")


def create_label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """Create a plain-text label. `role` selects its rule in the style sheet."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setProperty("role", role)
    if wrap:
        label.setMinimumWidth(1)
    return label


class ShortcutOverrideFilter(QObject):
    """An event filter that gives a widget `keys` for which the window has shortcuts."""

    def __init__(self, widget: QWidget, *keys: Qt.Key) -> None:
        super().__init__(widget)
        self._keys = keys
        widget.installEventFilter(self)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_override = event.type() == QEvent.Type.ShortcutOverride
        if is_override and isinstance(event, QKeyEvent) and event.key() in self._keys:
            event.accept()
        return False


def enable_space_activation(widget: QWidget) -> None:
    """Let Space press `widget`, but only after tabbing to it. After a click, Space still plays rounds."""
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    ShortcutOverrideFilter(widget, Qt.Key.Key_Space)


def create_button(text: str, on_click: Callable[[], Any], help_text: str = "", role: str = "") -> QPushButton:
    """Create a push button. `role` selects its rule in the style sheet."""
    button = QPushButton(text, autoDefault=False)
    button.setToolTip(format_tooltip(help_text))
    button.setProperty("role", role)
    button.clicked.connect(lambda: on_click())
    enable_space_activation(button)
    return button


def create_link(text: str, on_click: Callable[[], Any]) -> QToolButton:
    """Create a button that looks like a link. Its `text` is never interpreted as markup."""
    link = QToolButton()
    link.setText(escape_mnemonics(text))
    link.setProperty("role", "link")
    link.setCursor(Qt.CursorShape.PointingHandCursor)
    link.clicked.connect(lambda: on_click())
    enable_space_activation(link)
    return link


@contextmanager
def defer_layout(layout: QLayout) -> Iterator[None]:
    """Disable `layout` during the block. Otherwise showing each child lays out all of its ancestors again."""
    was_enabled = layout.isEnabled()
    layout.setEnabled(False)
    try:
        yield
    finally:
        layout.setEnabled(was_enabled)


def create_scroll_area(content: QWidget, parent: QWidget | None = None) -> QScrollArea:
    """Wrap `content` in an area that scrolls only vertically. With a `parent`, `content` is restyled only once."""
    scroll_area = QScrollArea(parent, widgetResizable=True)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_area.setWidget(content)
    return scroll_area


def create_row(*widgets: QWidget | None, spacing: int = 8) -> QWidget:
    """Lay out `widgets` horizontally in a new container. STRETCH inserts stretchable space."""
    container = QWidget()
    layout = QHBoxLayout(container)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for widget in widgets:
        if widget is STRETCH:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return container


class BoundWidget(QWidget):
    """A widget that refreshes on its source's `changed` signal, but only while it is visible."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self.vbox = QVBoxLayout(self)
        self.vbox.setContentsMargins(0, 0, 0, 0)
        source.changed.connect(self._refresh_if_visible)

    def refresh_content(self) -> None:
        """Update the widget from the current state of its source."""

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_if_visible()

    def _refresh_if_visible(self) -> None:
        if self.isVisible():
            self.refresh_content()


class ColumnWidget(BoundWidget):
    """A vertical stack of widgets, each with an optional visibility condition."""

    def __init__(self, source: Any, *widgets: QWidget, spacing: int = 10) -> None:
        super().__init__(source)
        self._conditions: dict[QWidget, Callable[[], Any]] = {}
        self.vbox.setSpacing(spacing)
        self.add_widgets(*widgets)

    def add_widgets(self, *widgets: QWidget, visible_if: Callable[[], Any] | None = None) -> None:
        """Append `widgets`. With `visible_if`, they are shown only while it returns a truthy value."""
        for widget in widgets:
            self.vbox.addWidget(widget)
            if visible_if is not None:
                widget.hide()
                self._conditions[widget] = visible_if

    def refresh_content(self) -> None:
        for widget, condition in self._conditions.items():
            widget.setVisible(bool(condition()))


class CollapsibleSection(ColumnWidget):
    """A titled section for rarely used controls, initially collapsed. Add them to `body`."""

    def __init__(self, source: Any, title: str = "More") -> None:
        super().__init__(source)
        self.body = ColumnWidget(source)
        self.toggle_button = QToolButton()
        self.toggle_button.setCheckable(True)
        enable_space_activation(self.toggle_button)
        self.toggle_button.setProperty("role", "fold")
        self.toggle_button.setAccessibleName(title)
        self.toggle_button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.toggle_button.toggled.connect(self._set_expanded)
        self._title = title
        self.add_widgets(self.toggle_button, self.body)
        self._set_expanded(False)

    def _set_expanded(self, is_expanded: bool) -> None:
        self.toggle_button.setText(f"{'−' if is_expanded else '+'}  {self._title}")
        self.body.setVisible(is_expanded)
