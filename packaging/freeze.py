"""Builds the PyInstaller one-directory app in dist/churnscope for the current platform, and runs its commands."""

import shutil
import subprocess
import sys
from pathlib import Path

import PyInstaller.__main__
from notices import NOTICES_NAME

ROOT = Path(__file__).resolve().parents[1]
APP_DIRECTORY = ROOT / "dist" / "churnscope"
EXECUTABLE_PATHS = {
    "win32": APP_DIRECTORY / "churnscope.exe",
    "darwin": APP_DIRECTORY.parent / "Churnscope.app" / "Contents" / "MacOS" / "churnscope",
}


def build_app() -> None:
    PyInstaller.__main__.run(
        [
            str(ROOT / "packaging" / "churnscope.spec"),
            "--noconfirm",
            "--log-level=WARN",
            f"--distpath={APP_DIRECTORY.parent}",
            f"--workpath={ROOT / 'build'}",
        ]
    )
    shutil.copy(APP_DIRECTORY / "_internal" / NOTICES_NAME, APP_DIRECTORY)
    if sys.platform == "linux":
        shutil.copytree(ROOT / "packaging" / "linux", APP_DIRECTORY, dirs_exist_ok=True)


def check_app() -> None:
    """Exit with an error unless the built commands work. A missing module or symbol shows only at run time."""
    executable_path = EXECUTABLE_PATHS.get(sys.platform, APP_DIRECTORY / "churnscope")
    if subprocess.call([sys.executable, "-m", "tests.installed", "--no-window", executable_path], cwd=ROOT):
        sys.exit(f"{executable_path} was built, but failed its check; the lines above say why.")


if __name__ == "__main__":
    build_app()
    check_app()
    print(f"Built {APP_DIRECTORY}")
