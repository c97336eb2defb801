"""What each fault does to a live studio of real processes: `python -m bench.faults`. Linux, as root."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bench.studio import trials
from bench.studio.rehearsal import Rehearsal
from mvos_stream.media.synthetic import Scene

FRAMES = 31  # so the cameras' walk there and back takes two seconds
ORDERS = list(permutations(["node", "cameras", "watcher"]))
TRIALS: dict[str, list[Callable[[Rehearsal], trials.Figures]]] = {
    "restarts": [
        partial(trials.restarts, order=order, numbered=bool(n % 2)) for n, order in enumerate(ORDERS)
    ],
    "camera": [partial(trials.one_camera_fails, seconds=8)],
    "stall": [partial(trials.subscriber_stalls, seconds=60)],
    "network": [partial(trials.bad_network, numbered=numbered, seconds=12) for numbered in (False, True)],
    "free-running": [partial(trials.free_running, seconds=12, seed=seed) for seed in range(3)],
    "junk": [partial(trials.bad_messages, count=10_000)],
    "lossless": [trials.slow_lossless],
}


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_rounded(each)}" for key, each in value.items())
    return round(value, 3) if isinstance(value, float) else value


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
def main(names: tuple[str, ...]) -> None:
    for name in names or TRIALS:
        with TemporaryDirectory() as folder:
            scene = Scene(cameras=6 if name == "free-running" else 4, frames=FRAMES)
            take = scene.write(Path(folder, "take"), suffix=".jpg")
            for trial in TRIALS[name]:
                with Rehearsal(take) as studio:
                    figures = trial(studio)
                click.echo(f"{name} {getattr(trial, 'keywords', '')}")
                for key, value in figures.items():
                    click.echo(f"  {key}: {_rounded(value)}")


if __name__ == "__main__":
    main()
