"""A take's last task: it holds the take's folder, and records what has come of the run."""

from collections.abc import Callable
from dataclasses import replace

from mvos_stream.core.errors import InputError
from mvos_stream.jobs.batch.identity import inputs_of, mark_of, may_replace, results_in
from mvos_stream.jobs.batch.plan import Plan
from mvos_stream.jobs.batch.record import Record, differing
from mvos_stream.jobs.batch.shelf import discard
from mvos_stream.jobs.batch.workbench import workbench_for
from mvos_stream.jobs.segment import TakeOutput
from mvos_stream.jobs.summary import Summary
from mvos_stream.media.folder_lock import LOCK, locked
from mvos_stream.media.ledger import note_unfinished

PATIENCE_S = 60.0  # for the task of a killed run to notice, and let go of the folder


def finished(plan: Plan, write: Callable[[TakeOutput], Summary]) -> str:
    """Returns the take's report. It may be called again after a kill at any point."""
    order = plan.order
    if begun := Record.load(plan.folder):
        _written(plan, begun, write).save(order.home)
        discard(plan.folder)
    done = Record.load(order.home)
    if not (done and done.run == plan.folder.name):
        raise OSError(f"{plan.folder}: it has gone: run the command again")
    note_unfinished(order.out, None)
    return done.report


def _written(plan: Plan, begun: Record, write: Callable[[TakeOutput], Summary]) -> Record:
    order, take = plan.order, workbench_for(plan).take
    if (order.out / LOCK).is_file():
        with locked(order.out, PATIENCE_S):
            pass
    output = TakeOutput(take, order.out, order.wishes.formats, may_replace(order))
    with output.export as export:
        export.folder.mark_unfinished(mark_of(order))
        summary = write(output)
        if changed := differing(begun.inputs, inputs_of(order, take)):
            raise InputError(f"its {' and '.join(changed)} changed during the run: run the command again")
    counts = {
        "frame": summary.frames,
        "camera": len(summary.cameras),
        "suspect frame": summary.suspect_frames,
        "empty mask": summary.empty.total(),
    }
    report = ", ".join(f"{count} {what}{'s' * (count != 1)}" for what, count in counts.items())
    results = results_in(order.out, sorted(export.folder.used))
    return replace(begun, results=results, report=report, run=plan.folder.name)
