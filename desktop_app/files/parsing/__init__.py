"""Parsers for columns of text cells: numbers, dates, phone numbers and ids, and type detection."""
