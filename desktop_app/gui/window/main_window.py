"""The main window, which arranges and connects the other widgets."""

from pathlib import Path
from typing import override

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSplitter

from desktop_app.gui.canvas.filter_bar import FilterBar
from desktop_app.gui.canvas.gestures import CanvasInputHandler
from desktop_app.gui.canvas.timeline import TimelineStrip
from desktop_app.gui.canvas.view import Canvas
from desktop_app.gui.documents.actions import DocumentActions
from desktop_app.gui.export.actions import ExportActions
from desktop_app.gui.nodes.actions import NodeActions
from desktop_app.gui.nodes.search_box import NodeSearchBox
from desktop_app.gui.state.player import RoundPlayer
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import ColumnWidget, create_button, create_row
from desktop_app.gui.widgets.dialogs import show_message
from desktop_app.gui.widgets.message_format import format_for_window, format_shortcuts
from desktop_app.gui.widgets.style import apply_theme, get_system_theme
from desktop_app.gui.window.lesson_card import LessonCard
from desktop_app.gui.window.lower_pane import LowerPane
from desktop_app.gui.window.side_panel import SidePanel
from desktop_app.gui.window.status_bar import StatusBar
from desktop_app.gui.window.tables import NodeTablePane
from desktop_app.gui.window.welcome_card import WelcomeCard
from desktop_app.project import graph_edits
from desktop_app.project.state import Project
from desktop_app.project.view import LAST_ROUND, NO_NODE, TabId
from desktop_app.scene.style.theme import THEMES

_DEFAULT_SIZE = QSize(1360, 820)
_WINDOW_FRAME_SIZE = QSize(2, 28)
_NODE_TABLE_WIDTH = 430
_TIMELINE_TABS = (TabId.SPREAD, TabId.EVALUATE)
_PRESENTATION_SCALE_RANGE = (1.15, 1.3)
_PRESENTATION_BASE_WIDTH = 1_200


class MainWindow(QMainWindow):
    """The top-level window of one workspace."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._workspace = workspace = Workspace(project, self)
        self.theme_name = str(QSettings().value("theme", ""))
        self._is_close_confirmed = False
        self._apply_theme()
        player = RoundPlayer(workspace)
        self.canvas = Canvas(workspace, player)
        exports = ExportActions(workspace, self, lambda: self.canvas.camera)
        self.context = WindowContext(
            workspace, player, NodeActions(workspace, player, self), DocumentActions(workspace, self), exports
        )
        CanvasInputHandler(self.canvas, workspace, self.context.node_actions)
        workspace.changed.connect(self._update_title)
        self._build_central_widget()
        self._build_dock_and_bars()
        workspace.project_opened.connect(lambda: QTimer.singleShot(0, self, self.canvas.setFocus))
        workspace.alert_raised.connect(lambda text: show_message(self, format_for_window(text)))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self.setAcceptDrops(True)
        self.resize((self.screen().availableSize() - _WINDOW_FRAME_SIZE).boundedTo(_DEFAULT_SIZE))
        self.restoreGeometry(QSettings().value("geometry", QByteArray()))  # type: ignore[arg-type]
        self._update_title()
        self.canvas.setFocus()

    def _build_central_widget(self) -> None:
        """Arrange the lesson card, filter bar, canvas, timeline, lower pane and side panel."""
        workspace = self._workspace
        node_actions = self.context.node_actions
        self.lesson_card = LessonCard(self.context)
        self.welcome_card = WelcomeCard(self.lesson_card.start_lesson)
        workspace.project_opened.connect(self.welcome_card.hide)
        self.filter_bar = FilterBar(workspace)
        self.lower_pane = LowerPane(self.context, self.canvas)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        upper_pane = ColumnWidget(
            workspace, self.welcome_card, self.lesson_card, self.filter_bar, self.canvas, spacing=0
        )
        self.timeline = TimelineStrip(workspace, self.context.player)
        upper_pane.add_widgets(
            self.timeline, visible_if=lambda: workspace.project.is_dated and workspace.view.tab in _TIMELINE_TABS
        )
        upper_pane.vbox.setStretchFactor(self.canvas, 1)
        splitter.addWidget(upper_pane)
        splitter.addWidget(self.lower_pane)
        splitter.setStretchFactor(0, 1)
        self.lower_pane.height_requested.connect(
            lambda height: splitter.setSizes([max(splitter.height() - height, 1), max(height, 1)])
        )
        self.lower_pane.refresh_content()
        self.side_panel = SidePanel(self.context)
        self.side_splitter = QSplitter(childrenCollapsible=False)
        self.side_splitter.addWidget(splitter)
        self.side_splitter.addWidget(self.side_panel)
        self.side_splitter.setStretchFactor(0, 1)
        self.side_splitter.setSizes([1, int(str(QSettings().value("side_width", 1)))])
        self.side_splitter.splitterMoved.connect(lambda: QSettings().setValue("side_width", self.side_panel.width()))
        self.setCentralWidget(self.side_splitter)
        self.lower_pane.results.node_selected.connect(self.canvas.scroll_to_node)
        node_actions.node_found.connect(self._on_node_found)
        node_actions.zoom_to_selection_requested.connect(self._zoom_to_selection)

    def _build_dock_and_bars(self) -> None:
        """Create the node table's dock, the status bar and the toolbar."""
        context = self.context
        self.node_table = NodeTablePane(context)
        self.table_dock = QDockWidget("Members", self)
        self.table_dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
        self.node_table.node_selected.connect(self.canvas.scroll_to_node)
        self.table_dock.setWidget(self.node_table)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self.table_dock)
        self.table_dock.hide()
        self.status_bar = StatusBar(context.workspace)
        self.setStatusBar(self.status_bar)
        self.search_box = NodeSearchBox(context.workspace)
        self.search_box.node_found.connect(context.node_actions.reveal_node)
        self.search_box.nodes_found.connect(context.node_actions.set_selection)
        toolbar = create_row(
            create_button("Data", context.documents.edit_schema, format_shortcuts("What each column means (Ctrl+I)")),
            create_button(
                "Open",
                context.documents.choose_files_to_open,
                format_shortcuts("Ties, call records or a project (Ctrl+O)"),
            ),
            create_button("Save", context.documents.save_project, format_shortcuts("Save the project (Ctrl+S)")),
            create_button(
                "Export image", context.exports.export_image, format_shortcuts("PNG, SVG, PDF or GIF (Ctrl+E)")
            ),
            self.search_box,
            spacing=6,
        )
        toolbar.setContentsMargins(0, 0, 10, 0)
        self._toolbar = toolbar  # QMenuBar holds no reference to its corner widget.
        if self.menuBar().isNativeMenuBar():
            self.addToolBar("Tools").addWidget(toolbar)
        else:
            self.menuBar().setCornerWidget(toolbar)

    def _update_title(self) -> None:
        workspace = self._workspace
        name = workspace.path.stem if workspace.path else workspace.project.title
        modified_marker = " •" if workspace.has_unsaved_changes else ""
        self.setWindowTitle(f"{name}{modified_marker} – Churnscope")

    def _on_node_found(self, node: int) -> None:
        if self._workspace.view.focus >= 0:
            self._workspace.set_view(focus=node)
        self.canvas.scroll_to_node(node, close_up=True)
        self.canvas.setFocus()

    def _zoom_to_selection(self) -> None:
        """Zoom to the selected nodes if the canvas is showing the community map."""
        projection = self.canvas.layers.projection
        if (selection := self._workspace.view.selection) and projection and projection.is_map:
            self.canvas.zoom_to_nodes(selection.nodes)

    # Menu commands

    def _apply_theme(self) -> None:
        workspace = self._workspace
        workspace.theme = THEMES.get(self.theme_name) or get_system_theme()
        apply_theme(workspace.theme, workspace.ui_scale)
        workspace.notify_changed()

    def set_theme(self, name: str) -> None:
        """Apply and persist the theme `name`. An empty `name` follows the system."""
        self.theme_name = name
        QSettings().setValue("theme", name)
        self._apply_theme()

    def toggle_presentation(self) -> None:
        """Enter or leave presentation mode: full screen, enlarged, with no menu bar or lower pane."""
        is_presenting = self._workspace.ui_scale == 1
        min_scale, max_scale = _PRESENTATION_SCALE_RANGE
        presentation_scale = min(max(self.screen().size().width() / _PRESENTATION_BASE_WIDTH, min_scale), max_scale)
        self._workspace.ui_scale = presentation_scale if is_presenting else 1.0
        self.lower_pane.set_collapsed(is_presenting)
        self.menuBar().setVisible(not is_presenting)
        self._apply_theme()
        self.canvas.fit_network()
        if is_presenting:
            self._workspace.status_posted.emit("F5 returns. F6 unfolds the formula, and F7 hides the side panel.")
        else:
            self.side_panel.show()
        full_screen = Qt.WindowState.WindowFullScreen
        self.setWindowState(self.windowState() | full_screen if is_presenting else self.windowState() & ~full_screen)

    def toggle_node_table(self) -> None:
        self.table_dock.setVisible(not self.table_dock.isVisible())
        self.resizeDocks([self.table_dock], [_NODE_TABLE_WIDTH], Qt.Orientation.Horizontal)

    def toggle_filter_bar(self) -> None:
        if self.filter_bar.isVisible():
            self.filter_bar.reset_and_hide()
        else:
            self.filter_bar.show()
        self.canvas.encoding_bar.is_requested = self.filter_bar.isVisible()
        self._workspace.notify_changed()

    def add_node(self) -> None:
        """Add a node near the centre of the view."""
        camera = self.canvas.camera
        self.context.node_actions.add_node((camera.x, camera.y), graph_edits.add_node_near)

    def exit_innermost_mode(self) -> None:
        """Handle Esc by ending the first that is active.

        The order is draw mode, ego network, zoom to a click's region, selected node, selection, time
        playback, presentation mode.
        """
        workspace = self._workspace
        if workspace.is_draw_mode:
            workspace.set_draw_mode(False)
        elif workspace.view.focus >= 0:
            workspace.set_view(focus=NO_NODE)
        elif self.canvas.is_showing_region:
            self.canvas.fit_network()
        elif workspace.view.selected >= 0:
            workspace.set_view(selected=NO_NODE)
        elif workspace.view.selection or workspace.view.isolated:
            self.context.node_actions.set_selection(None)
        elif workspace.view.in_time:
            workspace.set_view(in_time=False, round=LAST_ROUND)
        elif workspace.ui_scale > 1:
            self.toggle_presentation()
        self.canvas.setFocus()

    # Events

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.context.documents.open_paths([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        if self._workspace.has_unsaved_changes and not self._is_close_confirmed:
            event.ignore()
            return self.context.documents.confirm_discard(self.close_without_prompt)
        if self._workspace.ui_scale == 1:
            QSettings().setValue("geometry", self.saveGeometry())
        self.context.player.pause_playback()
        self.hide()
        self._workspace.close_workspace()
        return self.context.documents.recovery.discard_autosave()

    def close_without_prompt(self) -> None:
        self._is_close_confirmed = True
        self.close()
