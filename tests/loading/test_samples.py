"""Every sample leads to a contact list."""

import pytest

from desktop_app import api
from desktop_app.loading.samples import SAMPLES


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_has_a_contact_list(name):
    project = api.sample(name)
    table, _ = api.contacts(project)
    assert len(table) and ("forecast_risk" in table.columns or not project.is_dated)
    if name.startswith("operator"):
        assert (table["knock_on"].sum() > 0) == (name == "operator-b")
