"""Lay out figures and the PDF report, and write them to files."""
