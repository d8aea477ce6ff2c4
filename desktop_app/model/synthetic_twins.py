"""Two synthetic operators with the same customers and edges, in only one of which churn spreads."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.synthetic import START_TIME

ACCOUNT_COLUMN = "account"
_CUSTOMER_COUNT = 3_000
_COMMUNITY_SIZE = 40
_ACCOUNT_SIZE = 2
_EDGES_PER_CUSTOMER = 2
_INTERNAL_EDGE_FRACTION = 0.9
_DAY_COUNT = 180
_DAILY_HAZARD = 0.0007
# In both: complaints multiply a customer's hazard, which gives a forecast something to learn.
_MEAN_COMPLAINTS = 0.8
_MAX_COMPLAINTS = 3
_HAZARD_RATIO_PER_COMPLAINT = 2.2
# Without contagion: the confounders.
_ACCOUNT_CLOSURE_PROBABILITY = 0.4
_MAX_CLOSURE_LAG_DAYS = 20
_OUTAGE_PROBABILITY = 0.3
_OUTAGE_DAYS = 30
_OUTAGE_DAILY_HAZARD = 0.009
# With contagion: the total hazard that a churner adds to each neighbour, and its time constant.
_CONTAGION_HAZARD = 0.14
_DECAY_DAYS = 10


def generate_twin_operator(is_contagious: bool, random_seed: int = 0) -> tuple[Network, FloatArray]:
    """Return the network, which does not depend on `is_contagious`, and churn timestamps (NaN if retained).

    Without contagion, neighbours still churn together: accounts close, and communities have outages.
    """
    rng = np.random.default_rng(random_seed)
    nodes = np.arange(_CUSTOMER_COUNT)
    community, account = nodes // _COMMUNITY_SIZE, nodes // _ACCOUNT_SIZE
    network = _generate_network(community, account, rng)
    adjacency = network.adjacency.to_matrix()
    has_outage = rng.random(community.max() + 1) < _OUTAGE_PROBABILITY
    outage_starts = np.where(has_outage, rng.uniform(0, _DAY_COUNT, len(has_outage)), np.inf)[community]
    hazard_ratio = _HAZARD_RATIO_PER_COMPLAINT ** network.columns["complaints"].to_numpy()
    hazard_ratio /= hazard_ratio.mean()
    churn_days = np.full(_CUSTOMER_COUNT, np.inf)
    excess_hazard: FloatArray = np.zeros(_CUSTOMER_COUNT)
    for day in range(_DAY_COUNT):
        hazard = hazard_ratio * (_DAILY_HAZARD + excess_hazard)
        is_churning = (churn_days > day) & (rng.random(_CUSTOMER_COUNT) < hazard)
        churn_days[is_churning] = day
        if is_contagious:
            excess_hazard += (_CONTAGION_HAZARD * (adjacency @ is_churning) - excess_hazard) / _DECAY_DAYS
        else:
            excess_hazard = _OUTAGE_DAILY_HAZARD * ((outage_starts <= day) & (day < outage_starts + _OUTAGE_DAYS))
            closes_account = is_churning & (rng.random(_CUSTOMER_COUNT) < _ACCOUNT_CLOSURE_PROBABILITY)
            is_closed = np.isin(account, account[closes_account]) & np.isinf(churn_days)
            churn_days[is_closed] = day + rng.integers(1, _MAX_CLOSURE_LAG_DAYS, is_closed.sum())
    return network, np.where(churn_days < _DAY_COUNT, START_TIME + churn_days * SECONDS_PER_DAY, np.nan)


def _generate_network(community: IndexArray, account: IndexArray, rng: np.random.Generator) -> Network:
    """Return a planted-partition network in which consecutive lines of an account are adjacent."""
    sources = np.repeat(np.arange(_CUSTOMER_COUNT), _EDGES_PER_CUSTOMER)
    targets = np.where(
        rng.random(len(sources)) < _INTERNAL_EDGE_FRACTION,
        community[sources] * _COMMUNITY_SIZE + rng.integers(_COMMUNITY_SIZE, size=len(sources)),
        rng.integers(_CUSTOMER_COUNT, size=len(sources)),
    )
    account_sources = np.flatnonzero(account[:-1] == account[1:])
    pairs = np.sort(np.c_[np.r_[sources, account_sources], np.r_[targets, account_sources + 1]])
    pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
    contract_ends = (START_TIME + rng.integers(730, size=int(account.max()) + 1) * SECONDS_PER_DAY).astype(np.int64)
    columns = pl.DataFrame(
        {
            ACCOUNT_COLUMN: "A" + pl.Series(account + 1).cast(pl.String),
            "contract_end": pl.from_epoch(pl.Series(contract_ends[account])).dt.strftime("%Y-%m-%d"),
            "complaints": np.minimum(rng.poisson(_MEAN_COMPLAINTS, _CUSTOMER_COUNT), _MAX_COMPLAINTS),
        }
    )
    ids = pl.Series("id", np.arange(_CUSTOMER_COUNT) + 1).cast(pl.String)
    return Network(ids, merge_rows(pairs[:, 0], pairs[:, 1], np.ones(len(pairs))), columns)
