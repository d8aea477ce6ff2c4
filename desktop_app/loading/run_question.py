"""Opens a project and answers one question, for the commands and the API."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.fitting import collect_fitted_results, fit_dated_models
from desktop_app.campaigns import contact_list
from desktop_app.files.atomic_write import write_transaction
from desktop_app.loading.open_project import normalise_option_value, open_project
from desktop_app.model.core.errors import InputError
from desktop_app.project.list_questions import check_opt_out_is_known
from desktop_app.project.state import Project
from desktop_app.questions.answer import Answer
from desktop_app.questions.registry import QUESTIONS
from desktop_app.storage import project_file
from desktop_app.storage.overwrite_check import save_unless_destructive


def run_question(
    name: str,
    network: Any,
    write_answer: Callable[[Answer, Project], None] = lambda answer, project: None,
    **options: Any,
) -> Answer:
    """Open `network` and answer the question `name`, one of QUESTIONS.

    The files that `write_answer` writes and the project named by the option `save` change
    together or not at all.
    """
    question = QUESTIONS[name]
    arguments = {key: options.pop(key) for key in question.arguments if key in options}
    arguments = {key: normalise_option_value(value) for key, value in arguments.items()}
    project_path = Path(options.pop("save")) if "save" in options else None
    force = options.pop("force", False)
    file_signature = project_path and project_file.get_file_signature(project_path)
    opened = open_project(network, **options)
    analysis = Analysis(opened.project)
    if question.selects_contacts:
        check_opt_out_is_known(opened.project)
        if opened.project.should_try_forecast:
            fit_dated_models(analysis)
    answer = question.compute_answer(analysis, "columns" in options, **arguments)
    warnings = tuple(filter(None, [*opened.warnings, *answer.warnings]))
    answer = replace(answer, warnings=warnings, import_summary=opened.summary)
    with write_transaction():
        if question.selects_contacts:
            campaign = contact_list.build_campaign(analysis)
            if not force:
                contact_list.check_campaign(opened.project, campaign, project_path is not None)
            if project_path is not None:
                project = contact_list.record_campaign(opened.project, campaign)
                results = collect_fitted_results(analysis)
                save_unless_destructive(project, opened.initial_view, project_path, network, force, results)
        write_answer(answer, opened.project)
        if project_path is not None and project_file.get_file_signature(project_path) != file_signature:
            raise InputError(f"{project_path} was saved by someone else meanwhile. Try again.")
    return answer
