"""The graph: edge list, CSR adjacency, connected components, coarsening and communities."""
