"""Churnscope from Python. Only `snapshot` and `report` load Qt.

Every question takes a network: a path, a polars or pandas data frame, a networkx graph, a scipy
sparse matrix, or a Project from `load`. An option left at None has the project's value, or else
its default. Tables are polars data frames. Invalid input raises InputError, and a caveat on
a result is issued as a ChurnscopeWarning.

>>> import networkx as nx
>>> from desktop_app import api
>>> api.spread(nx.path_graph(3), start=[0], beta=0.5, baseline=0, rounds=1)["risk"].to_list()
[1.0, 0.5, 0.0]
"""

from desktop_app.api.keywords import ChurnscopeWarning
from desktop_app.api.loading import from_networkx, load, sample
from desktop_app.api.questions import (
    changes,
    contacts,
    evaluate,
    features,
    fit,
    forecast,
    groups,
    infer,
    influence,
    layout,
    lines,
    measure,
    retain,
    segments,
    spread,
)
from desktop_app.api.statistics import stats
from desktop_app.api.writing import export_network, report, save, snapshot, to_networkx, write_table
from desktop_app.model.core.errors import InputError
from desktop_app.project.state import Project

__all__ = [
    "ChurnscopeWarning", "InputError", "Project", "changes", "contacts", "evaluate",
    "export_network", "features", "fit", "forecast", "from_networkx", "groups", "infer",
    "influence", "layout", "lines", "load", "measure", "report", "retain", "sample", "save",
    "segments", "snapshot", "spread", "stats", "to_networkx", "write_table",
]  # fmt: skip
