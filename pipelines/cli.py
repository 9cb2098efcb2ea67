"""The `fsl` command. Each subcommand imports what it needs only when it runs."""

import signal

import typer

from pipelines.commands import photos, project
from pipelines.console import plain_errors

app = typer.Typer(
    help="Sort thousands of disaster photos from a few dozen labels.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(photos.app)
app.add_typer(project.app)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up as after Ctrl-C.
    with plain_errors():
        app()
