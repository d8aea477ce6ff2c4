"""Presenters of the Spread tab: propagation, scenario comparison and playback of the records."""
