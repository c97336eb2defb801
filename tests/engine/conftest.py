import numpy as np
import pytest
from engine_kit import random_sheet


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def sheet(rng):
    return random_sheet(rng)
