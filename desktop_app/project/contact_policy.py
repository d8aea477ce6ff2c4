"""A project's opt-out and consent columns: which apply, and how they survive a data update."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from desktop_app.files.column_names import resolve_specified_roles
from desktop_app.files.import_options import NO_COLUMN, POLICY_ROLES
from desktop_app.model.contact_policy import (
    ColumnPolicy,
    PolicyKind,
    find_blanks,
    find_permitted,
    find_policies,
    normalise_term,
)
from desktop_app.model.core.arrays import BoolArray, IndexArray, copy_with_values, memoise_weakly, take_or_fill
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.forecast.timeline import MIN_TIMESTAMP
from desktop_app.model.graph.network import Network
from desktop_app.model.invalid_cells import restore_invalid_cells
from desktop_app.project.state import Project

type _Policies = dict[str, ColumnPolicy]


@memoise_weakly
def _get_policy_cache(network: Network) -> dict[object, _Policies]:
    return {}


def _get_end_timestamp(project: Project) -> float | None:
    """Return the end of the records, or None if they have no calendar dates."""
    end_time = project.end_time
    return end_time if end_time is not None and end_time >= MIN_TIMESTAMP else None


def find_column_policies(project: Project, ignore_none: bool = False) -> _Policies:
    """Return the policy columns by name. With `ignore_none`, a role that is set to `none` is detected too."""
    arguments, end_time = project.import_options.get_policy_arguments(ignore_none), _get_end_timestamp(project)
    skipped_names = project.import_options.plain_columns
    key = (arguments, end_time, skipped_names)
    cache = _get_policy_cache(project.network)
    if key not in cache:
        cache[key] = find_policies(project.network.columns, *arguments, end_time=end_time, skipped_names=skipped_names)
    return cache[key]


def find_policy_masks(project: Project) -> dict[str, BoolArray]:
    """Return the mask of barred nodes for each policy column, regardless of `obey_policy`.

    The masks are frozen, and identical between calls for the same network and policy options.
    """
    return {name: policy.is_barred for name, policy in find_column_policies(project).items()}


def describe_policy(project: Project) -> str:
    """Return one or two sentences on the policy columns that a contact list obeys."""
    is_customer = _get_customer_mask(project)
    descriptions = []
    for name, policy in find_column_policies(project).items():
        role = "consent" if policy.kind.is_consent else "opt-out"
        count = np.count_nonzero(policy.is_barred & is_customer)
        descriptions.append(f"{role} column “{name}” ({count:,} barred)")
    disabled = [role.replace("_", "-") for role in POLICY_ROLES if getattr(project.import_options, role) == NO_COLUMN]
    suffix = f" The {' and '.join(disabled)} column is set to none." if disabled else ""
    if not descriptions:
        return f"No opt-out or consent column {'is used' if disabled else 'was found'}.{suffix}"
    verb = "Obeyed" if project.act.obey_policy else "Opt-outs are not obeyed. Ignored"
    return f"{verb}: {', '.join(descriptions)}.{suffix}"


def set_policy_columns(project: Project, opt_out: str | None = None, consent: str | None = None) -> Project:
    """Set each role to a column name, to `none`, or to "" for detection only. None keeps it."""
    changes: dict[str, Any] = {"opt_out": opt_out, "consent": consent}
    changes = {role: name for role, name in changes.items() if name is not None}
    if not changes:
        return project
    options = replace(project.import_options, **changes)
    columns = project.network.columns
    if not columns.width and options.policy_columns:
        raise InputError(
            f"There is no column “{options.policy_columns[0]}”: the project has no member columns. "
            f"Give a table with {make_option_placeholder('members')}."
        )
    resolved: dict[str, Any] = resolve_specified_roles(columns.columns, POLICY_ROLES, options)
    # A cell such as “Y” in a numeric column was imported as missing, but is an opt-out.
    restored = restore_invalid_cells(columns, resolved.values())
    network = project.network if restored is columns else replace(project.network, columns=restored)
    return replace(project, network=network, import_options=replace(options, **resolved))


def carry_over_policy(old: Project, new: Project, old_indices: IndexArray) -> tuple[Project, list[str]]:
    """Return `new` with the policy cells of `old` that the new node table does not supersede, and warnings.

    `old_indices[i]` is the index in `old` of node i of `new`, or -1. Only a value in the same
    column that permits contact lifts a bar. A missing or entirely blank column keeps all its old values.
    """
    columns = {column.name: column for column in new.network.columns}
    old_rows = pl.Series(old_indices).replace(-1, None)
    restored_roles: dict[str, Any] = {}
    old_masks = {}
    new_policies = find_column_policies(new, ignore_none=True)
    for old_name, policy in find_column_policies(old, ignore_none=True).items():
        name = _find_successor(old_name, old, new)
        old_cells = old.network.columns[old_name].gather(old_rows).alias(name)
        was_barred = old_masks[name] = take_or_fill(policy.is_barred, old_indices, False)
        if name not in columns or (is_blank := find_blanks(columns[name])).all():
            columns[name] = old_cells
        else:
            keep_mask = was_barred & ~find_permitted(columns[name], policy.kind, _get_end_timestamp(new))
            if name in new_policies:
                keep_mask &= is_blank | ~new_policies[name].is_barred
            if policy.kind is PolicyKind.EXPIRY:
                keep_mask |= is_blank & ~find_blanks(old_cells)
            if keep_mask.any():
                columns[name] = _merge_cells(old_cells, columns[name], keep_mask)
        for role in POLICY_ROLES:
            if getattr(old.import_options, role) == old_name and not getattr(new.import_options, role):
                restored_roles[role] = name
    if not old_masks:
        return new, []
    network = replace(new.network, columns=pl.DataFrame(columns))
    project = replace(new, network=network, import_options=replace(new.import_options, **restored_roles))
    policies = find_column_policies(project, ignore_none=True)
    warnings = []
    for name, was_barred in old_masks.items():
        is_lifted = was_barred & ~policies[name].is_barred if name in policies else was_barred
        if count := int(is_lifted.sum()):
            warnings.append(f"The new member table lifts {format_count(count, 'opt-out')} in column “{name}”.")
    return project, warnings + _find_carry_over_warnings(new, project)


def _find_successor(old_name: str, old: Project, new: Project) -> str:
    """Return the column of `new` that replaces `old_name`, or `old_name` if there is none.

    A differently named policy column may cover another channel, so it is a successor only if the
    user has named it in place of `old_name`.
    """
    names = new.network.columns.columns
    if old_name in names:
        return old_name
    for role in POLICY_ROLES:
        if getattr(old.import_options, role) == old_name and getattr(new.import_options, role) in names:
            return str(getattr(new.import_options, role))
    added_names = (name for name in names if name not in old.network.columns)
    old_term = normalise_term(old_name)
    return next((name for name in added_names if normalise_term(name) == old_term), old_name)


def _merge_cells(old_cells: pl.Series, new_cells: pl.Series, keep_mask: BoolArray) -> pl.Series:
    """Return `old_cells` where `keep_mask` is set and `new_cells` elsewhere, as text if the types differ."""
    if old_cells.dtype != new_cells.dtype:
        old_cells, new_cells = old_cells.cast(pl.String), new_cells.cast(pl.String)
    return old_cells.zip_with(pl.Series(keep_mask), new_cells)


def _find_carry_over_warnings(before: Project, after: Project) -> list[str]:
    """Return a warning for each policy column whose earlier values were carried over.

    `before` and `after` are the `new` argument and the result of `carry_over_policy`.
    """
    warnings = []
    is_customer = _get_customer_mask(after)
    masks_before = find_policy_masks(before)
    for name, policy in find_column_policies(after).items():
        column = before.network.columns.get_column(name, default=None)
        is_barred = policy.is_barred & is_customer
        if column is None or find_blanks(column).all():
            if not find_blanks(after.network.columns[name])[is_customer].all():
                warnings.append(
                    f"Column “{name}” is {'missing from' if column is None else 'empty in'} the "
                    f"new member table, so its earlier values apply ({is_barred.sum():,} barred). "
                    "It has no later opt-outs."
                )
        elif count := int(np.count_nonzero(is_barred & ~masks_before.get(name, np.False_))):
            warnings.append(
                f"Column “{name}” is now blank or unrecognised for {format_count(count, 'member')} who had opted "
                "out. The opt-out still applies; an explicit value such as “opted in” lifts it."
            )
    return warnings


def _get_customer_mask(project: Project) -> BoolArray:
    return copy_with_values(np.ones(project.network.size, bool), project.non_customers, False)
