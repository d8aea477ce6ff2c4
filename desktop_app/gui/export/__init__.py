"""Export of images, tables, networks and reports from the window."""
