"""Visual encoding: map node attributes and class labels to markers, and build their legend."""
