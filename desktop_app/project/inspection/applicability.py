"""Which of the window's choices a project's data can support."""

from desktop_app.project.state import Project
from desktop_app.project.view import ActQuestion

_CHURN_QUESTIONS = (ActQuestion.FORECAST, ActQuestion.CHANGES, ActQuestion.WORKED)


def has_churn_labels(project: Project) -> bool:
    return project.labels.churn_class is not None and bool(project.labels.is_known.any())


def has_churn_data(project: Project) -> bool:
    """Return whether `project` has call records, churn dates, churn labels or a campaign to follow up."""
    return project.is_dated or has_churn_labels(project) or bool(project.campaigns)


def can_compare_methods(project: Project) -> bool:
    """Return whether `project` has an outcome to predict: dated records, or two classes of two known nodes each."""
    return project.is_dated or project.test_project is not None or int((project.labels.class_counts >= 2).sum()) >= 2


def is_question_applicable(project: Project, question: ActQuestion) -> bool:
    return question not in _CHURN_QUESTIONS or has_churn_data(project)
