"""The benchmarks of start, memory and writing run and report. No time is judged."""

import sys
from itertools import islice

import pytest
from command_kit import invoke, tables
from fork_kit import warm_context

from bench import memory, start, writing
from bench.takes import forth_and_back


def test_start_times_every_wait(pristine_take):
    [[row]] = tables(start.main, pristine_take, "--repeats", 1, "--no-compile")
    assert row.pop("take") == "small"
    assert list(row) == ["--help", "first mask", "first mask, --causal", "node ready"]
    assert all(float(seconds) > 0 for seconds in row.values())


def test_start_reports_a_command_that_fails(pristine_take, monkeypatch):
    monkeypatch.setattr(start, "MVOS", (*start.MVOS, "--unheard-of"))
    done = invoke(start.main, pristine_take, "--repeats", 1, "--no-compile", status=1)
    assert "failed:" in done.output and "No such option" in done.output


@pytest.mark.parametrize(
    ("length", "places"), [(1, [0] * 7), (2, [0, 1] * 3 + [0]), (3, [0, 1, 2, 1, 0, 1, 2])]
)
def test_a_take_plays_forth_and_back_without_a_jump(length, places):
    assert list(islice(forth_and_back(length), 7)) == places


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_is_read_along_the_run_with_and_without_plates(pristine_take, monkeypatch):
    monkeypatch.setattr(memory, "get_context", lambda _: warm_context())
    [rows] = tables(memory.main, pristine_take, "--frames", 20)
    assert [(row["views"], row["plates"]) for row in rows] == [("3 x 256x160", "yes"), ("3 x 256x160", "no")]
    for row in rows:
        assert 50 < int(row["after 10"]) <= int(row["peak"]) >= int(row["after 20"])


def test_writing_covers_every_size_and_subject():
    [rows] = tables(writing.main, "--repeats", 1)
    covers = {(row["size"], row["subject"]): int(row["covers"].rstrip("%")) for row in rows}
    assert len(covers) == 12
    assert (
        covers["720p", "none"] == 0 < covers["1080p", "small"] < 10 and covers["4K", "fills the frame"] > 70
    )
    assert all(float(row["ms"]) > 0 and float(row["kB"]) > 0 for row in rows)
