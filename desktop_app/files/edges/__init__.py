"""Readers of edge lists, call records and matrices, which `readers` joins with the node table."""
