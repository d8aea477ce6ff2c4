"""The interactive network view, with its filter bar, legend, formula and timeline."""
