"""Ending a command or a stage with one message in place of a traceback."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fsl.core.errors import InputError, TransientError
from fsl.core.files import write_json
from fsl.core.progress import say
from pipelines.project import paths


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to continue.")
        sys.exit(130)
    except Exception as error:
        if not (message := _message(error)):
            raise
        # DVC hides a stage's exit code, so a flow learns what happened from a file.
        if file := os.environ.get(paths.FAILURE_FILE):
            with suppress(OSError):
                transient = isinstance(error, TransientError)
                write_json(Path(file), {"message": message, "transient": transient})
                sys.exit(1)
        sys.exit(f"Error: {message}")


def _is_kit() -> bool:
    from fsl.encoders.prepared import PACK

    return Path(sys.prefix, PACK).exists()


def _message(error: Exception) -> str | None:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and _is_kit():
        return (
            f"This needs {error.name}, which a kit does not have. A kit sorts surveys with the "
            "encoders that it was made with; training, export, search by words and other encoders "
            "need the whole product."
        )
    if isinstance(error, OSError):
        full = error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
        remedy = " The disk is full: free some space and run again." if full else ""
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or str(error).rstrip('.')}.{remedy}"
    # These libraries have errors of their own for a full disk, or a server that does not answer.
    if type(error).__module__.startswith(("mlflow", "sqlalchemy", "optuna")):
        return f"{type(error).__name__}: {str(error).splitlines()[0]}"
    return None
