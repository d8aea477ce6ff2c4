"""The division of the side panel's height between a tab's controls and the inspector."""

from typing import override

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from desktop_app.gui.window.inspector.pane import Inspector

_GUARANTEED_FRACTION = 0.29
_MAX_WIDGET_HEIGHT = 2**24 - 1


class InspectorSplitter(QSplitter):
    """Gives `inspector` the height that the tab's panel leaves, until the user drags the handle.

    Where both do not fit, the inspector still gets `_GUARANTEED_FRACTION` of the height.
    """

    def __init__(self, pages: QWidget, inspector: Inspector) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._inspector = inspector
        self._panel: QWidget | None = None
        self._dragged_height: int | None = None
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._allocate_heights)
        self.addWidget(pages)
        self.addWidget(inspector)
        self.splitterMoved.connect(self._store_dragged_height)
        inspector.fold_changed.connect(self._allocate_heights)
        inspector.body.installEventFilter(self)

    def set_panel(self, panel: QWidget | None) -> None:
        """Follow the preferred height of `panel`, the content of the current tab."""
        if panel is not None and panel is not self._panel:
            self._panel = panel
            panel.installEventFilter(self)
            self._timer.start()

    def _store_dragged_height(self) -> None:
        if self._inspector.is_expanded:
            self._dragged_height = self._inspector.height()

    def _measure_height(self, widget: QWidget | None) -> int:
        """Return the height that `widget` needs at its current width."""
        if widget is None:
            return 0
        return widget.heightForWidth(widget.width()) if widget.hasHeightForWidth() else widget.sizeHint().height()

    def _allocate_heights(self) -> None:
        inspector = self._inspector
        total_height = self.height() - self.handleWidth()
        height = inspector.heading.sizeHint().height()
        inspector.setMaximumHeight(_MAX_WIDGET_HEIGHT if inspector.is_expanded else height)
        if inspector.is_expanded:
            content_height = height + self._measure_height(inspector.body)
            min_height = min(content_height, round(_GUARANTEED_FRACTION * total_height))
            height = self._dragged_height or max(total_height - self._measure_height(self._panel), min_height)
        self.setSizes([max(total_height - height, 1), height])

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._timer.start()
        return False

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._timer.start()
