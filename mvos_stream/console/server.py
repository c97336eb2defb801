"""The console's web server. Only this machine reaches it, and only its own page may use what it serves."""

import json
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

from mvos_stream.console.feed import Feed
from mvos_stream.core.errors import InputError

# A site that points its own name at 127.0.0.1 still sends that name. Any port serves, for tunnels.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(address: str, port: int, keys: Path | None, on_ready: Callable[[str], None]) -> None:
    """Run until interrupted. `on_ready` gets the page's address."""
    feed = Feed(address, keys)
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
    with server:
        server.feed = feed
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            on_ready(f"http://127.0.0.1:{server.server_port}/")
            feed.run()
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    allow_reuse_address = os.name != "nt"  # there, it would let two programs share the port
    feed: Feed


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def do_GET(self) -> None:
        feed = self.server.feed
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Open the console as 127.0.0.1 or localhost")
        elif self.path in _FILES:
            name, kind = _FILES[self.path]
            self._send(files(__package__).joinpath(name).read_bytes(), f"{kind}; charset=utf-8")
        elif self.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            self.send_error(HTTPStatus.FORBIDDEN, "Other sites may not use the console")
        elif self.path == "/picture.jpg":
            feed.want()
            self._send(feed.picture, "image/jpeg")
        elif self.path == "/cameras.json":
            feed.want()
            self._send(json.dumps(feed.cameras).encode(), "application/json")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        """Twenty requests a second would bury the studio's log."""

    def _send(self, content: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK if content else HTTPStatus.NO_CONTENT)
        for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
