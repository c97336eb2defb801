"""A stream's URL, which may hold a password."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote_to_bytes

from mvos_stream.core.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
_HOST = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::[0-9]{1,5})?(?=[/?#]|\Z)")
_UP_TO_A_QUERY_VALUE = re.compile(r"[^/]*/[^?]*\?[^=]*=")
_PLAIN = "!$&'()*,;="  # FFmpeg's room for credentials is small, so no more is escaped than must be


@dataclass(frozen=True)
class StreamUrl:
    """Its text names the host alone: cameras take secrets in the path and the query too."""

    scheme: str
    host: str
    whole: str = field(repr=False)  # for FFmpeg only

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def is_encrypted(self) -> bool:
        return self.scheme in ("rtsps", "https")

    @classmethod
    def parse(cls, text: str) -> StreamUrl:
        """The password may be typed as it is, or percent-encoded."""
        scheme, _, rest = text.strip().partition("://")
        scheme = scheme.lower()
        if scheme not in SCHEMES:
            raise InputError(f"a stream's URL must start with one of {', '.join(f'{s}://' for s in SCHEMES)}")
        if not rest.isprintable():
            raise InputError("the stream's URL holds a line break or another character that cannot be shown")
        start = _start_of_host(rest)
        if not (host := _HOST.match(rest, start)):
            raise InputError(f"the stream's URL must read {scheme}://[USER:PASSWORD@]HOST[:PORT]/PATH")
        credentials = ":".join(
            quote(unquote_to_bytes(part), _PLAIN) for part in rest[: max(start - 1, 0)].split(":", 1)
        )
        whole = f"{scheme}://{credentials}{'@' * bool(credentials)}{rest[start:]}"
        # With another @ to come, what looks like the host may be a piece of the password.
        return cls(scheme, "..." if "@" in rest[start:] else host[0], whole)


def _start_of_host(rest: str) -> int:
    """Just past the last @ that is not plainly a part of the path or the query."""
    if (first := _HOST.match(rest)) and (":" not in first[0] or re.match(r"[^:]*[.\[]", first[0])):
        return 0  # "cam/a@b" and "10.0.0.2:81/a@b" start with a host, and "admin:81/a@b" with a user
    query = _UP_TO_A_QUERY_VALUE.match(rest)
    before_query = rest.rfind("@", 0, query.end() if query else None) + 1
    return before_query if _HOST.match(rest, before_query) else rest.rfind("@") + 1
