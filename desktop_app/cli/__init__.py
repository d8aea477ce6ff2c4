"""The command line: a thin layer over the functions that the GUI and the API use."""
