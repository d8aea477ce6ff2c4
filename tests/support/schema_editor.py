"""Drive the schema editor and the list confirmation with mouse and key events."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from desktop_app.gui.documents.column_table import ROLE_COLUMN, TYPE_COLUMN
from tests.support.simulated_user import LEFT_BUTTON


def get_role_titles(section):
    """Return the displayed role of each visible column of `section`, keyed by column name."""
    return {row.name: row.role_title for row in section.table.rows}


def select_role(user, section, column_name, role_title):
    """Click the role of `column_name` in `section`, and then `role_title` in its menu."""
    _select_cell_item(user, section, column_name, ROLE_COLUMN, role_title)


def select_type(user, section, column_name, type_title):
    """Click the type of `column_name` in `section`, and then `type_title` in its menu."""
    _select_cell_item(user, section, column_name, TYPE_COLUMN, type_title)


def _select_cell_item(user, section, column_name, column_index, title):
    table = section.table
    index = table.model().index(list(get_role_titles(section)).index(column_name), column_index)
    table.scrollTo(index)
    QTest.mouseClick(table.viewport(), LEFT_BUTTON, pos=table.visualRect(index).center())
    item_texts = (action.text() for action in QApplication.activePopupWidget().actions())
    user.select_popup_item(next(text for text in item_texts if text.partition("\t")[0] == title))


def select_combo_item(user, combo_box, text):
    """Open `combo_box` and choose the item that starts with `text`."""
    QTest.mouseClick(combo_box, LEFT_BUTTON)
    view = combo_box.view()
    index = view.model().index(combo_box.findText(text, Qt.MatchFlag.MatchStartsWith), 0)
    view.setCurrentIndex(index)
    QTest.keyClick(view, Qt.Key.Key_Return)
    user.wait_until_idle()
