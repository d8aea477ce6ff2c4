"""Line charts, bar charts and heat maps as pyqtgraph items."""
