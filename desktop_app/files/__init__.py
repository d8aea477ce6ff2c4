"""File import and export. The entry point for import is `readers.import_network.read_network`."""
