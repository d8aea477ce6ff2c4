"""The `spread`, `layout` and `groups` questions."""

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.graph import get_communities
from desktop_app.analysis.queries.spread import get_observed_churn_rate, get_run, resolve_spread_options
from desktop_app.model.spread.cascade import compute_standard_error
from desktop_app.project import edits
from desktop_app.project.inspection.formatting import WHAT_IF_CAVEAT, describe_spread_options
from desktop_app.questions.answer import Answer, describe_settings
from desktop_app.questions.saturation import collect_saturation_notes

_MAX_LISTED_SEED_NODES = 20


def describe_spread_basis(analysis: Analysis) -> str:
    """Describe where β and the baseline come from."""
    contagion = None if "beta" in analysis.project.explicit_settings else get_contagion_fit(analysis)
    if contagion is None or contagion.spread_beta is None:
        basis = WHAT_IF_CAVEAT
    else:
        basis = f"A what-if under the fitted β ({contagion.verdict.value})."
    if churn_rate := get_observed_churn_rate(analysis):
        basis += f" The baseline matches the {churn_rate:.1%} of customers who churned in the latest forecast horizon."
    return basis


def describe_scenario_settings(analysis: Analysis) -> dict[str, str]:
    project = analysis.project
    seed_ids = project.network.ids.gather(project.seed_nodes[:_MAX_LISTED_SEED_NODES]).to_list()
    if len(project.seed_nodes) > _MAX_LISTED_SEED_NODES:
        seed_ids.append("…")
    return {
        "kind": describe_spread_basis(analysis),
        "spread": describe_spread_options(resolve_spread_options(analysis)),
        "starting members": ", ".join(seed_ids),
    }


def answer_spread(analysis: Analysis) -> Answer:
    """Return each node's baseline and final risk, with standard errors for the simulated rule."""
    run = get_run(analysis)
    risk = run.history[-1]
    table = {"id": analysis.project.network.ids, "baseline": run.scenario.initial_risk, "risk": risk}
    if run.rule == "simulated":
        table["standard_error"] = compute_standard_error(risk, run.scenario.run_count)
    settings = describe_scenario_settings(analysis)
    summary = f"{settings['spread']}. {settings['kind']}"
    return Answer(
        pl.DataFrame(table), describe_settings(analysis.project, settings), summary, collect_saturation_notes(analysis)
    )


def answer_layout(analysis: Analysis) -> Answer:
    """Return each node's position, computing a layout if the project has none."""
    project = edits.ensure_layout(analysis.project)
    x, y = project.required_layout.xy.T.astype(float)
    table = pl.DataFrame({"id": project.network.ids, "x": x, "y": y})
    return Answer(table, describe_settings(project, {}))


def answer_communities(analysis: Analysis) -> Answer:
    """Return each node's Louvain community and subcommunity, numbered from 1; null for an off-net number."""
    project = analysis.project
    communities = get_communities(analysis)
    partitions = {"group": communities.community, "circle": communities.subcommunity}
    columns = {name: pl.Series(codes + 1).scatter(project.non_customers, None) for name, codes in partitions.items()}
    community_count, subcommunity_count = (numbers.drop_nulls().n_unique() for numbers in columns.values())
    summary = (
        f"{community_count:,} {'community' if community_count == 1 else 'communities'} and {subcommunity_count:,} "
        f"{'subcommunity' if subcommunity_count == 1 else 'subcommunities'}, "
        f"with modularity {communities.modularity:.3f}."
    )
    table = pl.DataFrame({"id": project.network.ids} | columns)
    return Answer(table, describe_settings(project, {}), summary)
