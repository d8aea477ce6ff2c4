"""Append a month of data to a project, and measure its campaign."""

import io
import re

import numpy as np
import polars as pl
import pytest
from scipy import stats

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.planning import get_value_column
from desktop_app.cli.main import main
from desktop_app.files.parsing.phones import find_id_indices
from desktop_app.loading.open_project import open_project
from desktop_app.model.retention.experiment import (
    ExperimentArm,
    TreatmentEffect,
    assign_control_group,
    compute_detectable_effect,
)
from desktop_app.project import edits, graph_edits
from tests.support.operator_simulation import OperatorSimulation

MULTI_STEP_ORDERS = ("table first", "calls first", "twice")


@pytest.fixture(scope="module")
def period_files(tmp_path_factory):
    simulation, directory = OperatorSimulation("own", 2, 2_000), tmp_path_factory.mktemp("months")
    return simulation.write_two_periods(directory)


def get_edge_set(project):
    graph = api.to_networkx(project)
    return {(*sorted((source, target)), round(weight, 9)) for source, target, weight in graph.edges(data="weight")}


@pytest.mark.parametrize(
    "order", ["together", *(pytest.param(order, marks=pytest.mark.soak) for order in MULTI_STEP_ORDERS)]
)
def test_appending_equals_a_single_import(period_files, order):
    early_calls, old_customers, late_calls, new_customers = period_files
    initial_project = api.load(early_calls, old_customers)
    steps = {
        "together": [{"add": late_calls, "members": new_customers}],
        "table first": [{"members": new_customers}, {"add": late_calls}],
        "calls first": [{"add": late_calls}, {"add": new_customers}],
        "twice": [{"add": [*late_calls, new_customers]}] * 2,
    }
    project = initial_project
    for step in steps[order]:
        project = api.load(project, **step)
    expected_project = api.load([*early_calls, *late_calls], new_customers)
    assert len(project.calls.records) == len(expected_project.calls.records)
    assert get_edge_set(project) == get_edge_set(expected_project)
    assert api.forecast(project).equals(api.forecast(expected_project))
    assert project.data_version == 1
    table, verdict = api.changes(project, top=30)
    joined = table.join(api.forecast(initial_project), "id", maintain_order="left")
    assert joined["earlier_risk"].equals(joined["risk_right"]) and len(joined) == 30
    assert table["change"].is_sorted(descending=True)
    assert f"expected {api.forecast(initial_project)['risk'].sum():,.0f} to churn" in verdict


def test_update_preserves_settings_layout_and_edits(period_files, tmp_path):
    early_calls, old_customers, late_calls, new_customers = period_files
    project = edits.ensure_layout(api.load(early_calls, old_customers, budget=77, half_life=20, exclude="ties>30"))
    active_node = int(np.flatnonzero(api.load([*early_calls, *late_calls], new_customers).labels.codes == 0)[0])
    project = graph_edits.rename_node(edits.set_label(project, active_node, 1), active_node, "Known to leave")
    project = edits.set_plan_inclusion(edits.move_node(project, 5, (1.0, 2.0)), active_node + 1, False)
    api.save(api.load(project, add=late_calls, members=new_customers), tmp_path / "later.churnscope")
    updated = api.load(tmp_path / "later.churnscope")
    assert (updated.act.budget, updated.call_options.half_life, updated.exclusion_rules) == (77, 20, ("ties>30",))
    assert updated.labels.has_churned[active_node] and updated.network.names[active_node] == "Known to leave"
    assert updated.dropped_from_plan.tolist() == [active_node + 1] and updated.required_layout.pinned == {5}
    node_indices = find_id_indices(project.network.ids, updated.network.ids, "BR")
    assert np.array_equal(updated.required_layout.xy[node_indices], project.required_layout.xy)
    assert np.isfinite(updated.required_layout.xy).all() and updated.service_numbers == ("1052",)


def test_update_preserves_column_roles_and_rejects_mismatched_inputs():
    edges = pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"]})
    table = pl.DataFrame({"id": ["a", "b", "c"], "churn": [0, 0, 0], "gone": [1, 0, 0]})
    project = api.load(edges, table, label="gone")
    new_table = pl.DataFrame({"id": ["d", "c", "b", "a"], "churn": 0, "gone": [0, 1, 0, 1]})
    assert api.load(project, new_table).labels.has_churned.tolist() == [True, False, True, False]
    contact_list = pl.DataFrame({"id": ["a", "b", "x"], "arm": ["contact", "control", "contact"]})
    with pytest.raises(api.InputError, match="1 of the 3 on the list, such as “x”"):
        api.measure(project, list=contact_list)
    with pytest.raises(api.InputError, match="only call records"):
        api.load(project, add=edges)


def test_two_month_campaign_through_the_cli(tmp_path, capsys):
    simulation = OperatorSimulation("own", 3, 4_000)
    project_path, list_path = str(tmp_path / "operator.churnscope"), tmp_path / "june.csv"
    simulation.write_files(tmp_path / "june", raw_format=True)
    flags = ["--budget", "700", "--control", "0.3", "--offer", "2", "--save", project_path]
    assert main(["contacts", str(tmp_path / "june"), *flags, "-o", str(list_path)]) == 0
    treatment = pl.read_csv(list_path)["id"]
    control = pl.read_csv(tmp_path / "june.control-do-not-call.csv")["id"]
    simulation.run_campaign(simulation.find_indices(treatment), acceptance=0.8)
    calls, customers = simulation.write_files(tmp_path / "july", raw_format=True)
    update_flags = ["--add", str(calls[-1]), "--members", str(customers), "--offer", "50"]
    assert (
        main(["contacts", project_path, *update_flags, "--save", project_path, "-o", str(tmp_path / "july.csv")]) == 0
    )
    assert not set(pl.read_csv(tmp_path / "july.csv")["id"]) & set(treatment)
    churn_counts = [simulation.has_churned[simulation.find_indices(arm_ids)].sum() for arm_ids in (treatment, control)]
    # The design has about 90 % power, so the verdict is checked against Newcombe's interval of the realised counts.
    treated, untreated = map(stats.binomtest, churn_counts, (700, 300), strict=True)
    lower_bound = (untreated.statistic - treated.statistic) - np.hypot(
        untreated.statistic - untreated.proportion_ci(method="wilson").low,
        treated.proportion_ci(method="wilson").high - treated.statistic,
    )
    assert untreated.statistic > treated.statistic
    for source in ([project_path], [str(tmp_path / "july"), "--list", str(list_path)]):
        capsys.readouterr()
        assert main(["measure", *source]) == 0
        stdout, stderr = capsys.readouterr()
        result = pl.read_csv(io.StringIO(stdout))
        assert result.row(0)[:4] == (700, churn_counts[0], 300, churn_counts[1])
        assert result["effect_low"][0] == pytest.approx(lower_bound, abs=1e-6)
        assert ("It worked." if lower_bound > 0 else "Too small to tell.") in stderr
    assert f"cost {700 + 2 * (700 - churn_counts[0]):,}:" in api.measure(project_path)[1]
    assert f"cost {700 + 3 * (700 - churn_counts[0]):,}:" in api.measure(project_path, offer=3)[1]


def test_profit_is_not_reported_before_the_horizon(tmp_path):
    simulation, project_path = OperatorSimulation("own", 3, 3_000), tmp_path / "operator.churnscope"
    api.contacts(api.load(*simulation.write_files(tmp_path)), budget=700, control=0.3, save=project_path)
    simulation.run_campaign([], acceptance=0, day_count=6)
    calls, customers = simulation.write_files(tmp_path)
    assert "Only 6 of the 30 days" in api.measure(project_path, add=calls, members=customers)[1]


def test_uplift_interval_matches_newcombe():
    """Check Newcombe's first example (Statistics in Medicine 17, 1998) and the Wilson interval."""
    assert TreatmentEffect(ExperimentArm(80, 48), ExperimentArm(70, 56)).confidence_interval == pytest.approx(
        (0.0524, 0.3339), abs=5e-5
    )
    lower_margin, upper_margin = ExperimentArm(50, 3).wilson_margins
    wilson = stats.binomtest(3, 50).proportion_ci(method="wilson")
    assert (0.06 - lower_margin, 0.06 + upper_margin) == pytest.approx((wilson.low, wilson.high))


@pytest.mark.parametrize("acceptance", [0, 0.3])
def test_uplift_interval_has_nominal_coverage_and_power(acceptance):
    rng = np.random.default_rng(0)
    risk = np.sort(rng.beta(3, 17, 1_000))[::-1]

    def simulate_effects(acceptance_rate):
        for _ in range(1_000):
            is_control = assign_control_group(rng.random(len(risk)), 200)
            has_churned = rng.random(len(risk)) < risk * np.where(is_control, 1, 1 - acceptance_rate)
            yield TreatmentEffect(
                ExperimentArm(800, has_churned[~is_control].sum()), ExperimentArm(200, has_churned[is_control].sum())
            )

    low, high = np.array([effect.confidence_interval for effect in simulate_effects(acceptance)]).T
    true_uplift = acceptance * risk.mean()
    assert 0.93 < ((low <= true_uplift) & (true_uplift <= high)).mean() < 0.975
    detectable_acceptance = compute_detectable_effect(risk.mean(), 800, 200) / risk.mean()
    assert np.mean([effect.confidence_interval[0] > 0 for effect in simulate_effects(detectable_acceptance)]) > 0.78


def read_undated_labels(path):
    table = pl.read_csv(path, infer_schema=False)
    has_churned = pl.col("deactivation_date").is_not_null()
    return table.with_columns(churn=has_churned).drop("deactivation_date")


def test_forecast_rejects_a_node_table_older_than_the_calls(period_files):
    early_calls, old_customers, late_calls, _ = period_files
    project = api.load([*early_calls, *late_calls], old_customers)
    for question in (api.forecast, api.contacts, api.evaluate):
        with pytest.raises(api.InputError, match="older than the calls"):
            question(project)
    assert len(api.spread(project)) and len(api.forecast(project, cutoff="2026-06-01"))


def test_monthly_churn_dates_are_not_treated_as_stale(period_files):
    early_calls, _, late_calls, customers = period_files
    first_of_month = pl.col("deactivation_date").str.slice(0, 8) + "01"
    monthly_table = pl.read_csv(customers, infer_schema=False).with_columns(first_of_month)
    assert len(api.forecast([*early_calls, *late_calls], members=monthly_table))


@pytest.mark.parametrize("table_first", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_undated_labels_and_calls_form_one_update_in_either_order(period_files, table_first):
    early_calls, old_customers, late_calls, new_customers = period_files
    initial_project = api.load(early_calls, read_undated_labels(old_customers))
    if table_first:
        project = api.load(api.load(initial_project, read_undated_labels(new_customers)), add=late_calls)
    else:
        with pytest.raises(api.InputError, match="older than the calls"):
            api.contacts(partial_update := api.load(initial_project, add=late_calls))
        project = api.load(partial_update, read_undated_labels(new_customers))
    assert project.data_version == 1
    forecast = api.forecast(initial_project)
    nodes = project.network.find_node_indices(forecast["id"])
    assert project.previous_risk[nodes] == pytest.approx(forecast["risk"].to_numpy())
    # The review omits the few lines that prove to have gone before the forecast.
    expected_count = int(re.search(r"expected (\d+) to churn", api.changes(project)[1])[1])
    assert abs(expected_count - forecast["risk"].sum()) < 1


def test_update_preserves_missing_opt_outs_and_rejects_missing_churners(period_files):
    early_calls, old_customers, late_calls, new_customers = period_files
    initial_project, table = (api.load(early_calls, old_customers), pl.read_csv(new_customers, infer_schema=False))
    project = api.load(initial_project, table.drop("do_not_contact").reverse(), add=late_calls)
    contact_list, _ = api.contacts(project, budget=300, baselines="spread")
    assert not set(contact_list["id"]) & set(table.filter(do_not_contact="Y")["msisdn"])
    with pytest.raises(api.InputError, match="new member table"):
        api.load(initial_project, table.filter(pl.col("deactivation_date").is_null()), add=late_calls)


def test_missing_month_gives_a_warning(period_files):
    early_calls, customers, *_ = period_files
    with pytest.warns(api.ChurnscopeWarning, match="no records from 2026-03-01 to 2026-03-31"):
        api.load(early_calls[:2] + early_calls[3:], customers)


def load_with_value_columns(project=None, **columns):
    network = project or pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": ["2026-01-01", "2026-01-02"]})
    return open_project(network, pl.DataFrame({"id": ["a", "b", "c"], **columns}))


def test_update_keeps_the_detected_value_column(tmp_path):
    project = load_with_value_columns(ARPU=[10, 25, 30]).project
    for _ in range(2):
        updated = load_with_value_columns(project, ARPU=[10, 25, 35], CLV=[500, 900, 100])
        assert not any("customer value" in warning for warning in updated.warnings)
        api.save(updated.project, tmp_path / "updated.churnscope")
        project = api.load(tmp_path / "updated.churnscope")
        assert get_value_column(Analysis(project)) == "ARPU"


@pytest.mark.parametrize(
    ("old_columns", "new_columns", "expected_warning"),
    [
        ({"ARPU": [10, 25, 30]}, {"ARPU": [None] * 3}, "to 200 for everyone. “ARPU” cannot be used: it is empty"),
        ({"ARPU": [10, 25, 30]}, {"CLV": [5, 9, 1]}, "to “CLV”. “ARPU” cannot be used: it is missing"),
        ({"age": [20, 45, 30]}, {"CLV": [5, 9, 1]}, "from 200 for everyone to “CLV”"),
    ],
)
def test_update_warns_when_the_value_column_changes(old_columns, new_columns, expected_warning):
    updated = load_with_value_columns(load_with_value_columns(**old_columns).project, **new_columns)
    assert expected_warning in " ".join(updated.warnings)
