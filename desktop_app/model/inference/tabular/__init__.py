"""Per-node feature tables and the scikit-learn models that are fitted to them."""
