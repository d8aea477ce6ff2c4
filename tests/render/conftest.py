"""Give every render test a QApplication and the bundled fonts."""

import pytest

from desktop_app.render.painters.text import install_fonts


@pytest.fixture(autouse=True)
def installed_fonts(qapp):
    install_fonts()
