"""Configure Qt, thread counts, Hypothesis and the error log for all tests."""

import os

import pytest
from hypothesis import settings

from desktop_app import error_log

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Tests run side by side, so each keeps to one core.
for variable_name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(variable_name, "1")
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_error_log(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(error_log, "get_log_path", lambda: tmp_path_factory.getbasetemp() / "errors.log")
