"""API functions that answer the questions in QUESTIONS."""

from typing import Any, Unpack

import polars as pl

from desktop_app.api.keywords import DataSource, DateLike, FilePath, Names, collect_options, emit_warnings
from desktop_app.api.loading import LoadOptions
from desktop_app.loading.open_project import to_strings
from desktop_app.loading.run_question import run_question
from desktop_app.questions.answer import Answer


def _run_and_warn(name: str, parameters: dict[str, Any]) -> Answer:
    """Run the question `name` with an API function's `locals()`, and emit its warnings."""
    answer = run_question(name, **collect_options(name, parameters))
    emit_warnings(answer.warnings, depth=2)
    return answer


def spread(
    network: DataSource,
    *,
    start: Any = None,
    start_left: bool | None = None,
    beta: float | None = None,
    baseline: float | None = None,
    rounds: int | None = None,
    rule: str | None = None,
    runs: int | None = None,
    columns: Names | None = None,
    **loading: Unpack[LoadOptions],
) -> pl.DataFrame:
    """`id, baseline, risk`: everyone's risk after the last round, as a what-if.

    Under noisy-OR, p_i(t+1) = 1 − (1 − p_i⁰) ∏_j (1 − β w_ji p_j(t)).

    Args:
        network: Ties, call records or a project.
        start: The seed nodes: the ids or names of members who are assumed to churn.
        start_left: Whether every churner is a seed node.
        beta: The probability that churn passes along a tie of strength 1. Fitted if it can be.
        baseline: The risk of members without one of their own. By default, from the churn rate.
        rounds: The number of propagation rounds (6).
        rule: "noisy-or", "echo-free" or "simulated".
        runs: How many cascades the simulated rule averages (2,000).
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> risks = api.spread(api.sample("friends"), start="Alex", beta=0.4, baseline=0, rounds=1)
    >>> risks.filter(id="Bea")["risk"].round(2).item()
    0.38
    """
    return _run_and_warn("spread", locals()).table


def infer(
    network: DataSource,
    score_known: bool | None = None,
    *,
    method: str | None = None,
    use_strengths: bool | None = None,
    psi: str | None = None,
    columns: Names | None = None,
    **loading: Unpack[LoadOptions],
) -> pl.DataFrame:
    """`id, known, predicted, p_<class>…`: the unknown labels (Macskassy & Provost 2007).

    Args:
        network: Ties, call records or a project.
        score_known: Whether to score known members too; only for methods that end in "+none".
        method: "auto", "belief", "poisson", "flat", "flat-trees", or a pair such as "wvrn+relaxation".
        use_strengths: Whether a tie counts by its strength, or is just present.
        psi: For "belief", the compatibility matrix, as in "0.8,0.2;0.2,0.8". Else learnt.
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> table = api.infer(api.sample("bank"), method="wvrn+none")
    >>> table.filter(id="G")["p_churned"].round(2).item()
    0.6
    """
    return _run_and_warn("infer", locals()).table


def features(network: DataSource, *, use_strengths: bool | None = None, **loading: Unpack[LoadOptions]) -> pl.DataFrame:
    """The flat table of features. No member's own label leaks into their row.

    Args:
        network: Ties, call records or a project.
        use_strengths: Whether a tie counts by its strength, or is just present.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.features(api.sample("bank")).columns[:3]
    ['id', 'degree', 'triangles']
    """
    return _run_and_warn("features", locals()).table


def evaluate(
    network: DataSource,
    methods: Names | None = None,
    *,
    method: str | None = None,
    cutoff: DateLike | None = None,
    test: DataSource = None,
    test_members: DataSource = None,
    use_strengths: bool | None = None,
    design: str | None = None,
    hide: float | None = None,
    repeats: int | None = None,
    grid: bool | None = None,
    shuffle_labels: bool | None = None,
    value: str | None = None,
    clv: float | None = None,
    months: int | None = None,
    offer: float | None = None,
    contact: float | None = None,
    acceptance: float | None = None,
    **loading: Unpack[LoadOptions],
) -> tuple[pl.DataFrame, str]:
    """A row of figures for each method, with 95 % intervals, and the verdict.

    Args:
        network: Ties, call records or a project.
        methods: The methods to compare. The baselines are always included.
        method: One more method, as on the command line.
        cutoff: A date or period. Only earlier data is used for training.
        test: Another network to test on.
        test_members: That network's member table.
        use_strengths: Whether a tie counts by its strength, or is just present.
        design: "hide", "later", "other" or "split". By default, the best for the data.
        hide: The share of labels hidden in a repeat (0.3).
        repeats: How many different sets of labels are hidden (3).
        grid: Whether to try every classifier with every inference procedure.
        shuffle_labels: Whether to permute the labels, so that every method should score as chance does.
        value: The member column whose mean is a customer's value, or "none".
        clv: What each customer is worth, where no column says (200).
        months: How long a retained customer stays, where the value is a monthly or annual bill (6).
        offer: The cost of an offer that is taken (10).
        contact: The cost of a contact (1).
        acceptance: The share of churners whom the offer retains (0.3).
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> scores, verdict = api.evaluate(api.sample("alike"), ["belief"])
    >>> scores["method"].to_list()
    ['belief', 'prior', 'degree', 'no-network']
    """
    parameters = dict(locals())
    parameters["methods"] = to_strings(methods or ()) + to_strings(parameters.pop("method") or ())
    answer = _run_and_warn("evaluate", parameters)
    return answer.table, answer.summary


def forecast(
    network: DataSource,
    top: int | None = None,
    cutoff: DateLike | None = None,
    *,
    use_strengths: bool | None = None,
    columns: Names | None = None,
    **loading: Unpack[LoadOptions],
) -> pl.DataFrame:
    """`rank, id, risk, reasons`: the active and new lines, by churn risk within the forecast horizon.

    Args:
        network: Ties, call records or a project.
        top: How many members to rank; by default, everyone.
        cutoff: A date or period. Only earlier data is used for training.
        use_strengths: Whether a tie counts by its strength, or is just present.
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.forecast(api.sample("calls"), top=5).shape
    (5, 4)
    """
    return _run_and_warn("forecast", locals()).table


def fit(
    network: DataSource, *, cutoff: DateLike | None = None, rounds: int | None = None, **loading: Unpack[LoadOptions]
) -> pl.DataFrame:
    """`beta, beta_low, beta_high, baseline, churn_rate, finding, placebo_beta`: does churn spread along ties?

    It does if, after controls for accounts, communities and dates, a recently churned neighbour raises
    the risk more than one who churned long ago.

    Args:
        network: Ties, call records or a project.
        cutoff: A date or period. Only earlier data is used for training.
        rounds: The number of propagation rounds (6).
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.fit(api.sample("calls"))["finding"].item()
    'spreads'
    """
    return _run_and_warn("fit", locals()).table


def influence(
    network: DataSource,
    *,
    start: Any = None,
    start_left: bool | None = None,
    beta: float | None = None,
    baseline: float | None = None,
    rounds: int | None = None,
    rule: str | None = None,
    runs: int | None = None,
    top: int | None = None,
    baselines: str | None = None,
    columns: Names | None = None,
    **loading: Unpack[LoadOptions],
) -> pl.DataFrame:
    """`rank, id, influence`: the expected number of further churners if each member churns.

    Args:
        network: Ties, call records or a project.
        start: The seed nodes: the ids or names of members who are assumed to churn.
        start_left: Whether every churner is a seed node.
        beta: The probability that churn passes along a tie of strength 1. Fitted if it can be.
        baseline: The risk of members without one of their own. By default, from the churn rate.
        rounds: The number of propagation rounds (6).
        rule: "noisy-or", "echo-free" or "simulated".
        runs: How many cascades the simulated rule averages (2,000).
        top: How many members to rank.
        baselines: Where risk comes from: "forecast", "spread" (a what-if) or "auto".
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.influence(api.sample("friends"), top=2).columns
    ['rank', 'id', 'influence']
    """
    return _run_and_warn("influence", locals()).table


def retain(
    network: DataSource,
    *,
    start: Any = None,
    start_left: bool | None = None,
    beta: float | None = None,
    baseline: float | None = None,
    rounds: int | None = None,
    rule: str | None = None,
    runs: int | None = None,
    budget: int | None = None,
    exclude: Names | None = None,
    exclude_file: DataSource = None,
    obey_policy: bool | None = None,
    rest_contacted: bool | None = None,
    control: float | None = None,
    value: str | None = None,
    currency: str | None = None,
    clv: float | None = None,
    months: int | None = None,
    offer: float | None = None,
    contact: float | None = None,
    acceptance: float | None = None,
    baselines: str | None = None,
    columns: Names | None = None,
    force: bool | None = None,
    **loading: Unpack[LoadOptions],
) -> pl.DataFrame:
    """`rank, id, saved`: the members whose staying saves most, within a budget.

    Args:
        network: Ties, call records or a project.
        start: The seed nodes: the ids or names of members who are assumed to churn.
        start_left: Whether every churner is a seed node.
        beta: The probability that churn passes along a tie of strength 1. Fitted if it can be.
        baseline: The risk of members without one of their own. By default, from the churn rate.
        rounds: The number of propagation rounds (6).
        rule: "noisy-or", "echo-free" or "simulated".
        runs: How many cascades the simulated rule averages (2,000).
        budget: How many customers to contact. By default 10, or with a dated forecast the number that returns most.
        exclude: Columns in which any mark excludes a member, or conditions such as "plan=Prepaid".
        exclude_file: Files, or a data frame, of ids that may not be contacted. As with
            `exclude`, they add to a project's saved ones, unless one is "none".
        obey_policy: Whether do-not-contact and consent columns are obeyed (True).
        rest_contacted: Whether the last campaign's contacts are excluded (True).
        control: The share of those chosen who form the control group. One is proposed with an automatic `budget`.
        value: The member column with what each is worth, or "none". Guessed if not given.
        currency: The symbol or code of the values and costs, such as "EUR".
        clv: What each customer is worth, where no column says (200).
        months: How long a retained customer stays, where the value is a monthly or annual bill (6).
        offer: The cost of an offer that is taken (10).
        contact: The cost of a contact (1).
        acceptance: The share of churners whom the offer retains (0.3).
        baselines: Where risk comes from: "forecast", "spread" (a what-if) or "auto".
        columns: Member columns to put after `id`.
        force: Whether the result may change a saved campaign's groups, or replace a project (False).
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.retain(api.sample("friends"), start="Alex", budget=1)["id"].item()
    'Gita'
    """
    return _run_and_warn("retain", locals()).table


def contacts(
    network: DataSource,
    *,
    start: Any = None,
    start_left: bool | None = None,
    beta: float | None = None,
    baseline: float | None = None,
    rounds: int | None = None,
    rule: str | None = None,
    runs: int | None = None,
    budget: int | None = None,
    exclude: Names | None = None,
    exclude_file: DataSource = None,
    obey_policy: bool | None = None,
    rest_contacted: bool | None = None,
    control: float | None = None,
    value: str | None = None,
    currency: str | None = None,
    clv: float | None = None,
    months: int | None = None,
    offer: float | None = None,
    contact: float | None = None,
    acceptance: float | None = None,
    baselines: str | None = None,
    columns: Names | None = None,
    save: FilePath | None = None,
    force: bool | None = None,
    **loading: Unpack[LoadOptions],
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The customers that `retain` chooses, as a contact list with reasons, and the settings behind it.

    Args:
        network: Ties, call records or a project.
        start: The seed nodes: the ids or names of members who are assumed to churn.
        start_left: Whether every churner is a seed node.
        beta: The probability that churn passes along a tie of strength 1. Fitted if it can be.
        baseline: The risk of members without one of their own. By default, from the churn rate.
        rounds: The number of propagation rounds (6).
        rule: "noisy-or", "echo-free" or "simulated".
        runs: How many cascades the simulated rule averages (2,000).
        budget: How many customers to contact. By default 10, or with a dated forecast the number that returns most.
        exclude: Columns in which any mark excludes a member, or conditions such as "plan=Prepaid".
        exclude_file: Files, or a data frame, of ids that may not be contacted. As with
            `exclude`, they add to a project's saved ones, unless one is "none".
        obey_policy: Whether do-not-contact and consent columns are obeyed (True).
        rest_contacted: Whether the last campaign's contacts are excluded (True).
        control: The share of those chosen who form the control group. One is proposed with an automatic `budget`.
        value: The member column with what each is worth, or "none". Guessed if not given.
        currency: The symbol or code of the values and costs, such as "EUR".
        clv: What each customer is worth, where no column says (200).
        months: How long a retained customer stays, where the value is a monthly or annual bill (6).
        offer: The cost of an offer that is taken (10).
        contact: The cost of a contact (1).
        acceptance: The share of churners whom the offer retains (0.3).
        baselines: Where risk comes from: "forecast", "spread" (a what-if) or "auto".
        columns: Member columns to put after `id`.
        save: A .churnscope file to write, with this list as the project's campaign.
        force: Whether the result may change a saved campaign's groups, or replace a project (False).
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> table, settings = api.contacts(api.sample("calls"), budget=20)
    >>> len(table), settings["value"]
    (20, 'value')
    """
    answer = _run_and_warn("contacts", locals())
    return answer.table, answer.settings


def lines(
    network: DataSource, *, state: str | None = None, columns: Names | None = None, **loading: Unpack[LoadOptions]
) -> pl.DataFrame:
    """The customers who are dormant or under notice, whom the contact list leaves out.

    Args:
        network: Dated records or a project.
        state: One state, such as "dormant" or "under notice". By default, both of these.
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> "state" in api.lines(api.sample("calls"), state="dormant").columns
    True
    """
    return _run_and_warn("lines", locals()).table


def changes(
    network: DataSource, *, top: int | None = None, columns: Names | None = None, **loading: Unpack[LoadOptions]
) -> tuple[pl.DataFrame, str]:
    """`rank, id, risk, earlier_risk, change, reasons`, and how last month's forecast did.

    Args:
        network: A project to which a month has been added, or is now with `add` and `members`.
        top: How many members to rank (20).
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> import polars as pl
    >>> earlier = api.load(api.sample("calls"), until="2026-04-01")
    >>> call = {"from": "+999000000001", "to": "+999000000002", "time": "2026-04-02"}
    >>> table, verdict = api.changes(earlier, add=pl.DataFrame([call]), top=3)
    >>> len(table), verdict.startswith("The last forecast expected")
    (3, True)
    """
    answer = _run_and_warn("changes", locals())
    return answer.table, answer.summary


def measure(
    network: DataSource,
    *,
    list: DataSource = None,
    by: str | None = None,
    all: bool | None = None,
    value: str | None = None,
    currency: str | None = None,
    clv: float | None = None,
    months: int | None = None,
    offer: float | None = None,
    contact: float | None = None,
    **loading: Unpack[LoadOptions],
) -> tuple[pl.DataFrame, str]:
    """The size and churners of the treatment and control groups with the effect, and the verdict with the net return.

    Args:
        network: Data from after the campaign, or a project to which they have been added.
        list: The campaign's contact list, as a file or a table. By default, the project's last.
        by: "risk", "campaign" or a member column. The table then has a row for each `segment`.
        all: Whether to pool all of the project's earlier campaigns, stratified by campaign.
        value: The member column with what each is worth, or "none". Guessed if not given.
        currency: The symbol or code of the values and costs, such as "EUR".
        clv: What each customer is worth, where no column says (200).
        months: How long a retained customer stays, where the value is a monthly or annual bill (6).
        offer: The cost of an offer that was taken. By default, what the campaign was planned with.
        contact: The cost of a contact, likewise.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> import polars as pl
    >>> later = api.sample("calls")
    >>> sent = pl.DataFrame({"id": later.network.ids[:200], "arm": ["contact", "control"] * 100})
    >>> api.measure(later, list=sent)[1].startswith("Too small to tell")
    True
    """
    answer = _run_and_warn("measure", locals())
    return answer.table, f"{answer.summary} {answer.details[0]}"


def segments(
    network: DataSource,
    *,
    by: str | None = None,
    start: Any = None,
    start_left: bool | None = None,
    beta: float | None = None,
    baseline: float | None = None,
    rounds: int | None = None,
    rule: str | None = None,
    runs: int | None = None,
    value: str | None = None,
    currency: str | None = None,
    baselines: str | None = None,
    **loading: Unpack[LoadOptions],
) -> pl.DataFrame:
    """`segment, members, leavers, mean_risk, at_stake`, by descending revenue at risk.

    `at_stake` is risk × value, summed over the active customers. A numeric attribute is divided into bands.

    Args:
        network: Ties, call records or a project.
        by: A member attribute: "group", "label", "ties", or a column. By default, a business column.
        start: The seed nodes: the ids or names of members who are assumed to churn.
        start_left: Whether every churner is a seed node.
        beta: The probability that churn passes along a tie of strength 1. Fitted if it can be.
        baseline: The risk of members without one of their own. By default, from the churn rate.
        rounds: The number of propagation rounds (6).
        rule: "noisy-or", "echo-free" or "simulated".
        runs: How many cascades the simulated rule averages (2,000).
        value: The member column with what each is worth, or "none". Guessed if not given.
        currency: The symbol or code of the values and costs, such as "EUR".
        baselines: Where risk comes from: "forecast", "spread" (a what-if) or "auto".
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.segments(api.sample("karate"), by="label")["members"].sum()
    34
    """
    return _run_and_warn("segments", locals()).table


def groups(network: DataSource, *, columns: Names | None = None, **loading: Unpack[LoadOptions]) -> pl.DataFrame:
    """`id, group, circle`: each member's community and subcommunity, numbered from the largest.

    Args:
        network: Ties, call records or a project.
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.groups(api.sample("karate"))["group"].max()
    4
    """
    return _run_and_warn("groups", locals()).table


def layout(
    network: DataSource,
    *,
    layout: str | None = None,
    flip: bool | None = None,
    columns: Names | None = None,
    **loading: Unpack[LoadOptions],
) -> pl.DataFrame:
    """`id, x, y`: each member's position, with y pointing down. A project keeps its own, unless `layout` differs.

    Args:
        network: Ties, call records or a project.
        layout: "auto", "communities", "distance", "layered", "geographic" or "file".
        flip: Whether to turn the file's positions upside down.
        columns: Member columns to put after `id`.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.layout(api.sample("karate")).shape
    (34, 3)
    """
    return _run_and_warn("layout", locals()).table
