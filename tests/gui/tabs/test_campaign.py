"""A two-month retention campaign in the GUI."""

import shutil
import subprocess

import polars as pl
import pytest

from desktop_app import api
from desktop_app.loading import samples
from desktop_app.model.synthetic import CallSampleOptions
from tests.support.operator_simulation import OperatorSimulation
from tests.support.simulated_user import SHIFT

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")


def read_pdf_text(path):
    """Return the whitespace-normalised text and the page count."""
    text = subprocess.check_output(["pdftotext", path, "-"], text=True)
    return " ".join(text.split()), text.count("\f")


@needs_poppler
def test_two_month_campaign_workflow(user, tmp_path):
    simulation = OperatorSimulation("own", 3, 3_000)
    calls, customers = simulation.write_files(tmp_path / "june", raw_format=True)
    user.open_files(*calls, customers)
    user.click_button("Open")
    user.select_tab("act")
    user.fill_field("budget", 600)
    user.fill_field("control", 40)
    assert "by “do_not_contact”" in user.visible_text and "Another 400 form a random control group" in user.visible_text
    user.click_button("Export the list…")
    user.click_button("Confirm")
    user.select_files(tmp_path / "june.csv")
    assert "june.control-do-not-call.csv" in user.visible_text
    user.click_button("OK")
    treatment = simulation.find_indices(pl.read_csv(tmp_path / "june.csv")["id"])
    assert len(treatment) == 600 and not simulation.opted_out[treatment].any()

    simulation.run_campaign(treatment, acceptance=0.9)
    calls, customers = simulation.write_files(tmp_path / "july", raw_format=True)
    june_project = user.project
    user.select_menu_item("Add next month…")
    user.select_files(calls[-1], customers)
    user.click_button("OK")
    assert "as contacted last time" in user.visible_text and user.project.act.budget == 600
    user.click_button("What changed")
    assert "The last forecast expected" in user.visible_text
    user.click_button("Did it work?")
    assert (
        f"It worked. {simulation.has_churned[treatment].mean():.1%} of the 600 contacted churned" in user.visible_text
    )
    user.click_button("Write the report…")
    user.select_files(tmp_path / "report.pdf")
    text, page_count = read_pdf_text(tmp_path / "report.pdf")
    assert page_count <= 2 and "It worked." in text and "times in 100" in text and "Postpaid" in text
    assert [
        forbidden_text for forbidden_text in ("+55", "5511", "…", "AUC", "β", "knock-on") if forbidden_text in text
    ] == []
    user.click_button("Plan with that acceptance")
    assert user.project.economics.acceptance > 0.6
    user.press_keys("Ctrl+Z", "Ctrl+Z")
    assert user.project is june_project


def test_excluded_node_cannot_be_added_manually(user, tmp_path):
    user.click_canvas("Alex")
    user.select_tab("act")
    user.fill_field("budget", 12)
    (tmp_path / "ids.csv").write_text("id\nGita\nZed\n")
    user.click_button("Who may be contacted")
    user.click_button("Exclude the ids in a file…")
    user.select_files(tmp_path / "ids.csv")
    assert "1 id to exclude matched no member: Zed" in user.visible_text
    user.click_button("OK")
    user.fill_field("exclude", "ties<2; ties>=5")
    degrees = dict(api.to_networkx(user.project).degree)
    eligible_ids = {name for name, degree in degrees.items() if 2 <= degree < 5} - {"Gita", "Alex"}
    assert set(user.window.lower_pane.results.table_view.table["id"]) == eligible_ids
    user.click_canvas("Gita", SHIFT)
    assert "excluded by a file of ids" in user.visible_text


@needs_poppler
def test_report_names_nodes_only_on_request(app, tmp_path):
    project = samples.generate_call_sample(CallSampleOptions(600))
    for with_names in (False, True):
        api.report(project, tmp_path / "report.pdf", by="group", with_names=with_names)
        text, _ = read_pdf_text(tmp_path / "report.pdf")
        assert ("+999" in text or "around" in text) == with_names and "generated data" in text


@needs_poppler
def test_pdf_preserves_non_ascii_symbols(app, tmp_path):
    api.snapshot(api.sample("friends"), tmp_path / "alex.pdf", start="Alex", beta=0.35)
    text, _ = read_pdf_text(tmp_path / "alex.pdf")
    assert "β = 0.35" in text and "15–35%" in text


def test_replacing_a_campaign_or_project_requires_confirmation(user, tmp_path):
    def export_list(budget, name):
        user.fill_field("budget", budget)
        user.click_button("Export the list…")
        user.select_files(tmp_path / name)

    user.click_canvas("Alex")
    user.select_tab("act")
    export_list(6, "first.csv")
    api.save(user.project, tmp_path / "p.churnscope")
    export_list(3, "second.csv")
    assert "drops 3 from its record" in user.visible_text
    user.press_keys("Return")
    assert not (tmp_path / "second.csv").exists() and len(user.project.campaigns[0].customers) == 6
    export_list(3, "second.csv")
    user.click_button("Replace")
    assert len(pl.read_csv(tmp_path / "second.csv")) == len(user.project.campaigns[0].customers) == 3
    user.select_menu_item("Save as…")
    user.dialog.setOption(user.dialog.Option.DontConfirmOverwrite)
    user.select_files(tmp_path / "p.churnscope")
    assert "would lose 1 campaign" in user.visible_text
    user.press_keys("Esc")
    assert len(api.load(tmp_path / "p.churnscope").campaigns[0].customers) == 6
