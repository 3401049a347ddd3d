"""The one graph reader: edge lists, adjacency tables, graph files and graphs in memory."""

from finitum_networks.graphs.listing import Listing
from finitum_networks.graphs.network import Network, is_directed, pair_keys, read_network
from finitum_networks.graphs.nodes import NodeTable, read_nodes
from finitum_networks.graphs.source import NetworkSource
from finitum_networks.graphs.tabular import SOURCE, TARGET

__all__ = [
    "SOURCE",
    "TARGET",
    "Listing",
    "Network",
    "NetworkSource",
    "NodeTable",
    "is_directed",
    "pair_keys",
    "read_network",
    "read_nodes",
]
