"""The customers' subnetwork, from which communities and layout are computed. Off-net numbers would blur both."""

import numpy as np

from desktop_app.model.core.arrays import BoolArray, IndexArray, copy_with_values, freeze_array, memoise_weakly
from desktop_app.model.graph.communities import Communities, detect_communities
from desktop_app.model.graph.network import Network


def build_customer_mask(node_count: int, non_customers: IndexArray) -> BoolArray:
    return copy_with_values(np.ones(node_count, bool), non_customers, False)


@memoise_weakly
def _get_subnetwork_cache(network: Network) -> dict[bytes, Network]:
    return {}


def extract_customer_network(network: Network, non_customers: IndexArray) -> Network:
    """Return the subgraph without `non_customers`, in index order; `network` itself if there are none.

    Equal arguments give the same object, so that results that are memoised per network are shared.
    """
    if not len(non_customers):
        return network
    cache, key = _get_subnetwork_cache(network), non_customers.tobytes()
    if key not in cache:
        customers = np.flatnonzero(build_customer_mask(network.size, non_customers))
        cache.setdefault(key, network.extract_subgraph(customers))
    return cache[key]


def detect_customer_communities(network: Network, non_customers: IndexArray) -> Communities:
    """Return the customers' communities. Each of `non_customers` is a singleton, numbered after them."""
    communities = detect_communities(extract_customer_network(network, non_customers))
    if not len(non_customers):
        return communities
    is_customer = build_customer_mask(network.size, non_customers)

    def append_singletons(partition: IndexArray) -> IndexArray:
        extended = np.empty(network.size, np.int32)
        extended[is_customer] = partition
        extended[network.select_in_id_order(~is_customer)] = (
            partition.max(initial=-1) + 1 + np.arange(len(non_customers))
        )
        return freeze_array(extended)

    return Communities(
        append_singletons(communities.community), append_singletons(communities.subcommunity), communities.modularity
    )
