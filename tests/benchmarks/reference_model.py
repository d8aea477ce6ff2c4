"""An untuned reference forecast of which active senders are inactive in the next horizon."""

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SECONDS_PER_DAY = 86_400


def compute_features(source, target, time, node_count, cutoff, horizon):
    """Return the senders active at `cutoff`, and their features, named family_detail."""
    is_before_cutoff = time < cutoff
    source, target, age = (
        source[is_before_cutoff],
        target[is_before_cutoff],
        (cutoff - time[is_before_cutoff]) / horizon,
    )

    def sum_by_node(nodes, weights):
        return np.bincount(nodes, weights, node_count)

    def reduce_age_by_node(ufunc, initial_value, nodes):
        result = np.full(node_count, initial_value, float)
        ufunc.at(result, nodes, age)
        return result

    recency = reduce_age_by_node(np.minimum, 20, source)
    table = {
        "base_recency": 10 * recency,
        "base_heard": 10 * reduce_age_by_node(np.minimum, 20, target),
        "base_tenure": 10
        * np.maximum(reduce_age_by_node(np.maximum, 0, source), reduce_age_by_node(np.maximum, 0, target)),
        "base_sent": sum_by_node(source, age <= 1),
        "base_latest": sum_by_node(source, age <= 0.25),
        "base_ever": sum_by_node(source, None),
        "base_received": sum_by_node(target, age <= 1),
    }
    # Count non-empty time bins rather than events, so that a burst counts once.
    nodes, time_bin = np.divmod(np.unique(source * 2**32 + (age * 30).astype(np.int64)), 2**32)
    table["base_regularity"] = sum_by_node(nodes, time_bin < 30)
    for half_life in (0.1, 0.3, 1, 3, 10):
        table[f"slices_{half_life}"] = sum_by_node(nodes, 0.5 ** (time_bin / 30 / half_life))
    nodes, time_bin = np.divmod(np.unique(source * 2**32 + (age * 2).astype(np.int64)), 2**32)
    table["slices_halves"] = sum_by_node(nodes, time_bin < 16)
    table["slices_share"] = 10 * table["slices_halves"] / np.minimum(table["base_tenure"] / 5 + 1, 16)
    for half_life in (0.1, 0.5, 3):
        table[f"decayed_sent_{half_life}"] = sum_by_node(source, 0.5 ** (age / half_life))
        table[f"decayed_received_{half_life}"] = sum_by_node(target, 0.5 ** (age / half_life))
    adjacency = sparse.csr_array((0.5**age, (source, target)), (node_count, node_count))
    symmetric_adjacency = (adjacency + adjacency.T).sqrt()
    total = symmetric_adjacency.sum(axis=1) + 1e-9
    table["contacts_out"] = adjacency.minimum(1).sum(axis=1)
    table["contacts_mutual"] = adjacency.minimum(adjacency.T).minimum(1).sum(axis=1)
    table["contacts_active"] = 10 * (symmetric_adjacency @ (recency <= 0.5)) / total
    table["contacts_busy"] = symmetric_adjacency @ np.log1p(table["slices_0.3"]) / total
    active = np.flatnonzero(recency <= 1)
    return active, {name: np.log1p(column[active]) for name, column in table.items()}


def predict_risk(events, cutoff, horizon, max_cutoff_count=24, half_life=4.0):
    """Return {id: risk}, trained at up to `max_cutoff_count` earlier cutoffs half a horizon apart.

    `events` is (source, target, Unix seconds), as three arrays or a three-column table. `cutoff` is
    in Unix seconds, `horizon` in days and `half_life` in horizons.
    """
    source, target, time = np.asarray(events).T if hasattr(events, "columns") else events
    is_before_cutoff = time < cutoff
    ids, codes = np.unique(np.concatenate([source[is_before_cutoff], target[is_before_cutoff]]), return_inverse=True)
    (source, target), time, horizon = (
        codes.reshape(2, -1),
        time[is_before_cutoff].astype(float),
        horizon * SECONDS_PER_DAY,
    )

    def build_matrix(timestamp):
        active, table = compute_features(source, target, time, len(ids), timestamp, horizon)
        return active, np.column_stack(list(table.values()))

    rows, targets, weights = [], [], []
    for lag in 1 + np.arange(max_cutoff_count) / 2:
        training_cutoff = cutoff - lag * horizon
        if training_cutoff <= time.min() + (horizon / 2 if rows else 0):
            break
        active, table = build_matrix(training_cutoff)
        rows.append(table)
        targets.append(~np.isin(active, source[(time >= training_cutoff) & (time < training_cutoff + horizon)]))
        weights.append(np.full(len(active), 0.5 ** ((lag - 1) / half_life)))
    x, y, sample_weights = map(np.concatenate, (rows, targets, weights))
    linear = make_pipeline(StandardScaler(), LogisticRegression(alpha=20, max_iter=500))
    linear.fit(x, y, logisticregression__sample_weight=sample_weights)
    trees = HistGradientBoostingClassifier(
        max_iter=120,
        learning_rate=0.04,
        max_depth=3,
        min_samples_leaf=30,
        l2_regularization=10,
        max_features=0.4,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    ).fit(x, y, sample_weight=sample_weights)
    active, table = build_matrix(cutoff)
    predictions = [model.predict_proba(table)[:, 1] for model in (linear, trees)]
    return dict(zip(ids[active].tolist(), np.mean(predictions, axis=0).tolist(), strict=True))
