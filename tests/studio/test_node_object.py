"""The node without sockets, engine or clock."""

from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from streaming_kit import NAMES, SCENE, blank_view

from mvos_stream import Result
from mvos_stream.studio.node.intake import LEASE_S, RETURN_S, WINDOW
from mvos_stream.studio.node.node import Node
from mvos_stream.studio.node.roster import Roster
from mvos_stream.studio.node.work import Outcome
from mvos_stream.wire.frames import pack_frame
from mvos_stream.wire.messages import MAX_RATE, VERSION, Message, pack
from mvos_stream.wire.port import Delivery
from mvos_stream.wire.results import Parcel


class Bench:
    def __init__(self, rig=SCENE.rig):
        self.inbox, self.gone, self.now = defaultdict(list), set(), 0.0
        self.node = Node(Roster(rig), self._send, self._send)

    def _send(self, route, packet):
        self.inbox[route].append(Message(packet).data)
        return Delivery.GONE if route in self.gone else Delivery.SENT

    def tell(self, route, packet):
        desk = self.node.intake if route.startswith(b"pub") else self.node.outlet
        desk.receive(route, packet, self.now)

    def hello(self, route, **fields):
        role = "publisher" if route.startswith(b"pub") else "subscriber"
        usual = {"version": VERSION, "role": role, "cameras": NAMES, "seq": 0, "window": 2}
        self.tell(route, pack("hello", **usual | fields))

    def frames(self, indices, route=b"pub"):
        for index in indices:
            self.tell(route, pack_frame([blank_view(name, index, index * 33) for name in NAMES], index + 1))

    def work(self, after_s=0.0):
        """Be the engine, for as long as there is a job."""
        self.now += after_s
        self.node.tick(self.now)
        while job := self.node.next_task(self.now):
            moments, masks = [job.moment] if job.moment else [], {NAMES[0]: np.zeros((120, 160), np.uint8)}
            results = [
                Result(m.index, m.time_ns, masks, {NAMES[0]: 1}, {NAMES[0]: 0}, job.run.id) for m in moments
            ]
            self.node.finish(job, Outcome(list(map(Parcel, results))), self.now)
            self.node.tick(self.now)

    def got(self, route, kind, field):
        return [message.get(field) for message in self.inbox[route] if message["type"] == kind]


@pytest.fixture
def bench():
    return Bench()


def test_live_the_newest_instant_wins_and_the_rest_are_counted(bench):
    bench.hello(b"pub"), bench.hello(b"sub")
    bench.frames(range(5))
    bench.work()
    assert bench.got(b"sub", "masks", "index") == [4] and bench.node.status()["dropped"] == 4


def test_without_a_rig_a_burst_of_instants_is_passed_on_whole():
    bench = Bench(rig=None)
    bench.hello(b"pub"), bench.hello(b"sub", frames=True, window=9)
    bench.frames(range(5))
    bench.work()
    assert bench.got(b"sub", "masks", "index") == list(range(5))


def test_views_that_were_received_during_a_stall_are_not_late(bench):
    routes = [b"pub%d" % number for number in range(len(NAMES))]
    for route, name in zip(routes, NAMES, strict=True):
        bench.hello(route, cameras=[name])
    for route, name in zip(routes, NAMES, strict=True):
        bench.tell(route, pack_frame([blank_view(name, 0)], 1))
        bench.now = 0.5
    bench.node.tick(bench.now)
    assert len(bench.node.next_task(bench.now).moment.views) == len(NAMES)


def test_a_stalled_subscriber_slows_nobody_holds_one_result_and_learns_what_it_missed(bench):
    bench.hello(b"pub"), bench.hello(b"stalled", lossless=True), bench.hello(b"quick", window=200)
    for index in range(100):
        bench.frames([index])
        bench.work()
    assert bench.got(b"quick", "masks", "index") == list(range(100))
    assert (
        len(bench.node.outlet.peers[b"stalled"].outbox) == len(bench.got(b"stalled", "behind", "type")) == 1
    )
    bench.tell(b"stalled", pack("credit", seq=2))
    assert bench.got(b"stalled", "masks", "index") == [0, 1, 99]
    assert bench.got(b"stalled", "masks", "missed") == [0, 0, 97]


def test_lossless_credit_reaches_from_the_recorder_to_the_publisher(bench):
    bench.hello(b"pub", lossless=True), bench.hello(b"onlooker")
    bench.frames(range(WINDOW))
    bench.tell(b"pub", pack("end", take=True, count=WINDOW))
    bench.work()
    assert not bench.got(b"pub", "credit", "seq")
    bench.hello(b"recorder", lossless=True, window=1)
    bench.work()
    assert bench.got(b"pub", "credit", "seq") == [1, 2]
    for seq in range(1, WINDOW + 1):
        assert not bench.got(b"pub", "end", "type")
        bench.tell(b"recorder", pack("credit", seq=seq))
        bench.work()
    assert bench.got(b"recorder", "masks", "index") == list(range(WINDOW))
    assert bench.got(b"recorder", "end", "count") == [WINDOW] and bench.got(b"pub", "end", "type")


def test_a_lossless_publisher_cannot_overrun_its_credit(bench):
    bench.hello(b"pub", lossless=True)
    bench.frames(range(WINDOW + 3))
    assert len(bench.node.intake.jobs) == WINDOW and len(bench.got(b"pub", "error", "text")) == 3


def test_a_lossless_run_that_was_abandoned_unseen_never_reaches_a_later_recorder(bench):
    bench.hello(b"pub", lossless=True)
    bench.frames(range(2))
    bench.gone.add(b"pub")
    bench.work(after_s=1)
    bench.hello(b"recorder", lossless=True)
    bench.work()
    assert {message["type"] for message in bench.inbox[b"recorder"]} == {"hello", "status"}


@pytest.mark.parametrize("holder", ["active", "silent", "killed"])
def test_a_name_is_a_lease(bench, holder):
    bench.hello(b"pub")
    bench.now += LEASE_S * (1.1 if holder == "silent" else 0.5)
    bench.gone = {b"pub"} if holder == "killed" else set()
    bench.hello(b"pub2", cameras=NAMES[1:2])
    assert list(bench.node.intake.peers) == [b"pub" if holder == "active" else b"pub2"]
    if holder == "active":
        assert bench.got(b"pub2", "error", "text") == [
            f"camera {NAMES[1]} is already sent by another publisher"
        ]


@pytest.mark.parametrize(
    ("silent_s", "away_s", "runs"), [(2 * LEASE_S, 1, 1), (2 * LEASE_S, RETURN_S + 1, 2), (0.6, 1, 2)]
)
def test_a_run_waits_a_while_for_a_publisher_that_was_cut_off(bench, silent_s, away_s, runs):
    bench.hello(b"pub", client=1), bench.hello(b"sub", window=9)
    bench.frames([0])
    bench.work()
    bench.gone.add(b"pub")
    bench.work(silent_s), bench.work(away_s)
    bench.hello(b"pub2", client=1, dial=1, seq=1)
    bench.frames([300], b"pub2")
    bench.work()
    assert len(set(bench.got(b"sub", "masks", "run"))) == runs


def test_counting_from_zero_again_starts_a_new_run(bench):
    bench.hello(b"pub"), bench.hello(b"sub", window=9)
    for index in (0, 1, 2, 0, 1):
        bench.frames([index])
        bench.work()
    runs = bench.got(b"sub", "masks", "run")
    assert bench.got(b"sub", "masks", "index") == [0, 1, 2, 0, 1]
    assert runs[0] == runs[2] < runs[3] == runs[4] and not bench.got(b"sub", "end", "run")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2}, "version 1, not 2"),
        ({"role": "subscriber"}, "for publishers"),
        ({"cameras": []}, "one camera"),
    ],
)
def test_a_wrong_hello_is_told_why(bench, fields, cause):
    bench.hello(b"pub", **fields)
    assert cause in bench.got(b"pub", "error", "text")[0] and not bench.node.intake.peers


def test_ping_and_control_are_answered_after_a_hello_only(bench):
    bench.tell(b"sub", pack("ping", sent_ns=5))
    bench.hello(b"sub")
    for packet in (
        pack("ping", sent_ns=6),
        pack("control", command="status"),
        pack("control", command="dance"),
    ):
        bench.tell(b"sub", packet)
    assert bench.got(b"sub", "ping", "sent_ns") == [6] and bench.got(b"sub", "status", "subscribers") == [
        1,
        1,
    ]
    assert bench.got(b"sub", "error", "code") == ["stranger", "refused"]


def test_a_flood_of_bad_messages_is_counted_and_logged_once(bench, caplog):
    bench.hello(b"pub"), bench.hello(b"sub")
    bad = [
        [b"\xc1"],
        pack("frame", seq="x"),
        pack("masks"),
        pack_frame([blank_view("nobody")], 1),
        pack("end"),
    ]
    for packet in bad * 2000:
        bench.tell(b"pub", packet)
    bench.frames([0])
    bench.work()
    assert bench.node.status()["refused"] == 10_000 and bench.got(b"sub", "masks", "index") == [0]
    assert sum(record.levelname == "WARNING" for record in caplog.records) == 1


def test_frames_past_the_rate_limit_are_refused_until_the_next_second(bench):
    bench.hello(b"pub")
    bench.frames(range(MAX_RATE + 100))
    status = bench.node.status()
    assert 100 <= status["refused"] < 110 and not bench.got(b"pub", "error", "text")
    bench.now += 1
    bench.frames([5000])
    assert bench.node.status()["cameras"][NAMES[0]]["index"] == 5000


def test_a_client_on_a_new_connection_keeps_its_name_its_run_and_its_count_of_missed_results(bench):
    bench.hello(b"pub", client=1), bench.hello(b"sub", client=2)
    for index in range(5):
        bench.frames([index])
        bench.work()
    bench.hello(b"pub2", client=1, seq=5), bench.hello(b"sub2", client=2, seq=1)
    bench.frames([5], b"pub2")
    bench.work()
    assert bench.got(b"sub2", "masks", "run") == bench.got(b"sub", "masks", "run")[:1]
    assert bench.got(b"sub2", "masks", "missed") == [4] and list(bench.node.intake.peers) == [b"pub2"]


@pytest.mark.parametrize("order", sorted(set(permutations([0, 0, 1, 2]))))
def test_a_clients_newest_connection_counts_in_whatever_order_its_hellos_are_read(bench, order):
    for dial in order:
        for role in (b"pub", b"sub"):
            bench.hello(b"%s%d" % (role, dial), client=1, dial=dial, lossless=True)
    bench.frames(range(2), b"pub2")
    bench.work()
    assert bench.got(b"sub2", "masks", "index") == [0, 1]
    assert len(bench.got(b"pub2", "hello", "session")) == 1 and not bench.got(b"pub2", "error", "text")


def test_a_camera_whose_frames_fit_no_instant_is_called_late(bench, caplog):
    bench.hello(b"pub", cameras=NAMES[:2]), bench.hello(b"pub2", cameras=NAMES[2:])
    for index in range(20, 120):
        bench.tell(b"pub", pack_frame([blank_view(name, index, index * 33) for name in NAMES[:2]], index))
        bench.tell(b"pub2", pack_frame([blank_view(NAMES[2], index - 15, index * 33)], index))
        bench.work(after_s=0.033)
    assert [camera["state"] for camera in bench.node.status()["cameras"].values()] == ["live", "live", "late"]
    assert caplog.text.count(f"camera {NAMES[2]} is late") == 1
