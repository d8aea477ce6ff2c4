"""Exported files, read back with independent parsers."""

from xml.etree import ElementTree

import pytest
from PIL import Image

from desktop_app.model.core.errors import InputError
from desktop_app.render.export.snapshot import write_snapshot
from desktop_app.render.export.writers import check_image_path


@pytest.fixture
def export_path_graph(tmp_path):
    """Return a function that exports a figure of a three-node path to `file_name`."""
    edge_list = tmp_path / "edges.csv"
    edge_list.write_text("source,target\nAlice,Bruno\nBruno,Chloe\n")

    def export(file_name, **options):
        write_snapshot(edge_list, tmp_path / file_name, start="Alice", size=(520, 400), **options)
        return tmp_path / file_name

    return export


@pytest.mark.parametrize(
    ("background", "expected"),
    [("light", (251, 251, 253, 255)), ("dark", (20, 23, 31, 255)), ("transparent", (0, 0, 0, 0))],
)
def test_png_has_the_requested_size_and_background(export_path_graph, background, expected):
    with Image.open(export_path_graph("figure.png", background=background)) as image:
        assert image.size == (520, 400)
        assert image.getpixel((0, 0)) == image.getpixel((519, 399)) == expected


@pytest.mark.parametrize("show_names", [True, False])
def test_svg_has_named_layers_and_names_only_on_request(export_path_graph, show_names):
    root = ElementTree.parse(export_path_graph("figure.svg", names=show_names)).getroot()
    layer_ids = [layer.get("id") for layer in root.findall("{*}g")]
    assert layer_ids == ["background", "ties", "members", "names", "notes", "legend", "words"]
    text = "".join(root.itertext())
    assert [name in text for name in ("Alice", "Bruno", "Chloe")] == [show_names] * 3


def test_chart_is_exported_as_text(export_path_graph):
    root = ElementTree.parse(export_path_graph("chart.svg", subject="leavers")).getroot()
    assert "Expected churners by round" in "".join(root.find("{*}g[@id='chart']").itertext())


def test_pdf_has_one_page_of_half_a_point_per_pixel(export_path_graph):
    content = export_path_graph("figure.pdf").read_bytes()
    assert b"/Count 1" in content
    assert b"/MediaBox [0 0 260.000000 200.000000]" in content


def test_gif_loops_and_holds_the_last_round(export_path_graph):
    with Image.open(export_path_graph("figure.gif", rounds=1)) as image:
        assert image.info["loop"] == 0
        assert image.n_frames > 2
        image.seek(image.n_frames - 1)
        assert image.info["duration"] == 2000


def test_unsupported_suffix_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"figure\.bmp"):
        check_image_path(tmp_path / "figure.bmp")
