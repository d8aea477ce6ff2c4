"""Interactive lessons: their steps, completion conditions and file format."""
