"""Exceptions raised inside overridden Qt methods."""

import numpy as np
import pytest


def test_c_extension_error_in_a_qt_override_does_not_abort(user, monkeypatch):
    monkeypatch.setattr(user.window.filter_bar, "refresh_content", lambda: np.zeros(1)[3])
    with pytest.raises(IndexError):
        user.window.filter_bar.show()
    monkeypatch.undo()
