"""The questions that the commands, the API and the GUI share. Each returns an Answer."""
