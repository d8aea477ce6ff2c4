"""The immutable project state, the view state, and pure edits that return a new project."""
