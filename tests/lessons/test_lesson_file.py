"""Validation of lesson files."""

import zipfile

import pytest

from desktop_app import api
from desktop_app.lessons import lesson_file


@pytest.mark.parametrize(
    "manifest",
    [
        "",
        "[]",
        '{"format": "churnscope-lesson", "version": 1, "title": "a", "steps": []}',
        '{"format": "churnscope-lesson", "version": 1, "title": "a", "steps": [{"try": 1}]}',
        '{"format": "churnscope-lesson", "version": 9, "title": "a", "steps": [1]}',
    ],
)
def test_corrupted_lesson_is_rejected(tmp_path, manifest):
    with zipfile.ZipFile(path := tmp_path / "a.churnlesson", "w") as archive:
        archive.writestr("lesson.json", manifest)
    with pytest.raises(api.InputError, match=r"a\.churnlesson"):
        lesson_file.load_lesson(path)
