"""A TOML file as people save it, and its keys as they type them."""

import re
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mvos_stream.core.errors import InputError

MAX_FILE_BYTES = 1 << 20
BACKSLASH_HINT = r"write a Windows path in single quotes, as in 'C:\studio\rig.json', or with /"
# One with a user, a path or a query: cameras take secrets in each of them.
_SECRET_URL = re.compile(r"\w*(?<!ipc)://(?:.+@|[^/?\s]+[/?]\S).*", re.DOTALL)
# By the words of tomllib's message.
_HINTS = {
    r"Unescaped '\\'|Invalid hex value|not a Unicode scalar": BACKSLASH_HINT,
    r"\('camera',\) twice": "start each camera with [[camera]], in double brackets",
    r"Invalid value": 'text goes in straight quotes, as in name = "cam01"; true and false are in lower case',
}


def read_toml(path: Path) -> dict[str, Any]:
    """No message quotes a line, which could hold a password."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) <= MAX_FILE_BYTES:
            return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text: save it with that encoding") from None
    except (ValueError, RecursionError) as error:
        hints = [hint for words, hint in _HINTS.items() if re.search(words, str(error))]
        if "\N{NO-BREAK SPACE}".encode() in content:  # it comes with text that is copied from a web page
            hints = ["the file holds a no-break space; type the spaces on that line again"]
        cause = _SECRET_URL.sub("...", str(error))  # it may quote a key
        raise InputError(": ".join(["not valid TOML", cause, *hints])) from None
    raise InputError(f"the file may hold up to {MAX_FILE_BYTES >> 20} MB")


def holds_secret_url(value: object) -> bool:
    return bool(_SECRET_URL.search(str(value)))


def plain_key(key: str) -> str:
    return key.strip().casefold().replace("_", "-")


def known_keys(
    table: Mapping[str, Any], known: Collection[str], homes: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The table with its keys spelt as in `known`. `homes` says where keys that are not its own belong."""
    found: dict[str, Any] = {}
    for written, value in table.items():
        key = plain_key(written)
        if holds_secret_url(key):
            raise InputError("a URL stands in the place of a key")
        if key in found:
            raise InputError(f"{key} is given twice (letter case, - and _ do not count)")
        if key not in known:
            if homes and key in homes:
                advice = f"it belongs {homes[key]}"
            elif meant := get_close_matches(key, known, 1):
                advice = f"is it meant to be {meant[0]!r}?"
            else:
                advice = f"there are {', '.join(known)}"
            is_table = isinstance(value[0] if value and isinstance(value, list) else value, dict)
            raise InputError(f"unknown {'table' if is_table else 'key'} {written!r}: {advice}")
        found[key] = value
    return found
