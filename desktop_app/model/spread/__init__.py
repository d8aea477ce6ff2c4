"""Propagation of churn risk along edges, and the influence and explanations derived from it."""
