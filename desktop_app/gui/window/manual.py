"""The manual: the Markdown pages of `docs/`, displayed from disk with no network access."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, override

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import (
    QGuiApplication,
    QImage,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextLength,
    QTextTable,
)
from PySide6.QtWidgets import QLineEdit, QListWidget, QTextBrowser, QVBoxLayout, QWidget

from desktop_app.assets import get_resource_path
from desktop_app.gui.widgets.basic import create_label, create_row
from desktop_app.gui.widgets.controls import configure_input
from desktop_app.gui.widgets.dialogs import Dialog

_FIRST_PAGES = (
    *("teaching", "reading", "campaign", "glossary", "files", "formats", "commands"),
    *("spread", "inference", "evaluation", "forecast", "contagion", "targeting", "layout"),
)
_MAX_IMAGE_WIDTH = 720
_MARKDOWN_FEATURES = QTextDocument.MarkdownFeature.MarkdownDialectGitHub | QTextDocument.MarkdownFeature.MarkdownNoHTML


def get_manual_directory() -> Path:
    """Return `docs/`, which is beside `resources/` in a checkout, a wheel and the frozen app."""
    return get_resource_path("").resolve().with_name("docs")


def _list_pages(directory: Path) -> list[Path]:
    """Return the pages in `directory`: `_FIRST_PAGES` in that order, then the others by name."""
    ranks = {stem: rank for rank, stem in enumerate(_FIRST_PAGES)}
    return sorted(directory.glob("*.md"), key=lambda path: (ranks.get(path.stem, len(ranks)), path.name))


def _read_title(path: Path) -> str:
    return path.read_text("utf-8").partition("\n")[0].lstrip("# ") or path.stem


def _to_anchor(heading: str) -> str:
    """Return the URL fragment that GitHub derives from `heading`."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


class _PageView(QTextBrowser):
    """Renders one page. It loads only images inside `directory`, and follows no link by itself."""

    page_requested = Signal(str, str)
    address_copied = Signal(str)

    def __init__(self, directory: Path) -> None:
        super().__init__(openLinks=False)
        self._directory = directory
        self.setObjectName("manual")
        self.setAccessibleName("Page of the manual")
        self.document().setDocumentMargin(18)
        self.anchorClicked.connect(self._on_link_clicked)

    def show_page(self, path: Path) -> None:
        self.document().setMarkdown(path.read_text("utf-8"), _MARKDOWN_FEATURES)
        # One edit block, so that the page is laid out once and not after each change of format.
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for frame in self.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                self._style_table(frame)
        for block in self._iter_blocks():
            block_format = block.blockFormat()
            if block_format.headingLevel():
                block_format.setTopMargin(16 if block.position() else 0)
                block_format.setBottomMargin(6)
            elif QTextCursor(block).currentTable() is None and not block_format.nonBreakableLines():
                margin = 4 if block.textList() else 8
                block_format.setTopMargin(margin)
                block_format.setBottomMargin(margin)
            QTextCursor(block).setBlockFormat(block_format)
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def scroll_to_heading(self, anchor: str) -> None:
        for block in self._iter_blocks():
            if block.blockFormat().headingLevel() and _to_anchor(block.text()) == anchor:
                self.setTextCursor(QTextCursor(block))
                top = self.document().documentLayout().blockBoundingRect(block).top()
                self.verticalScrollBar().setValue(round(top))
                return

    def _iter_blocks(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _style_table(self, table: QTextTable) -> None:
        table_format = table.format()
        table_format.setBorder(1)
        table_format.setBorderCollapse(True)
        table_format.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        table_format.setBorderBrush(self.palette().mid())
        table_format.setCellPadding(5)
        table_format.setTopMargin(6)
        table_format.setBottomMargin(6)
        table_format.setWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
        table.setFormat(table_format)

    def _on_link_clicked(self, url: QUrl) -> None:
        if url.isRelative() and (not url.path() or self._directory / url.path() in _list_pages(self._directory)):
            self.page_requested.emit(url.path(), url.fragment())
        else:
            QGuiApplication.clipboard().setText(url.toString())
            self.address_copied.emit(f"That link leads out of the manual. Its address is copied: {url.toString()}")

    @override
    def loadResource(self, resource_type: int, name: QUrl | str) -> Any:
        url = QUrl(name)
        path = (self._directory / url.path()).resolve()
        if not url.isRelative() or not path.is_relative_to(self._directory):
            return QImage()
        image = QImage(str(path))
        pixel_ratio = self.devicePixelRatio()
        if image.width() > _MAX_IMAGE_WIDTH:
            width = round(_MAX_IMAGE_WIDTH * pixel_ratio)
            image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            image.setDevicePixelRatio(pixel_ratio)
        return image


class ManualDialog(Dialog):
    """A modeless window with the list of pages, a search across them, and the current page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Churnscope manual")
        directory = get_manual_directory()
        self._pages = _list_pages(directory)
        self.page_view = _PageView(directory)
        self.page_list = QListWidget()
        self.page_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.page_list.setObjectName("manual_pages")
        self.page_list.setAccessibleName("Pages")
        self.page_list.addItems([_read_title(path) for path in self._pages])
        self.search_edit = configure_input(QLineEdit(placeholderText="Search…"), "Search the manual", "Enter: next")
        self._status_label = create_label("" if self._pages else f"There are no pages in {directory}.", "muted")
        sidebar = QWidget()
        sidebar.setFixedWidth(210)
        sidebar_layout = QVBoxLayout(sidebar)
        sidebar_layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.search_edit, self.page_list, self._status_label):
            sidebar_layout.addWidget(widget)
        self.vbox.addWidget(create_row(sidebar, self.page_view, spacing=12))
        self.page_list.currentRowChanged.connect(lambda row: self.page_view.show_page(self._pages[row]))
        self.page_view.page_requested.connect(self._open_page)
        self.page_view.address_copied.connect(self._status_label.setText)
        self.search_edit.returnPressed.connect(self._find_next)
        self.resize(1020, 640)
        self.page_list.setCurrentRow(0)

    def _open_page(self, file_name: str, anchor: str) -> None:
        """Scroll to `anchor` in the page `file_name`, or in the current page if that is empty."""
        if file_name:
            self.page_list.setCurrentRow([path.name for path in self._pages].index(file_name))
        self.page_view.scroll_to_heading(anchor)

    def _find_next(self) -> None:
        """Select the next occurrence of the search text, continuing through the following pages."""
        self._status_label.clear()
        if not (text := self.search_edit.text().strip()) or self.page_view.find(text):
            return
        first_row = self.page_list.currentRow() + 1
        for offset in range(len(self._pages)):
            row = (first_row + offset) % len(self._pages)
            if text.casefold() in " ".join(self._pages[row].read_text("utf-8").casefold().split()):
                self.page_list.setCurrentRow(row)
                self.page_view.moveCursor(QTextCursor.MoveOperation.Start)
                if self.page_view.find(text):
                    return
        self._status_label.setText(f"The manual does not contain “{text}”.")


def show_manual(parent: QWidget) -> None:
    """Open the manual, or raise it if it is already open."""
    dialog = parent.findChild(ManualDialog) or ManualDialog(parent)
    dialog.show()
    dialog.raise_()
    dialog.activateWindow()
