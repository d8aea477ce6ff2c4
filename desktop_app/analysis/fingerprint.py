"""The fingerprint that tells whether a saved comparison of methods is still current."""

import zlib

import numpy as np

from desktop_app.files.schema import ChurnDefinition
from desktop_app.model.core.options import Options
from desktop_app.project.state import Project

# Saved fingerprints hash these names and options in this order, so they are literals.
_HASHED_OPTIONS = {
    "EvaluateOptions": "design hide repeats grid shuffle_labels",
    "TimeOptions": "cutoff gap",
    "CallOptions": "since until directed strength_by half_life reciprocal shortest_call",
    "RandomOptions": "seed",
}


def _format_options(stored_name: str, options: Options) -> str:
    names = _HASHED_OPTIONS[stored_name].split()
    return f"{stored_name}({', '.join(f'{name}={getattr(options, name)!r}' for name in names)})"


def _list_line_roles(project: Project) -> tuple[str, ...]:
    """Return the columns whose roles affect the line states, and the ignored ones, which may be dates."""
    options = project.import_options
    names = (options.activated_on, options.churn_type, options.account, options.snapshot_date)
    return (*names, *options.ignored_columns) if any(names) or options.ignored_columns else ()


def compute_fingerprint(project: Project, columns: tuple[str, ...]) -> str:
    """Return a CRC-32 of a comparison's inputs. Positions, β and the plan are not among them."""
    network, edges, labels = project.network, project.network.edges, project.labels
    option_groups = (project.evaluate, project.time, project.call_options, project.random)
    values = (
        project.infer.use_strengths, network.weight_mapping, labels.churn_class, columns,
        None if project.calls is None else len(project.calls.records),
        project.test_project and compute_fingerprint(project.test_project, columns),
    )  # fmt: skip
    texts = [*map(_format_options, _HASHED_OPTIONS, option_groups, strict=True), *map(repr, values)]
    # Appended only where they apply, so that earlier fingerprints stay valid.
    if (churn := project.schema.churn) != ChurnDefinition():
        texts.append(f"churn({churn.ignored_types!r}, {churn.inactivity_days!r})")
    if role_names := _list_line_roles(project):
        texts.append(repr(role_names))
    checksum = zlib.crc32(f"({', '.join(texts)})".encode())
    arrays = (
        edges.sources,
        edges.targets,
        edges.forward,
        labels.codes,
        labels.fixed_probabilities,
        project.churn_times,
    )
    for array in arrays:
        if array is not None:
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return f"{checksum:08x}"
