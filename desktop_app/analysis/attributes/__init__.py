"""Node attributes: their registry, categories, conditions and privacy rules."""
