"""Writing a kit."""

import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fsl.core.errors import InputError
from fsl.core.files import file_digest, read_json, replacing, write_json
from fsl.core.progress import say
from fsl.encoders import small
from fsl.encoders.encoder import Encoder, file_name
from fsl.encoders.prepared import PACK, write_pack
from fsl.model.classifier import Classifier
from fsl.model.options import layered
from fsl.settings import EncoderSettings
from fsl.sources.cut import POINTS, Cut
from fsl.sources.source import Sampling
from pipelines.kit.wheels import SYSTEMS, gather_wheels, this_system

CONTENTS = "kit.json"  # `install.py` reads it.
# Each of these kinds of sample has an encoder of its own.
CUTS = [
    Cut(),
    POINTS,
    Cut(frozenset({"tile"}), before=True),
    Cut(frozenset({"building"})),
    Cut(frozenset({"building"}), before=True),
]


def make_kit(
    folder: Path,
    models: Mapping[str, Classifier],
    encoders: Sequence[str],
    platform: str | None = None,
    python: str | None = None,
) -> int:
    """Returns its size in bytes. By default it is for a machine like this one."""
    system = SYSTEMS[platform] if platform else this_system()
    python = python or "{}.{}".format(*sys.version_info)
    if not re.fullmatch(r"3\.(1[4-9]|[2-9]\d)", python):
        raise InputError(
            f"--python: {python!r} is not a version such as 3.14, the oldest that works."
        )
    check_replaceable(folder)
    with replacing(folder) as draft:
        say(f"Gathering wheels for Python {python} on {system.name} ({system.machine}).")
        gather_wheels(draft / "wheels", system, python)
        arrays = {file_name(one): Encoder.pretrained(one).arrays for one in _settings(encoders)}
        write_pack(draft / PACK, arrays | {small.FILE_NAME: small.SmallEncoder.pretrained().arrays})
        for name, model in models.items():
            model.compiled().save(draft / "models" / name)
        shutil.copyfile(Path(__file__).with_name("install.py"), draft / "install.py")
        files = {path.relative_to(draft).as_posix(): path for path in _files(draft)}
        digests = {name: file_digest(path) for name, path in files.items()}
        about = {"system": system.name, "machine": system.machine, "python": python}
        write_json(draft / CONTENTS, about | {"files": digests})
        return sum(path.stat().st_size for path in files.values())


def check_replaceable(folder: Path) -> None:
    """An earlier kit may be replaced, unless somebody has installed it or worked in it."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a kit is a folder. Choose another name.")
    try:
        ours = read_json(folder / CONTENTS)["files"]
    except OSError, ValueError, LookupError, TypeError:
        ours = {}
    for path in _files(folder):
        name = path.relative_to(folder).as_posix()
        if not ours or (name != CONTENTS and ours.get(name) != file_digest(path)):
            raise InputError(f"{folder} holds {name}, which would be lost. Name a new folder.")


def _settings(encoders: Sequence[str]) -> list[EncoderSettings]:
    """The default encoder for every kind of sample, and the others for photos and tiles."""
    default = (layered(EncoderSettings(), Sampling(), cut) for cut in CUTS)
    return [*default, *map(EncoderSettings.of, encoders)]


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file())
