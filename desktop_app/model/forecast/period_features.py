"""The features of lines at one cut-off: their columns, dates, account, calls and neighbours."""

import numpy as np

from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray, divide_or_default
from desktop_app.model.forecast.call_features import CallFeatures
from desktop_app.model.forecast.call_history import TICKS_PER_HORIZON, TICKS_PER_LAG
from desktop_app.model.forecast.dataset import FeatureBlock, FeatureFamily, encode_column_blocks
from desktop_app.model.forecast.date_features import build_date_blocks, get_date_key
from desktop_app.model.forecast.periods import CustomerPeriods
from desktop_app.model.forecast.temporal_adjacency import TemporalAdjacency
from desktop_app.model.lifecycle.states import LineState

_RECENT_WINDOW_TICKS = (TICKS_PER_HORIZON // 3, 2 * TICKS_PER_HORIZON // 3, 3 * TICKS_PER_HORIZON // 2)
_DIFFUSION_STEPS = 3
_CALL_STATISTICS = ("recency", "recent_calls", "horizon_calls", "typical_rate", "total_calls")
_CALL_FAMILIES = (FeatureFamily.USAGE, FeatureFamily.TENURE, FeatureFamily.NEIGHBOUR_USAGE, FeatureFamily.DEGREE)


def build_features(
    periods: CustomerPeriods, lag: int, nodes: IndexArray
) -> tuple[list[FeatureBlock], dict[str, Array]]:
    """Return the feature blocks of `nodes` at `lag`, and the raw statistics that reasons quote."""
    adjacency, cutoff_tick = periods.adjacency, lag * TICKS_PER_LAG
    is_observed, is_churned, recent_masks = _find_known_churners(periods, lag)
    indicators = np.column_stack([np.ones_like(is_churned), is_churned, *recent_masks]).astype(np.float32)
    degree, churned_counts, *recent_counts = adjacency.sum_neighbours(cutoff_tick, nodes, indicators)
    blocks, raw_statistics = _build_column_blocks(periods, lag, nodes)
    raw_statistics |= {"degree": degree, "churned": churned_counts, "recently_churned": recent_counts[-1]}
    blocks.insert(0, FeatureBlock(FeatureFamily.DEGREE, [np.log1p(degree)]))
    if not periods.has_short_coverage:
        features = list(np.log1p(recent_counts))
        if not periods.uses_inactivity:
            features += _compute_churn_ratios(adjacency, cutoff_tick, nodes, is_observed, is_churned)
        blocks.insert(0, FeatureBlock(FeatureFamily.CHURNED_NEIGHBOURS, features))
    if periods.averaged_columns is not None:
        totals = adjacency.sum_neighbours(cutoff_tick, nodes, periods.averaged_columns)
        # One pseudo-neighbour at the overall mean shrinks the means of lines with few neighbours.
        blocks.append(
            FeatureBlock(FeatureFamily.NEIGHBOUR_COLUMNS, list(totals[1:] / (totals[0] + 1)), is_additive=True)
        )
    if (account_codes := periods.timeline.lines.account_codes) is not None:
        account_block, account_statistics = _build_account_block(periods, lag, nodes, account_codes[periods.id_order])
        blocks.append(account_block)
        raw_statistics |= account_statistics
    if periods.history:
        activity = CallFeatures(periods.history, nodes, lag, np.mean(recent_masks, axis=0, dtype=np.float32))
        if not periods.has_short_coverage and not periods.uses_inactivity:
            blocks.append(FeatureBlock(FeatureFamily.CHURNED_NEIGHBOURS, [np.log1p(activity.churner_calls)]))
        blocks.append(FeatureBlock(FeatureFamily.USAGE, activity.build_usage_features()))
        blocks.append(FeatureBlock(FeatureFamily.TENURE, activity.build_tenure_features()))
        blocks.append(FeatureBlock(FeatureFamily.NEIGHBOUR_USAGE, activity.build_neighbour_features()))
        raw_statistics |= {name: getattr(activity, name) for name in _CALL_STATISTICS}
        if not periods.uses_inactivity:
            raw_statistics["is_new"] = is_new = periods.find_states(lag).mask(LineState.NEW)[nodes]
            blocks = _impute_call_features(blocks, is_new)
    return blocks, raw_statistics


def _find_known_churners(periods: CustomerPeriods, lag: int) -> tuple[BoolArray, BoolArray, list[BoolArray]]:
    """Return masks of the nodes that, at `lag`, were observed, had churned, and had churned in 3 recent windows."""
    if periods.uses_inactivity:
        assert periods.history is not None, "history is None, but churn is defined by inactivity"
        is_observed = periods.is_tracked & periods.has_outgoing_calls(lag)
        last_ticks = periods.history.find_last_ticks(counts_incoming=False)[lag].astype(np.int32)
        elapsed_ticks = last_ticks - lag * TICKS_PER_LAG - periods.inactivity_ticks
        is_churned = is_observed & (elapsed_ticks >= 0)
        return is_observed, is_churned, [is_churned & (elapsed_ticks < width * TICKS_PER_LAG) for width in (1, 2, 3)]
    # Churn with a bookkeeping lag counts from when the silence revealed it.
    elapsed_ticks = periods.churn_ticks - lag * TICKS_PER_LAG - periods.label_tick_range[0]
    is_churned = periods.is_tracked & (elapsed_ticks >= 0) & ~periods.is_ignored
    return periods.is_tracked, is_churned, [is_churned & (elapsed_ticks < ticks) for ticks in _RECENT_WINDOW_TICKS]


def _compute_churn_ratios(
    adjacency: TemporalAdjacency, cutoff_tick: int, nodes: IndexArray, is_observed: BoolArray, is_churned: BoolArray
) -> list[FloatArray]:
    """Return log churn rates in the neighbourhoods of `nodes`, at 1 to _DIFFUSION_STEPS + 1 hops.

    Rates are relative to the overall rate, because churners accumulate over time.
    """
    pairs = np.stack([is_observed, is_churned], axis=1, dtype=np.float32)
    observed, churned = adjacency.sum_neighbours(cutoff_tick, nodes, pairs)
    pairs, (observed_total, churned_total) = adjacency.diffuse_pairs(cutoff_tick, pairs)
    overall_rate = (churned_total + 1) / (observed_total + 2)
    log_ratios = [np.log((churned + 1) / (overall_rate * observed + 1))]
    for step in range(_DIFFUSION_STEPS):
        if step:
            pairs, _ = adjacency.diffuse_pairs(cutoff_tick, pairs)
        observed, churned = adjacency.sum_neighbours(cutoff_tick, nodes, pairs)
        log_ratios.append(np.log(divide_or_default(churned, overall_rate * observed, 1.0) + 0.25))
    return log_ratios


def _build_column_blocks(
    periods: CustomerPeriods, lag: int, nodes: IndexArray
) -> tuple[list[FeatureBlock], dict[str, Array]]:
    """Return the blocks of the columns and dates of `nodes` at `lag`, and each date as days from the cut-off."""
    timeline = periods.timeline
    table, dates = periods.find_column_values(lag, nodes)
    if table is None:
        blocks = [block.select_rows(nodes) for block in periods.column_blocks]
    else:
        blocks = encode_column_blocks(table, periods.column_encoder)
    offsets = {name: (times - periods.get_cutoff_time(lag)) / timeline.horizon for name, times in dates.items()}
    blocks += [block for name, values in offsets.items() for block in build_date_blocks(name, values)]
    return blocks, {get_date_key(name): values * timeline.horizon_days for name, values in offsets.items()}


def _build_account_block(
    periods: CustomerPeriods, lag: int, nodes: IndexArray, account_codes: IndexArray
) -> tuple[FeatureBlock, dict[str, Array]]:
    """Return the block of the lines that share an account with each of `nodes`, and its raw statistics."""
    states = periods.find_states(lag)
    elapsed_ticks = periods.churn_ticks - lag * TICKS_PER_LAG
    is_recent = (elapsed_ticks >= 0) & (elapsed_ticks < TICKS_PER_HORIZON // 4) & states.mask(LineState.CHURNED)
    is_recent &= not periods.has_short_coverage and not periods.uses_inactivity
    line_counts, churned_counts = (
        np.bincount(account_codes[is_counted], minlength=len(account_codes))[account_codes[nodes]]
        for is_counted in (states.is_at_risk, is_recent)
    )
    block = FeatureBlock(FeatureFamily.ACCOUNT, [np.log(line_counts), np.log1p(churned_counts)])
    return block, {"account_lines": line_counts, "account_churned": churned_counts}


def _impute_call_features(blocks: list[FeatureBlock], is_new: BoolArray) -> list[FeatureBlock]:
    """Give the lines `is_new` the other lines' mean call features, so that their silence says nothing."""
    if is_new.all() or not is_new.any():
        return blocks
    return [
        FeatureBlock(block.family, [np.where(is_new, values[~is_new].mean(), values) for values in block.features])
        if block.family in _CALL_FAMILIES
        else block
        for block in blocks
    ]
