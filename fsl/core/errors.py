"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file or key, the cause and the remedy."""


class UnreadableError(InputError):
    """A file that cannot be shown as a picture. The message is the cause alone."""


class TransientError(InputError):
    """A failure that may pass, such as a broken download, so that trying again is worthwhile."""


@contextmanager
def file_errors() -> Iterator[None]:
    """A file that is locked or gone is unreadable."""
    try:
        yield
    except OSError as error:
        raise UnreadableError(str(error.strerror)) from error
