"""The sections of the PDF report, which `scene/report_content.py` puts in order."""
