"""Import options: the column for each role, and overrides for every detected format setting."""

import codecs
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal

from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.options import Option, Options, option
from desktop_app.model.graph.edges import WEIGHT_MAPPINGS
from desktop_app.model.graph.network import ColumnRoles
from desktop_app.model.inference.tabular.column_selection import ColumnUsage

NO_COLUMN = "none"
ALL_SHEETS = "all"
# A column in one of these roles stays a node column. The roles are assigned only by the user:
# `model/contact_policy.py` detects further columns in each new node table.
POLICY_ROLES = ("opt_out", "consent")
DATE_ORDERS = {"day-first": "Day first", "month-first": "Month first", "year-first": "Year first"}
NUMBER_TIMES = {
    "seconds": "Unix seconds",
    "days": "Spreadsheet dates",
    "matlab": "MATLAB day numbers",
    "unix-days": "Days since 1970",
}
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ColumnRole:
    """The meaning of a column, such as source, weight or label.

    A node table column with `stored_as` is parsed as `kind` into the `Project` field of that name.
    The names that suggest a role are in resources/column_vocabulary.toml.
    """

    is_node_role: bool
    kind: Literal["text", "risk", "date", "number"] = "text"
    stored_as: str = ""


def _define_column(is_node_role: bool, label: str, description: str, **role_options: Any) -> Any:
    """Return an option field that names a column, with a `ColumnRole` of `role_options` in the metadata."""
    help_text = f"The column with {description}. Guessed if not given; “none” for no column."
    role = ColumnRole(is_node_role, **role_options)
    return field(default="", metadata={"option": Option("", label, help_text), "role": role})


_define_edge_column = partial(_define_column, False)
_define_node_column = partial(_define_column, True)


@dataclass(frozen=True)
class ImportOptions(Options):
    """The user's settings for reading files. An empty string or "auto" means detect from the data.

    The last four fields have no flag of their own. `value_column` becomes the setting `value`.
    `feature_columns` and `ignored_columns` are node columns in which no role is detected.
    `column_types` holds a (name, `ColumnType` value) pair for each node column whose type the user has set.
    """

    source: str = _define_edge_column("From", "the member at one end of a tie, or the caller")
    target: str = _define_edge_column("To", "the member at the other end, or the one called")
    weight: str = _define_edge_column("Weight", "a tie's strength or amount")
    time: str = _define_edge_column("Time", "the time of a call, which makes the rows call records")
    duration: str = _define_edge_column("Duration", "a call's length in seconds")
    kind: str = _define_edge_column("Kind", "whether a record is a call or a message")
    direction: str = _define_edge_column("Direction", "whether a record is outgoing or incoming, such as MO and MT")
    call_id: str = _define_edge_column("Call id", "an id that the legs of one call share")
    call_count: str = _define_edge_column("Call count", "the number of calls that a summed row stands for")
    id: str = _define_node_column("Id", "a member's id")
    name: str = _define_node_column("Name", "the name shown for a member")
    label: str = _define_node_column("Label", "a member's class, such as churned or stayed")
    own_baseline: str = _define_node_column(
        "Baseline", "a member's own baseline risk", kind="risk", stored_as="own_baselines"
    )
    left_on: str = _define_node_column(
        "Churn date", "the date or period in which a member churned", kind="date", stored_as="churn_times"
    )
    opt_out: str = _define_node_column("Opt-out", "a mark for each member who must not be contacted")
    consent: str = _define_node_column("Consent", "a yes for each member who may be contacted")
    churn_type: str = _define_node_column("Churn type", "why a customer churned, such as port-out or non-payment")
    activated_on: str = _define_node_column(
        "Activated on", "the date on which a line was activated", kind="date", stored_as="activation_times"
    )
    snapshot_date: str = _define_node_column("Snapshot date", "the date as of which a row describes a customer")
    account: str = _define_node_column("Account", "the account or household that a line belongs to")
    latitude: str = _define_node_column("Latitude", "a member's latitude in degrees", kind="number")
    longitude: str = _define_node_column("Longitude", "a member's longitude in degrees", kind="number")
    x: str = _define_node_column("X", "a member's horizontal position", kind="number", stored_as="file_x")
    y: str = _define_node_column("Y", "a member's vertical position", kind="number", stored_as="file_y")
    mode: str = _define_node_column("Mode", "a member's side in a two-mode network")
    left: str = option("", "Churn label", "Needed only if it is not a usual word.")
    country: str = option(
        "",
        "Country of phone numbers",
        "A code such as BR or 55, or “none” to join no spellings. By default, from the data.",
    )
    keep_services: bool = option(False, "Service numbers make ties", "Call centres, short codes and hidden callers.")
    directed: bool = option(False, "Directed", "Ties run from source to target only.")
    strengths: str = option("auto", "Strengths", "How weights become strengths.", choices=WEIGHT_MAPPINGS)
    separator: str = option("", "Separator", "Between the ties' cells: a character, tab or space.")
    header: str = option(
        "auto",
        "First row",
        "Whether the tie table's first row names its columns.",
        choices={"auto": "Detect", "yes": "Names the columns", "no": "Is data"},
    )
    decimal: str = option(
        "auto",
        "Decimal mark",
        "Whether 1,234 is a little over one (comma) or over a thousand (point).",
        choices={"auto": "Detect", "point": "Point: 1,234.5", "comma": "Comma: 1.234,5"},
    )
    date_order: str = option(
        "auto",
        "Date order",
        "Whether 03/04/2026 is in April (day-first) or March (month-first).",
        choices={"auto": "Detect"} | DATE_ORDERS,
    )
    number_times: str = option(
        "auto",
        "Numeric times",
        "Whether a time such as 46106 counts Unix seconds, or days as a spreadsheet does.",
        choices={"auto": "Detect"} | NUMBER_TIMES,
    )
    sheet: str = option(
        "", "Sheet", "The workbook sheet with the ties, or “all”; or the network in a Pajek project or zip archive."
    )
    encoding: str = option("", "Encoding", "Of text files, such as utf-8 or cp1252. By default, from the data.")
    value_column: str = ""
    feature_columns: tuple[str, ...] = ()
    ignored_columns: tuple[str, ...] = ()
    column_types: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "a".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError, ValueError:
            raise InputError(
                f"{make_option_placeholder('encoding')}: “{self.encoding}” is not a text encoding, such as cp1252."
            ) from None

    @property
    def plain_columns(self) -> tuple[str, ...]:
        """The node columns that the user has declared to be features, or to be ignored."""
        return self.feature_columns + self.ignored_columns

    @property
    def column_usage(self) -> ColumnUsage:
        """The node columns whose role decides whether models may use them."""
        reasons = dict.fromkeys(self._find_typed_columns("identifier", "text"), "an id or free text")
        reasons |= dict.fromkeys(self.ignored_columns, "ignored") | {
            self.account: "the account",
            self.churn_type: "written after the event",
            self.activated_on: "a date",
            self.snapshot_date: "a date",
        }
        excluded = tuple((name, reason) for name, reason in reasons.items() if name not in ("", NO_COLUMN))
        return ColumnUsage(self.policy_columns, excluded, self.feature_columns)

    @property
    def network_roles(self) -> ColumnRoles:
        """The value of `Network.roles` under these options."""
        mode, latitude, longitude = (
            None if name == NO_COLUMN else name for name in (self.mode, self.latitude, self.longitude)
        )
        return ColumnRoles(mode, latitude, longitude, self._find_typed_columns("identifier"))

    def _find_typed_columns(self, *type_names: str) -> tuple[str, ...]:
        return tuple(name for name, type_name in self.column_types if type_name in type_names)

    @property
    def policy_columns(self) -> tuple[str, ...]:
        """The columns that `opt_out` and `consent` name."""
        return tuple(name for name in self.get_policy_arguments() if name)

    def get_policy_arguments(self, ignore_none: bool = False) -> tuple[str | None, ...]:
        """Return `opt_out` and `consent` as `find_policies` takes them.

        `none` becomes None, or "" (detection only) with `ignore_none`.
        """
        disabled = "" if ignore_none else None
        names = (self.opt_out, self.consent)
        return tuple(disabled if name == NO_COLUMN else name for name in names)


ROLES: dict[str, ColumnRole] = {
    option_field.name: option_field.metadata["role"]
    for option_field in fields(ImportOptions)
    if "role" in option_field.metadata
}
EDGE_ROLES = tuple(name for name, role in ROLES.items() if not role.is_node_role)
NODE_ROLES = tuple(name for name, role in ROLES.items() if role.is_node_role)
