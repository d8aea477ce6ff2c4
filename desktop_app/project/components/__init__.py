"""The base dataclasses of Project, one for each feature."""
