"""A take's first task: open it, see what earlier runs have left, and cut it into chunks."""

import logging
import re
import shutil
from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

from mvos_stream.core.errors import InputError
from mvos_stream.core.options import Options
from mvos_stream.jobs.batch.identity import (
    code_digest,
    digest,
    inputs_of,
    may_replace,
    options_of,
    results_in,
)
from mvos_stream.jobs.batch.order import FOLDERS, Order
from mvos_stream.jobs.batch.plan import ENGINE, HEAD, RESULTS, SEEN, TAIL, TAKE, Plan, Stored
from mvos_stream.jobs.batch.record import Record, differing
from mvos_stream.jobs.batch.shelf import Shelf, discard, is_sound, made_whole
from mvos_stream.jobs.segment import TakeOutput
from mvos_stream.media.files import folders_in
from mvos_stream.media.ledger import note_unfinished, unfinished_by
from mvos_stream.media.strokes import stroke_files
from mvos_stream.take import Take

CHUNK_S = 10.0
OPENING_S = 1.0
LEAD_IN_S, LEAST_LEAD_IN = 0.5, 8  # and instants
MAX_CHUNKS = 100_000  # of one take

log = logging.getLogger(__name__)


def plan_take(order: Order) -> tuple[Plan, dict[int, Stored]] | Record:
    """With the chunks that are there already; or the record of a take that is done."""
    wishes = order.wishes
    take = Take(order.take, **wishes.reading)
    iter(take).close()  # it refuses cameras that never run together
    record = Record(options_of(order), inputs_of(order, take.within(take.indices)))  # a copy keeps the plates
    replaces = may_replace(order)
    if done := Record.load(order.home):
        changes = differing(done.options, record.options) + differing(done.inputs, record.inputs)
        if not changes and done.results == results_in(order.out, done.results):
            if unfinished_by(order.out):  # a kill came just after the record
                note_unfinished(order.out, None)
            return done
        if changes and not replaces and any((order.out / name).exists() for name in done.results):
            raise _changed(order, "results", changes)
    chunk = None if wishes.replace else next(order.home.glob("[!.]*/chunk-*"), None)
    begun = Record.load(chunk.parent) if chunk else None
    if begun and (changes := differing(begun.options, record.options)):
        raise _changed(order, "an unfinished run", changes)
    TakeOutput(take, order.out, wishes.formats, replaces)  # it may refuse the folder

    paths = [order.take, *map(wishes.engine.get, FOLDERS)]
    plan = _cut(order, take, order.home / digest([record.options, record.inputs, paths, code_digest()]))
    record.save(plan.folder)
    _clear_leftovers(plan)
    if not plan.is_whole:
        take.survey()
    with made_whole(plan.folder / TAKE) as partial:
        Shelf().write(partial / TAKE, take)
    return plan, _stored(plan)


def _clear_leftovers(plan: Plan) -> None:
    home, folder = plan.order.home, plan.folder
    for stale in set(folders_in(home)) - {folder}:
        if any(stale.glob("chunk-*")):
            log.warning("its options, its inputs or mvos have changed since the last run, so it starts anew")
        discard(stale)
    for leftover in [*home.glob(".*.part"), *folder.glob(".*.part")]:
        shutil.rmtree(leftover, ignore_errors=True)
    for part in [*folder.glob(TAKE), *folder.glob("camera-*")]:
        if part.name == TAKE or not is_sound(part, [RESULTS]):
            discard(part)


def _changed(order: Order, held: str, changes: list[str]) -> InputError:
    return InputError(
        f"{order.root} holds {held} of this take with other {' and '.join(changes)}: "
        "choose another --out, or pass --replace"
    )


def _cut(order: Order, take: Take, folder: Path) -> Plan:
    frames, engine = take.indices, order.wishes.engine
    chunk = order.wishes.chunk or ceil(len(frames) / max(1, round(len(frames) / take.fps / CHUNK_S)))
    if len(frames) > chunk * MAX_CHUNKS:
        raise InputError(f"{take.path}: it would have over {MAX_CHUNKS:,} chunks: choose a larger --chunk")
    lead_in = max(ceil(LEAD_IN_S * take.fps), LEAST_LEAD_IN) + engine.get("lookahead", 0)
    opening = min(max(ceil(OPENING_S * take.fps), LEAST_LEAD_IN), chunk)
    return Plan(order, folder, frames, chunk, opening, lead_in, take.rig.names, _first_chained(take, engine))


def _first_chained(take: Take, engine: Mapping[str, Any]) -> int | None:
    """The frame from which the masks depend on more than a lead-in can show."""
    has_prior = engine.get("prior", Options.prior) != Options.prior  # each answer shapes the next
    if has_prior or sum(not camera.poses for camera in take.rig.cameras) < 2:
        return take.indices.start
    # A stroke lasts for good, and may matter only long after a seam.
    stroked = stroke_files(engine["strokes"], take.rig, take.whole_rig) if engine.get("strokes") else {}
    return min(filter(take.indices.__contains__, stroked), default=None)


def _stored(plan: Plan) -> dict[int, Stored]:
    """Those that are sound. A kill may have left a chunk beside its successor."""
    files = [RESULTS, SEEN, HEAD, TAIL, *map(plan.camera_file, plan.cameras)]
    names = (re.fullmatch(r"chunk-([0-9]+)-([0-9]+)", path.name) for path in plan.folder.iterdir())
    stored: dict[int, Stored] = {}
    for chunk, turn in sorted(((int(name[1]), int(name[2])) for name in names if name), reverse=True):
        folder = plan.chunk_folder(chunk, turn)
        if chunk in stored or not is_sound(folder, files + [ENGINE] * (chunk == 0)):
            discard(folder)
        else:
            stored[chunk] = Stored(turn, (folder / ENGINE).exists())
    return stored
