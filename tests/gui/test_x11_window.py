"""Launch under a real X server, and the check for missing Qt libraries."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from desktop_app import qt_libraries
from desktop_app.cli.main import main

_CHECK_SCRIPT = """import pathlib, sys
from tests.installed import check_window
check_window([sys.executable, "-m", "desktop_app"], pathlib.Path(sys.argv[1]), sys.argv[2])"""


@pytest.mark.skipif(not all(map(shutil.which, ["xvfb-run", "xdotool"])), reason="needs X tools")
@pytest.mark.parametrize("scale", ["1", "1.5", "2"])
def test_click_hits_its_node_at_any_scale_and_exit_code_is_0(tmp_path, scale):
    # A resetting server refuses connections, and it resets whenever xdotool was its only client.
    xvfb_command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 2560x1440x24 -noreset"]
    command = [*xvfb_command, sys.executable, "-c", _CHECK_SCRIPT, tmp_path, scale]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks them")
def test_missing_libraries_are_named_before_qt_can_abort(monkeypatch, capsys):
    monkeypatch.setattr(qt_libraries, "_can_load_library", lambda library: "EGL" not in library)
    assert main([]) == 2
    assert "sudo apt-get install libegl1\n" in capsys.readouterr().err
