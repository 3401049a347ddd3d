"""The errors that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message names the cause and the place; the exit status is 2."""


class CheckError(Exception):
    """A check of a result failed; the exit status is 1."""
