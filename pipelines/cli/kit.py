"""`fsl kit`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from fsl.core.errors import InputError
from pipelines.cli.photos import MODEL_HELP, open_model

app = Typer()


@app.command()
def kit(
    folder: Annotated[Path, Argument(help="The folder to write, such as one on a USB stick.")],
    model: Annotated[list[str] | None, Option(help=f"{MODEL_HELP} Repeatable.")] = None,
    encoder: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another encoder, such as best. Repeatable.")
    ] = None,
    platform: Annotated[
        Literal["linux", "linux-arm", "windows", "macos"] | None,
        Option(help="The other machine's. [default: this one's]"),
    ] = None,
    python: Annotated[
        str | None, Option(metavar="3.X", help="Its version of Python. [default: this one]")
    ] = None,
) -> None:
    """Pack all that a machine with no network needs to sort surveys, except Python."""
    from pipelines.kit.making import make_kit

    models = {_name(one): open_model(one) for one in model or ()}
    if len(models) < len(model or ()):
        raise InputError("Two of the models have one name. Copy one to a folder of another name.")
    size = make_kit(folder, models, encoder or (), platform, python)
    print(f"Wrote {folder}, {size / 1e6:,.0f} MB. Copy it over, and run `python install.py` in it.")
    for name in models:
        print(f"Its model: {Path(folder, 'models', name)}")


def _name(model: str) -> str:
    """A name that every system allows a folder."""
    name = (
        model.partition(":/")[2]
        if model.startswith(("models:/", "runs:/"))
        else Path(model).resolve().name
    )
    return re.sub(r"[^\w.-]+", "-", name)
