"""The `fsl` command. Each subcommand imports what it needs only when it runs."""

import io
import signal
import sys

import typer

from pipelines.cli import kit, photos, project, search
from pipelines.project.console import plain_errors

app = typer.Typer(
    help="Sort thousands of disaster photos from a few dozen labels.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(photos.app)
app.add_typer(search.app)
app.add_typer(kit.app)
app.add_typer(project.app)


def main() -> None:
    for name in ("SIGTERM", "SIGHUP"):  # Either should tidy up as Ctrl-C does.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows a pipe cannot carry every letter.
        sys.stdout.reconfigure(errors="backslashreplace")
    with plain_errors():
        app()
