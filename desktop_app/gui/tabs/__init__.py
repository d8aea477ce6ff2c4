"""The control panel and click handler of each tab, and the widgets that they share."""
