"""The data type of a report section."""

from dataclasses import dataclass

from desktop_app.project.view import View
from desktop_app.scene.frame.charts import Chart


@dataclass(frozen=True)
class ReportSection:
    """One section of the report. Newlines in `text` separate paragraphs.

    `chart` is drawn beside the text, and the network as `view` shows it below the text.
    """

    heading: str
    text: str
    chart: Chart | None = None
    view: View | None = None


def join_paragraphs(*paragraphs: str) -> str:
    return "\n".join(filter(None, paragraphs))
