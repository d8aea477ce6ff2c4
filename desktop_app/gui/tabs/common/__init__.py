"""Widgets shared by several tabs, and the context that every panel receives."""
