"""Read-only descriptions of a project: summaries, formatted values, search and unsaved changes."""
