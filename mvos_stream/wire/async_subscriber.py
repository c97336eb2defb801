"""Receive a node's masks in asyncio."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from mvos_stream.core.instant import Result
from mvos_stream.core.rig import Rig
from mvos_stream.wire.link import TURN_S
from mvos_stream.wire.results import TakeEnd
from mvos_stream.wire.subscriber import MaskSubscriber


class AsyncMaskSubscriber:
    """`MaskSubscriber`, with its arguments, for `async with` and `async for`. Cancelling loses no result.

    The socket and the decoding live on a thread, so the event loop is never held up, whichever kind it is.
    """

    def __init__(self, address: str, cameras: Iterable[str] | None = None, **options: Any) -> None:
        timeout = options.get("timeout")
        self._timeout_s = math.inf if timeout is None else timeout
        self._thread = ThreadPoolExecutor(1, "subscriber")
        self._opening = self._thread.submit(MaskSubscriber, address, cameras, **options)
        self._taking: asyncio.Future[Result | None] | None = None
        self._closed = False

    @property
    def missed(self) -> int:
        return self._opening.result().missed if self._opening.done() else 0

    @property
    def end(self) -> TakeEnd | None:
        return self._opening.result().end if self._opening.done() else None

    async def rig(self) -> Rig:
        await self._until(lambda blocking: blocking.wait_for_node(TURN_S))
        return await self._call(lambda blocking: blocking.rig)

    async def status(self) -> dict[str, Any]:
        return await self._call(lambda blocking: blocking.status)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Result:
        if self._taking is None:
            await self._until(lambda blocking: blocking.wait(TURN_S))
            self._taking = self._call(lambda blocking: next(blocking, None))
        await asyncio.wait([self._taking])  # if this is cancelled, the result stays for the next call
        taken, self._taking = self._taking, None
        if (result := taken.result()) is None:
            raise StopAsyncIteration
        return result

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            closing = self._call(lambda blocking: blocking.close())
            self._thread.shutdown(wait=False)
            await asyncio.shield(asyncio.gather(closing, return_exceptions=True))  # it may never have opened

    async def __aenter__(self) -> Self:
        try:
            await self.status()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _call[T](self, job: Callable[[MaskSubscriber], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._thread.submit(lambda: job(self._opening.result())))

    async def _until(self, turn: Callable[[MaskSubscriber], bool]) -> None:
        """In short turns, so that the thread is soon free after a cancellation."""
        deadline = time.monotonic() + self._timeout_s
        while not await self._call(turn):
            if time.monotonic() > deadline:
                raise await self._call(MaskSubscriber.timed_out)
