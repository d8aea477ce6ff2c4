"""Text in exported figures: fallback fonts, missing glyphs and line endings."""

import subprocess
import sys
from pathlib import Path

import pytest

from desktop_app.render.export import writers
from desktop_app.render.export.snapshot import write_snapshot

_SNAPSHOT_SCRIPT = """import sys, polars
from desktop_app import api
edges = polars.DataFrame({"from": ["a"], "to": ["b"]})
for index, title in enumerate(sys.argv[2:]):
    api.snapshot(edges, f"{sys.argv[1]}/{index}.png", title=title, size=(520, 400))"""


@pytest.fixture
def edge_path(tmp_path):
    (tmp_path / "ties.csv").write_text("from,to\nZoë,Олег\n", "utf-8")
    return tmp_path / "ties.csv"


def test_arabic_is_drawn_in_a_system_font(tmp_path):
    """As boxes, two texts of equal length would give equal images. A subprocess chooses its own platform plugin."""
    command = [sys.executable, "-c", _SNAPSHOT_SCRIPT, tmp_path, "محمد", "سارة"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    assert (tmp_path / "0.png").read_bytes() != (tmp_path / "1.png").read_bytes()


def test_character_without_a_font_is_reported_if_it_is_drawn(qapp, edge_path, tmp_path):
    def count_warnings(name, **options):
        warnings = write_snapshot(edge_path, tmp_path / name, size=(520, 400), **options)
        return sum("No installed font" in warning for warning in warnings)

    assert count_warnings("a.png", names=True) == 0
    edge_path.write_text("from,to\nZoë,unassigned \U0005fff0\n", "utf-8")
    assert count_warnings("a.png", names=True) == 1
    assert count_warnings("a.png", names=False) == count_warnings("a.svg", names=True) == 0


def test_svg_is_the_same_with_either_line_ending(qapp, edge_path, tmp_path, monkeypatch):
    render_layer = writers._render_svg_layer

    def export_svg(line_ending):
        monkeypatch.setattr(
            writers, "_render_svg_layer", lambda *args: line_ending.join(render_layer(*args).splitlines())
        )
        write_snapshot(edge_path, tmp_path / "a.svg", caption="with β and Олег in it", size=(520, 400))
        return (tmp_path / "a.svg").read_bytes().decode()

    svg = export_svg("\r\n")
    assert svg == export_svg("\n") and "with β and Олег in it" in svg
