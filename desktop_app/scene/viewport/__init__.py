"""Camera-dependent results: culling, level of detail, hit testing and text label placement."""
