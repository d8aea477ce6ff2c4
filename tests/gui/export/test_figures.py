"""Figure export: formats, layout, text and privacy."""

import itertools
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from PIL import Image
from PySide6.QtGui import QGuiApplication

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.evaluation import get_comparison
from desktop_app.loading import samples
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.synthetic import CommunityOptions
from desktop_app.project import edits
from desktop_app.project.inspection.formatting import WHAT_IF_CAVEAT
from desktop_app.project.view import View
from desktop_app.render.export.figure import Figure
from desktop_app.render.export.writers import export_figure, render_image
from desktop_app.scene.figure_options import FigureOptions
from desktop_app.scene.geometry import raster
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.style.theme import LIGHT, parse_rgb
from tests.support.simulated_user import CTRL, to_rgba_array

RENDERERS = {
    ".svg": lambda path, output_path: ["rsvg-convert", path, "-o", output_path],
    ".pdf": lambda path, output_path: [
        "pdftoppm",
        "-png",
        "-r",
        "144",
        "-singlefile",
        path,
        output_path.with_suffix(""),
    ],
}


def rasterise_file(path):
    """Return the RGB pixels of `path` (its last frame), decoded without Qt."""
    if path.suffix in RENDERERS:
        command = RENDERERS[path.suffix](path, path := path.with_name("rendered.png"))
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        subprocess.run(command, check=True)
    with Image.open(path) as image:
        image.seek(getattr(image, "n_frames", 1) - 1)
        return np.array(image.convert("RGB"), int)


def compute_block_means(pixels, block_size=12):
    height, width = (length // block_size for length in pixels.shape[:2])
    return (
        pixels[: height * block_size, : width * block_size]
        .reshape(height, block_size, width, block_size, 3)
        .mean((1, 3))
    )


def build_figure(project, view=None, **options):
    analysis = Analysis(edits.ensure_layout(project))
    if view and view.tab == "evaluate":
        analysis = Analysis(replace(analysis.project, comparison=get_comparison(analysis)))
    return Figure(analysis, view or View(), FigureOptions(**{"width": 960, "height": 540} | options))


@pytest.mark.parametrize(
    ("suffix", "node_count", "subject"),
    [
        *itertools.product([".svg", ".pdf", ".gif"], [12, 3_000], ["network"]),
        *itertools.product([".svg", ".pdf"], [12], ["leavers", "why"]),
    ],
)
def test_every_format_matches_the_png(app, tmp_path, suffix, node_count, subject):
    project = (
        api.sample("friends") if node_count == 12 else samples.generate_community_sample(CommunityOptions(node_count))
    )
    project = edits.set_seed_nodes(edits.apply_settings(project, rounds=2), [0])
    view = View(selected=6) if node_count == 12 else View(colour_by="group")
    figure = build_figure(project, view, formula=True, subject=subject)
    for file_suffix in (".png", suffix):
        export_figure(figure, tmp_path / f"figure{file_suffix}")
    expected, actual = (
        compute_block_means(rasterise_file(tmp_path / f"figure{file_suffix}")) for file_suffix in (".png", suffix)
    )
    assert np.abs(expected - actual).mean() < 0.3 * np.abs(expected - expected[0, 0]).mean()


def test_the_export_of_the_current_view_matches_the_screen(user, tmp_path):
    user.click_canvas("Gita")
    user.click_button("Export image")
    user.select_option("extent", "The current view")
    for checkbox_text in ("Title", "Legend", "Parameters"):
        user.click_button(checkbox_text)
    assert user.capture_pixels(user.dialog.preview)[..., 1].min() < 30
    user.click_button("Save…")
    user.select_files(tmp_path / "view.png")
    exported_pixels, screen_pixels = (rasterise_file(tmp_path / "view.png"), user.capture_pixels()[..., :3])
    assert exported_pixels.shape == (1080, 1920, 3)

    def find_relative_positions(pixels):
        """Return the centre of each node's colour, relative to the seed node."""
        matches = [np.argwhere((pixels == parse_rgb(user.get_node_colour(name))).all(axis=2)) for name in names]
        centres = np.array([np.median(coordinates, axis=0) for coordinates in matches])
        return (centres - centres[0]) / np.linalg.norm(centres[1] - centres[0])

    names = ["Gita", "Alex", "Hugo"]
    assert find_relative_positions(exported_pixels) == pytest.approx(find_relative_positions(screen_pixels), abs=0.04)


def test_a_chart_is_exported_from_the_window_as_vectors(user, tmp_path):
    user.click_button("Export image")
    user.select_option("subject", "Expected churners")
    user.click_button("Save…")
    user.select_files(tmp_path / "chart.svg")
    root = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert set("0123456") <= {element.text.strip() for element in root.iterfind(".//{*}text")}
    assert root.find(".//{*}image") is None


def test_figure_is_copied_to_the_clipboard(user):
    user.click_canvas("Alex")
    user.press_keys("Ctrl+C")
    clipboard_pixels = to_rgba_array(QGuiApplication.clipboard().image())
    assert (clipboard_pixels[..., :3] == parse_rgb(LIGHT.seed_node)).all(axis=2).sum() > 1_000


def test_svg_is_vector_with_real_text(app, tmp_path):
    project = api.load(nx.Graph([("<b>x</b>", "a & b")]))
    export_figure(build_figure(project, formula=True), tmp_path / "a.svg")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert {"<b>x</b>", "a & b", WHAT_IF_CAVEAT} <= {element.text for element in root.iterfind(".//{*}text")}
    assert root.find(".//{*}image") is None
    assert root.find(".//*[@stroke='#000000']") is None


def generate_figures(**options):
    project = edits.set_seed_nodes(api.sample("alike"), [0])
    ids = "Secret" + project.network.ids
    project = edits.ensure_layout(replace(project, network=replace(project.network, ids=ids)))
    project = edits.apply_settings(project, method="wvrn+relaxation", repeats=1, grid=True)
    selected = int(np.flatnonzero(~project.labels.has_churned)[1])
    views = [View(tab) for tab in ("spread", "infer", "evaluate", "act")]
    views += [View(focus=selected), View("act", question="matters"), View("act", question="forecast")]
    for view in views:
        base_figure = build_figure(project, view := replace(view, selected=selected))
        for subject in ("network", "strip", *base_figure.presenter.chart_titles):
            # The charts of the contagion test need dated data.
            if subject in ("spread", "controls"):
                continue
            yield Figure(base_figure.presenter.analysis, view, replace(base_figure.options, subject=subject, **options))


def test_anonymous_figures_have_no_names_and_are_not_clipped(app, tmp_path):
    for figure in generate_figures(names=False, formula=True, background="transparent"):
        export_figure(figure, tmp_path / "a.svg")
        assert "Secret" not in (tmp_path / "a.svg").read_text("utf-8")
        alpha = to_rgba_array(render_image(figure))[..., 3]
        assert alpha.any() and alpha.sum() == alpha[2:-2, 2:-2].sum(), figure.options.subject


def test_plan_figure_states_its_assumptions(app, tmp_path):
    api.snapshot(api.sample("calls"), tmp_path / "plan.svg", tab="act")
    api.snapshot(api.sample("calls"), tmp_path / "chart.svg", tab="evaluate", subject="spread")
    plan_text, chart_text = (
        " ".join(element.text for element in ElementTree.parse(tmp_path / name).iterfind(".//{*}text"))
        for name in ("plan.svg", "chart.svg")
    )
    assert "expected net" in plan_text and "30% of the churners contacted stay" in plan_text
    assert "days since a neighbour churned" in chart_text and "control group" in chart_text


def test_an_animation_has_every_round(app, tmp_path):
    export_figure(build_figure(edits.set_seed_nodes(api.sample("friends"), [0])), tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames > 6 * 4


@pytest.mark.parametrize("sample", ["friends", "karate"])
def test_node_labels_do_not_overlap(open_window, sample):
    user = open_window(sample)
    user.click_canvas(0, CTRL)
    boxes = [label.box for label in user.canvas.layers.node_labels[0]]
    centres = np.array([(box.x, box.y) for box in boxes])
    half_sizes = np.array([(box.width, box.height) for box in boxes]) / 2
    overlap = np.abs(centres[:, None] - centres) < half_sizes[:, None] + half_sizes
    assert overlap.all(axis=2).sum() == len(boxes) >= 0.9 * user.project.network.size


@pytest.mark.parametrize("size", [(1920, 1080), (1600, 600), (1200, 900)])
def test_four_rounds_fill_their_grid(app, tmp_path, size):
    path = tmp_path / "strip.svg"
    api.snapshot(api.sample("karate"), path, subject="strip", strip="0, 1, 2, 6", size=size)
    texts = ElementTree.parse(path).getroot().iterfind(".//{*}text")
    counts_by_row = Counter(element.get("y") for element in texts if element.text.strip().startswith("Round "))
    assert sorted(counts_by_row.values()) in ([2, 2], [4])


def test_steep_and_shallow_edges_rasterise_symmetrically():
    camera = Camera(0, 0, 1, 60, 40)
    edges = merge_rows(np.array([0]), np.array([1]), None, False)

    def rasterise_edge(points, camera):
        strokes = (edges, np.array([0]), np.ones(1), np.full(2, 3, np.uint16))
        return raster.rasterise_edges(np.array(points, np.float32), *strokes, camera)

    shallow = rasterise_edge([(5, 10.5), (55, 10.5)], camera)
    assert np.unique(np.nonzero(shallow & 255)[0]).tolist() == [10]
    assert shallow[10, 30] >> 8 == 3
    assert np.array_equal(rasterise_edge([(10.5, 5), (10.5, 55)], Camera(0, 0, 1, 40, 60)), shallow.T)


def test_figure_of_call_records_omits_phone_numbers_by_default(user, tmp_path):
    (tmp_path / "calls.csv").write_text("caller,callee,time\n5550100,5550199,2026-03-14\n")
    user.open_files(tmp_path / "calls.csv")
    user.click_button("Open")
    user.click_button("Export image")
    user.select_option("format", "SVG")
    user.click_button("Save…")
    user.select_files(tmp_path / "slide.svg")
    assert "5550100" not in (tmp_path / "slide.svg").read_text("utf-8")
