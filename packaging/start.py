"""Sets Churnscope up on a machine that has only Python, then opens or tests it.

    python3 packaging/start.py [NETWORK] [options]    install and open the window
    python3 packaging/start.py test [pytest options]  install and run the tests
    python3 packaging/start.py check                  install and run ruff, mypy and import-linter
    python3 packaging/start.py build                  install and build the one-directory app

Python packages go into `.venv`, which uses the version in `.python-version` where installed,
and otherwise the Python that runs this script. On Debian and Ubuntu, missing system libraries come
from apt-get. This script itself also runs on older versions, so that it can report what is missing.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV_DIRECTORY = ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
EXECUTABLE_SUFFIX = ".exe" if os.name == "nt" else ""
PYTHON = str(SCRIPTS_DIRECTORY / f"python{EXECUTABLE_SUFFIX}")
PINNED_VERSION = (ROOT / ".python-version").read_text().strip()
MIN_VERSION = (3, 14)
TASKS = {
    "test": ("test", [[PYTHON, "-m", "pytest", "--numprocesses=auto", "--dist=worksteal"]]),
    "check": (
        "check",
        [
            [PYTHON, "-m", "ruff", "check"],
            [PYTHON, "-m", "ruff", "format", "--check"],
            [PYTHON, "-m", "mypy"],
            [str(SCRIPTS_DIRECTORY / f"lint-imports{EXECUTABLE_SUFFIX}")],
        ],
    ),
    "build": ("package", [[PYTHON, str(ROOT / "packaging" / "freeze.py")]]),
}


def query_python(command: list[str], expression: str) -> str:
    """Return `expression` as printed by the interpreter `command`, or "" if that fails."""
    try:
        result = subprocess.run([*command, "-c", f"import sys; print({expression})"], capture_output=True, text=True)
    except OSError:
        return ""
    return "" if result.returncode else result.stdout.strip()


def get_python_version(python: str) -> str:
    """Return the major and minor version of `python`, as in "3.14", or "" if it does not run."""
    return query_python([python], "*sys.version_info[:2], sep='.'")


def find_python() -> str:
    """Return the path of the pinned Python if it is installed, and otherwise of the running one."""
    for command in ([f"python{PINNED_VERSION}"], ["py", f"-{PINNED_VERSION}"]):
        if path := query_python(command, "sys.executable"):
            return path
    if sys.version_info < MIN_VERSION:
        sys.exit(
            f"Churnscope needs Python {MIN_VERSION[0]}.{MIN_VERSION[1]} or later; "
            f"this is Python {get_python_version(sys.executable)}."
        )
    return sys.executable


def find_missing_system_packages(python: str) -> list[str]:
    """Return the Debian packages that Qt, or the venv module of `python`, still needs."""
    sys.path.insert(0, str(ROOT))
    from desktop_app.qt_libraries import find_missing_libraries

    packages = list(find_missing_libraries(for_x11=True).values())
    if not query_python([python], "__import__('ensurepip')"):
        packages.append(f"python{get_python_version(python)}-venv")
    return packages


def install_system_packages(packages: list[str]) -> None:
    """Install `packages` with apt-get. On failure, print the command to run and continue."""
    sudo_prefix = [] if sys.platform == "win32" or os.geteuid() == 0 else ["sudo"]
    if all(map(shutil.which, [*sudo_prefix, "apt-get"])):
        print(f"Installing system packages: {' '.join(packages)}", flush=True)
        apt_command = [*sudo_prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.call([*apt_command, "update"])
        if subprocess.call([*apt_command, "install", "--yes", "--no-install-recommends", *packages]) == 0:
            return
    print(
        "Some system packages are missing and could not be installed. On Debian or Ubuntu, run:\n"
        f"    sudo apt-get install {' '.join(packages)}",
        file=sys.stderr,
    )


def install_environment(python: str, extra: str) -> None:
    """Create `.venv` with `python`, and install Churnscope with the optional dependencies `extra`.

    This runs once for each version of pyproject.toml, so later starts need no network connection.
    """
    pyproject_hash = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    marker_path = VENV_DIRECTORY / f"installed-{extra or 'app'}-{pyproject_hash}"
    has_version = get_python_version(PYTHON) == get_python_version(python)
    if has_version and marker_path.exists():
        return
    print(f"Installing Churnscope into {VENV_DIRECTORY}", flush=True)
    subprocess.check_call([python, "-m", "venv", *([] if has_version else ["--clear"]), VENV_DIRECTORY])
    requirement = f"{ROOT}[{extra}]" if extra else ROOT
    subprocess.check_call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement])
    if extra in ("", "test"):
        print("Compiling, once", flush=True)
        subprocess.call([PYTHON, ROOT / "packaging" / "warm_up.py"])
    marker_path.touch()


def main(arguments: list[str]) -> int:
    """Install what is missing, run the task or the app, and return the exit code."""
    python = find_python()
    if packages := find_missing_system_packages(python):
        install_system_packages(packages)
    try:
        if not arguments or arguments[0] not in TASKS:
            install_environment(python, "")
            return subprocess.call([PYTHON, "-m", "desktop_app", *arguments])
        extra, commands = TASKS[arguments[0]]
        install_environment(python, extra)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the lines above say why.")
    # The tests assume UTF-8 text files and pipes, which is the default on Windows only from Python 3.15.
    environment = os.environ | {"PYTHONUTF8": "1"}
    return max(abs(subprocess.call([*command, *arguments[1:]], cwd=ROOT, env=environment)) for command in commands)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
