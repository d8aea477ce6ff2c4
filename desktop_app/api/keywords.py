"""Keyword validation, warnings and type aliases that all API functions share."""

import difflib
import warnings
from collections.abc import Iterable, Sequence
from datetime import date
from os import PathLike
from typing import Any

from desktop_app.loading.open_project import LOADING_OPTIONS
from desktop_app.model.core.errors import InputError, format_as_keyword, format_message

type FilePath = str | PathLike[str]
type Names = str | Sequence[str]
type DateLike = str | date
# A union of the networkx, pandas and scipy types would require importing those libraries.
type DataSource = Any


class ChurnscopeWarning(UserWarning):
    """A caveat on a result, such as a column that leaks the label."""


def collect_options(function_name: str, parameters: dict[str, Any], extra_names: Iterable[str] = ()) -> dict[str, Any]:
    """Return the `parameters` (an API function's `locals()`) that are not None, with its ** keywords.

    Raises InputError for a keyword that is not a parameter, in LOADING_OPTIONS or in `extra_names`.
    """
    options = dict(parameters)
    extra_keywords = options.pop("loading", {}) | options.pop("settings", {})
    allowed_names = [*options, *LOADING_OPTIONS, *extra_names]
    for name in extra_keywords:
        if name not in allowed_names:
            similar_names = difflib.get_close_matches(name, allowed_names, 1, 0.75)
            hint = f"Did you mean `{similar_names[0]}`?" if similar_names else f"See help(api.{function_name})."
            raise InputError(f"`{name}` is not an option of {function_name}(). {hint}")
    return {name: value for name, value in (options | extra_keywords).items() if value is not None}


def emit_warnings(messages: Iterable[str], depth: int = 1) -> None:
    """Issue each of `messages` as a ChurnscopeWarning, attributed to the user's code.

    `depth` is the number of API frames between this function and that code.
    """
    for message in messages:
        warnings.warn(format_message(message, format_as_keyword), ChurnscopeWarning, stacklevel=depth + 2)
