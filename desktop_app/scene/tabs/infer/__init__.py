"""Presenters of the Infer tab, one per family of node classification methods."""
