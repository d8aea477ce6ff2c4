"""The parts of the frozen app that can be checked without building it."""

import os
import plistlib
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

from desktop_app.storage import project_file

ROOT = Path(__file__).parents[2]
# PyInstaller sets sys.frozen, and compiles modules with relative file names.
_FROZEN_KERNEL_SCRIPT = """import sys, numba.core.caching, types
from desktop_app.model.core.kernel import compiled_kernel
numba.core.caching.AppDirs = lambda **_: types.SimpleNamespace(user_cache_dir=sys.argv[1])
sys.frozen = True
exec(compile("def add_one(value): return value + 1", "package/module.py", "exec"))
kernel = compiled_kernel(add_one)
print(kernel(1), len(kernel._compiled.stats.cache_hits))"""


def load_script(name):
    return runpy.run_path(str(ROOT / "packaging" / f"{name}.py"))


def test_frozen_kernel_cache_is_shared_by_working_directories(tmp_path):
    def run_kernel(directory_name):
        (directory := tmp_path / directory_name).mkdir()
        command = [sys.executable, "-c", _FROZEN_KERNEL_SCRIPT, tmp_path / "cache"]
        return subprocess.check_output(command, cwd=directory, env=os.environ | {"PYTHONPATH": str(ROOT)}, text=True)

    assert [run_kernel("first"), run_kernel("second")] == ["2 0\n", "2 1\n"]


def test_notices_have_the_qt_and_font_licences_without_dpkg(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    text = load_script("notices")["write_notices"](tmp_path, ["libexpat.so.1"]).read_text("utf-8")
    qt_text, _, font_text = text.partition("\nInter\n=====\n")
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in qt_text and "17. Interpretation of Sections 15 and 16" in qt_text
    stix_text, _, dejavu_text = font_text.partition("STIX Two Math\n")[2].partition("DejaVu Sans\n")
    assert "The STIX Fonts Project Authors" in stix_text and "PERMISSION & CONDITIONS" in stix_text
    assert "Bitstream Vera Fonts Copyright" in dejavu_text


def test_interpreter_library_replaces_the_system_library(tmp_path):
    (tmp_path / "libexpat.so.1").touch()
    binaries = [(name, f"/lib/{name}", "BINARY") for name in ("libexpat.so.1", "libfontconfig.so.1")]
    expected = [("libexpat.so.1", str(tmp_path / "libexpat.so.1"), "BINARY"), binaries[1]]
    assert load_script("bundle")["prefer_python_libraries"](binaries, tmp_path) == expected


def test_icon_is_rendered_with_transparent_corners(tmp_path):
    with Image.open(load_script("bundle")["write_icon"](tmp_path)) as image:
        assert (image.getpixel((0, 0)), image.getpixel((24 * 16, 34 * 16))) == ((0, 0, 0, 0), (0xFF, 0x5C, 0x85, 255))


def test_property_list_claims_the_project_suffix():
    properties = plistlib.loads(plistlib.dumps(load_script("bundle")["INFO_PLIST"]))
    (declaration,) = properties["UTExportedTypeDeclarations"]
    assert declaration["UTTypeTagSpecification"]["public.filename-extension"] == [project_file.SUFFIX[1:]]
    assert properties["CFBundleDocumentTypes"][0]["LSItemContentTypes"] == [declaration["UTTypeIdentifier"]]


def test_library_check_imports_no_module_that_needs_a_recent_python():
    script = (
        "import sys, desktop_app.qt_libraries; print(*sorted(name for name in sys.modules if 'desktop_app' in name))"
    )
    modules = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=ROOT, text=True).split()
    assert modules == ["desktop_app", "desktop_app.qt_libraries"]
