import numpy as np
import pytest
from engine_kit import random_sheet
from packed_kit import LAYOUTS, cells_of


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def sheet(rng):
    return random_sheet(rng)


@pytest.fixture(params=LAYOUTS)
def cells(request, rng):
    return cells_of(rng, request.param)
