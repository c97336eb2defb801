"""`mvos batch`."""

from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from mvos_stream.cli.export_options import format_option
from mvos_stream.cli.options import engine_options, learning_options
from mvos_stream.cli.process import loading, tune_worker
from mvos_stream.cli.take_options import reading_among, take_options
from mvos_stream.core.errors import InputError
from mvos_stream.core.listing import some_of
from mvos_stream.studio.stopping import interruptible, postponed

MAX_WORKERS = 1024
NEEDS = ("distributed", "cryptography")


@click.command("batch")
@click.argument("takes", metavar="TAKE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Masks go to DIR/<take>/."
)
@click.option(
    "--scheduler", metavar="ADDR", help="Your Dask scheduler, in place of a cluster on this machine."
)
@click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    metavar="N",
    help="The processes of the cluster on this machine.  [default: one a core, as far as memory goes]",
)
@click.option(
    "--chunk", type=click.IntRange(1), metavar="FRAMES", help="The frames of one task.  [default: about 10 s]"
)
@take_options
@format_option
@learning_options
@click.option("--replace", is_flag=True, help="Replace what was made with other options or inputs.")
@engine_options
def command(
    takes: tuple[Path, ...], out: Path, scheduler: str | None, workers: int | None, **settings: Any
) -> None:
    """Turn long or many takes into masks, as `mvos segment` does, in chunks on a Dask cluster.

    Run it again to go on after a stop. With several takes, strokes and hints are in DIR/<take>/<camera>/.
    """
    if scheduler is not None and workers:
        raise click.UsageError("--workers is for a cluster on this machine: leave it out with --scheduler")
    if not all(map(find_spec, NEEDS)):
        raise InputError('mvos batch needs Dask: in a clone of mvos-stream, run pip install ".[batch]"')
    with loading():
        from mvos_stream.jobs.batch.cluster import local_cluster, users_cluster
        from mvos_stream.jobs.batch.course import Course
        from mvos_stream.jobs.batch.dispatch import dispatch, holding
        from mvos_stream.jobs.batch.order import Wishes, orders_for
        from mvos_stream.jobs.batch.progress import say

    own = {name: settings.pop(name) for name in ("formats", "causal", "chunk", "replace")}
    reading, settings["plate"] = reading_among(settings), not settings.pop("no_plate")
    orders = orders_for(takes, out, Wishes(reading, settings, **own))
    failed: dict[str, int] = {}
    with interruptible(), ExitStack() as stack:
        if scheduler is None:
            with postponed():  # a cluster that is half started cannot be closed
                client = stack.enter_context(local_cluster(workers, orders))
        else:
            client = stack.enter_context(users_cluster(scheduler))
        run = stack.enter_context(holding(out, tune_worker))
        for take, report, status in dispatch(client, run, list(map(Course, orders))):
            say(f"Error: {take}: {report}" if status else f"{take}: {report}", is_error=bool(status))
            failed |= {take: status} if status else {}
    if failed and len(orders) > 1:
        click.echo(f"{len(failed)} of {len(orders)} takes failed: {some_of(list(failed))}", err=True)
    raise SystemExit(min(failed.values(), default=0))
