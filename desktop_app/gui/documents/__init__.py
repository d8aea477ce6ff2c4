"""Creating, opening, importing, saving and recovering projects."""
