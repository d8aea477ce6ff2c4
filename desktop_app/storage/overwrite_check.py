"""Detects what saving over an existing project file would destroy."""

from pathlib import Path
from typing import Any

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.fitting import collect_fitted_results, fit_dated_models
from desktop_app.files.parsing.phones import find_id_indices
from desktop_app.files.readers.in_memory import to_paths
from desktop_app.model.core.errors import InputError, OverwriteError
from desktop_app.model.core.text import format_count
from desktop_app.project.components.campaigns import Campaign
from desktop_app.project.components.fitted_results import FittedResults
from desktop_app.project.state import Project
from desktop_app.project.view import View
from desktop_app.storage import project_file


def check_overwrite(project: Project, path: Path) -> None:
    """Raise OverwriteError if `path` holds a project with work that `project` lacks."""
    if not path.is_file():
        return
    try:
        losses = _describe_losses(project_file.load_project(path)[0], project)
    except InputError:
        losses = ["contents that this version cannot read"]
    if losses:
        raise OverwriteError(f"Saving over {path.name} would lose {', and '.join(losses)}.")


def _describe_losses(old: Project, new: Project) -> list[str]:
    """Return a phrase for each kind of content that `old` has and `new` lacks."""
    country = new.import_options.country
    new_indices = find_id_indices(old.network.ids, new.network.ids, country)
    edited_nodes = new_indices[old.edited_nodes]
    counts = {
        "later month": old.data_version - new.data_version,
        "campaign": sum(
            not any(_contains_campaign(other, campaign, country) for other in new.campaigns)
            for campaign in old.campaigns
        ),
        "excluded id": int((find_id_indices(old.excluded_ids, new.excluded_ids, country) < 0).sum()),
        "hand-edited member": len(np.setdiff1d(edited_nodes[edited_nodes >= 0], new.edited_nodes)),
    }
    losses = [format_count(count, noun) for noun, count in counts.items() if count > 0]
    if 2 * (new_indices < 0).sum() > len(new_indices):
        losses.insert(0, f"the network “{old.title}”")
    return losses


def _contains_campaign(new: Campaign, old: Campaign, country: str) -> bool:
    """Return whether `new` has every customer of `old`, in the same arm."""
    rows = find_id_indices(old.customers["id"], new.customers["id"], country)
    return bool(
        new.data_version == old.data_version
        and (rows >= 0).all()
        and new.customers["is_control"].gather(rows).equals(old.customers["is_control"])
    )


def save_unless_destructive(
    project: Project, view: View, path: Path, source: Any, force: bool, results: FittedResults | None = None
) -> None:
    """Save `project`, which was opened from `source`, with its `results`. If those are None, they are fitted.

    Raises OverwriteError if `path` is a different project with work that would be lost, unless
    `force`.
    """
    project_file.check_project_path(path)
    is_source = any(path.resolve() == other.resolve() for other in to_paths(source))
    if not (force or is_source):
        check_overwrite(project, path)
    if results is None:
        fit_dated_models(analysis := Analysis(project))
        results = collect_fitted_results(analysis)
    project_file.save_project(project, view, path, results)
