"""Searching for, selecting and editing nodes."""
