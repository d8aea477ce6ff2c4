"""The test of whether churn spreads along edges, with its controls and placebo."""
