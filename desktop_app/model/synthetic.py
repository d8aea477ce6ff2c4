"""Generators of synthetic networks and call records. No real customer data is used."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.model.calls.records import RECORD_DTYPE, CallRecords
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.options import Options, option
from desktop_app.model.core.progress import track_progress
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, parse_timestamp
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels

START_TIME = parse_timestamp("2026-01-01")
_INTERNAL_EDGE_FRACTION = 0.93
_SECONDS_PER_WEEK = 7 * SECONDS_PER_DAY


@dataclass(frozen=True)
class CommunityOptions(Options):
    """Parameters of `generate_community_network`."""

    members: int = option(1_000, "Members", "How many members.", 2, limits.NODES.maximum)
    ties_each: float = option(5.0, "Ties per member", "Ties divided by members.", 1, 100)
    communities: int = option(0, "Communities", "0 chooses a number to suit the size.", 0, 10_000)
    alike: float = option(0.85, "Ties within a label", "Low values make opposites attract.", 0, 1, percent=True)


@dataclass(frozen=True)
class CallSampleOptions(Options):
    """Parameters of `generate_call_records`."""

    members: int = option(2_000, "Customers", "How many customers.", 20, 1_000_000)
    days: int = option(180, "Days", "How long the records run.", 14, 730)
    calls_a_day: float = option(0.6, "Calls a day", "For the average customer.", 0.05, 10)
    network_effect: float = option(
        0.35,
        "Network part of churn",
        "The chance that a churner takes a close contact along within two months. At 0, churn is purely individual.",
        0,
        1,
        percent=True,
    )


def generate_community_network(options: CommunityOptions, random_seed: int = 0) -> tuple[Network, Labels]:
    """Generate a labelled, degree-corrected planted-partition network.

    Degrees are heavy-tailed, ids are shuffled, and the column `community` holds the planted partition.
    """
    rng = np.random.default_rng(random_seed)
    node_count = options.members
    edge_count = int(node_count * options.ties_each)
    limits.EDGES.check_count(edge_count)
    community_count = options.communities or max(round(0.8 * node_count ** (1 / 3)), 1)
    community = rng.integers(community_count, size=node_count)
    churn_probability = np.where(community % 2, 0.25, 0.6) if options.alike > 0.5 else 0.5
    has_churned = rng.random(node_count) < churn_probability
    sampler = _NodeSampler(2 * community + has_churned, np.minimum(rng.pareto(2.5, node_count) + 1, node_count**0.5))
    sources, targets = [], []
    for start in track_progress(range(0, edge_count, 1_000_000), "Generating"):
        rows = np.arange(start, min(start + 1_000_000, edge_count))
        # Every node is the source of one edge; the other sources are sampled by popularity.
        source = np.where(rows < node_count, rows % node_count, sampler.sample_nodes(rng.random(len(rows))))
        is_internal = rng.random(len(rows)) < _INTERNAL_EDGE_FRACTION
        target_community = np.where(is_internal, community[source], rng.integers(community_count, size=len(rows)))
        target_label = has_churned[source] ^ (rng.random(len(rows)) >= options.alike)
        sources.append(source.astype(np.int32))
        targets.append(
            sampler.sample_in_blocks(2 * target_community + target_label, rng.random(len(rows))).astype(np.int32)
        )
    weights = rng.integers(20, 101, edge_count) / 100
    edges = merge_rows(np.concatenate(sources), np.concatenate(targets), weights)
    ids = pl.Series("id", rng.permutation(node_count) + 1).cast(pl.String)
    return Network(ids, edges, pl.DataFrame({"community": community + 1})), Labels.from_churn_flags(has_churned)


class _NodeSampler:
    """Inverse-CDF sampling of nodes in proportion to popularity, overall or within a block."""

    def __init__(self, blocks: IndexArray, popularity: FloatArray) -> None:
        self._order = np.argsort(blocks, kind="stable")
        self._cumulative = np.cumsum(popularity[self._order])
        self._block_totals = np.bincount(blocks, popularity, blocks.max() + 1)

    def sample_nodes(self, draws: FloatArray) -> IndexArray:
        """Map each of the uniform `draws` in [0, 1) to a node."""
        return self._invert_cdf(draws * self._cumulative[-1])

    def sample_in_blocks(self, blocks: IndexArray, draws: FloatArray) -> IndexArray:
        """Map each of the uniform `draws` in [0, 1) to a node of the corresponding block."""
        blocks = np.minimum(blocks, len(self._block_totals) - 1)
        return self._invert_cdf(np.cumsum(self._block_totals)[blocks] - draws * self._block_totals[blocks])

    def _invert_cdf(self, cumulative_weights: FloatArray) -> IndexArray:
        return self._order[np.minimum(np.searchsorted(self._cumulative, cumulative_weights), len(self._order) - 1)]


def generate_call_records(options: CallSampleOptions, random_seed: int = 0) -> tuple[Network, CallRecords, FloatArray]:
    """Generate the true customer network, its call records, and churn timestamps (NaN if retained)."""
    limits.CALLS.check_count(int(options.members * options.days * options.calls_a_day))
    rng = np.random.default_rng(random_seed)
    node_count = options.members
    network, _ = generate_community_network(CommunityOptions(node_count, ties_each=3.0, alike=0.5), random_seed)
    columns = pl.DataFrame(
        {
            "plan": rng.choice(["prepaid", "monthly", "annual"], node_count, p=[0.45, 0.35, 0.2]),
            "complaints": rng.poisson(0.6, node_count),
            "value": np.round(rng.lognormal(5.2, 0.45, node_count), 2),
        }
    )
    log_hazard_ratio = 0.5 * columns["complaints"] + np.where(columns["plan"] == "prepaid", 0.6, 0)
    churn_times = _simulate_churn_times(network, 0.002 * np.exp(log_hazard_ratio.to_numpy()), options, rng)
    # The country code 999 is unassigned, so none of these phone numbers is real.
    ids = "+" + pl.Series(999_000_000_000 + rng.permutation(node_count)).cast(pl.String)
    calls = _simulate_calls(network, churn_times, options, rng)
    churn_times[churn_times >= START_TIME + options.days * SECONDS_PER_DAY] = np.nan
    return Network(ids.alias("id"), network.edges, columns), calls, churn_times


def _simulate_churn_times(
    network: Network, base_hazard: FloatArray, options: CallSampleOptions, rng: np.random.Generator
) -> FloatArray:
    """Return each node's churn timestamp, or NaN, simulated week by week.

    The weekly hazard is `base_hazard` plus a term for each neighbour that churned in the last 8 weeks.
    """
    weight_matrix = network.adjacency.to_matrix(network.adjacency.incoming)
    churn_times = np.full(network.size, np.nan)
    # Simulate past the end of the records, so that call rates also decline in the last weeks.
    for week_start in START_TIME + _SECONDS_PER_WEEK * np.arange(options.days // 7 + 4):
        recent_churn = (churn_times >= week_start - 8 * _SECONDS_PER_WEEK).astype(float)
        hazard = base_hazard + options.network_effect / 8 * (weight_matrix @ recent_churn)
        is_churning = np.isnan(churn_times) & (rng.random(network.size) < hazard)
        churn_times[is_churning] = week_start + SECONDS_PER_DAY * rng.integers(7, size=is_churning.sum())
    return churn_times


def _simulate_calls(
    network: Network, churn_times: FloatArray, options: CallSampleOptions, rng: np.random.Generator
) -> CallRecords:
    """Simulate Poisson call counts per day, with callees sampled by edge weight.

    A churner stops calling at its churn time: abruptly, or in half the cases over three weeks.
    """
    adjacency = network.adjacency
    node_count = network.size
    daily_rate = options.calls_a_day * rng.lognormal(-0.125, 0.5, node_count)
    daily_rate[adjacency.degree == 0] = 0
    cumulative = np.concatenate([[0], np.cumsum(adjacency.outgoing)])
    end_times = np.nan_to_num(churn_times, nan=np.inf)
    decline_seconds = np.where(rng.random(node_count) < 0.5, 3 * _SECONDS_PER_WEEK, 1.0)
    daily_records = []
    for day_start in track_progress(START_TIME + SECONDS_PER_DAY * np.arange(options.days), "Generating calls"):
        rate_factor = np.clip(divide_or_default(end_times - day_start, decline_seconds), 0, 1)
        callers = np.repeat(np.arange(node_count), rng.poisson(daily_rate * rate_factor))
        low, high = cumulative[adjacency.indptr[callers]], cumulative[adjacency.indptr[callers + 1]]
        entries = np.searchsorted(cumulative, rng.uniform(low, high), "right") - 1
        records = np.empty(len(callers), RECORD_DTYPE)
        records["caller"] = callers
        records["callee"] = adjacency.neighbours[entries]
        records["time"] = day_start + rng.integers(int(SECONDS_PER_DAY), size=len(callers))
        records["duration"] = np.ceil(rng.lognormal(4.3, 1.0, len(callers)))
        daily_records.append(records[np.argsort(records["time"], kind="stable")])
    return CallRecords(np.concatenate(daily_records), has_durations=True)
