"""Convert analysis results and a View to plain data that `render` paints. No Qt imports."""
