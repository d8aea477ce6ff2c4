"""Evaluation of inference methods on held-out labels: designs, metrics, profit and homophily."""
