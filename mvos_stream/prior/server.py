"""The model's own process, from the inside: it is told the model's name, and then answers questions."""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from hashlib import sha256
from typing import TYPE_CHECKING

from mvos_stream.core.errors import InputError

if TYPE_CHECKING:
    from mvos_stream.engine.hints.advice import Answer, Question

NICENESS = 10
KEPT_BYTES = 200 << 20  # of answers: a review asks again after every stroke


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    if sys.platform != "win32":
        os.nice(NICENESS)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not end up among them

    def send(reply: object) -> None:
        pickle.dump(reply, replies)
        replies.flush()

    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the parent has gone
        try:
            _serve(pickle.load(sys.stdin.buffer), send)
        except InputError as error:
            send(error)
    os._exit(0)  # or closing a broken pipe would complain


def _serve(source: str, send: Callable[[object], None]) -> None:
    try:
        from mvos_stream.prior.sam import Sam
    except (ImportError, OSError) as error:
        raise InputError(
            f"the prior 'sam' cannot import its libraries ({error}): run pip install \".[sam]\""
        ) from None
    from mvos_stream.core.cores import usable_cores
    from mvos_stream.engine.workers import FULL_SIZE, Workers
    from mvos_stream.prior.consult import consult

    model, kept = Sam(source), dict[bytes, "Answer"]()
    send(None)
    while True:
        question = pickle.load(sys.stdin.buffer)
        key = _digest(question)
        if key not in kept:
            views = min(len(question.shots), FULL_SIZE)
            model.use_threads(max(usable_cores() // views, 1))  # views side by side scale better
            with closing(Workers(views)) as workers:
                kept[key] = consult(model, question, workers)
        send(kept[key])
        while sum(odds.nbytes for answer in kept.values() for odds in answer.values()) > KEPT_BYTES:
            del kept[next(iter(kept))]


def _digest(question: Question) -> bytes:
    digest = sha256(repr((question.number, question.volume.bounds)).encode())
    for shot, *images in zip(question.shots, question.frames, question.masks, question.stirred, strict=True):
        digest.update(shot.name.encode())
        for part in (shot.pose.R, shot.pose.t, shot.lens.camera.K, *images):
            digest.update(part.tobytes())
    return digest.digest()


if __name__ == "__main__":
    main()
