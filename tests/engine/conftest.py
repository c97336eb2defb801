import pickle
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest
from engine_kit import random_sheet
from packed_kit import LAYOUTS, cells_of

from mvos_stream.media.synthetic.view import View


@lru_cache(48)
def _view_of(pickled):
    return View(*pickle.loads(pickled))


@pytest.fixture(autouse=True)
def rooms_drawn_once(monkeypatch):
    """A scene's rays and empty room cost as much as 20 frames, and many scenes differ only in the cast."""

    def view(camera, *rest):
        return _view_of(pickle.dumps((replace(camera), *rest)))  # a copy holds no cached properties

    monkeypatch.setattr("mvos_stream.media.synthetic.scene.View", view)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def sheet(rng):
    return random_sheet(rng)


@pytest.fixture(params=LAYOUTS)
def cells(request, rng):
    return cells_of(rng, request.param)
