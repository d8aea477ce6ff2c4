"""Relational classifiers and collective inference, which propagate labels along edges."""
