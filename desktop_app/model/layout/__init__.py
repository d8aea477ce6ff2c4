"""Graph layout: two-dimensional positions for nodes."""
