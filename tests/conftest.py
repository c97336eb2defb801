"""Small synthetic takes on disk, and the real command."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, and before numpy loads

import gc
import shutil
import subprocess
import sys
from itertools import cycle, islice

import pytest
from footage_kit import write_video

from mvos_stream.cli.process import reuse_freed_memory, spare_opencv_threads
from mvos_stream.media.synthetic import Scene

LONGEST_FILES = {
    "test_batch.py",
    "test_losses.py",
    "test_bounds.py",
    "test_over_time.py",
    "test_supervisor.py",
}


def pytest_configure():
    """The command's settings, which save the tests as much. test_process_settings.py runs without them."""
    reuse_freed_memory()
    spare_opencv_threads()


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through numba and thousands of tests


def pytest_collection_modifyitems(items):
    """The longest files start first and the many short ones last, so that the workers end together."""

    def turn(item):
        return -1 if item.path.name in LONGEST_FILES else item.path.name.startswith("test_kernels_")

    items.sort(key=turn)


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
