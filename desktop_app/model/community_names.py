"""Display names for communities: a number, and a distinctive attribute value or else the hub."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.graph.communities import Communities
from desktop_app.model.graph.network import Network
from desktop_app.model.identifiers import is_identifying_node_column

_MIN_FRACTION = 0.6
_MIN_LIFT = 2
_MIN_NODES = 10
_MAX_COLUMNS = 10
_MIN_VALUE_LENGTH = 2


def build_community_names(
    network: Network, communities: Communities, columns: tuple[str, ...], use_node_names: bool = True
) -> pl.Series:
    """Return one name per community, such as "3 · Lisbon".

    The name is a dominant value of one of the text `columns`. Failing that, it is the hub's name if
    `use_node_names` is set, and otherwise the number alone.
    """
    community_count = int(communities.community.max(initial=-1)) + 1
    numbers = pl.int_range(1, community_count + 1, eager=True).cast(pl.String)
    hub_names = network.names.gather(find_hubs(network, communities.community))
    # Shorten a phone number to its last digits; prefix a numeric name to separate it from the community's number.
    hub_names = hub_names.str.replace(r"^[-+\d ]{4,}(\d{4})$", "…$1").str.replace(r"^[\d…]", "hub $0")
    text_columns = [network.columns[name] for name in columns if network.columns[name].dtype == pl.String]
    dominant_values = [
        _find_dominant_values(column, communities.community, community_count)
        for column in text_columns[:_MAX_COLUMNS]
        if use_node_names or not is_identifying_node_column(network, column.name)
    ]
    descriptions = pl.coalesce(*map(pl.lit, dominant_values), pl.lit(hub_names if use_node_names else None, pl.String))
    return pl.select(pl.coalesce(pl.lit(numbers) + " · " + descriptions, "Community " + pl.lit(numbers))).to_series()


def find_hubs(network: Network, community: IndexArray) -> IndexArray:
    """Return the highest-degree node of each community; the lowest id wins among equals."""
    sort_keys = network.adjacency.degree.astype(np.int64) * network.size + (network.size - 1 - network.id_rank)
    max_keys = np.zeros(community.max(initial=-1) + 1, np.int64)
    np.maximum.at(max_keys, community, sort_keys)
    return network.id_order[network.size - 1 - max_keys % max(network.size, 1)]


def _find_dominant_values(column: pl.Series, community: IndexArray, community_count: int) -> pl.Series:
    """Return, per community, the `column` value that is both frequent and over-represented, or null.

    A one-letter code describes nothing without its column, so it is never returned.
    """
    value_counts = (
        pl.DataFrame({"community": community, "value": column}).drop_nulls().group_by("community", "value").len()
    )
    node_count = pl.col("len")
    fraction = node_count / node_count.sum().over("community")
    overall_fraction = node_count.sum().over("value") / node_count.sum()
    dominant = value_counts.filter(
        fraction >= _MIN_FRACTION,
        fraction >= _MIN_LIFT * overall_fraction,
        node_count >= _MIN_NODES,
        pl.col("value").str.len_chars() >= _MIN_VALUE_LENGTH,
    )
    nulls = pl.repeat(None, community_count, dtype=pl.String, eager=True)
    return nulls.scatter(dominant["community"], dominant["value"])
