"""Errors that are the user's to fix."""


class InputError(ValueError):
    """Bad input. The message names the file or camera and the cause; the command exits 2."""
