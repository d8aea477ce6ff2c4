"""Declarations of every menu item and shortcut, and the menu bar built from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from desktop_app import __version__
from desktop_app.assets import get_resource_path
from desktop_app.files.import_options import ImportOptions
from desktop_app.gui.documents.data_update import prompt_for_data_update
from desktop_app.gui.documents.loading import recompute_layout
from desktop_app.gui.state.edit_queue import NodeRef
from desktop_app.gui.widgets.basic import create_label, escape_mnemonics
from desktop_app.gui.widgets.dialogs import Dialog
from desktop_app.gui.widgets.message_format import format_shortcuts
from desktop_app.gui.widgets.table import TableView
from desktop_app.gui.window.main_window import MainWindow
from desktop_app.gui.window.manual import show_manual
from desktop_app.lessons.lesson import load_builtin_lessons
from desktop_app.loading import samples
from desktop_app.model.graph.edges import WEIGHT_MAPPINGS
from desktop_app.model.synthetic import CallSampleOptions, CommunityOptions
from desktop_app.project import edits
from desktop_app.project.inspection.applicability import has_churn_data, has_churn_labels
from desktop_app.project.view import LAST_ROUND
from desktop_app.questions.registry import QUESTIONS, Question
from desktop_app.scene.tabs import TABS

type Predicate = Callable[[], Any]


@dataclass(frozen=True)
class MenuItem:
    """A menu command. `shortcuts` are separated by spaces.

    If it `is_canvas_only`, they work only while the canvas has the focus. An item is hidden unless
    `is_applicable`, which depends on the data alone; `is_enabled` may change with any click.
    """

    text: str
    callback: Callable[[], Any]
    shortcuts: str = ""
    is_enabled: Predicate | None = None
    is_checked: Predicate | None = None
    is_canvas_only: bool = False
    is_applicable: Predicate | None = None

    def can_run(self) -> bool:
        return all(predicate() for predicate in (self.is_applicable, self.is_enabled) if predicate is not None)


type MenuEntry = MenuItem | tuple[str, list[MenuEntry]] | None

GESTURE_HELP = [
    ("Start a signal at a member (Spread)", "Click, or Enter"),
    ("Add or remove a starter, change a label, or list a contact", "Shift-click, or Shift+Enter"),
    ("Inspect a member without starting", "Ctrl-click, or the arrow keys"),
    ("Everything else about a member or tie", "Right-click, or the Menu key"),
    ("Move a member", "Drag, or Shift with an arrow key"),
    ("Select many members", "Shift-drag round or across them, or click an entry of the legend"),
    ("Set or clear a label (Infer)", "1 to 9, or 0"),
    ("Pan and zoom", "Drag the background; turn the wheel"),
]


def build_menus(window: MainWindow) -> list[tuple[str, list[MenuEntry]]]:
    """Return each menu's title and entries. An entry is an item, a submenu, or None for a separator."""
    return [
        ("&File", _build_file_menu(window)),
        ("&Edit", _build_edit_menu(window)),
        ("&View", _build_view_menu(window)),
        ("&Help", _build_help_menu(window)),
    ]


def _build_file_menu(window: MainWindow) -> list[MenuEntry]:
    documents = window.context.documents
    exports = window.context.exports
    generator_items: list[MenuEntry] = [
        MenuItem(f"{title}…", partial(documents.generate_project, title, options_type, generator))
        for title, options_type, generator in (
            ("Generate a network", CommunityOptions, samples.generate_community_sample),
            ("Generate call records", CallSampleOptions, samples.generate_call_sample),
        )
    ]
    sample_items: list[MenuEntry] = [
        MenuItem(sample.title, partial(documents.open_sample, name)) for name, sample in samples.SAMPLES.items()
    ]

    def build_export_item(question: Question) -> MenuItem:
        return MenuItem(
            f"{question.title}…",
            partial(exports.export_answer, question),
            is_applicable=lambda: question.is_applicable(window.context.workspace.project),
        )

    table_items: list[MenuEntry] = [
        *map(build_export_item, QUESTIONS.values()),
        None,
        MenuItem("Members with their scores…", exports.export_nodes),
        MenuItem("Ties…", exports.export_edges),
    ]
    return [
        MenuItem("&New drawing", documents.create_empty_project, "Ctrl+N"),
        MenuItem("&Open…", documents.choose_files_to_open, "Ctrl+O"),
        ("Open &recent", []),
        MenuItem(
            "A&dd next month…",
            partial(prompt_for_data_update, window.context.workspace, window),
            is_applicable=lambda: has_churn_data(window.context.workspace.project),
        ),
        ("Sa&mples", [*sample_items, None, *generator_items]),
        None,
        MenuItem("&Save", documents.save_project, "Ctrl+S"),
        MenuItem("Save &as…", documents.save_project_as, "Ctrl+Shift+S"),
        None,
        MenuItem("&Export image…", exports.export_image, "Ctrl+E"),
        ("Export &table", table_items),
        MenuItem("Export net&work…", exports.export_graph_file),
        MenuItem("Write the re&port…", exports.export_report),
        MenuItem("Write the report with names…", partial(exports.export_report, True)),
        None,
        MenuItem("&Quit", window.close, "Ctrl+Q"),
    ]


def _build_edit_menu(window: MainWindow) -> list[MenuEntry]:
    context = window.context
    workspace = window.context.workspace
    undo_stack = workspace.undo_stack
    redo = partial(workspace.run_after_edits, undo_stack.redo)

    def build_node_item(text: str, callback: Callable[[NodeRef], None], shortcuts: str) -> MenuItem:
        return MenuItem(
            text,
            lambda: callback(workspace.get_node_ref(workspace.view.selected)),
            shortcuts,
            lambda: workspace.view.selected >= 0,
            is_canvas_only=True,
        )

    def build_mapping_item(name: str, text: str) -> MenuItem:
        callback = partial(workspace.submit_edit, "Change the strengths", edits.set_weight_mapping, name)
        return MenuItem(text, callback, is_checked=lambda: workspace.project.network.weight_mapping == name)

    def is_graph_editable() -> bool:
        return workspace.project.calls is None

    return [
        MenuItem("&Undo", partial(workspace.run_after_edits, undo_stack.undo), "Ctrl+Z", workspace.can_undo),
        MenuItem("&Redo", redo, "Ctrl+Shift+Z Ctrl+Y", undo_stack.canRedo),
        None,
        MenuItem("&Copy image", context.exports.copy_image, "Ctrl+C"),
        MenuItem("&Find member", window.search_box.setFocus, "Ctrl+F"),
        None,
        MenuItem(
            "Start from all c&hurners",
            context.node_actions.start_from_churners,
            is_applicable=lambda: has_churn_labels(workspace.project),
        ),
        MenuItem("Clear the &signal", context.node_actions.clear_seed_nodes, "Ctrl+Backspace"),
        None,
        MenuItem(
            "&Draw by hand",
            lambda: workspace.set_draw_mode(not workspace.is_draw_mode),
            "Ctrl+D",
            is_checked=lambda: workspace.is_draw_mode,
            is_applicable=is_graph_editable,
        ),
        MenuItem(
            "&Add a member",
            window.add_node,
            "Ctrl+Shift+A Insert",
            is_canvas_only=True,
            is_applicable=is_graph_editable,
        ),
        build_node_item("Re&name member…", context.node_actions.rename_node, "F2"),
        build_node_item("Re&move member", context.node_actions.remove_node, "Delete Backspace"),
        None,
        (
            ImportOptions.get_declarations()["strengths"].label,
            [build_mapping_item(name, text) for name, text in WEIGHT_MAPPINGS.items()],
        ),
        MenuItem("Data…", context.documents.edit_schema, "Ctrl+I"),
        MenuItem(
            "From calls to &ties…", context.documents.edit_call_options, is_applicable=lambda: not is_graph_editable()
        ),
    ]


def _build_view_menu(window: MainWindow) -> list[MenuEntry]:
    workspace = window.context.workspace
    player = window.context.player
    canvas = window.canvas
    inspector = window.side_panel.inspector
    tab_items: list[MenuEntry] = [
        MenuItem(tab.title, partial(workspace.set_view, tab=name), f"Ctrl+{number}")
        for number, (name, tab) in enumerate(TABS.items(), 1)
    ]
    round_items: list[MenuEntry] = [
        MenuItem("Play or pause", player.toggle_playback, "Space"),
        MenuItem("One round back", partial(player.move_by_rounds, -1), ", PgUp"),
        MenuItem("One round forward", partial(player.move_by_rounds, 1), ". PgDown"),
        MenuItem("First round", partial(player.go_to_round, 0), "Home"),
        MenuItem("Last round", partial(player.go_to_round, LAST_ROUND), "End"),
    ]
    theme_items: list[MenuEntry] = [
        MenuItem(
            text,
            partial(window.set_theme, name),
            is_checked=partial(lambda theme_name: window.theme_name == theme_name, name),
        )
        for name, text in {"": "As the system", "light": "Light", "dark": "Dark"}.items()
    ]
    return [
        ("&Tab", tab_items),
        ("&Rounds", round_items),
        None,
        MenuItem("&Fit to window", canvas.fit_network, "Ctrl+0"),
        MenuItem("Zoom &in", partial(canvas.zoom_by, 1.5), "Ctrl++ Ctrl+="),
        MenuItem("Zoom &out", partial(canvas.zoom_by, 1 / 1.5), "Ctrl+-"),
        MenuItem(
            "Focus on the e&go network",
            lambda: workspace.set_view(focus=workspace.view.selected),
            "F",
            lambda: workspace.view.selected >= 0,
            is_canvas_only=True,
        ),
        MenuItem("&Back", window.exit_innermost_mode, "Esc"),
        MenuItem("&Lay out again", partial(recompute_layout, workspace), "Ctrl+L"),
        None,
        MenuItem(
            "Colour, size and filt&er", window.toggle_filter_bar, "Ctrl+Shift+F", is_checked=window.filter_bar.isVisible
        ),
        MenuItem("&Member table", window.toggle_node_table, "Ctrl+T", is_checked=window.table_dock.isVisible),
        MenuItem(
            "Lower &pane",
            window.lower_pane.toggle_collapsed,
            "F6",
            is_checked=lambda: not window.lower_pane.is_collapsed,
        ),
        MenuItem(
            "Si&de panel",
            lambda: window.side_panel.setVisible(window.side_panel.isHidden()),
            "F7",
            is_checked=window.side_panel.isVisible,
        ),
        MenuItem("In&spector", inspector.toggle_expanded, "F8", is_checked=lambda: inspector.is_expanded),
        None,
        ("&Appearance", theme_items),
        MenuItem("Prese&ntation", window.toggle_presentation, "F5", is_checked=lambda: workspace.ui_scale > 1),
    ]


def _show_about_dialog(parent: QWidget) -> None:
    dialog = Dialog(parent, "About Churnscope")
    dialog.vbox.addWidget(create_label(f"Churnscope {__version__}", "strong"))
    dialog.vbox.addWidget(create_label(get_resource_path("about.txt").read_text("utf-8").strip()))
    dialog.add_buttons("Close", "")
    dialog.setMinimumWidth(600)
    dialog.open()


def _show_shortcuts_dialog(window: MainWindow) -> None:
    """Show a table of every mouse gesture and keyboard shortcut."""
    rows = [(description, format_shortcuts(gesture)) for description, gesture in GESTURE_HELP]
    for item, qt_action in MenuBarController.from_window(window).item_actions:
        if item.shortcuts:
            keys = (shortcut.toString(QKeySequence.SequenceFormat.NativeText) for shortcut in qt_action.shortcuts())
            rows.append((item.text.replace("&", "").rstrip("…"), " or ".join(keys)))
    dialog = Dialog(window, "Keys and clicks")
    table = TableView("Keys and clicks")
    dialog.vbox.addWidget(table)
    dialog.add_buttons("Close", "")
    dialog.resize(780, 620)
    table.show_table(pl.DataFrame(rows, ["To", "Press"], orient="row"))
    dialog.open()


def _build_help_menu(window: MainWindow) -> list[MenuEntry]:
    lesson_card = window.lesson_card
    lesson_items: list[MenuEntry] = [
        MenuItem(lesson.title, partial(lesson_card.start_lesson, lesson)) for lesson in load_builtin_lessons()
    ]
    lesson_items += [
        None,
        MenuItem("New lesson from here…", lesson_card.create_lesson),
        MenuItem("Add this as a step…", lesson_card.add_step, is_enabled=lambda: lesson_card.path is not None),
    ]
    return [
        ("&Lessons", lesson_items),
        MenuItem("&Manual", partial(show_manual, window), "Shift+F1"),
        MenuItem("&Keys and clicks", partial(_show_shortcuts_dialog, window), "F1"),
        MenuItem("&About Churnscope", partial(_show_about_dialog, window)),
    ]


class MenuBarController(QObject):
    """Populate the menu bar, and keep its items' enabled and checked states current."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.item_actions: list[tuple[MenuItem, QAction]] = []
        self._submenus: dict[str, QMenu] = {}
        for title, entries in build_menus(window):
            self._populate_menu(window.menuBar().addMenu(title), entries)
        self._submenus["Open &recent"].aboutToShow.connect(self._populate_recent_menu)
        window.context.workspace.changed.connect(self._refresh_actions)

    @classmethod
    def from_window(cls, window: MainWindow) -> MenuBarController:
        return next(iter(window.findChildren(cls)))

    def find_action(self, text: str) -> QAction:
        """Return the QAction of the item declared with `text`, which has no mnemonic marker."""
        return next(qt_action for item, qt_action in self.item_actions if item.text.replace("&", "") == text)

    def _populate_menu(self, menu: QMenu, entries: list[MenuEntry]) -> None:
        self._submenus[menu.title()] = menu
        menu.aboutToShow.connect(self._refresh_actions)
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            elif isinstance(entry, tuple):
                self._populate_menu(menu.addMenu(entry[0]), entry[1])
            else:
                menu.addAction(self._create_action(entry))

    def _create_action(self, item: MenuItem) -> QAction:
        """Create the QAction of `item`, and register its shortcuts on the window or the canvas."""
        qt_action = QAction(item.text, self._window, checkable=item.is_checked is not None)
        qt_action.setShortcuts([QKeySequence(shortcut) for shortcut in item.shortcuts.split()])
        qt_action.triggered.connect(lambda: item.callback() if item.can_run() else None)
        if item.is_canvas_only:
            qt_action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        (self._window.canvas if item.is_canvas_only else self._window).addAction(qt_action)
        self.item_actions.append((item, qt_action))
        return qt_action

    def _refresh_actions(self) -> None:
        undo_stack = self._window.context.workspace.undo_stack
        self.find_action("Undo").setText(f"&Undo {undo_stack.undoText()[:1].lower()}{undo_stack.undoText()[1:]}")
        self.find_action("Redo").setText(f"&Redo {undo_stack.redoText()[:1].lower()}{undo_stack.redoText()[1:]}")
        for item, qt_action in self.item_actions:
            if item.is_applicable is not None:
                qt_action.setVisible(bool(item.is_applicable()))
            if item.is_enabled is not None:
                qt_action.setEnabled(bool(item.is_enabled()))
            if item.is_checked is not None:
                qt_action.setChecked(bool(item.is_checked()))

    def _populate_recent_menu(self) -> None:
        menu = self._submenus["Open &recent"]
        documents = self._window.context.documents
        menu.clear()
        for paths in documents.read_recent_files():
            qt_action = menu.addAction(
                escape_mnemonics(" + ".join(f"{path.parent.name}/{path.name}" for path in paths))
            )
            qt_action.triggered.connect(lambda _=False, paths=paths: documents.open_paths(paths))
        if menu.isEmpty():
            menu.addAction("Nothing yet").setEnabled(False)
