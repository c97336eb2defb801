"""Small synthetic takes on disk, and the real command."""

import shutil
import subprocess
import sys
from itertools import cycle, islice

import pytest
from footage_kit import write_video

from mvos_stream.media.synthetic import Scene


def pytest_collection_modifyitems(items):
    """The bounds check compiles for minutes on one core, so it starts first, beside the other tests."""
    items.sort(key=lambda item: item.path.name != "test_bounds.py")


@pytest.fixture(scope="session")
def small_scene():
    return Scene(cameras=3, size=(256, 160), frames=8)


@pytest.fixture(scope="session")
def pristine_take(small_scene, tmp_path_factory):
    """`small_scene` as PNG frames, with plates and truth. Tests share it: change `take_folder` instead."""
    return small_scene.write(tmp_path_factory.mktemp("takes") / "small")


@pytest.fixture
def take_folder(pristine_take, tmp_path):
    return shutil.copytree(pristine_take, tmp_path / "take")


@pytest.fixture
def film(small_scene):
    """film(path, camera, frames): write a camera's frames as a video, looping past the scene's end."""

    def write(path, camera, frames=small_scene.frames):
        images = [instant.images[camera] for instant in small_scene]
        return write_video(path, list(islice(cycle(images), frames)), rate=25)

    return write


@pytest.fixture
def video_take(take_folder, small_scene, film):
    shutil.rmtree(take_folder / "images")
    for name in small_scene.rig.names:
        film(take_folder / "videos" / f"{name}.mp4", name)
    return take_folder


@pytest.fixture(scope="session")
def run_mvos():
    """run_mvos(*arguments): the finished process, with its output as text."""

    def run(*arguments, **settings):
        command = [sys.executable, "-m", "mvos_stream", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", **settings)

    return run
