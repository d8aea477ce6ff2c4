"""The queries and edits of a retention campaign: its exclusions, contact list and measurement."""
