"""The note that the baseline alone saturates the network, so that the seed nodes add little."""

import math

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_epidemic_threshold
from desktop_app.analysis.queries.signal import get_signal
from desktop_app.analysis.queries.spread import get_baseline_run, get_run
from desktop_app.model.core.text import format_count
from desktop_app.model.spread.rules import SpreadRun
from desktop_app.project.inspection.formatting import format_percent

# The network is saturated if the baseline alone churns this fraction of the nodes that can churn.
_SATURATED_FRACTION = 0.5
# The signal's region is saturated if the seed nodes add less than this fraction of the total signal.
_MIN_ADDED_FRACTION = 0.25


def _count_susceptible_nodes(run: SpreadRun) -> int:
    return run.scenario.network.size - len(run.scenario.retained)


def collect_saturation_notes(analysis: Analysis) -> tuple[str, ...]:
    """Return the saturation note, if any, for a command's output.

    The note needs two more runs. They are skipped below the epidemic threshold, unless most nodes churn.
    """
    if not len(analysis.project.seed_nodes):
        return ()
    run = get_run(analysis)
    is_minority = run.expected_churners[-1] < _SATURATED_FRACTION * _count_susceptible_nodes(run)
    if is_minority and run.scenario.beta <= get_epidemic_threshold(analysis):
        return ()
    return (note,) if (note := describe_baseline_saturation(analysis)) else ()


def describe_baseline_saturation(analysis: Analysis) -> str:
    """Return the final churners with and without the seed nodes if the baseline saturates; otherwise ""."""
    if not len(seed_nodes := analysis.project.seed_nodes):
        return ""
    run, baseline_run = get_run(analysis), get_baseline_run(analysis)
    total, baseline_total = run.expected_churners[-1], baseline_run.expected_churners[-1]
    node_count = _count_susceptible_nodes(run)
    added = total - baseline_total
    if baseline_total >= _SATURATED_FRACTION * node_count:
        effect = "saturates the network"
    elif added >= _MIN_ADDED_FRACTION * get_signal(analysis).run.expected_churners[-1]:
        return ""
    elif run.scenario.beta > get_epidemic_threshold(analysis):
        effect = "saturates the signal's reach"
    else:
        seed_risk = format_percent(float(baseline_run.history[-1][seed_nodes].mean()))
        effect = f"puts the {'starters' if len(seed_nodes) > 1 else 'starter'} at {seed_risk} risk"
    precision = 0 if added >= 10 else 1 if added >= 0.1 or math.isclose(total, baseline_total) else 2
    population = format_count(node_count, "active member" if len(run.scenario.retained) else "member")
    return (
        f"The baseline alone {effect}: of {population}, "
        f"{baseline_total:,.{precision}f} are expected to churn without the signal, and {total:,.{precision}f} with it."
    )
