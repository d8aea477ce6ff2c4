"""The question of an AmbiguousInputError with its answers, as a card or a dialog."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from desktop_app.gui.widgets.basic import STRETCH, create_button, create_label, create_row, escape_mnemonics
from desktop_app.gui.widgets.controls import configure_input
from desktop_app.gui.widgets.dialogs import Dialog
from desktop_app.gui.widgets.message_format import format_for_import_dialog
from desktop_app.model.core.errors import AmbiguousInputError

_MAX_BUTTON_ROW_WIDTH = 820


class QuestionCard(QWidget):
    """A question with a button for each answer, or a list of them if the buttons do not fit.

    `answered` carries the name of the option and the chosen value.
    """

    answered = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._question_label = create_label(role="question")
        self._answer_row = QWidget()
        self._vbox = QVBoxLayout(self)
        self._vbox.addWidget(self._question_label)
        self._vbox.addWidget(self._answer_row)
        self.hide()

    def show_question(self, error: AmbiguousInputError) -> None:
        question = format_for_import_dialog(error.question)
        self._question_label.setText(question[:1].upper() + question[1:])
        self._answer_row.hide()
        self._answer_row.deleteLater()
        self._answer_row = self._create_answer_row(error)
        self._vbox.addWidget(self._answer_row)
        self.show()

    def _create_answer_row(self, error: AmbiguousInputError) -> QWidget:
        button_widths = (self.fontMetrics().horizontalAdvance(f"{text}MMM") for text in error.answers.values())
        if sum(button_widths) <= _MAX_BUTTON_ROW_WIDTH:
            buttons = [
                create_button(escape_mnemonics(text), partial(self.answered.emit, error.option, value))
                for value, text in error.answers.items()
            ]
            return create_row(*buttons, STRETCH)
        answer_list = configure_input(QComboBox(placeholderText="Choose…", maxVisibleItems=16), "Answer")
        answer_list.setFixedWidth(_MAX_BUTTON_ROW_WIDTH // 2)
        answer_list.addItems(list(error.answers.values()))
        answer_list.activated.connect(lambda index: self.answered.emit(error.option, list(error.answers)[index]))
        return create_row(answer_list, STRETCH)


def show_question(parent: QWidget, error: AmbiguousInputError, on_answer: Callable[[dict[str, str]], None]) -> None:
    """Ask the question of `error` in a dialog, and pass `{option: value}` to `on_answer` unless it is cancelled."""
    dialog = Dialog(parent, "Churnscope")
    card = QuestionCard()
    dialog.vbox.addWidget(card)
    card.show_question(error)
    card.answered.connect(dialog.accept)
    card.answered.connect(lambda option, value: on_answer({option: value}))
    dialog.add_buttons("Cancel", "")
    dialog.setMinimumWidth(520)
    dialog.open()
