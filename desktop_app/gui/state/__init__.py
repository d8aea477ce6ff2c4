"""GUI state: the open project, its edit queue, background jobs and round playback."""
