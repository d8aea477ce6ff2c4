"""The frozen app's icon, macOS property list and choice of shared libraries."""

from pathlib import Path

from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from desktop_app.assets import get_resource_path

# A PyInstaller table entry: destination name, source path and type code.
type TocEntry = tuple[str, str, str]

_ICON_PIXELS = 1024
_PROJECT_TYPE = "org.churnscope.project"
INFO_PLIST = {
    "CFBundleIdentifier": "org.churnscope.Churnscope",
    "CFBundleExecutable": "churnscope-window",
    "LSBackgroundOnly": False,
    "NSHighResolutionCapable": True,
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "Churnscope project",
            "CFBundleTypeRole": "Editor",
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [_PROJECT_TYPE],
        },
        {
            "CFBundleTypeName": "Network, table or lesson",
            "CFBundleTypeRole": "Viewer",
            "LSHandlerRank": "None",
            "LSItemContentTypes": ["public.data", "public.folder"],
        },
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": _PROJECT_TYPE,
            "UTTypeDescription": "Churnscope project",
            "UTTypeConformsTo": ["public.data", "public.content"],
            "UTTypeTagSpecification": {"public.filename-extension": ["churnscope"]},
        }
    ],
}


def write_icon(output_directory: Path) -> Path:
    """Render the application's icon as a PNG file, which PyInstaller converts to .ico or .icns; return its path."""
    image = QImage(_ICON_PIXELS, _ICON_PIXELS, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(get_resource_path("icons/churnscope.svg"))).render(painter)
    path = output_directory / "churnscope.png"
    image.save(str(path))
    return path


def prefer_python_libraries(binaries: list[TocEntry], library_directory: Path) -> list[TocEntry]:
    """Return `binaries`, with each library taken from the interpreter's `library_directory` if it is there.

    PyInstaller keeps one library of each name. If that is the system's older libexpat, which Qt's
    fontconfig links to, then pyexpat cannot load.
    """
    return [
        (name, str(library_directory / name), type_code)
        if type_code == "BINARY" and (library_directory / name).is_file()
        else (name, source_path, type_code)
        for name, source_path, type_code in binaries
    ]
