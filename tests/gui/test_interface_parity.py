"""The GUI, the CLI and the API give the same results, warnings and errors."""

import warnings
from dataclasses import replace

import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.loading import samples
from desktop_app.model.synthetic import CallSampleOptions
from desktop_app.questions.registry import QUESTIONS
from tests.support.networks import write_call_files


def test_error_uses_the_option_name_of_the_calling_interface(user, tmp_path, capsys):
    edge_path = tmp_path / "ties.csv"
    edge_path.write_text("from,to\na,b\nb,c\nc,a\n")
    node_path = tmp_path / "members.csv"
    node_path.write_text("id,churn\nx,1\ny,0\n")
    with pytest.raises(api.InputError, match="`id`"):
        api.load(edge_path, node_path)
    assert main(["info", str(edge_path), "--members", str(node_path)]) == 2
    assert "--id" in capsys.readouterr().err
    user.open_files(edge_path, node_path)
    assert "the id (“Id”)" in user.visible_text


@pytest.fixture(scope="module")
def call_files(tmp_path_factory):
    project = samples.generate_call_sample(CallSampleOptions(900))
    return write_call_files(project, tmp_path_factory.mktemp("operator"))


def run_api(function_name, network, **options):
    """Return the result table and the warning messages of the API function `function_name`."""
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", api.ChurnscopeWarning)
        result = getattr(api, function_name)(network, **options)
    messages = [str(warning.message) for warning in caught_warnings if warning.category is api.ChurnscopeWarning]
    return result[0] if isinstance(result, tuple) else result, messages


@pytest.mark.parametrize("has_leaking_column", [False, True], ids=["no options", "a give-away column"])
@pytest.mark.soak
def test_every_question_gives_the_same_result_in_all_interfaces(user, call_files, tmp_path, capsys, has_leaking_column):
    calls, customers = call_files
    options = {"members": customers}
    user.open_files(calls, customers)
    import_text = user.visible_text
    user.click_button("Open")
    if has_leaking_column:
        options["features"] = "churn_date"
        user.workspace.submit_edit("Tick", lambda project: replace(project, features=("churn_date",)))
    flags = [f"--{name}={value}" for name, value in options.items()]
    warned_questions = set()
    for name, question in QUESTIONS.items():
        if not question.is_applicable(user.project):
            continue
        table, messages = run_api(name, calls, **options)
        command_path = tmp_path / f"command-{name}.parquet"
        assert main([name, str(calls), *flags, "-o", str(command_path)]) == 0
        stderr = capsys.readouterr().err
        user.select_menu_item(f"{question.title}…")
        if user.find_button("Confirm"):
            user.click_button("Confirm")
        user.select_files(tmp_path / f"{name}.parquet")
        dialog_text = user.visible_text if user.dialog else ""
        if user.dialog:
            user.click_button("OK")
        gui_table = pl.read_parquet(tmp_path / f"{name}.parquet")
        assert gui_table.equals(pl.read_parquet(command_path)), name
        if "arm" in gui_table.columns:
            gui_table = pl.concat([gui_table, pl.read_parquet(tmp_path / f"{name}.control-do-not-call.parquet")])
            control_note = f"The controls are in {name}.control-do-not-call.parquet. Keep it, and do not send it."
            assert control_note in dialog_text
            dialog_text = dialog_text.replace(control_note, "")
        assert gui_table.drop("settings", strict=False).equals(table), name
        assert all(message in stderr for message in messages), name
        messages = [message for message in messages if message not in import_text]
        assert dialog_text.strip() == " ".join(messages), name
        warned_questions |= {name} if messages else set()
    feature_questions = {
        "infer",
        "features",
        "evaluate",
        "forecast",
        "influence",
        "retain",
        "contacts",
        "fit",
        "segments",
    }
    assert warned_questions == (feature_questions if has_leaking_column else set())
    user.select_tab("act")
    table, messages = run_api("contacts", calls, **options)
    # The window puts the reasons before the model's figures.
    displayed_table = user.window.lower_pane.results.table_view.table
    assert displayed_table.select(sorted(displayed_table.columns)).equals(table.select(sorted(table.columns)))
    assert all(message in import_text + user.visible_text for message in messages)
