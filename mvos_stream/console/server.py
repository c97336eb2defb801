"""The console's web server: fixed files, and a WebSocket on which each page asks and is answered."""

import asyncio
import json
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.resources import files
from ipaddress import ip_address
from pathlib import Path

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from mvos_stream.console.guard import HEADERS, Guard, token_from
from mvos_stream.console.page import Page
from mvos_stream.console.station import Station
from mvos_stream.core.errors import InputError
from mvos_stream.studio.stopping import interruptible
from mvos_stream.wire.messages import Fields

MAX_PAGES = 128
MAX_REQUEST_BYTES = 1 << 18
MAX_UNANSWERED = 8  # requests of one page
IDLE_S = 10.0  # a page that asks nothing for so long is dropped, with its link to the node
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Door:
    listener: socket.socket
    host: str  # as it was given
    token: str | None

    @property
    def root(self) -> str:
        return f"/{self.token}/" if self.token else "/"

    @property
    def url(self) -> str:
        bound, port = self.listener.getsockname()[:2]
        host = socket.gethostname() if ip_address(bound).is_unspecified else self.host
        return f"http://{f'[{host}]' if ':' in host else host}:{port}{self.root}"

    def close(self) -> None:
        self.listener.close()


def open_door(host: str, port: int, token_file: Path | None, default_token_file: Path) -> Door:
    host = host.strip().strip("[]").replace("*", "0.0.0.0") or "0.0.0.0"
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:  # the second is for a name that is none
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"cannot listen on port {port} of {host}: {cause.partition(' (while')[0]}") from None
    if token_file is None and not ip_address(listener.getsockname()[0]).is_loopback:
        token_file = default_token_file
    try:
        return Door(listener, host, None if token_file is None else token_from(token_file))
    except InputError:
        listener.close()
        raise


def serve(station: Station, door: Door, on_ready: Callable[[str], None]) -> None:
    """Run until interrupted. `on_ready` gets the page's address."""
    signals: list[object] = []  # only noted, since KeyboardInterrupt would land in the middle of any request
    with ThreadPoolExecutor(1, "orders") as orders, interruptible(lambda *got: signals.append(got)):
        asyncio.run(_Server(station, door, orders).run(on_ready, until=lambda: bool(signals)))


class _Server:
    def __init__(self, station: Station, door: Door, orders: ThreadPoolExecutor) -> None:
        self._station, self._door, self._orders = station, door, orders
        self._guard, self._sockets = Guard(door.host, door.token), set[web.WebSocketResponse]()
        self._files = {one.name: one.read_bytes() for one in (files(__package__) / "static").iterdir()}

    async def run(self, on_ready: Callable[[str], None], until: Callable[[], bool]) -> None:
        app, root = web.Application(middlewares=[self._guarded]), self._door.root
        app.router.add_get(root, self._file("console.html"))
        app.router.add_get(root + "socket", self._socket)
        for name in self._files:
            app.router.add_get(f"{root}static/{name}", self._file(name))
        if self._station.has_outputs:
            app.router.add_get(root + "{kind:matte|cutout}/{camera:[^/]+}", self._file("output.html"))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, self._door.listener).start()
            on_ready(self._door.url)
            while not until():
                await asyncio.sleep(0.1)
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._guard.check(request)
        if request.path + "/" == self._door.root:
            raise web.HTTPFound(self._door.root)
        return await handler(request)

    def _file(self, name: str) -> Handler:
        async def send(_: web.Request) -> web.Response:
            kind = _TYPES[Path(name).suffix]
            return web.Response(body=self._files[name], content_type=kind, charset="utf-8", headers=HEADERS)

        return send

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        if len(self._sockets) >= MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"The console already has {MAX_PAGES} pages open.")
        line = web.WebSocketResponse(compress=False, max_msg_size=MAX_REQUEST_BYTES, timeout=1)
        self._sockets.add(line)
        try:
            await line.prepare(request)
            with closing(Page(self._station, self._orders)) as page:
                await _converse(line, page)
        finally:
            self._sockets.remove(line)
        return line


async def _converse(line: web.WebSocketResponse, page: Page) -> None:
    """Nothing is sent unasked, so a page that stalls costs nothing."""
    room, answering = asyncio.Semaphore(MAX_UNANSWERED), set[asyncio.Task[None]]()

    async def answer(request: Fields) -> None:
        try:
            # Shielded, since an order that was given is carried out even if its page closes.
            reply = await asyncio.shield(asyncio.wrap_future(page.ask(request)))
            with suppress(ConnectionError):
                await line.send_bytes(reply)
        finally:
            room.release()

    try:
        while True:
            async with asyncio.timeout(IDLE_S):
                await room.acquire()
                message = await line.receive()
            if message.type is not WSMsgType.TEXT:
                return
            answering.add(task := asyncio.create_task(answer(Fields(json.loads(message.data)))))
            task.add_done_callback(answering.discard)
    except TimeoutError, ValueError, RecursionError:
        return
    finally:
        for task in answering:
            task.cancel()
