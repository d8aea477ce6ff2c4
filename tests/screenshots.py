"""Regenerate docs/images by driving the main window: python -m tests.screenshots"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from desktop_app import api
from desktop_app.gui.app import configure_application
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels
from desktop_app.project import edits
from desktop_app.project.state import Project
from desktop_app.project.view import create_initial_view
from tests.support.networks import build_town_project, write_call_files
from tests.support.operator_simulation import OperatorSimulation
from tests.support.simulated_user import CTRL, SimulatedUser, set_settings_directory, to_rgba_array

IMAGE_DIRECTORY = Path(__file__).parents[1] / "docs" / "images"
POINTER_OUTLINE = np.array([(0, 0), (0, 24), (6, 19), (10, 28), (14, 26), (10, 17), (17, 17)])


def save_screenshot(user, name):
    user.canvas.pointer.set_hovered_node(None)
    user.window.status_bar.message_label.clear()
    user.wait_until_idle()
    (user.dialog or user.window).grab().save(str(IMAGE_DIRECTORY / f"{name}.png"))


def capture_teaching_views(user):
    user.click_canvas("Alex")
    user.click_canvas("Gita", CTRL)
    save_screenshot(user, "spread")
    user.select_menu_item("Two unknowns")
    user.click_canvas("G")
    user.press_keys("Home", ".", ".")
    save_screenshot(user, "infer")
    user.click_button("Export image")
    user.click_button("Formula")
    save_screenshot(user, "export")
    user.click_button("Close")
    user.select_menu_item("A chain")
    user.click_canvas("B")
    save_screenshot(user, "belief")


def show_project(user, project):
    project = edits.ensure_layout(project)
    user.workspace.open_project(project, create_initial_view(project))
    user.wait_until_idle()


def capture_frame(user, pointer_position=None):
    """Return an image of the window, with a mouse pointer drawn at `pointer_position` on the canvas, if given."""
    frame = Image.fromarray(to_rgba_array(user.window.grab().toImage())[..., :3].astype(np.uint8))
    if pointer_position is not None:
        tip = user.canvas.viewport().mapTo(user.window, pointer_position).toTuple()
        ImageDraw.Draw(frame).polygon((POINTER_OUTLINE + tip).ravel().tolist(), fill="black", outline="white")
    return frame


def save_animation(frames, durations_ms, name):
    """Write a looping GIF. All frames share one palette, so that unchanged pixels compress away."""
    palette = Image.fromarray(np.vstack(frames)).quantize(255, Image.Quantize.MEDIANCUT)
    first_frame, *later_frames = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first_frame.save(
        IMAGE_DIRECTORY / f"{name}.gif", save_all=True, append_images=later_frames, duration=durations_ms, loop=0
    )


def capture_click_animation(user):
    """Record the pointer moving to a hub, a click on it, and each round of the signal."""
    show_project(user, build_town_project())
    hub = int(user.project.network.adjacency.degree.argmax())
    start, end = user.get_point((760, 440)), user.get_point(hub)
    frames = [capture_frame(user, start + (end - start) * step / 8) for step in range(9)]
    durations_ms = [1200, *[50] * 7, 500]
    user.click_canvas(hub)
    for key in ["Home", *["."] * user.project.spread.rounds]:
        user.press_keys(key)
        frames.append(capture_frame(user))
        durations_ms.append(600)
    durations_ms[-1] = 2000
    save_animation(frames, durations_ms, "click")


def build_regional_project():
    """Return a generated network of twelve regions that differ in size and churn rate."""
    rng = np.random.default_rng(0)
    names = ["Capital", "Harbour", "Old Town", "Valley", "Campus", "Lakes"]
    names += ["Coast", "Hills", "Plains", "Forest", "Delta", "Islands"]
    sizes = np.geomspace(12_000, 4_000, len(names)).astype(int)
    regions = np.repeat(np.arange(len(names)), sizes)
    sources = np.repeat(np.arange(len(regions)), 4)
    region_offsets = rng.choice([0, 1, 3], len(sources), p=[0.97, 0.02, 0.01])
    target_regions = (regions[sources] + region_offsets) % len(names)
    targets = (sizes.cumsum() - sizes)[target_regions] + rng.integers(sizes[target_regions])
    ids = pl.int_range(len(regions), eager=True).cast(pl.String)
    network = Network(ids, merge_rows(sources, targets), pl.DataFrame({"region": np.array(names)[regions]}))
    has_churned = rng.random(len(regions)) < rng.beta(1.2, 7, len(names))[regions]
    return Project("Generated regions", network, Labels.from_churn_flags(has_churned), is_synthetic=True)


def capture_network_views(user):
    show_project(user, build_town_project())
    save_screenshot(user, "network")
    show_project(user, build_regional_project())
    user.press_keys("Ctrl+-")
    save_screenshot(user, "map")


def capture_analysis_views(user, directory):
    user.open_files(*write_call_files(api.sample("calls"), directory))
    save_screenshot(user, "import")
    user.click_button("Open")
    user.select_tab("evaluate")
    user.click_button("Compare methods")
    save_screenshot(user, "evaluate")
    user.select_tab("act")
    user.fill_field("budget", 50)
    save_screenshot(user, "act")


def capture_campaign_views(user, directory):
    simulation = OperatorSimulation("contagion", 1, 6_000)
    # No country has the code 999, so none of these numbers is anybody's.
    simulation.ids = np.array([f"999{phone_number[3:]}" for phone_number in simulation.ids])
    calls, customers = simulation.write_files(directory / "generated operator")
    import_files(user, *calls, customers)
    user.drag_mouse((300, 20), (620, 20), widget=user.window.timeline)
    user.press_keys(*["Ctrl++"] * 3)
    save_screenshot(user, "time")
    user.press_keys("Ctrl+0")
    user.select_tab("evaluate")
    save_screenshot(user, "spreads")
    user.select_tab("act")
    user.fill_field("budget", 600)
    user.fill_field("control", 33)
    user.click_button("Export the list…")
    user.click_button("Confirm")
    user.select_files(directory / "list.csv")
    user.click_button("OK")
    simulation.run_campaign(simulation.find_indices(pl.read_csv(directory / "list.csv")["id"]), acceptance=0.5)
    calls, customers = simulation.write_files(directory / "later")
    pl.read_csv(calls[0]).filter(pl.col("start_time") >= "2026-06-30").write_csv(calls[0])
    user.select_menu_item("Add next month…")
    user.select_files(calls[-1], customers)
    user.click_button("OK")
    user.click_button("Did it work?")
    save_screenshot(user, "worked")


def import_files(user, *paths):
    """Import `paths`, discarding unsaved changes without a prompt."""
    user.workspace.mark_saved(user.project, None)
    user.open_files(*paths)
    user.click_button("Open")


if __name__ == "__main__":
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    configure_application(app := QApplication([]))
    IMAGE_DIRECTORY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        set_settings_directory(temporary_directory)
        user = SimulatedUser(api.sample("friends"))
        capture_teaching_views(user)
        capture_click_animation(user)
        capture_network_views(user)
        capture_analysis_views(user, Path(temporary_directory))
        capture_campaign_views(user, Path(temporary_directory))
        user.close_window()
