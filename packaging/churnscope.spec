"""The PyInstaller specification: a console and a windowed executable that share one directory of libraries."""

import sys
import sysconfig
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules

# freeze.py runs this file, so its directory is on sys.path.
from bundle import INFO_PLIST, prefer_python_libraries, write_icon
from desktop_app import __version__
from notices import write_notices

ROOT = Path(CONF["specpath"]).parent
WORK_DIRECTORY = Path(CONF["workpath"])
# Packages that load data or modules by name, which PyInstaller's static analysis misses.
COLLECTED_PACKAGES = ("ziamath", "ziafont", "latex2mathml", "chardet", "clevercsv", "phonenumbers")
# Optional imports of our libraries. readline and igraph are also under the GPL.
EXCLUDED_MODULES = ["readline", "igraph", "tkinter", "pandas", "matplotlib", "pytest", "mypy", "IPython"]

analysis = Analysis(
    [ROOT / "desktop_app" / "__main__.py", ROOT / "desktop_app" / "cli" / "windowed.py"],
    pathex=[str(ROOT)],
    datas=[
        *((str(ROOT / name), f"desktop_app/{name}") for name in ("resources", "docs")),
        *(entry for package in COLLECTED_PACKAGES for entry in collect_data_files(package)),
    ],
    hiddenimports=[name for package in ("desktop_app", *COLLECTED_PACKAGES) for name in collect_submodules(package)],
    excludes=EXCLUDED_MODULES,
)
binaries = analysis.binaries
if sys.platform == "linux":
    binaries = prefer_python_libraries(binaries, Path(sysconfig.get_config_var("LIBDIR")))
# The notices are collected as data, since adding a file later would invalidate the macOS signature.
notices_path = write_notices(WORK_DIRECTORY, [name for name, _, _ in binaries])
icon_path = str(write_icon(WORK_DIRECTORY))
module_archive = PYZ(analysis.pure)


def create_executable(name, excluded_script, has_console):
    scripts = [entry for entry in analysis.scripts if entry[0] != excluded_script]
    icon = None if sys.platform == "linux" else icon_path
    return EXE(module_archive, scripts, name=name, console=has_console, icon=icon, exclude_binaries=True)


app_directory = COLLECT(
    create_executable("churnscope", excluded_script="windowed", has_console=True),
    create_executable("churnscope-window", excluded_script="__main__", has_console=False),
    binaries,
    analysis.datas,
    [(notices_path.name, str(notices_path), "DATA")],
    name="churnscope",
)
# This does nothing outside macOS.
BUNDLE(app_directory, name="Churnscope.app", icon=icon_path, version=__version__, info_plist=INFO_PLIST)
