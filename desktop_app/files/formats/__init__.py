"""Readers and writers for graph file formats: GraphML, GEXF, GML, Pajek and plain lists."""
