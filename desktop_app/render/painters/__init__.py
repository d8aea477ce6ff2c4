"""QPainter routines for nodes, edges, the community map, legends and text."""
