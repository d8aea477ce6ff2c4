"""The Act tab: forecasts, retention campaigns and their measurement."""
