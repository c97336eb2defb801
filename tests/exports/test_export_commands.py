"""--format in the real commands."""

import json
import signal
import sys

import av
import pytest
from command_kit import invoke, mvos
from exports_kit import NAMES, SCENE, rows_of
from streaming_kit import ending, running_node, started, wait_until

from bench import exports
from mvos_stream import FramePublisher
from mvos_stream.cli import record
from mvos_stream.media.images import encode_image
from mvos_stream.studio.up.command_line import command_line

pycolmap = pytest.importorskip("pycolmap")


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return SCENE.write(tmp_path_factory.mktemp("exported"))


def test_segment_writes_several_formats(take, tmp_path):
    done = mvos("segment", take, "--out", tmp_path, "--format", "PNG,3dgs", "--format", "{frame}-{camera}")
    assert done.exit_code == 0, done.output
    assert (
        pycolmap.Reconstruction(tmp_path / "gaussian-splatting/frames/000002/sparse/0").num_points3D() > 100
    )
    assert (tmp_path / "cam01/000002.png").exists() and (tmp_path / "template/2-cam01.png").exists()
    assert rows_of(tmp_path)[-1]["source_file"] == "images/cam03/000002.png"


def test_bad_formats_are_refused_at_once(take, tmp_path):
    done = mvos("segment", take, "--out", tmp_path / "out", "--format", "tiff")
    assert done.exit_code == 2 and "no format 'tiff'" in done.output
    done = mvos("record", "--out", tmp_path / "a.mcap", "--format", "coco")
    assert done.exit_code == 2 and "is a recording" in done.output and not list(tmp_path.iterdir())


def test_a_studio_file_takes_a_format(tmp_path):
    words, context = command_line(record.command, {"out": "kept", "format": "COCO, overlay"}, tmp_path)
    assert words["format"] == ["--format=COCO, overlay"]
    assert context.params["formats"] == ("coco", "overlay")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_record_finishes_its_files_when_it_is_stopped_and_never_loads_numba(take, tmp_path):
    jpegs = {name: encode_image(plate, ".jpg") for name, plate in SCENE.plates.items()}
    (tmp_path / "numba.py").write_text("raise SystemExit('numba was loaded')")
    out, formats = tmp_path / "out", "coco,overlay,alpha-video,colmap,boxes"
    with (
        running_node(take) as node,
        started(
            "record", "--from", node.masks, "--out", out, "--format", formats, cwd=tmp_path, fresh=True
        ) as recorder,
        FramePublisher(node.frames, NAMES[0]) as one,
        FramePublisher(node.frames, NAMES[1]) as other,
    ):
        indices = iter(range(10**6))

        def has_recorded():
            index = next(indices)
            for camera, name in ((one, NAMES[0]), (other, NAMES[1])):
                camera.send(jpegs[name], index=index)
            return len(list(out.glob("colmap/images/cam01/*.jpg"))) > 3 or recorder.poll() is not None

        wait_until(has_recorded)
        recorder.send_signal(signal.SIGTERM)
        status, output = ending(recorder)
    assert status == 0, output
    rows = rows_of(out / "coco")
    assert len(json.loads((out / "coco/annotations.json").read_text())["images"]) == len(rows)
    assert pycolmap.Reconstruction(out / "colmap/sparse/0").num_images() == len(rows)
    assert next(out.glob("colmap/images/cam01/*.jpg")).read_bytes() == jpegs["cam01"]
    for video in ("overlay/overlay.mp4", "alpha-video/cam03.mov"):
        with av.open(out / video) as container:
            assert len(list(container.decode(video=0))) == len({row["instant"] for row in rows})
    assert not list(out.rglob("*unfinished*"))


def test_the_benchmark_times_every_format(take):
    done = invoke(exports.main, take, "--frames", 2)
    assert all(f"| {name} |" in done.output for name in exports.WRITERS)
