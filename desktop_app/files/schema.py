"""The Schema: the type and role of each column, the evidence for the role, and the churn definition."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from desktop_app.files.import_options import EDGE_ROLES, NO_COLUMN, NODE_ROLES, ROLES, ImportOptions

SPECIFIED_EVIDENCE = "set by you"
NAME_EVIDENCE = "its name"
VALUE_EVIDENCE = "its values"


class Role(StrEnum):
    """The meaning of a column. Except for the last three, the value is the name of an import option."""

    SOURCE = "source"
    TARGET = "target"
    WEIGHT = "weight"
    TIME = "time"
    DURATION = "duration"
    KIND = "kind"
    DIRECTION = "direction"
    CALL_ID = "call_id"
    CALL_COUNT = "call_count"
    ID = "id"
    NAME = "name"
    LABEL = "label"
    OWN_BASELINE = "own_baseline"
    LEFT_ON = "left_on"
    OPT_OUT = "opt_out"
    CONSENT = "consent"
    CHURN_TYPE = "churn_type"
    ACTIVATED_ON = "activated_on"
    SNAPSHOT_DATE = "snapshot_date"
    ACCOUNT = "account"
    LATITUDE = "latitude"
    LONGITUDE = "longitude"
    X = "x"
    Y = "y"
    MODE = "mode"
    VALUE = "value"
    FEATURE = "feature"
    IGNORED = "ignored"

    @property
    def label(self) -> str:
        """The role's name on screen."""
        if self in ROLES:
            return ImportOptions.get_declarations()[self].label
        return "Customer value" if self is Role.VALUE else self.capitalize()


EDGE_ROLE_CHOICES = (*map(Role, EDGE_ROLES), Role.IGNORED)
NODE_ROLE_CHOICES = (*map(Role, NODE_ROLES), Role.VALUE, Role.FEATURE, Role.IGNORED)
# Any number of columns can have one of these roles, and the role does not imply their type.
SHARED_ROLES = (Role.FEATURE, Role.IGNORED)


class ColumnType(StrEnum):
    """The kind of values that a column holds."""

    CATEGORY = "category"
    NUMBER = "number"
    DATE = "date"
    TEXT = "text"
    IDENTIFIER = "identifier"


@dataclass(frozen=True)
class ColumnSchema:
    """One column. `evidence` is a short phrase that says why it has `role`, or is empty."""

    name: str
    type: ColumnType
    role: Role
    evidence: str = ""


@dataclass(frozen=True)
class ChurnDefinition:
    """What counts as churn, beyond the label and churn date roles.

    Attributes:
        ignored_types: The values of the churn type column that are not preventable churn. If empty, they
            are detected by name; ("none",) ignores no type.
        inactivity_days: The inactivity threshold, or None to use the forecast horizon.
    """

    ignored_types: tuple[str, ...] = ()
    inactivity_days: float | None = None


@dataclass(frozen=True)
class Schema:
    """The meaning of a project's data.

    Attributes:
        edge_paths, node_paths: The files that were read. Empty for data that came from memory.
        is_confirmed: Whether the user has confirmed the opt-out and value columns.
    """

    edge_columns: tuple[ColumnSchema, ...] = ()
    node_columns: tuple[ColumnSchema, ...] = ()
    churn: ChurnDefinition = ChurnDefinition()
    edge_paths: tuple[Path, ...] = ()
    node_paths: tuple[Path, ...] = ()
    is_confirmed: bool = False

    def find_column(self, role: Role) -> str:
        """Return the name of the first column with `role`, or "" if there is none."""
        return next((column.name for column in (*self.node_columns, *self.edge_columns) if column.role is role), "")

    def to_json(self) -> dict[str, Any]:
        """Return the columns under the public JSON keys that the `info` command prints."""
        return {
            key: {
                column.name: {"type": column.type.value, "role": column.role.value, "evidence": column.evidence}
                for column in columns
            }
            for key, columns in (("ties", self.edge_columns), ("members", self.node_columns))
        }


def assign_role(options: ImportOptions, column: ColumnSchema, role: Role) -> ImportOptions:
    """Return `options` in which `column` has `role` in place of `column.role`.

    A role that the column gives up is set to `none`, so that detection does not restore it. A
    required role is left to detection, as is a policy role, which other columns may have too.
    """
    name = column.name
    changes: dict[str, Any] = {}
    if column.role in ROLES and getattr(options, column.role) in ("", name):
        is_redetected = column.role in (Role.SOURCE, Role.TARGET, Role.ID, Role.OPT_OUT, Role.CONSENT)
        changes[column.role.value] = "" if is_redetected else NO_COLUMN
    if column.role is Role.LABEL and role is not Role.LABEL:
        changes["left"] = ""
    if column.role is Role.VALUE and options.value_column in ("", name):
        changes["value_column"] = NO_COLUMN
    for field_name, listed_role in (("feature_columns", Role.FEATURE), ("ignored_columns", Role.IGNORED)):
        other_names = tuple(other for other in getattr(options, field_name) if other != name)
        is_listed = role is listed_role and column.role not in EDGE_ROLES
        changes[field_name] = (*other_names, name) if is_listed else other_names
    if role in ROLES:
        changes[role.value] = name
    elif role is Role.VALUE:
        changes["value_column"] = name
    if role not in (*SHARED_ROLES, *EDGE_ROLES):
        changes["column_types"] = tuple(pair for pair in options.column_types if pair[0] != name)
    return replace(options, **changes)


def assign_types(options: ImportOptions, types: Mapping[str, ColumnType]) -> ImportOptions:
    """Return `options` in which each node column in `types` has that type."""
    type_names = dict(options.column_types) | {name: column_type.value for name, column_type in types.items()}
    return replace(options, column_types=tuple(type_names.items()))
