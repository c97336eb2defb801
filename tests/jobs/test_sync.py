import json
from dataclasses import replace

import numpy as np
import pytest
from command_kit import mvos
from sync_kit import RIG, A, B, C, film, view, with_camera

from bench.sync import SOUND_RATE, as_heard, claps, speech, write_video
from mvos_stream.core.rig import Rig
from mvos_stream.media.images import write_image
from mvos_stream.media.sound import RATE, read_sound

STARTS = {A: 0.7, B: 0.0, C: 0.25}
BLACK = np.zeros((2, 48, 64, 3), np.uint8)


@pytest.fixture
def folder(tmp_path):
    RIG.save(tmp_path / "cameras.json")
    return tmp_path


@pytest.fixture
def filmed(folder):
    for (name, start), fps in zip(STARTS.items(), (50, 24, 30), strict=True):
        film(folder, name, start, fps)
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sync(*arguments):
    return mvos("sync", *arguments)


def offsets_in(path):
    return {camera.name: camera.offset for camera in Rig.load(path).cameras}


def record(folder, sounds, starts=STARTS, codec="flac"):
    """Still videos, with each camera's sound from its start on."""
    for name, sound in sounds.items():
        film(
            folder, name, 0, fps=1, pace=0, codec=codec, sound=sound[None, round(starts[name] * SOUND_RATE) :]
        )


def test_offsets_are_saved_and_a_second_run_gives_the_same(filmed):
    first = sync(filmed)
    saved = (filmed / "cameras.json").read_text()
    assert first.exit_code == 0, first.output
    assert offsets_in(filmed) == pytest.approx(STARTS, abs=0.01)
    name, seconds, frames, by, *_ = first.stdout.splitlines()[1].split()
    assert (name, by, float(frames)) == (A, "motion", pytest.approx(float(seconds) * 50, abs=0.01))
    assert sync(filmed).stdout == first.stdout
    assert (filmed / "cameras.json").read_text() == saved


def test_dry_run_and_out_leave_the_take_alone(filmed):
    assert "motion" in sync(filmed, "--dry-run").stdout
    assert sync(filmed, "--out", out := filmed / "synced.json").exit_code == 0
    assert offsets_in(out) == pytest.approx(STARTS, abs=0.01)
    assert not any(offsets_in(filmed / "cameras.json").values())
    assert sync(filmed, "--out", out).exit_code == 2
    assert sync(filmed, "--out", out, "--replace").exit_code == 0


def test_a_camera_that_cannot_be_placed_keeps_its_offset(filmed):
    with_camera(RIG, C, offset=9.0).save(filmed / "cameras.json")
    film(filmed, C, 0, pace=0)
    result = sync(filmed)
    assert result.exit_code == 1
    assert f"{C}: it has no sound, and nothing moves in its view" in result.stderr
    assert offsets_in(filmed) == pytest.approx(STARTS | {C: 9}, abs=0.01)


def test_a_moving_camera_needs_sound(filmed):
    with_camera(RIG, C, poses=(RIG[C].pose,) * 90).save(filmed / "cameras.json")
    assert "only sound can place it" in sync(filmed).stderr


def test_variable_frame_rate(filmed, rng):
    film(filmed, A, STARTS[A], times=np.append(0, np.cumsum(rng.choice([1 / 60, 1 / 30, 1 / 20], 90))))
    sync(filmed)
    assert offsets_in(filmed) == pytest.approx(STARTS, abs=0.015)


def test_image_folders_of_unequal_lengths(folder):
    replace(RIG, fps=20).save(folder / "cameras.json")
    for name, start in STARTS.items():
        (folder / "images" / name).mkdir(parents=True)
        for number in range(round((3 - start) * 20)):
            write_image(folder / "images" / name / f"{number}.jpg", view(RIG[name], start + number / 20)[0])
    result = sync(folder)
    assert result.exit_code == 0, result.output
    assert offsets_in(folder) == pytest.approx(STARTS, abs=0.015)


def test_a_still_scene_is_refused(folder):
    for name in RIG.names:
        film(folder, name, 0, fps=1, seconds=1)
    result = sync(folder)
    assert (result.exit_code, "still scene" in result.stderr) == (2, True)


@pytest.mark.parametrize("third", ["none", "silent", "unrelated"])
def test_motion_places_the_camera_that_sound_does_not(folder, rng, third):
    sound = speech(rng, 4)
    for name in (A, B):
        film(folder, name, STARTS[name], sound=as_heard(rng, sound)[None, round(STARTS[name] * SOUND_RATE) :])
    tracks = {"none": None, "silent": np.zeros((1, SOUND_RATE)), "unrelated": speech(rng, 3)[None]}
    film(folder, C, STARTS[C], sound=tracks[third])
    assert sync(folder, "--by", "sound", "--dry-run").exit_code == 1
    assert [line.split()[3] for line in sync(folder).stdout.splitlines()[1:4]] == ["sound", "sound", "motion"]
    assert offsets_in(folder) == pytest.approx(STARTS, abs=0.01)


def test_speech_a_minute_apart_with_echo_and_as_much_noise(folder, rng):
    sound, starts = speech(rng, 66), {A: 60.0, B: 0.0, C: 57.321}
    for name, start in starts.items():
        heard = as_heard(rng, sound[round(start * SOUND_RATE) :], echo=True, noise=1)
        write_video(
            folder / "videos" / f"{name}.mov",
            np.zeros((2, 96, 160, 3), np.uint8),
            1,
            heard[None],
            rate=16_000,
            codec="pcm_s16le",
        )
    assert sync(folder, "--by", "sound").exit_code == 0
    assert offsets_in(folder) == pytest.approx(starts, abs=0.004)


@pytest.mark.parametrize("times", [[1.5], [1, 2, 3]])
def test_claps(folder, rng, times):
    sound = claps(rng, 4, times)
    record(
        folder,
        {name: as_heard(rng, sound, echo=True) for name in STARTS},
        codec="aac" if len(times) == 1 else "flac",
    )
    sync(folder, "--by", "sound")
    assert offsets_in(folder) == pytest.approx(STARTS, abs=0.004)


@pytest.mark.parametrize("kind", ["a thump each", "a metronome"])
def test_sound_that_proves_nothing_saves_nothing(folder, rng, kind):
    beats, before = np.tile(claps(rng, 0.5, [0.2]), 12), (folder / "cameras.json").read_bytes()
    record(folder, {name: as_heard(rng, beats if "metro" in kind else claps(rng, 3, [2])) for name in STARTS})
    assert sync(folder).exit_code == 1
    assert (folder / "cameras.json").read_bytes() == before


def test_the_time_that_sound_takes_is_allowed_for(folder, rng):
    pose = RIG[C].pose
    rig = replace(with_camera(RIG, C, pose=replace(pose, t=pose.t + np.array([0, 0, 20]))), units="m")
    (folder / "cameras.json").write_text(json.dumps(rig.to_dict()))
    sound = speech(rng, 4)
    ways = {one.name: np.linalg.norm(one.pose.centre - [0, 0, 1]) / 343 for one in rig.cameras}
    record(
        folder, {name: as_heard(rng, sound) for name in STARTS}, {n: 0.1 + STARTS[n] - ways[n] for n in ways}
    )
    sync(folder, "--by", "sound")
    assert offsets_in(folder) == pytest.approx(STARTS, abs=0.004)


@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "gains", "starts"),
    [
        (".mp4", "aac", 44_100, [1], (0, 0)),
        (".mp4", "aac", 48_000, [1, -1], (0.5, 0.2)),
        (".mov", "pcm_s16le", 8_000, [0, 0, 0, 0, 1, 0], (0, 0.3)),
        (".mkv", "libopus", 48_000, [0, 1], (10, 10.25)),
        (".mkv", "aac", 32_000, [1], (0, 0)),
        (".mp4", "mp3", 22_050, [1], (0, 0)),
    ],
)
def test_sound_is_on_the_clock_of_the_frames(tmp_path, rng, suffix, codec, rate, gains, starts):
    sound = np.outer(gains, 0.2 * claps(rng, 1, [0.5]))
    write_video(path := tmp_path / f"a{suffix}", BLACK, 2, sound, rate=rate, codec=codec, starts=starts)
    heard = read_sound(path, 10)
    onset = np.argmax(np.abs(heard.samples) > 0.4 * np.abs(heard.samples).max()) / RATE
    assert heard.start + onset == pytest.approx(0.5 + starts[1] - starts[0], abs=0.003)


def test_only_the_start_of_a_long_sound_is_read(tmp_path, rng):
    write_video(path := tmp_path / "a.mov", BLACK, 2, speech(rng, 5)[None], codec="pcm_s16le")
    assert len(read_sound(path, 1).samples) == pytest.approx(RATE, rel=0.1)
