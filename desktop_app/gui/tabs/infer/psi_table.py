"""An editor for ψ, the class compatibility matrix (edge potential) of belief propagation."""

from functools import partial

from PySide6.QtWidgets import QGridLayout

from desktop_app.analysis.queries.inference import get_psi
from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import STRETCH, create_button, create_label, create_row
from desktop_app.gui.widgets.controls import NumberBox, configure_input
from desktop_app.model.core.arrays import FloatArray, copy_with_values
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.tabs.presenter import Presenter

MAX_PSI_CLASSES = 4
_MIN_POTENTIAL = 0.001
_MAX_POTENTIAL = 1_000.0
_CELL_WIDTH = 58


class PsiTable(QueryWidget[FloatArray]):
    """A grid of number boxes for ψ, shape (classes, classes). Edits keep it symmetric."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.setObjectName("psi")
        self._psi: FloatArray | None = None
        self._learn_button = create_button(
            "Learn it", lambda: workspace.set_value("psi", ""), "From the known ties.", "small"
        )
        self._header_labels = [
            (create_label(role="muted", wrap=False), create_label(role="muted", wrap=False))
            for _ in range(MAX_PSI_CLASSES)
        ]
        self.cells: dict[tuple[int, int], NumberBox] = {}
        grid = QGridLayout()
        grid.setSpacing(3)
        for row_index, (column_header, row_header) in enumerate(self._header_labels):
            grid.addWidget(column_header, 0, row_index + 1)
            grid.addWidget(row_header, row_index + 1, 0)
            for column_index in range(MAX_PSI_CLASSES):
                cell = configure_input(
                    NumberBox(_MIN_POTENTIAL, _MAX_POTENTIAL, is_integer=False),
                    f"ψ, row {row_index + 1}, column {column_index + 1}",
                )
                cell.setFixedWidth(_CELL_WIDTH)
                cell.setSingleStep(0.1)
                cell.valueChanged.connect(partial(self._set_cell, row_index, column_index))
                grid.addWidget(cell, row_index + 1, column_index + 1)
                self.cells[row_index, column_index] = cell
        grid.setColumnStretch(MAX_PSI_CLASSES + 1, 1)
        self.vbox.setSpacing(3)
        self.vbox.addWidget(
            create_row(create_label("ψ: how well classes go together", "strong", False), STRETCH, self._learn_button)
        )
        self.vbox.addLayout(grid)

    def compute_result(self, presenter: Presenter) -> FloatArray:
        return get_psi(presenter.analysis)

    def show_result(self, psi: FloatArray | None) -> None:
        project = self._workspace.project
        self._psi = psi if psi is None else psi.round(3).clip(_MIN_POTENTIAL, _MAX_POTENTIAL)
        class_count = 0 if psi is None else len(psi)
        self._learn_button.setVisible(bool(project.infer.psi))
        for class_index, headers in enumerate(self._header_labels):
            for header in headers:
                header.setVisible(class_index < class_count)
                if class_index < min(class_count, len(project.labels.classes)):
                    header.setText(TextStyle(12).elide_text(project.labels.describe_class(class_index), _CELL_WIDTH))
        for (row_index, column_index), cell in self.cells.items():
            cell.setVisible(max(row_index, column_index) < class_count)
            if self._psi is not None and max(row_index, column_index) < class_count:
                cell.show_number(self._psi[row_index, column_index])

    def _set_cell(self, row_index: int, column_index: int, value: float) -> None:
        """Symmetrise ψ, set one cell and its transpose to `value`, and store it as the `psi` option."""
        if self._psi is not None:
            psi = copy_with_values(
                (self._psi + self._psi.T) / 2, ([row_index, column_index], [column_index, row_index]), value
            )
            self._workspace.set_value(
                "psi", ";".join(",".join(f"{cell:g}" for cell in matrix_row) for matrix_row in psi)
            )
