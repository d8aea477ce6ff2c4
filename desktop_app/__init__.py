"""Churnscope: when one customer leaves, who feels it? See `desktop_app.api` for scripting."""

__version__ = "0.2.0"
