"""The Evaluate tab: comparison of methods on held-out labels."""
