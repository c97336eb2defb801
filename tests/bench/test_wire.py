from command_kit import tables
from streaming_kit import started

from bench import stream, wire


def test_the_wire_benchmark_prints_both_tables(monkeypatch):
    monkeypatch.setattr(wire, "HELD_FRAMES", 3)
    monkeypatch.setattr(stream, "running", started)  # the speed benchmark's test starts a node from nothing
    masks, live = tables(wire.main, "--views=3", "--size=360p", "--instants=6", "--repeats=1")
    assert [row["size"] for row in masks] == [*["720p"] * 4, *["1080p"] * 4, *["4K"] * 4]
    assert [row["frames"] for row in live] == ["raw", "JPEG"]
    assert "subscriber decode ms" in masks[0] and "live instants/s" in live[0]
