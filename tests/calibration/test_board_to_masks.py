"""From cameras without a rig to live masks, with real processes and sockets."""

import signal
import threading
import time
from contextlib import ExitStack
from functools import partial
from itertools import count

import numpy as np
from board_kit import LYING, calib, frames_of
from streaming_kit import ANY_PORT, PATIENCE_S, ending, read_line, running_node, started, wait_until

from mvos_stream import FramePublisher, MaskSubscriber, Rig
from mvos_stream.media.images import write_image
from mvos_stream.media.synthetic import Scene
from mvos_stream.media.synthetic.board import carried

SCENE = Scene(cameras=4, size=(400, 300), frames=6)
ENLARGED = 2  # a board for a hall, since the frames are so small


def last_recorded(footage):
    """The cameras' own number for the last frame."""
    table = footage / "frames.csv"
    rows = table.read_text().split("\n")[1:-1] if table.exists() else []
    return int(rows[-1].split(",")[1]) if rows else -1


def test_from_no_rig_to_live_masks(tmp_path):
    names, cameras = SCENE.rig.names, SCENE.rig.cameras
    poses = [*(carried(cameras, share) for share in np.linspace(0, 1, 32)), *[LYING] * 4]
    board = {camera.name: frames_of(camera, poses, ENLARGED) for camera in cameras}
    footage = tmp_path / "footage"
    with ExitStack() as stack:
        node = stack.enter_context(started("node", "--frames", ANY_PORT, "--masks", ANY_PORT))
        at = dict(word.split("=") for word in read_line(node, node.stdout).split()[1:])
        record = stack.enter_context(
            started("record", "--from", at["masks"], "--out", footage, "--cameras", ",".join(names))
        )
        publishers = {name: stack.enter_context(FramePublisher(at["frames"], name)) for name in names}
        indices = count()

        def shown(number, first):
            """Live frames may be dropped, so each pose is held until it is on disk."""
            index = next(indices)
            for name, publisher in publishers.items():
                publisher.send(board[name][number], index=index)
            time.sleep(0.04)
            return last_recorded(footage) >= first

        for number in range(len(poses)):
            wait_until(partial(shown, number, next(indices)))
        record.send_signal(signal.SIGINT)
        assert ending(record)[0] == 0

    status, output = calib("solve", footage, "--out", tmp_path / "cameras.json", "--square", "296mm")
    assert status == 0, output
    rig = Rig.load(tmp_path / "cameras.json")
    assert rig.units == "m" and rig.floor == 0, output
    assert all(abs(rig[each.name].pose.centre[2] - each.pose.centre[2]) < 0.05 for each in cameras)

    (tmp_path / "background").mkdir()
    for name, plate in SCENE.plates.items():
        write_image(tmp_path / "background" / f"{name}.png", plate)
    instants, truths = zip(*map(SCENE.render, range(len(SCENE))), strict=True)
    with ExitStack() as stack:
        node = stack.enter_context(running_node(tmp_path, "--deadline", 5000))
        results = iter(stack.enter_context(MaskSubscriber(node.masks, timeout=PATIENCE_S)))
        publishers = {name: stack.enter_context(FramePublisher(node.frames, name)) for name in names}
        stop = threading.Event()

        def film():
            for index in count():
                for name, publisher in publishers.items():
                    publisher.send(instants[min(index, len(SCENE) - 1)].images[name], index=index)
                if stop.wait(0.1):
                    return

        stack.callback((filming := threading.Thread(target=film)).join)
        stack.callback(stop.set)
        filming.start()
        result = next(
            each for each in results if each.index >= len(SCENE) - 1 and len(each.masks) == len(names)
        )
    for name, truth in truths[-1].items():
        assert (result.masks[name] & truth).sum() / (result.masks[name] | truth).sum() > 0.85
