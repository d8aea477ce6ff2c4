"""The import entry points, and the readers of node tables and exclusion lists."""
