"""Detection of characters that no installed font has, which Qt draws as boxes."""

import unicodedata

from PySide6.QtGui import QTextLayout

from desktop_app.project.state import Project
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.figure_options import FigureOptions

_MAX_CHECKED_NAMES = 10_000
_MISSING_GLYPH_INDEX = 0


def describe_missing_glyphs(project: Project, options: FigureOptions) -> list[str]:
    """Return a warning if the title, caption or node names of a figure have a character without a glyph."""
    texts = [options.caption, (options.heading or project.title) if options.title else ""]
    if options.names:
        names = project.network.names
        texts += names.filter(names.str.contains(r"[^\x00-\x7f]")).head(_MAX_CHECKED_NAMES).to_list()
    # Control characters are replaced before drawing, and format characters have no glyph.
    characters = sorted(
        character for character in set("".join(texts)) if unicodedata.category(character) not in ("Cc", "Cf")
    )
    if missing := next((character for character in characters if not _has_glyph(character)), None):
        return [
            f"No installed font has “{missing}” (U+{ord(missing):04X}), which is drawn as a box. "
            "Install a font for its script, such as Noto Sans, or write an .svg file."
        ]
    return []


def _has_glyph(character: str) -> bool:
    """Return whether the bundled font or any fallback font has a glyph for `character`."""
    layout = QTextLayout(character, TextStyle(13).font)
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    return all(_MISSING_GLYPH_INDEX not in run.glyphIndexes() for run in layout.glyphRuns())
