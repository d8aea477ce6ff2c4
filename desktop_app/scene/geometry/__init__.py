"""Coordinate transforms, the visible subgraph, selection geometry and rasterisation."""
