"""API functions that load a network or a sample."""

from typing import Any, TypedDict

from desktop_app.api.keywords import DataSource, DateLike, Names, collect_options, emit_warnings
from desktop_app.loading import samples
from desktop_app.loading.open_project import open_project
from desktop_app.project.state import Project
from desktop_app.questions.registry import QUESTIONS

_QUESTION_OPTIONS = {name for question in QUESTIONS.values() for name in question.options} - {"methods", "score_known"}


class LoadOptions(TypedDict, total=False):
    """The options that `load` describes."""

    members: DataSource
    add: DataSource
    features: Names
    gap: float
    horizon: float
    inactivity: float
    ignore_churn: Names
    seed: int
    source: str
    target: str
    weight: str
    time: str
    duration: str
    kind: str
    id: str
    name: str
    label: str
    own_baseline: str
    left_on: str
    opt_out: str
    consent: str
    direction: str
    call_id: str
    call_count: str
    churn_type: str
    activated_on: str
    snapshot_date: str
    account: str
    latitude: str
    longitude: str
    x: str
    y: str
    mode: str
    encoding: str
    ignore_columns: Names
    left: str
    country: str
    keep_services: bool
    directed: bool
    strengths: str
    separator: str
    header: str
    decimal: str
    date_order: str
    number_times: str
    sheet: str
    since: DateLike
    until: DateLike
    strength_by: str
    half_life: float
    reciprocal: bool
    shortest_call: float


def load(
    network: DataSource,
    members: DataSource = None,
    *,
    add: DataSource = None,
    features: Names | None = None,
    gap: float | None = None,
    horizon: float | None = None,
    inactivity: float | None = None,
    ignore_churn: Names | None = None,
    seed: int | None = None,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    time: str | None = None,
    duration: str | None = None,
    kind: str | None = None,
    id: str | None = None,
    name: str | None = None,
    label: str | None = None,
    own_baseline: str | None = None,
    left_on: str | None = None,
    opt_out: str | None = None,
    consent: str | None = None,
    direction: str | None = None,
    call_id: str | None = None,
    call_count: str | None = None,
    churn_type: str | None = None,
    activated_on: str | None = None,
    snapshot_date: str | None = None,
    account: str | None = None,
    latitude: str | None = None,
    longitude: str | None = None,
    x: str | None = None,
    y: str | None = None,
    mode: str | None = None,
    encoding: str | None = None,
    ignore_columns: Names | None = None,
    left: str | None = None,
    country: str | None = None,
    keep_services: bool | None = None,
    directed: bool | None = None,
    strengths: str | None = None,
    separator: str | None = None,
    header: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    number_times: str | None = None,
    sheet: str | None = None,
    since: DateLike | None = None,
    until: DateLike | None = None,
    strength_by: str | None = None,
    half_life: float | None = None,
    reciprocal: bool | None = None,
    shortest_call: float | None = None,
    **settings: Any,
) -> Project:
    """Reads a network once, for many questions. Given a Project, it changes its settings.

    Args:
        network: Files or a directory, a data frame, a networkx graph, a scipy matrix or a Project.
        members: A table with a row for each member: a path or a data frame, or the paths of
            snapshots. It replaces a project's table, or adds to its snapshots.
        add: Newer call records, to add to a project.
        features: The member columns that models may use, or "none". By default, all that are safe.
        gap: Sets both `horizon` and `inactivity`.
        horizon: How many days a forecast looks ahead (30).
        inactivity: Days without a call after which a line is dormant or, without labels, has churned (30).
        ignore_churn: The churn types that no offer prevents, or "none". By default, those named like non-payment.
        seed: The same input and seed give the same result (0).
        source: The column with one end of a tie. Like every column, guessed; "none" for none.
        target: The column with the other end.
        weight: The column with a tie's strength or amount.
        time: The column with a call's time, which makes the rows call records.
        duration: The column with a call's length in seconds.
        kind: The column that says whether a record is a call or a message.
        id: The member table's key.
        name: The member column with the name to show.
        label: The member column with the class, such as churned or stayed.
        own_baseline: The member column with each one's own baseline risk.
        left_on: The member column with the churn date or period.
        opt_out: A member column in which any mark forbids contact, besides the detected ones.
        consent: A member column in which only a yes permits contact, besides the detected ones.
        direction: The column that says whether a record is outgoing or incoming, such as MO and MT.
        call_id: The column with an id that several rows of one call share.
        call_count: The column with the number of calls that a summed row stands for.
        churn_type: The member column that says why a customer churned.
        activated_on: The member column with the date on which a line was activated.
        snapshot_date: The member column with the date as of which a row describes a customer.
        account: The member column with the account or household.
        latitude: The member column with the latitude in degrees.
        longitude: The member column with the longitude in degrees.
        x: The member column with the horizontal position.
        y: The member column with the vertical position.
        mode: The member column with the side in a two-mode network.
        encoding: Of text files, such as "utf-8" or "cp1252".
        ignore_columns: Member columns to give no role.
        left: The label of churners, if it is not a usual word.
        country: Of phone numbers, such as "BR", or "none" to join no spellings.
        keep_services: Whether call centres, short codes and hidden callers make ties.
        directed: Whether ties run from source to target only.
        strengths: How weights become strengths: "auto", "equal" or "share".
        separator: The character between the ties' cells, or "tab" or "space".
        header: Whether the first row names the columns: "yes" or "no".
        decimal: The decimal mark: "point" or "comma".
        date_order: "day-first", "month-first" or "year-first".
        number_times: What a time such as 46106 counts: "seconds", "days", "matlab" or "unix-days".
        sheet: The workbook sheet with the ties, or "all".
        since: Leave out call records before this.
        until: Leave out call records from this on.
        strength_by: What makes a tie of calls strong: "count", "duration" or "presence".
        half_life: The age in days at which a call counts half.
        reciprocal: Whether both must have called the other.
        shortest_call: Calls of fewer seconds make no tie.
        settings: Options of the questions, such as `beta`, to keep with the project.

    >>> import polars as pl
    >>> ties = pl.DataFrame({"from": ["Ana", "Bo"], "to": ["Bo", "Cy"]})
    >>> members = pl.DataFrame({"id": ["Ana", "Bo", "Cy"], "churn": [1, 0, None]})
    >>> api.load(ties, members).network.size
    3
    """
    opened = open_project(**collect_options("load", locals(), _QUESTION_OPTIONS))
    emit_warnings(opened.warnings)
    return opened.project


def from_networkx(graph: Any, **loading: Any) -> Project:
    """Ids become text. The attributes `weight`, `label`, `baseline` and `name` are understood.

    Args:
        graph: Any kind of networkx graph.
        loading: Any option of `load`.

    >>> import networkx as nx
    >>> api.from_networkx(nx.karate_club_graph(), label="club").labels.classes
    ('Mr. Hi', 'Officer')
    """
    return load(graph, **loading)


def sample(name: str) -> Project:
    """One of the samples. All but the karate club are invented or generated.

    Args:
        name: "friends", "bank", "probabilities", "two-unknowns", "chain", "karate", "alike",
            "opposites", "few-ties", "split", "calls", "operator-a" or "operator-b".

    >>> api.sample("friends").title
    'Twelve friends'
    """
    return samples.load_sample(name)
