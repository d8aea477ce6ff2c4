"""Creates projects from files, in-memory data and samples, and updates them with new data."""
