"""The base class of presenters, which convert analysis results to the content of one tab."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from desktop_app.questions.answer import Answer
from desktop_app.scene.frame.appearance import ActiveEdgeFilter
from desktop_app.scene.frame.charts import Chart
from desktop_app.scene.frame.frame import AnimatedMessages, Caption, ComparisonPane, NodeMarkers
from desktop_app.scene.frame.highlight import Highlight
from desktop_app.scene.tabs.context import NodeEncoder

MAX_PRIORITY_NODES = 500
_NORMAL_SPEED_ROUNDS = 8
_LATE_ROUND_SPEED = 8.0


@dataclass(frozen=True, eq=False)
class TabularResults:
    """A results table for the window.

    `row_keys` identifies each row, and `formatters` maps a column name to its cell formatter. For
    each name in `interval_columns`, `<name>_low` and `<name>_high` are displayed within column
    `<name>`. `row_names`, indexed by row key, stay visible when the table scrolls horizontally.
    `column_titles` maps a column name to its heading.
    """

    table: pl.DataFrame
    row_keys: pl.Series
    formatters: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    interval_columns: tuple[str, ...] = ()
    row_names: pl.Series | None = None
    column_titles: Mapping[str, str] = field(default_factory=dict)


class Presenter(NodeEncoder, ABC):
    """Supplies the markers, caption, charts and tables of one tab, for one Analysis and View.

    `chart_titles` maps each chart id of the tab to its title.
    """

    chart_titles: ClassVar[dict[str, str]] = {}
    step_name: ClassVar[str] = "Round"
    # Whether a figure includes `format_calculation` even if its formula option is off.
    shows_calculation: ClassVar[bool] = False

    @abstractmethod
    def build_markers(self) -> NodeMarkers:
        """Return the tab's own markers for the current round."""

    @abstractmethod
    def build_caption(self) -> Caption:
        """Return the text around the network picture."""

    @abstractmethod
    def get_answer(self) -> Answer | None:
        """Return the answer to the tab's question, or None if it has not been requested."""

    def apply_overlays(self, markers: NodeMarkers) -> NodeMarkers:
        """Return `markers` with what the tab displays even when nodes are coloured by an attribute."""
        return markers

    def get_active_node(self) -> int | None:
        """Return the node that has a halo and highlighted edges, or None."""
        return self.selected_node

    def build_highlight(self) -> Highlight | None:
        """Return a highlight that replaces the default one (the active node's neighbourhood), or None."""
        return None

    def is_showing_signal(self) -> bool:
        """Return whether the colours show a churn signal that propagates from seed nodes."""
        return False

    def get_marker_attribute(self) -> str | None:
        """Return the node attribute that `build_markers` shows, or None if no attribute describes it."""
        return None

    def get_extra_colour_choices(self) -> dict[str, str]:
        """Return the title of each colouring, by name, that the tab offers besides the project's attributes."""
        return {}

    def describe_saturation(self) -> str:
        """Return a note if the baseline alone saturates the network, and otherwise an empty string."""
        return ""

    def format_warnings(self) -> str:
        return " ".join(answer.warnings) if (answer := self.get_answer()) else ""

    @abstractmethod
    def get_tab_columns(self) -> tuple[str, ...]:
        """Return the node attributes that this tab adds to the node table and to exports."""

    def get_results(self) -> TabularResults | None:
        """Return the table that replaces the formula under the canvas, or None."""
        return None

    def get_selected_row(self) -> int | str:
        """Return the row key to select in the results table."""
        return self.view.selected

    def get_selected_column(self) -> str:
        """Return the column to select in the results table, or an empty string."""
        return ""

    def find_column_step(self, name: str) -> int:
        """Return the step that displays the results column `name`, or 0 if there is none."""
        return 0

    def format_explanation(self) -> str:
        """Return explanatory text for the side panel, for use when a table replaces the formula."""
        return ""

    def build_figure_caption(self, subject: str) -> Caption:
        """Return the caption for an exported figure of `subject`, which may be a chart id."""
        return self.build_caption()

    def count_rounds(self) -> int:
        """Return the number of rounds to step through, which is also the index of the last."""
        return 0

    def build_panes(self) -> list[ComparisonPane]:
        """Return side-by-side pictures that replace the single one of `build_markers`, if any."""
        return []

    def build_pane_messages(self) -> list[AnimatedMessages | None]:
        """Return the animated messages of each pane."""
        return [self.build_messages()]

    def get_playback_speed(self) -> float:
        """Return the relative speed of the step to the next round; late rounds, which vary little, are fast."""
        return 1.0 if self.current_round < _NORMAL_SPEED_ROUNDS else _LATE_ROUND_SPEED

    def build_messages(self) -> AnimatedMessages | None:
        """Return the messages to animate between the current round and the next, or None."""
        return None

    def format_calculation(self) -> str:
        """Return the formula with the selected node's numbers substituted."""
        return ""

    def get_active_edge_filter(self) -> ActiveEdgeFilter | None:
        """Return a filter for the edges that are active at the current step, or None to draw all."""
        return None

    def get_split_seed(self) -> int | None:
        """Return the random seed of the train/test split to display, or None."""
        return None

    def build_chart(self, chart_id: str) -> Chart | None:
        """Call `build_<chart_id>_chart` for a key of `chart_titles`; None means it has no data yet."""
        return getattr(self, f"build_{chart_id}_chart")()

    @property
    def current_round(self) -> int:
        return min(self.view.round, self.count_rounds())

    def get_table_columns(self) -> tuple[str, ...]:
        """Return the tab's columns plus the colour and size attributes, so the table can sort by them."""
        encoded_names = (self.get_colour_attribute(), self.get_size_attribute())
        return *self.get_tab_columns(), *(name for name in encoded_names if name)
