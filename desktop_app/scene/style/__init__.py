"""Colour themes, marker styles and legend entries."""
