"""Load the public data sets, which are stored outside the checkout."""

import os
from pathlib import Path

DATA_DIRECTORY = Path(os.environ.get("CHURNSCOPE_DATA", Path(__file__).parents[3] / "shared" / "data"))


def load_public_network(name, **options):
    from desktop_app import api

    directory = DATA_DIRECTORY / "networks" / name
    if (directory / "events.csv").exists():
        return api.load(directory / "events.csv", **options)
    return api.load(directory / "ties.csv", directory / "members.csv", **options)
