"""Retention campaigns: selection of customers, spillover, and measurement against a control group."""
