"""The whole pipeline on the synthetic studio: a node, a replay and a subscriber, each a process."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Mask
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.media.images import write_image
from mvos_stream.media.overlay import outlined_views
from mvos_stream.media.synthetic import Scene
from mvos_stream.media.take_parts import PLATES, RIG_FILE
from mvos_stream.media.video import VideoWriter
from mvos_stream.studio.stopping import interruptible
from mvos_stream.studio.up.children import start_command
from mvos_stream.wire.link import StreamError
from mvos_stream.wire.subscriber import MaskSubscriber

PICTURE, CLIP = "outlines.png", "outlines.mp4"
_FREE_PORT = "tcp://127.0.0.1:*"


def run_demo(
    scene: Scene, out: Path, say: Callable[[str], None], show: Callable[[str], object] | None = None
) -> None:
    """With `show`, which gets the console's address, the studio then plays on until it is interrupted."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot make this folder: {error.strerror}") from None
    width, height = scene.size
    say(
        f"1/4 Rendering a synthetic studio: {scene.cameras} cameras, {len(scene)} frames of {width}x{height}."
    )
    with ExitStack() as stack:
        take = scene.write(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="mvos-demo-")), suffix=".jpg"
        )
        say("2/4 Starting `mvos node`. The first start compiles its kernels, for a minute or two.")
        inputs: list[str | Path] = ["--rig", take / RIG_FILE, "--background", take / PLATES]
        node = stack.enter_context(
            closing(_Child("node", *inputs, "--frames", _FREE_PORT, "--masks", _FREE_PORT))
        )
        addresses = dict(word.split("=") for word in node.first_line().split()[1:])
        results, rate = _stream(take, node, addresses, say)
        say("4/4 Drawing the outlines, and scoring the masks.")
        iou = _draw_and_score(scene, results, out)
        say(f"\nMean IoU against the exact masks: {iou:.3f}, over {len(results)} instants")
        say(f"Rate, from files through both sockets: {rate:.1f} instants a second")
        say(f"Picture: {out / PICTURE}\nClip:    {out / CLIP}")
        if show:
            _play_on(take, node, addresses, out, say, show)


def _stream(
    take: Path, node: _Child, addresses: dict[str, str], say: Callable[[str], None]
) -> tuple[list[Result], float]:
    """The take's results, and how many came a second after the first."""
    say(f"3/4 `mvos replay --lossless` sends frames to {addresses['frames']}.")
    say(f"    A MaskSubscriber takes the masks from {addresses['masks']}.")
    results, arrivals = [], []
    with (
        MaskSubscriber(addresses["masks"], timeout=1) as subscriber,
        closing(_Child("replay", take, "--to", addresses["frames"], "--lossless")) as replay,
    ):
        for result in _while_running(subscriber, [node, replay]):
            results.append(result)
            arrivals.append(time.perf_counter())
        if subscriber.end and not subscriber.end.complete:
            raise replay.failure()
    return results, (len(results) - 1) / (arrivals[-1] - arrivals[0])


def _play_on(
    take: Path,
    node: _Child,
    addresses: dict[str, str],
    out: Path,
    say: Callable[[str], None],
    show: Callable[[str], object],
) -> None:
    with (
        closing(_Child("replay", take, "--to", addresses["frames"], "--loop")) as replay,
        closing(_Child("console", "--from", addresses["masks"], "--port=0", f"--out={out}")) as console,
        suppress(KeyboardInterrupt),
        interruptible(),
    ):
        url = console.first_line().split()[-1]
        say(f"\nThe studio plays on until Ctrl-C, and the console is at {url}")
        # On a thread, since some browsers' commands return only when their window is closed.
        threading.Thread(target=show, args=[url], daemon=True).start()
        while not (ended := [child for child in (node, replay, console) if child.process.poll() is not None]):
            time.sleep(0.2)
        raise ended[0].failure()


class _Child:
    """An `mvos` command. What it logs is kept, to be shown if it fails."""

    def __init__(self, *arguments: str | Path) -> None:
        self._name, self._log = arguments[0], tempfile.TemporaryFile()  # noqa: SIM115
        self.process = start_command(arguments, errors=self._log)

    def first_line(self) -> str:
        assert self.process.stdout is not None
        if not (line := self.process.stdout.readline()):
            raise self.failure()
        return str(line)

    def failure(self) -> StreamError:
        self._stop()
        self._log.seek(0)
        return StreamError(f"`mvos {self._name}` stopped:\n{self._log.read().decode(errors='replace')}")

    def close(self) -> None:
        with self.process, self._log:
            self._stop()

    def _stop(self) -> None:
        self.process.kill()  # it holds nothing that needs saving
        self.process.wait()


def _while_running(subscriber: MaskSubscriber, children: Sequence[_Child]) -> Iterator[Result]:
    while subscriber.end is None:
        try:
            yield from subscriber
        except TimeoutError:
            for child in children:
                if child.process.poll():
                    raise child.failure() from None


def _draw_and_score(scene: Scene, results: Sequence[Result], out: Path) -> float:
    scores: list[float] = []
    with VideoWriter(out / CLIP, scene.fps) as clip:
        for result in results:
            instant, truth = scene.render(result.index)
            scores += [_iou(result.masks[name], exact) for name, exact in truth.items()]
            picture = outlined_views(instant.images, result.masks, f"frame {result.index}", size=scene.size)
            clip.write(picture)
            if result.index == len(scene) // 2:
                write_image(out / PICTURE, picture)
    return float(np.mean(scores))


def _iou(mask: Mask, exact: Mask) -> float:
    union = np.count_nonzero(mask | exact)
    return float(np.count_nonzero(mask & exact) / union) if union else 1.0
