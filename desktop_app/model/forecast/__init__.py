"""Churn forecasting from dated records."""
