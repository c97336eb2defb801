import pytest
from streaming_kit import SCENE, running_node, wait_until

from mvos_stream import MaskSubscriber


@pytest.fixture(scope="session")
def streamed_take(tmp_path_factory):
    return SCENE.write(tmp_path_factory.mktemp("streamed"))


@pytest.fixture(scope="session")
def shared_node(streamed_take):
    with running_node(streamed_take) as process:
        yield process


@pytest.fixture
def node(shared_node):
    """The shared node, once it is done with the last test's clients and frames."""
    idle = {"publishers": 0, "subscribers": 1, "pending": 0}
    with MaskSubscriber(shared_node.masks, lossless=False) as onlooker:
        wait_until(lambda: idle.items() <= onlooker.status.items())
    return shared_node
