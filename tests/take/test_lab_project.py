"""A lab's project, from another tool's calibration and hand-started cameras to masks, by the commands."""

import csv

import cv2
import numpy as np
from command_kit import mvos
from footage_kit import write_video

from mvos_stream.media.images import read_image
from mvos_stream.media.synthetic import Scene


def test_a_late_camera_is_named_and_once_synced_its_masks_are_right(tmp_path):
    scene, trial = Scene(cameras=3, size=(320, 200), frames=56), tmp_path / "essai été"
    instants, starts = list(scene), {"cam01": 0, "cam02": 8, "cam03": 0}
    for name, start in starts.items():
        frames = [instant.images[name] for instant in instants[start:]]
        write_video(trial / f"videos/walk_{name}.MP4", frames, crf="12", preset="ultrafast")
        write_video(trial / f"background/walk_{name}.mp4", [scene.plates[name]] * 2, crf="12")
    scene.rig.save(tmp_path / "rig.json")
    mvos("calib", "convert", tmp_path / "rig.json", "--out", trial / "calibration/Calib.toml", status=0)

    done = mvos("segment", trial, "--out", tmp_path / "late", status=0)
    assert "camera cam02 is out of step" in done.stdout and "run mvos sync" in done.stderr
    mvos("sync", trial, status=0)
    done = mvos("segment", trial, "--out", tmp_path / "out", "--frames", "10-", status=0)
    assert "out of step" not in done.output

    with (tmp_path / "out/source-frames.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["instant"] == "40"]
    assert {row["camera"]: 40 - int(row["source_frame"]) for row in rows} == starts
    for row in rows:
        mask = read_image(tmp_path / "out" / row["file"], cv2.IMREAD_GRAYSCALE) > 0
        truth = scene.truth(40)[row["camera"]] > 127
        assert np.sum(mask & truth) > 0.8 * np.sum(mask | truth)
