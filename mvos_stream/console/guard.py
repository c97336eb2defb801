"""Who may use the console: its own page, and beyond this machine only with the token."""

import os
import re
import secrets
import socket
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web

from mvos_stream.core.errors import InputError

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?")  # any port serves, for tunnels
_TOKEN = re.compile(r"[A-Za-z0-9_-]{16,200}")


class Guard:
    def __init__(self, host: str, token: str | None) -> None:
        """The token is the first part of every path. A cookie would go to the machine's other ports too."""
        self._token, self._names = token, {"localhost", "127.0.0.1", "::1", host.lower()}
        if token:
            own = socket.gethostname().lower()
            self._names |= {own, own.partition(".")[0] + ".local"}

    def check(self, request: web.Request) -> None:
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        if not self._is_own(host):  # a site that points its own name at this machine still sends that name
            raise web.HTTPForbidden(text="Open the console by the address that it printed.")
        is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        is_link = request.headers.get("Sec-Fetch-Dest") == "document"  # the site that links cannot look in
        if (origin is not None and origin.lower() != f"http://{host}") or (is_foreign and not is_link):
            raise web.HTTPForbidden(text="Other sites may not use the console.")
        given = request.rel_url.raw_path[1:].partition("/")[0].encode(errors="replace")
        if self._token and not secrets.compare_digest(given, self._token.encode()):
            raise web.HTTPForbidden(
                text="This console needs its token: open the whole address that it printed."
            )

    def _is_own(self, host: str) -> bool:
        if not (found := _HOST.fullmatch(host)):
            return False
        name = found[1] or found[2]
        with suppress(ValueError):
            return ip_address(name).is_loopback or bool(self._token)
        return name in self._names


def token_from(path: Path) -> str:
    """A missing file is made, so that addresses stay the same from one start to the next."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), open(path, "x", opener=partial(os.open, mode=0o600)) as file:
            file.write(secrets.token_urlsafe(18) + "\n")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(4096).strip()
    except OSError as error:
        raise InputError(f"{path}: cannot keep the console's token there: {error.strerror}") from None
    if not _TOKEN.fullmatch(token):
        raise InputError(
            f"{path}: a token is one line of 16 to 200 letters, digits, - or _, in UTF-8: "
            "mend the file, or remove it to get a new one"
        )
    return token
