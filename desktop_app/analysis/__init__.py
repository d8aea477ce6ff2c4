"""Cached queries on a project, and the node attributes that are built on them."""
