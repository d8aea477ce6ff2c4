"""The import report: counts and examples of the rows that were read, merged or skipped."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from desktop_app.files.schema import ColumnSchema
from desktop_app.model.core.errors import make_option_placeholder
from desktop_app.model.core.text import format_count

_MAX_EXAMPLES = 5


@dataclass
class IssueSample:
    """The number of occurrences of one import issue, and the first few ids or row numbers."""

    count: int = 0
    examples: list[Any] = field(default_factory=list)

    def add_items(self, items: pl.Series) -> None:
        self.count += len(items)
        self.examples += items[: _MAX_EXAMPLES - len(self.examples)].to_list()

    def __str__(self) -> str:
        visible_examples = self.examples if len(str(self.examples)) < 100 else self.examples[:2]
        return ", ".join(map(str, visible_examples)) + (", …" if self.count > len(visible_examples) else "")


class SkippedRows(dict[str, IssueSample]):
    """Row numbers of skipped rows, keyed by reason.

    When several files are read, `file_name` names the current one and is appended to the reason.
    """

    file_name = ""

    def add_rows(self, reason: str, row_numbers: pl.Series) -> None:
        if len(row_numbers):
            key = f"{reason}, in {self.file_name}" if self.file_name else reason
            self.setdefault(key, IssueSample()).add_items(row_numbers)

    def drop_rows(self, batch: pl.DataFrame, condition: pl.Expr, reason: str, row_number_column: str) -> pl.DataFrame:
        """Return `batch` without the rows where `condition` is true, and record those under `reason`."""
        skip_mask = batch.select(condition.fill_null(False)).to_series()
        if not skip_mask.any():
            return batch
        self.add_rows(reason, batch[row_number_column].filter(skip_mask))
        return batch.filter(~skip_mask)


@dataclass
class ImportReport:
    """Statistics and warnings of one import.

    `assumptions` holds messages about detected settings that the user should check, and
    `column_roles` maps each role to its column name. The last four fields are for the `Schema`;
    `node_columns` has only the columns with a role.
    """

    file_count: int = 1
    rows_read: int = 0
    cross_file_duplicates: int = 0
    edges_created: int = 0
    duplicates_merged: int = 0
    self_loops: int = 0
    node_rows_read: int = 0
    rows_skipped: SkippedRows = field(default_factory=SkippedRows)
    node_rows_skipped: SkippedRows = field(default_factory=SkippedRows)
    only_in_edges: IssueSample = field(default_factory=IssueSample)
    only_in_node_table: IssueSample = field(default_factory=IssueSample)
    missing_durations: IssueSample = field(default_factory=IssueSample)
    merged_ids: IssueSample = field(default_factory=IssueSample)
    country: str = ""
    service_numbers: IssueSample = field(default_factory=IssueSample)
    calls_to_services: int = 0
    assumptions: list[str] = field(default_factory=list)
    column_roles: dict[str, str] = field(default_factory=dict)
    merged_legs: int = 0
    edge_columns: tuple[ColumnSchema, ...] = ()
    node_columns: tuple[ColumnSchema, ...] = ()
    edge_paths: tuple[Path, ...] = ()
    node_paths: tuple[Path, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Return the report under the public JSON keys that the `info` command prints."""

        def serialise_value(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: serialise_value(item) for key, item in value.items()}
            return asdict(value) if isinstance(value, IssueSample) else value

        return serialise_value(
            {
                "files": self.file_count,
                "rows_read": self.rows_read,
                "in_two_files": self.cross_file_duplicates,
                "legs_merged": self.merged_legs,
                "ties_made": self.edges_created,
                "repeats_merged": self.duplicates_merged,
                "self_ties": self.self_loops,
                "member_rows_read": self.node_rows_read,
                "skipped": self.rows_skipped,
                "member_rows_skipped": self.node_rows_skipped,
                "only_in_ties": self.only_in_edges,
                "only_in_members": self.only_in_node_table,
                "without_duration": self.missing_durations,
                "joined": self.merged_ids,
                "country": self.country,
                "services": self.service_numbers,
                "calls_to_services": self.calls_to_services,
                "guesses": self.assumptions,
                "columns": self.column_roles,
            }
        )

    def format_summary(self) -> str:
        """Return one sentence with the counts of rows read, edges created and duplicates merged."""
        read_suffix = f"read from {self.file_count} files" if self.file_count > 1 else "read"
        parts = [format_count(self.rows_read, "row", read_suffix), format_count(self.edges_created, "tie", "made")]
        if self.duplicates_merged:
            parts.append(format_count(self.duplicates_merged, "repeat", "merged"))
        if self.node_rows_read:
            parts.append(format_count(self.node_rows_read, "member row"))
        return ", ".join(parts) + "."

    def format_warnings(self) -> list[str]:
        """Return one message per assumption and per kind of merged, skipped or unmatched data."""
        country_suffix = f" (country {self.country})" if self.country else ""
        issues = [(self.merged_ids, "other spelling", f"of an id joined{country_suffix}:")]
        issues += [
            (rows, noun, f"skipped ({reason}), at {_format_row_noun(rows)}")
            for noun, skipped in (("row", self.rows_skipped), ("member row", self.node_rows_skipped))
            for reason, rows in skipped.items()
        ]
        issues.append(
            (self.missing_durations, "call", f"without a duration, at {_format_row_noun(self.missing_durations)}")
        )
        issues.append((self.only_in_edges, "id", "not in the member table:"))
        issues.append((self.only_in_node_table, "member", "without ties:"))
        lines = [f"{format_count(sample.count, *phrases)} {sample}." for sample, *phrases in issues if sample.count]
        if self.service_numbers.count:
            lines.insert(
                0,
                f"{format_count(self.service_numbers.count, 'service number')} set aside: {self.service_numbers}. "
                f"To put them back, choose {make_option_placeholder('keep_services')}.",
            )
        lines = [line.replace("….", "…") for line in lines]
        counts = [
            (self.cross_file_duplicates, "row", "that another file has too, counted once."),
            (self.merged_legs, "row", "merged with another leg of the same call."),
            (self.self_loops, "self-tie", "dropped."),
        ]
        return self.assumptions + [format_count(*count_entry) for count_entry in counts if count_entry[0]] + lines


def _format_row_noun(sample: IssueSample) -> str:
    return "row" if sample.count == 1 else "rows"
