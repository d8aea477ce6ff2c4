"""Layout algorithms, each of which maps a graph to an array of positions."""
