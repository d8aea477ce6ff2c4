"""Random actions must not retain memory or Qt objects."""

import gc
import random
import tracemalloc

import numpy as np
import pytest
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from desktop_app import api
from tests.gui.test_random_actions import MENU_ITEMS, run_random_action

ROUND_COUNT = 5
ACTIONS_PER_ROUND = 250
MAX_BYTES_PER_ROUND = 2_500 * ACTIONS_PER_ROUND


def measure_steady_growth(run_round):
    """Return the least growth in traced bytes, and in the count that `run_round(index)` returns, over the rounds.

    A leak grows in every round. A lazy import or a JIT compilation grows once, in a round that depends
    on thread timing and on the tests that ran earlier in the process.
    """
    run_round(0)
    usages = []
    tracemalloc.start()
    try:
        for index in range(1, ROUND_COUNT + 1):
            object_count = run_round(index)
            gc.collect()
            usages.append((tracemalloc.get_traced_memory()[0], object_count))
    finally:
        tracemalloc.stop()
    return np.diff(usages, axis=0).min(axis=0)


@pytest.mark.parametrize(("retaining_rounds", "is_leak"), [(range(ROUND_COUNT + 1), True), ((2, 4), False)])
def test_steady_growth_tells_a_leak_from_one_time_allocations(retaining_rounds, is_leak):
    retained = []

    def run_round(index):
        if index in retaining_rounds:
            retained.append(bytearray(2 * MAX_BYTES_PER_ROUND))
        return len(retained)

    byte_growth, object_growth = measure_steady_growth(run_round)
    assert (byte_growth > MAX_BYTES_PER_ROUND, object_growth > 0) == (is_leak, is_leak)


@pytest.mark.soak
def test_random_actions_leak_no_memory_or_widgets(user):
    def run_round(index):
        rng, user.should_wait = random.Random(index), False
        for _ in range(ACTIONS_PER_ROUND):
            run_random_action(user, rng, MENU_ITEMS[:2])
        user.should_wait = True
        while user.dialog:
            run_random_action(user, rng, MENU_ITEMS[:2])
        user.workspace.open_project(api.sample("friends"), type(user.workspace.view)())
        user.wait_until_idle()
        gc.collect()
        # QMainWindow keeps a bounded pool of separators, which fills over many rounds.
        qt_objects = [*QApplication.allWidgets(), *user.window.findChildren(QObject)]
        return sum(qt_object.objectName() != "qt_qmainwindow_extended_splitter" for qt_object in qt_objects)

    byte_growth, object_growth = measure_steady_growth(run_round)
    assert byte_growth < MAX_BYTES_PER_ROUND
    assert object_growth < 3
