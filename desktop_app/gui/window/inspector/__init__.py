"""The inspector in the side panel: the network's statistics, or one node's columns and neighbours."""
