"""What the console costs a node, and how soon a stroke and a mixer's page follow. It needs Chromium.

    python -m bench.console [FOLDER]

The browser runs on this machine, without a GPU, so its work counts too.
"""

import asyncio
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import fmean, median, stdev
from tempfile import TemporaryDirectory

import aiohttp
import click
from playwright.sync_api import Browser, Page

from bench.browser import chromium, drag, view_of
from bench.stream import PATIENCE_S, running, running_node
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from mvos_stream import MaskSubscriber, NodeControl, Take
from mvos_stream.media.synthetic import Scene
from mvos_stream.media.take_parts import PLATES

SCREEN = {"width": 1440, "height": 900}
SETTLE_S = 3.0  # a new window keeps a core busy for two seconds
WATCH_S = 5.0
STROKES = 8
type Conditions = dict[str, Callable[[], AbstractContextManager[object]]]
_LOG_FRAMES = """(view) => {
  window.seen = [];
  addEventListener("pointerup", () => (window.lifted = [performance.now(), Number(view.dataset.frame)]));
  const log = () => seen.push([performance.now(), Number(view.dataset.frame ?? view.dataset.delayMs)]);
  new MutationObserver(log).observe(view, { attributeFilter: ["data-frame", "data-delay-ms"] });
}"""


@contextmanager
def page_at(browser: Browser, url: str) -> Iterator[Page]:
    with browser.new_page(viewport=SCREEN) as page:  # type: ignore[arg-type]
        page.goto(url)
        page.locator("[data-frame], [data-delay-ms]").last.evaluate(_LOG_FRAMES)
        yield page


@contextmanager
def stalled_page(browser: Browser, url: str) -> Iterator[None]:
    with page_at(browser, url) as page:
        session = page.context.new_cdp_session(page)
        session.send("Debugger.enable")
        session.send("Debugger.pause")
        yield


@contextmanager
def page_elsewhere(url: str, take: Take) -> Iterator[None]:
    """It asks as a page does and draws nothing, as if the browser were on another machine."""
    over = threading.Event()
    width = (SCREEN["width"] - 320) // round(len(take.rig.names) ** 0.5)
    look = {
        "ask": "look",
        "mode": "outline",
        "views": [{"camera": name, "width": width} for name in take.rig.names],
    }

    async def ask() -> None:
        async with aiohttp.ClientSession() as session, session.ws_connect(url + "socket") as line:
            while not over.is_set():
                await line.send_json(look)
                pause = re.search(rb'"pauseMs":(\d+)', await line.receive_bytes())
                await asyncio.sleep(int(pause[1]) / 1000 if pause else 1)

    thread = threading.Thread(target=asyncio.run, args=[ask()])
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def counting(masks: str) -> Iterator[list[float]]:
    """The arrival times of a subscriber's results."""
    arrivals: list[float] = []
    over = threading.Event()

    def count() -> None:
        with MaskSubscriber(masks, timeout=PATIENCE_S) as results:
            while not over.is_set():
                if next(results, None):  # None is the end of the replay before
                    arrivals.append(time.perf_counter())

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield arrivals
    finally:
        over.set()
        thread.join()


def rate_with(condition: AbstractContextManager[object], arrivals: list[float], count: int) -> float:
    with condition:
        time.sleep(SETTLE_S)
        first, deadline = len(arrivals), time.monotonic() + PATIENCE_S
        while len(arrivals) <= first + count:
            if time.monotonic() > deadline:
                raise click.ClickException("the node has stopped giving results")
            time.sleep(0.1)
    return count / (arrivals[first + count] - arrivals[first])


def costs(conditions: Conditions, masks: str, take: Take, rounds: int, seconds: float) -> dict[str, object]:
    """Each count is set against those with no page before and after it, since a machine's speed drifts.

    It spans whole laps of the take, whose parts differ in cost.
    """
    changes: dict[str, list[float]] = {name: [] for name in conditions}
    with counting(masks) as arrivals:
        count = len(take) * max(1, round(seconds * rate_with(nullcontext(), arrivals, len(take)) / len(take)))
        alone = [rate_with(nullcontext(), arrivals, count)]
        for name in list(conditions) * rounds:
            rate = rate_with(conditions[name](), arrivals, count)
            alone.append(rate_with(nullcontext(), arrivals, count))
            changes[name].append(rate / fmean(alone[-2:]) - 1)
    cells = {name: f"{fmean(some):+.1%} ± {stdev(some) / rounds**0.5:.1%}" for name, some in changes.items()}
    return {"instants/s, no page": f"{median(alone):.1f}", **cells}


def delays(browser: Browser, url: str, masks: str, take: Take, seconds: float) -> dict[str, object]:
    first, waits = take.rig.names[0], []
    with page_at(browser, url) as page:
        row: dict[str, object] = {"pictures/s": f"{len(_seen_within(page, seconds)) / seconds:.1f}"}
        page.keyboard.press("b")
        for _ in range(STROKES):
            drag(page, view_of(page, first), [(0.5, 0.3 + step / 25) for step in range(8)])
            said = page.locator("#toast", has_text="Applied").text_content() or ""
            page.wait_for_timeout(1000)
            (lifted_at, shown), seen = page.evaluate("[lifted, seen]")
            applied = shown + (int(said.split(" at frame ")[1].partition(",")[0]) - shown) % len(take)
            waits.append(next(at for at, index in seen if index >= applied) - lifted_at)
            page.keyboard.press("Control+z")
            page.wait_for_timeout(1000)
    row["pen up to other views, median / worst ms"] = f"{median(waits):.0f} / {max(waits):.0f}"
    for kind in ("matte", "cutout"):
        with page_at(browser, f"{url}{kind}/{first}") as page, NodeControl(masks) as node:
            ages = [age for _, age in _seen_within(page, seconds)]
            status = node.status()
        row[f"{kind}/s of the node's"] = f"{len(ages) / seconds:.1f} of {status['rate']:.1f}"
        row[f"{kind} after capture (mask alone), ms"] = f"{median(ages):.0f} ({status['latency_ms']:.0f})"
    return row


def _seen_within(page: Page, seconds: float) -> list[list[float]]:
    page.wait_for_timeout(1000 * (SETTLE_S + seconds))
    return list(page.evaluate("ms => seen.filter(([at]) => at > performance.now() - ms)", 1000 * seconds))


def measure(take: Take, rounds: int, seconds: float, only: str | None) -> None:
    cameras, (width, height) = f"--cameras={','.join(take.rig.names)}", take.rig.cameras[0].size
    plates = [f"--background={take.path / PLATES}"] if take.backgrounds else []
    name = f"{take.path.name}, {len(take.rig.names)} x {width}x{height}"
    with (
        TemporaryDirectory() as out,
        running_node(f"--rig={take.rig_path}", cameras, *plates) as (frames, masks),
        running("console", f"--from={masks}", "--port=0", f"--out={out}") as console,
        chromium() as browser,
    ):
        assert console.stdout
        url = console.stdout.readline().split()[-1]
        replay = ("replay", str(take.path), cameras, f"--to={frames}", "--loop")
        pages: Conditions = {
            "page here": partial(page_at, browser, url),
            "page elsewhere": partial(page_elsewhere, url, take),
        }
        others: Conditions = {
            "stalled page": partial(stalled_page, browser, url),
            "cut-out page here": partial(page_at, browser, f"{url}cutout/{take.rig.names[0]}"),
        }
        if only != "live":
            with running(*replay, "--lossless"):
                print_table(f"{name}: lossless", [costs(pages | others, masks, take, rounds, seconds)])
        if only != "lossless":
            with running(*replay):
                live = costs(pages, masks, take, rounds, seconds)
                print_table(f"{name}: live", [live | delays(browser, url, masks, take, WATCH_S)])


def _synthetic(counts: list[int]) -> Iterator[Take]:
    for cameras in counts:
        with TemporaryDirectory() as scratch:
            yield Take(Scene(cameras=cameras, frames=40).write(Path(scratch, "synthetic"), suffix=".jpg"))


@click.command(cls=Benchmark, help=__doc__)
@take_options
@click.option(
    "--rounds", type=click.IntRange(2), default=8, help="Counts, for a mean and its standard error."
)
@click.option("--seconds", type=click.FloatRange(0, min_open=True), default=1.5, help="About so long each.")
@click.option("--only", type=click.Choice(["lossless", "live"]), help="One of the two replays.")
def main(
    folder: Path | None,
    names: list[str] | None,
    views: int | None,
    rounds: int,
    seconds: float,
    only: str | None,
) -> None:
    takes = each_take(folder, names, views) if folder else _synthetic([views] if views else [4, 16])
    for take in takes:
        if len(take) > 1:
            measure(take, rounds, seconds, only)


if __name__ == "__main__":
    main()
