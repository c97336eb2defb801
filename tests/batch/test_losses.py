"""Workers, runs and schedulers that are lost, and who may join a cluster."""

import os
import shutil
import signal
import time
from contextlib import suppress
from dataclasses import replace

import dask.config
import psutil
import pytest
from batch_kit import PATIENCE_S, WALK, Cluster, by_frame, chunks_in, wait_for
from command_kit import mvos
from distributed import Security
from folder_kit import contents
from fork_kit import start_module

from mvos_stream.jobs.batch import dispatch
from mvos_stream.media.folder_lock import locked

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the tests stop processes by signal")


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return replace(WALK, size=(160, 100)).write(tmp_path_factory.mktemp("takes") / "walk")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask"), 1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def undisturbed(cluster, take):
    cluster.batch(take, "--out", take.with_name("out"), "--chunk", 6)
    return contents(take.with_name("out") / "walk")


def frozen_at(worker, out, pattern):
    """Stop the worker while a folder of this pattern is there, and return that."""

    def caught():
        if any(out.glob(pattern)):
            worker.send_signal(signal.SIGSTOP)
            wait_for(lambda: psutil.Process(worker.pid).status() == psutil.STATUS_STOPPED)
            if found := list(out.glob(pattern)):
                return found[0]
            worker.send_signal(signal.SIGCONT)

    return wait_for(caught)


IN_A_CHUNK = ".mvos-batch/*/*/.chunk-[2-4]-0.*.part/results"


@pytest.mark.parametrize("pattern", [IN_A_CHUNK, "walk/source-frames*"])
def test_a_killed_worker_costs_a_retry(cluster, take, undisturbed, tmp_path, pattern):
    run = cluster.start_batch(take, "--out", tmp_path, "--chunk", 6)
    frozen_at(cluster.workers[0], tmp_path, pattern)
    cluster.workers[0].kill()
    cluster.workers[0] = cluster.add_worker()
    errors = run.communicate(PATIENCE_S)[1]
    assert run.returncode == 0, errors
    assert contents(tmp_path / "walk") == undisturbed
    assert [path.name for path in (tmp_path / ".mvos-batch/walk").iterdir()] == ["record.json"]


def test_a_killed_run_redoes_only_what_is_unfinished_or_damaged(cluster, take, undisturbed, tmp_path):
    options = take, "--out", tmp_path, "--chunk", 6
    run = cluster.start_batch(*options)
    frozen_at(cluster.workers[0], tmp_path, IN_A_CHUNK.replace("2-4", "3-4"))
    assert "another run is writing" in cluster.batch(*options, status=2).stderr
    run.kill()
    cluster.workers[0].kill()
    finished = sorted(chunks_in(tmp_path))
    damaged = next(tmp_path.glob(f".mvos-batch/*/*/{finished[-1]}/camera-1"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    kept = {name: time for name, time in chunks_in(tmp_path).items() if name != finished[-1]}

    cluster.workers[0] = cluster.add_worker()
    run = cluster.start_batch(*options)
    frozen_at(cluster.workers[0], tmp_path, ".mvos-batch/*/*/camera-0")
    now = chunks_in(tmp_path)
    cluster.workers[0].send_signal(signal.SIGCONT)
    assert len(kept) >= 2 and kept.items() < now.items()
    assert f"5 chunks, {len(kept)} from an earlier run" in run.communicate(PATIENCE_S)[0]
    assert contents(tmp_path / "walk") == undisturbed


def test_inputs_that_change_during_a_run_replace_nothing(cluster, take, tmp_path):
    options = shutil.copytree(take, tmp_path / "walk"), "--out", tmp_path / "out", "--replace"
    cluster.batch(*options, "--frames", "0-1")
    run = cluster.start_batch(*options, "--frames", "0-11")
    frozen_at(cluster.workers[0], tmp_path, "out/walk/.mvos-incoming/cam01/000000.png")
    os.utime(tmp_path / "walk/images/cam01/000009.png", (0, 0))
    cluster.workers[0].send_signal(signal.SIGCONT)
    assert "its footage changed during the run" in run.communicate(PATIENCE_S)[1]
    assert run.returncode == 2 and len(by_frame(tmp_path / "out/walk")) == 2


def test_a_run_waits_for_the_folder_that_a_killed_ones_task_holds(cluster, take, tmp_path):
    (tmp_path / "walk").mkdir()
    with locked(tmp_path / "walk"):
        run = cluster.start_batch(take, "--out", tmp_path, "--frames", "0-1")
        wait_for(lambda: any(tmp_path.glob(".mvos-batch/walk/*/take")))
        time.sleep(0.7)
    assert run.wait(PATIENCE_S) == 0


def test_workers_with_other_code_or_storage_are_refused(cluster, take, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "code_digest", lambda: "of another release")
    assert "another version of mvos-stream" in cluster.batch(take, "--out", tmp_path, status=2).stderr
    monkeypatch.undo()
    monkeypatch.setattr(dispatch.Path, "touch", lambda *_: None)
    assert "must be on shared storage" in cluster.batch(take, "--out", tmp_path, status=2).stderr


def test_tls_comes_from_dasks_settings_and_a_lost_scheduler_is_named(take, tmp_path):
    keys = Security.temporary()
    for name, text in {
        "ca-file": keys.tls_ca_file,
        "cert": keys.tls_ca_file,
        "key": keys.tls_client_key,
    }.items():
        (tmp_path / name).write_text(text)
    flags = [f"--tls-{name}={tmp_path / name}" for name in ("ca-file", "cert", "key")]
    tls = {"ca-file": "ca-file", "client.cert": "cert", "client.key": "key"}
    settings = {f"distributed.comm.tls.{key}": str(tmp_path / name) for key, name in tls.items()}
    options = take, "--out", tmp_path / "out", "--chunk", 2, "--frames", "0-3"
    with Cluster(tmp_path, 1, *flags) as cluster:
        assert cluster.address.startswith("tls://")
        assert "needs Dask's TLS settings" in cluster.batch(*options, status=2).stderr
        with dask.config.set(settings | {"distributed.comm.tls.ca-file": "elsewhere.pem"}):
            assert "cannot read the TLS files" in cluster.batch(*options, status=2).stderr
        with dask.config.set(settings):
            cluster.batch(*options)
        assert len(by_frame(tmp_path / "out/walk")) == 4
    with dask.config.set(settings | {"distributed.comm.timeouts.connect": "0.3s"}):
        assert "no Dask scheduler answers at" in cluster.batch(*options, status=1).stderr


def test_a_scheduler_that_dies_ends_the_run(take, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "2s")
    with Cluster(tmp_path, 0) as cluster:
        run = cluster.start_batch(take, "--out", tmp_path / "out")
        wait_for(lambda: any(tmp_path.glob("out/.mvos-batch/.mvos-run-*")))
        cluster.scheduler.kill()
        errors = run.communicate(PATIENCE_S)[1]
    assert run.returncode == 1 and "no workers yet" in errors and "the scheduler was lost" in errors
    assert "Traceback" not in errors


def test_the_local_cluster_stays_on_loopback_and_stops_with_the_run(take, undisturbed, tmp_path):
    options = "batch", take, "--out", tmp_path, "--chunk", 6, "--workers", 1
    with start_module(["mvos_stream", *options], fresh=True) as run:
        wait_for(lambda: chunks_in(tmp_path) or run.poll() is not None)
        family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
        hosts = {one.laddr.ip for member in family for one in member.net_connections()}
        for member in family:  # as Ctrl-C does
            with suppress(psutil.NoSuchProcess):
                member.send_signal(signal.SIGINT)
        errors = run.communicate(timeout=PATIENCE_S)[1]
    assert hosts == {"127.0.0.1"}
    assert run.returncode == 1 and "Traceback" not in errors, errors
    assert not psutil.wait_procs(family[1:], 10)[1]
    with start_module(["mvos_stream", *options], fresh=True) as run:
        report, errors = run.communicate(timeout=PATIENCE_S)
    assert "from an earlier run" in report and "30/30" in errors and "Traceback" not in errors
    assert contents(tmp_path / "walk") == undisturbed


def test_ctrl_c_while_the_local_cluster_starts_is_quiet(take, tmp_path):
    with start_module(["mvos_stream", "batch", take, "--out", tmp_path, "--workers", 1], fresh=True) as run:
        command = psutil.Process(run.pid)
        wait_for(lambda: len(command.children()) > 1)  # the first tracks multiprocessing's resources
        for member in (*command.children(), command):
            member.send_signal(signal.SIGINT)
        errors = run.communicate(timeout=PATIENCE_S)[1]
    assert (run.returncode, errors.strip()) == (1, "Aborted!")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a/take", "b/Take"], "would both go to"),
        (["take", "--scheduler", "tcp://127.0.0.1:1", "--workers", "2"], "leave it out"),
        (["take", "--scheduler", "htp://127.0.0.1:1"], "--scheduler htp://127.0.0.1:1: "),
        (["take", "--lookahead", "7"], "below the window"),
        (["take", "--hints", "nowhere"], "--hints nowhere: there is no such"),
        (["a", "b", "--strokes", "."], "with several they go in"),
        (["a", "b", "--pair", "cam01=."], "the same footage"),
        ([".mvos-batch"], "cannot be that of a folder"),
    ],
)
def test_what_is_wrong_for_all_takes_is_refused_at_once(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    assert message in mvos("batch", *words, "--out", "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_an_out_among_a_takes_frames_leaves_nothing_there(take_folder):
    done = mvos("batch", take_folder, "--out", take_folder / "images/masks", status=2)
    assert "keeps its own files in images/" in done.stderr and not (take_folder / "images/masks").exists()
