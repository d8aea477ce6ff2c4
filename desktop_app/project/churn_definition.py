"""The settings of the churn definition: the forecast horizon, the inactivity threshold and the ignored types."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from desktop_app.files.import_options import NO_COLUMN, ImportOptions
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.options import Option
from desktop_app.model.graph.network import Network
from desktop_app.model.lifecycle.records import list_churn_types
from desktop_app.project.settings import SETTINGS
from desktop_app.project.state import Project

DURATION_OPTIONS: dict[str, Option] = {
    "horizon": replace(SETTINGS["gap"], help="How far ahead to forecast."),
    "inactivity": replace(
        SETTINGS["gap"],
        label="Inactivity threshold in days",
        help="A line that is silent for longer is dormant or, without churn labels, has churned.",
    ),
}
DEFINITION_SETTINGS = ("gap", *DURATION_OPTIONS, "ignore_churn")


def get_churn_types(network: Network, options: ImportOptions) -> pl.Series | None:
    """Return the churn type column as text, or None if there is none."""
    column = network.columns.get_column(options.churn_type, default=None)
    return None if column is None else column.cast(pl.String)


def set_churn_definition(
    project: Project,
    gap: float | None = None,
    horizon: float | None = None,
    inactivity: float | None = None,
    ignore_churn: str | Iterable[str] | None = None,
) -> Project:
    """Store the settings that are not None. `gap` is the default of both `horizon` and `inactivity`.

    `ignore_churn` replaces the ignored churn types; "none" ignores none, and an empty list restores
    detection. Raise InputError for a duration out of range or an unknown type.
    """
    for name, value in {"gap": gap, "horizon": horizon, "inactivity": inactivity}.items():
        if value is not None:
            SETTINGS["gap"].validate_value(name, value)
    horizon, inactivity = horizon or gap or project.time.gap, inactivity or gap or project.inactivity_days
    churn = replace(project.schema.churn, inactivity_days=None if inactivity == horizon else float(inactivity))
    if ignore_churn is not None:
        names = (
            [ignore_churn] if isinstance(ignore_churn, str) or not isinstance(ignore_churn, Iterable) else ignore_churn
        )
        churn = replace(churn, ignored_types=_resolve_type_names(project, list(map(str, names))))
    return replace(project, time=replace(project.time, gap=horizon), schema=replace(project.schema, churn=churn))


def _resolve_type_names(project: Project, names: list[str]) -> tuple[str, ...]:
    """Return `names` as the churn type column spells them, sorted; raise InputError for one that it lacks."""
    churn_types = get_churn_types(project.network, project.import_options)
    type_by_key = {name.casefold(): name for name in (NO_COLUMN, *list_churn_types(churn_types))}
    for name in names:
        if name.strip().casefold() in type_by_key:
            continue
        flag = make_option_placeholder("ignore_churn")
        if churn_types is None:
            raise InputError(f"{flag} needs a churn type column. Name it with {make_option_placeholder('churn_type')}.")
        known_text = ", ".join(list_churn_types(churn_types)[:20])
        raise InputError(f"{flag}: column “{churn_types.name}” has no “{name}”. Its values are: {known_text}.")
    return tuple(sorted({type_by_key[name.strip().casefold()] for name in names}))
