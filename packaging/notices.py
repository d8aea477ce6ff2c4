"""Gathers the licences of everything inside the frozen app into one file."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from ziafont import Font

from desktop_app.assets import get_resource_path

NOTICES_NAME = "THIRD-PARTY-NOTICES.txt"
_QT_NOTICE = """Copyright The Qt Company Ltd. and other contributors.

Qt and Qt for Python are used under the GNU LGPL, version 3, which supplements the GNU GPL, version 3.
Both texts follow. The libraries are separate files in the app's PySide6 directory, and may be replaced.
Their source is at https://download.qt.io/, and the licences of the code that they include are at
https://doc.qt.io/qt-6/licenses-used-in-qt.html."""
# Qt's wheels contain no licence text.
_QT_LICENCE_PATHS = [Path(__file__).with_name("licences") / f"{name}.txt" for name in ("LGPL-3.0", "GPL-3.0")]


def _find_dependencies(distribution_name: str) -> set[str]:
    """Return the names of the transitive dependencies of `distribution_name`, without extras."""
    requirements = map(Requirement, distribution(distribution_name).requires or ())
    direct_names = {
        requirement.name
        for requirement in requirements
        if not requirement.marker or requirement.marker.evaluate({"extra": ""})
    }
    return {distribution(name).name for name in direct_names}.union(*map(_find_dependencies, direct_names))


def _iter_package_licences() -> Iterator[tuple[str, str]]:
    """Yield the title and licence text of each Python dependency."""
    for package in map(distribution, sorted(_find_dependencies("churnscope"), key=str.lower)):
        licence_name = package.metadata.json.get("license_expression") or package.metadata.json.get("license")
        texts = [
            Path(file.locate()).read_text("utf-8", "replace")
            for file in package.files or ()
            if re.match(r"(?i)licen[cs]e|copying|notice", file.name)
            if file.suffix not in (".py", ".pyc")
        ]
        yield f"{package.name} {package.version}", "\n\n".join(texts or [str(licence_name)])


def _iter_font_licences() -> Iterator[tuple[str, str]]:
    """Yield the title and licence text of the interface font, and of the fonts that typeset formulas."""
    inter_licence = get_resource_path("fonts/LICENSE.txt").read_text("utf-8")
    yield "Inter", inter_licence
    open_font_licence = inter_licence[inter_licence.index("PREAMBLE") :]
    for file in (file for name in ("ziamath", "ziafont") for file in distribution(name).files or ()):
        if file.suffix in (".ttf", ".otf"):
            names = Font(str(file.locate())).info.names
            # A font under the Open Font License names it, but does not embed its text.
            terms = [open_font_licence] if "Open Font License" in names.license else []
            yield names.family, "\n\n".join([names.copyright.strip(), names.license, *terms])


def _iter_system_licences(binary_names: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the title and licence text of the Debian package of each library in `binary_names`.

    The common licences that those texts refer to follow.
    """
    patterns = [f"/*/{name}" for name in binary_names if re.fullmatch(r"lib[^/]*\.so[^/]*", name)]
    if not patterns or not shutil.which("dpkg"):
        return
    dpkg_output = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True).stdout
    for package in sorted({line.partition(":")[0] for line in dpkg_output.splitlines()}):
        if (notice := Path("/usr/share/doc", package, "copyright")).exists():
            yield package, notice.read_text("utf-8", "replace")
    for name in ("LGPL-2.1", "GPL-2", "Apache-2.0"):
        yield name, Path("/usr/share/common-licenses", name).read_text("utf-8")


def write_notices(output_directory: Path, binary_names: list[str]) -> Path:
    """Write the notices of an app with the libraries `binary_names` to `output_directory`; return the file's path."""
    licence_paths = (Path(directory, "LICENSE.txt") for directory in (sysconfig.get_path("stdlib"), sys.base_prefix))
    python_licence = next((path.read_text("utf-8") for path in licence_paths if path.exists()), "PSF-2.0")
    sections = [
        ("Qt", _QT_NOTICE),
        *((path.stem, path.read_text("utf-8")) for path in _QT_LICENCE_PATHS),
        ("Python", python_licence),
        *_iter_font_licences(),
        *_iter_package_licences(),
        *_iter_system_licences(binary_names),
    ]
    text = "\n\n".join(f"{title}\n{'=' * len(title)}\n\n{body}" for title, body in sections)
    path = output_directory / NOTICES_NAME
    path.write_text(text, "utf-8")
    return path
