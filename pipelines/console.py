"""Ending a command or a stage with one message in place of a traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fsl.errors import InputError
from fsl.progress import say

PREFIX = "Error: "


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to continue.")
        sys.exit(130)
    except InputError as error:
        sys.exit(f"{PREFIX}{error}")
    except OSError as error:
        full = error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
        remedy = " The disk is full: free some space and run again." if full else ""
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"{PREFIX}{place}{error.strerror or str(error).rstrip('.')}.{remedy}")
    except Exception as error:
        # The libraries' own errors for a full disk, or for a server that does not answer.
        if not type(error).__module__.startswith(("mlflow", "sqlalchemy", "optuna")):
            raise
        sys.exit(f"{PREFIX}{type(error).__name__}: {str(error).splitlines()[0]}")
