"""The file: what it holds, and what becomes of it when it is cut or damaged."""

import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import SeekingReader
from mcap.writer import CompressionType, Writer
from recording_kit import PERIOD_NS, START_NS, TINY, stored, write_recording

from mvos_stream import Fault, InputError, Take
from mvos_stream.core.allowance import LOG_PERIOD_S
from mvos_stream.media.coverage import Coverage
from mvos_stream.media.recording.layout import pack_instant
from mvos_stream.media.recording.reader import Recording
from mvos_stream.media.recording.records import Records
from mvos_stream.media.recording.writer import RecordingWriter
from mvos_stream.studio.recorder.gaps import GapLog

INSTANTS = [stored(index, ("cam02",) * (index == 9)) for index in (5, 6, 9, 10, 11, 13, 14)]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("file") / "a.mcap", INSTANTS, plates=TINY.plates)


def facts(instants):
    return [
        (pack_instant(each), [(view.frame, view.mask) for view in each.views.values()]) for each in instants
    ]


def test_the_librarys_indexed_reader_finds_topics_images_and_attachments(whole):
    with whole.open("rb") as file:
        reader = SeekingReader(file, validate_crcs=True)
        found = list(reader.iter_messages(["/cam02/frame"], starting_at=START_NS + 7 * PERIOD_NS))
        instants = [json.loads(message.data) for *_, message in reader.iter_messages(["/instants"])]
        attachments = {each.name: each.data for each in reader.iter_attachments()}
        assert [(each.name, each.metadata) for each in reader.iter_metadata()] == [
            ("mvos-stream", {"version": "1"})
        ]
    assert [message.sequence for *_, message in found] == [10, 11, 13, 14]
    schema, channel, message = found[0]
    assert (schema.name, channel.message_encoding) == ("sensor_msgs/msg/CompressedImage", "cdr")
    view = stored(10).views["cam02"]
    header = struct.pack(
        "<iII8sI8sI", *divmod(view.capture_ns, 10**9), 6, b"cam02", 5, b"jpeg", len(view.frame)
    )
    assert message.data == b"\0\1\0\0" + header + view.frame
    assert [each["index"] for each in instants] == [each.index for each in INSTANTS]
    assert (
        json.loads(attachments["cameras.json"]) == TINY.rig.to_dict()
        and "background/cam03.png" in attachments
    )


def test_a_finished_file_opens_without_a_look_at_its_chunks_and_reports_its_gaps(whole, monkeypatch, caplog):
    monkeypatch.setattr(Records, "_check_chunk", None)
    assert Recording(whole).coverage.count == 7
    assert "frames 5 to 14, 3 missing (7-8, 12); views missing: 1 of cam02" in caplog.text
    assert "unfinished" not in caplog.text


def test_a_file_cut_at_any_byte_gives_every_whole_instant_before_the_cut(whole, tmp_path, caplog):
    data, path = whole.read_bytes(), tmp_path / "cut.mcap"
    ends = [data.index(pack_instant(each)) + len(pack_instant(each)) for each in INSTANTS]
    random = np.random.default_rng(0).integers(len(data), size=300)
    around_chunks = range(ends[0] - 3, ends[0] + 60), range(ends[3] - 3, ends[3] + 560, 3)
    for cut in {*random, *range(130), *around_chunks[0], *around_chunks[1], *ends, len(data) - 1}:
        path.write_bytes(data[:cut])
        caplog.clear()
        assert facts(Recording(path).instants()) == facts(INSTANTS[: sum(end <= cut for end in ends)]), cut
        assert "unfinished" in caplog.text
    path.write_bytes(data[: ends[0] - 1])
    with pytest.raises(InputError, match="before its first whole instant"):
        Take(path)
    path.write_bytes(data[: ends[4] + 100] + bytes(3 << 20))  # as after a power cut
    assert [instant.index for instant in Take(path)] == [5, 6, 9, 10, 11]


@pytest.mark.parametrize("finished", [True, False])
def test_damage_is_refused_or_does_no_harm(tmp_path, finished):
    path = write_recording(tmp_path / "a.mcap", INSTANTS, plates=TINY.plates, finish=finished)
    data, rng, refused = path.read_bytes(), np.random.default_rng(1), 0
    with path.open("rb") as file:
        starts = [record.start for record in Records(file).walk()]
    for trial in range(400):
        near = [
            rng.integers(len(data)),
            rng.choice(starts) + rng.integers(50),
            len(data) - rng.integers(1, 400),
        ]
        at = min(near[trial % 3], len(data) - 1)
        patch = [rng.bytes(1), rng.bytes(8), b"\xff" * 8, b"\x7f"][trial % 4][: len(data) - at]
        path.write_bytes(data[:at] + patch + data[at + len(patch) :])
        try:
            found = facts(Recording(path).instants())
            plates = Take(path).backgrounds
        except InputError as error:
            assert str(path) in str(error)
            refused += 1
            continue
        assert found == facts(INSTANTS if finished else INSTANTS[: len(found)]), at
        assert all(np.array_equal(plate, TINY.plates[name]) for name, plate in plates.items())
    assert refused > 100


def test_an_image_is_not_decoded_at_a_size_that_it_only_claims(tmp_path):
    instant = stored(1, suffix=".png")
    view = instant.views["cam01"]
    huge = replace(view, frame=view.frame[:16] + struct.pack(">II", 30_000, 30_000) + view.frame[24:])
    path = write_recording(tmp_path / "a.mcap", [stored(0), replace(instant, views={"cam01": huge})])
    with pytest.raises(InputError, match="frame 1 of camera cam01 has size 30000x30000, not 64x48"):
        list(Take(path))


def rewritten(source, path, compression, version="1"):
    """As other tools do it: new chunks, and attachments that have moved."""
    with source.open("rb") as old, path.open("wb") as new:
        reader, writer, channels = SeekingReader(old), Writer(new, 3000, compression), {}
        writer.start()
        if version:
            writer.add_metadata("mvos-stream", {"version": version})
        for _, channel, message in reader.iter_messages(starting_at=START_NS + 6 * PERIOD_NS):
            if channel.id not in channels:
                channels[channel.id] = writer.register_channel(channel.topic, channel.message_encoding, 0)
            writer.add_message(channels[channel.id], message.log_time, message.data, message.publish_time)
        for each in reader.iter_attachments():
            writer.add_attachment(0, 0, each.name, each.media_type, each.data)
        writer.finish()
    return path


def test_a_file_that_another_tool_has_trimmed_opens(whole, tmp_path):
    take = Take(rewritten(whole, tmp_path / "b.mcap", CompressionType.NONE))
    assert [instant.index for instant in take] == [6, 9, 10, 11, 13, 14] and len(take.backgrounds) == 3


@pytest.mark.parametrize(
    ("compression", "version", "cause"),
    [
        (CompressionType.ZSTD, "1", "mcap decompress"),
        (CompressionType.ZSTD, None, "not one that mvos record wrote"),
        (CompressionType.NONE, "2", "format version '2', and this release reads version 1"),
    ],
)
def test_other_mcap_files_are_refused(whole, tmp_path, compression, version, cause):
    with pytest.raises(InputError, match=cause):
        Take(rewritten(whole, tmp_path / "b.mcap", compression, version))


def test_a_file_that_is_not_mcap_exits_2(tmp_path, run_mvos):
    (tmp_path / "a.MCAP").write_text("hello")
    done = run_mvos("segment", tmp_path / "a.MCAP", "--out", tmp_path / "out")
    assert done.returncode == 2 and "a.MCAP: it is not an MCAP file" in done.stderr


def test_the_writer_never_overwrites_and_leaves_no_empty_file(whole, tmp_path):
    with pytest.raises(FileExistsError):
        RecordingWriter(whole, None)
    assert not write_recording(tmp_path / "a.mcap", []).exists()


def test_a_recording_of_version_1_opens_whole():
    """The file is never written anew: it stands for those that users have."""
    path = Path(__file__).with_name("version-1.mcap")
    take, results = Take(path), list(Recording(path).results())
    instants = list(take)
    assert [each.index for each in instants] == [each.index for each in results] == [7, 8, 11]
    assert [sorted(each.images) for each in instants] == [["cam01", "cam02"], ["cam01"], ["cam01", "cam02"]]
    assert [each.time_ns for each in instants] == [START_NS + index * PERIOD_NS for index in (7, 8, 11)]
    assert instants[2].capture_ns["cam02"] == instants[2].time_ns + 1000
    assert [round(float(each.images["cam01"].mean())) for each in instants] == [110, 110, 110]
    assert [np.count_nonzero(each.masks["cam01"]) for each in results] == [167, 169, 163]
    assert results[0].confidence == {"cam01": 0.75, "cam02": 0.75} and results[1].faults == {
        "cam01": (Fault.LOST,)
    }
    assert instants[2].poses["cam02"].t.tolist() == results[2].poses["cam02"].t.tolist() == [1, 2, 3]
    assert take.rig.names == ("cam01", "cam02") and take.backgrounds["cam01"].shape == (48, 64, 3)


def test_coverage_lists_only_its_first_gaps():
    coverage = Coverage()
    for index in range(100, 200, 2):
        coverage.add(index, ["a"])
    assert coverage.describe(["a", "b"]).endswith("117, 119 and 39 more gaps); views missing: 50 of b")
    assert coverage.missing == 49


def test_gaps_are_logged_at_once_but_at_a_bounded_rate(caplog):
    now = [0.0]
    gaps = GapLog(["a", "b"], lambda: now[0])
    for index in (3, 4, 6, 7, 10):
        gaps.add(index, ["a", "b"])
    gaps.add(11, ["a"])
    now[0] += LOG_PERIOD_S
    for index in (12, 13):
        gaps.add(index, ["a", "b"])
    assert caplog.messages == [
        "a gap: frames 5 to 6, 1 missing (5)",
        "a gap: frames 8 to 12, 2 missing (8-9); views missing: 1 of b",
    ]
    assert str(gaps) == "frames 3 to 13, 3 missing (5, 8-9); views missing: 1 of b"
