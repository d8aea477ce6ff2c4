"""Paint frames and charts with QPainter. The screen and every export share this code."""
