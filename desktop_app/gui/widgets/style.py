"""The Qt palette, style sheet and icons for a Theme."""

from string import Template

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPalette, QPixmap, QPolygonF
from PySide6.QtWidgets import QApplication

from desktop_app.assets import get_resource_path
from desktop_app.render.export.writers import open_painter
from desktop_app.render.painters.primitives import get_pen
from desktop_app.scene.style.theme import DARK, LIGHT, Theme, blend_colours

_ColourRole = QPalette.ColorRole
_ICON_POLYGONS: dict[str, list[list[tuple[float, float]]]] = {
    "start": [[(3, 3), (3, 13)], [(13, 3), (6, 8), (13, 13)]],
    "back": [[(10, 3), (5, 8)], [(5, 8), (10, 13)]],
    "play": [[(5, 2.5), (13, 8), (5, 13.5)]],
    "pause": [[(5, 3), (5, 13), (4.5, 13), (4.5, 3)], [(11, 3), (11, 13), (11.5, 13), (11.5, 3)]],
    "up": [[(4, 10), (8, 6)], [(8, 6), (12, 10)]],
    "down": [[(4, 6), (8, 10)], [(8, 10), (12, 6)]],
    "forward": [[(6, 3), (11, 8)], [(11, 8), (6, 13)]],
}


def get_system_theme() -> Theme:
    return DARK if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT


def apply_theme(theme: Theme, ui_scale: float) -> None:
    """Set the application's palette and style sheet from `theme`, with fonts scaled by `ui_scale`."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    palette = QPalette(QColor(theme.field), QColor(theme.panel))
    roles_by_colour = {
        theme.text: (_ColourRole.WindowText, _ColourRole.Text, _ColourRole.ButtonText),
        theme.muted: (_ColourRole.PlaceholderText,),
        theme.accent: (_ColourRole.Highlight, _ColourRole.Link, _ColourRole.Accent),
        theme.choose_text_colour(theme.accent): (_ColourRole.HighlightedText,),
    }
    for colour, roles in roles_by_colour.items():
        for role in roles:
            palette.setColor(role, QColor(colour))
    palette.setColor(_ColourRole.Base, QColor(theme.field))
    style_sheet = Template(get_resource_path("window.qss").read_text("utf-8")).safe_substitute(
        vars(theme),
        size=f"{round(13 * ui_scale)}px",
        small=f"{round(12 * ui_scale)}px",
        wash=blend_colours(theme.field, theme.accent, 0.13),
        alarm=blend_colours(theme.panel, theme.bands[2][0], 0.2),
        on_accent=theme.choose_text_colour(theme.accent),
        icons=get_resource_path("icons").as_posix(),
    )
    if style_sheet != app.styleSheet():
        # Replacing a style sheet directly restyles each widget once for every ancestor.
        app.setStyleSheet("")
        app.setPalette(palette)
        app.setStyleSheet(style_sheet)


def create_icon(name: str, colour: str) -> QIcon:
    """Draw the playback or arrow icon `name` in `colour`."""
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with open_painter(pixmap, 4) as painter:
        painter.setPen(get_pen(colour, 1.8))
        painter.setBrush(QColor(colour))
        for vertices in _ICON_POLYGONS[name]:
            painter.drawPolygon(QPolygonF([QPointF(*vertex) for vertex in vertices]))
    return QIcon(pixmap)
