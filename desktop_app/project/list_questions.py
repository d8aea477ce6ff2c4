"""The column roles that the user must confirm before a contact list is made."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from desktop_app.files.import_options import NO_COLUMN
from desktop_app.files.roles.unexplained import find_unexplained_flags, has_two_values, is_known_language
from desktop_app.files.schema import Role
from desktop_app.model.core.errors import AmbiguousInputError
from desktop_app.model.inference.tabular.column_selection import holds_values
from desktop_app.project import edits
from desktop_app.project.column_roles import assign_node_roles, get_column_names, get_schema
from desktop_app.project.contact_policy import find_column_policies, set_policy_columns
from desktop_app.project.state import Project

_MAX_NAMED_COLUMNS = 6


@dataclass(frozen=True)
class ListQuestion:
    """Which of `columns` has `role`. `current` is the column in use, or "".

    If `is_required`, no list may be made until the question is answered.
    """

    role: Role
    text: str
    columns: tuple[str, ...]
    current: str
    is_required: bool = False


def _find_possible_opt_outs(project: Project) -> list[str]:
    """Return the yes/no columns that may be an undetected opt-out, since the headers' language is unknown."""
    if project.import_options.opt_out or find_column_policies(project) or is_known_language(get_column_names(project)):
        return []
    names = [
        column.name
        for column in get_schema(project).node_columns
        if column.role is Role.FEATURE and not column.evidence
    ]
    return find_unexplained_flags([project.network.columns[name] for name in names], is_language_known=False)


def find_list_questions(project: Project) -> tuple[ListQuestion, ...]:
    """Return the questions on the opt-out and value columns that remain to be confirmed."""
    schema, columns = get_schema(project), project.network.columns
    flags = _find_possible_opt_outs(project)
    if project.is_synthetic or (schema.is_confirmed and not flags):
        return ()
    features = [columns[column.name] for column in schema.node_columns if column.role is Role.FEATURE]
    questions = []
    for role, text, candidates in (
        (Role.OPT_OUT, "Which column marks who must not be contacted?", filter(has_two_values, features)),
        (Role.VALUE, "Which column says what each customer is worth?", filter(holds_values, features)),
    ):
        current = schema.find_column(role)
        if names := tuple(filter(None, [current, *(column.name for column in candidates)])):
            questions.append(ListQuestion(role, text, names, current, role is Role.OPT_OUT and bool(flags)))
    return tuple(questions)


def confirm_list_roles(project: Project, answers: Mapping[Role, str]) -> Project:
    """Apply `answers`, each a column name or "" for none, and record the confirmation."""
    schema = get_schema(project)
    if changes := {name: role for role, name in answers.items() if name and name != schema.find_column(role)}:
        project = assign_node_roles(project, changes)
    if answers.get(Role.VALUE) == "" and schema.find_column(Role.VALUE):
        project = edits.apply_settings(project, value=NO_COLUMN)
    if answers.get(Role.OPT_OUT) == "":
        if schema.find_column(Role.OPT_OUT):
            project = set_policy_columns(project, opt_out=NO_COLUMN)
        # Detection stays enabled, for an opt-out column that a later table adds.
        elif flags := _find_possible_opt_outs(project):
            project = assign_node_roles(project, dict.fromkeys(flags, Role.FEATURE))
    return replace(project, schema=replace(project.schema, is_confirmed=True))


def check_opt_out_is_known(project: Project) -> None:
    """Raise AmbiguousInputError if an unexplained yes/no column could be the opt-out."""
    if project.act.obey_policy and (flags := _find_possible_opt_outs(project)):
        flags = flags[:_MAX_NAMED_COLUMNS]
        raise AmbiguousInputError(
            "The member table's headers are in an unknown language, and "
            f"{' or '.join(f'“{name}”' for name in flags)} may mark who must not be contacted.",
            "opt_out",
            {name: f"“{name}” is the opt-out" for name in flags} | {NO_COLUMN: "There is no opt-out column"},
        )
