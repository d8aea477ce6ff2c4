"""The Spread tab: risk propagation from seed nodes."""
