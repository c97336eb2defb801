"""Errors that are the user's to fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file or camera and the cause; the command exits 2."""


@contextmanager
def naming(place: str, *also: type[Exception]) -> Iterator[None]:
    """Put the place before the message of an InputError in the block, or of an error of the other kinds."""
    kinds: tuple[type[Exception], ...] = (InputError, *also)
    try:
        yield
    except kinds as error:
        raise InputError(f"{place}: {error}") from None


def described(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}"
