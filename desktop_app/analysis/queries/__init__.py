"""The queries, one module for each feature."""
