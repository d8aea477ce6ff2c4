"""Presenters of the Act tab, one per retention question."""
