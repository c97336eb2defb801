import os
import pickle
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest
from engine_kit import random_sheet
from packed_kit import LAYOUTS, cells_of

from mvos_stream.media.synthetic.view import View

CHECKS_BOUNDS = "NUMBA_BOUNDSCHECK" in os.environ


@lru_cache(48)
def _view_of(pickled):
    return View(*pickle.loads(pickled))


@pytest.fixture(autouse=True)
def rooms_drawn_once(monkeypatch):
    """A scene's rays and empty room cost as much as 20 frames, and many scenes differ only in the cast."""

    def view(camera, *rest):
        return _view_of(pickle.dumps((replace(camera), *rest)))  # a copy holds no cached properties

    monkeypatch.setattr("mvos_stream.media.synthetic.scene.View", view)


def pytest_generate_tests(metafunc):
    """test_bounds.py runs the kernels' tests with every seed, so one is enough for the optimised build."""
    if "rng" in metafunc.fixturenames:
        is_run_again = metafunc.definition.path.name.startswith(("test_kernels_", "test_graph."))
        metafunc.parametrize("rng", range(1 if is_run_again and not CHECKS_BOUNDS else 3), indirect=True)


@pytest.fixture
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def sheet(rng):
    return random_sheet(rng)


@pytest.fixture(params=LAYOUTS)
def cells(request, rng):
    return cells_of(rng, request.param)
