"""Camera-independent descriptions of network pictures and charts."""
