"""Assignment of column roles by name: from the import options, or from conventional names."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from desktop_app.files.import_options import NO_COLUMN, ROLES, ImportOptions
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.vocabulary import get_terms

# The names of the other roles, such as "x", also occur as ids, so they do not indicate a header.
_NAMED_ROLES = tuple(role for role in ROLES if get_terms("roles", role))
_SUFFIX_PATTERN = f"(?:{'|'.join(get_terms('affixes', 'suffixes'))})"
_PREFIX_PATTERN = f"^(?:{'|'.join(get_terms('affixes', 'prefixes'))})"
_AFFIX_PATTERNS = tuple(
    map(
        re.compile,
        (f"{_SUFFIX_PATTERN}$", f"{_SUFFIX_PATTERN}{{2}}$", _PREFIX_PATTERN, f"{_PREFIX_PATTERN}|{_SUFFIX_PATTERN}$"),
    )
)


@lru_cache(maxsize=20_000)
def normalise_name(name: str) -> str:
    """Return a column name without case, accents, punctuation or a unit in brackets."""
    characters = unicodedata.normalize("NFKD", re.sub(r"\s*[(\[].*", "", name).casefold())
    return "".join(character for character in characters if character.isalnum())


@lru_cache(maxsize=20_000)
def _generate_name_variants(name: str) -> list[str]:
    """Return the normalised `name`, and its variants without affixes such as "id" or "seconds"."""
    normalised_name = normalise_name(name)
    return [normalised_name, *(affix.sub("", normalised_name) for affix in _AFFIX_PATTERNS)]


@cache
def _get_name_ranks(role: str) -> dict[str, int]:
    """Return the rank of each normalised name under `role` in the vocabulary's `roles` or `names`."""
    names = dict.fromkeys(map(normalise_name, [*get_terms("roles", role), *get_terms("names", role)]))
    return {name: rank for rank, name in enumerate(names)}


def rank_name(role: str, name: str) -> int | None:
    """Return the rank of `name` among the known names of `role` (lower is better), or None."""
    ranks = _get_name_ranks(role)
    return min((ranks[variant] for variant in _generate_name_variants(name) if variant in ranks), default=None)


def is_role_name(name: str, roles: Iterable[str] = _NAMED_ROLES) -> bool:
    """Return whether the column name `name` is a conventional name for any of `roles`."""
    return not _get_known_names(tuple(roles)).isdisjoint(_generate_name_variants(name))


@cache
def _get_known_names(roles: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name for role in roles for name in _get_name_ranks(role))


def resolve_specified_roles(columns: list[str], roles: Iterable[str], options: ImportOptions) -> dict[str, str]:
    """Return the column for each of `roles` that `options` sets explicitly.

    Raise `InputError` if a column does not exist or has two roles.
    """
    specified_names = {role: getattr(options, role) for role in roles}
    column_by_role = {
        role: resolve_column(columns, name, role)
        for role, name in specified_names.items()
        if name not in ("", NO_COLUMN)
    }
    if len(set(column_by_role.values())) < len(column_by_role):
        raise InputError("one column has been given two roles.")
    return column_by_role


def find_column_by_name(role: str, columns: Iterable[str]) -> str | None:
    """Return the one of `columns` whose name ranks best for `role`, or None if no name matches."""
    candidates = [name for name in columns if is_role_name(name, [role])]
    return min(candidates, key=lambda name: rank_name(role, name) or 0, default=None)


def reject_duplicate_names(columns: list[str], roles: Iterable[str], options: ImportOptions) -> None:
    """Raise `InputError` if the best name for an unspecified role occurs twice in the header."""
    for role in roles:
        best_name = None if getattr(options, role) else find_column_by_name(role, columns)
        if best_name and any(re.fullmatch(rf"{re.escape(best_name)} \(\d+\)", name) for name in columns):
            raise InputError(f"two columns are called “{best_name}”. Choose one with {make_option_placeholder(role)}.")


def assign_roles_by_name(columns: list[str], roles: Iterable[str], options: ImportOptions) -> dict[str, str]:
    """Return the column for each role that has one: from `options`, or else by conventional name."""
    reject_duplicate_names(columns, roles, options)
    column_by_role = resolve_specified_roles(columns, roles, options)
    for role in roles:
        unassigned_columns = [column for column in columns if column not in column_by_role.values()]
        if not getattr(options, role) and (column := find_column_by_name(role, unassigned_columns)):
            column_by_role[role] = column
    return column_by_role


def resolve_column(columns: list[str], name: str, role: str) -> str:
    """Return the column that matches `name` exactly or, failing that, after normalisation."""
    matches = [column for column in columns if column == name] or [
        column for column in columns if normalise_name(column) == normalise_name(name)
    ]
    if not matches:
        available_columns = ", ".join(columns[:20])
        raise InputError(
            f"there is no column “{name}” for {make_option_placeholder(role)}. The columns are: {available_columns}."
        )
    return matches[0]
