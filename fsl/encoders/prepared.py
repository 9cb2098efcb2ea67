"""Encoders that have been fetched and compiled, and are kept for the next time."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from fsl.core.errors import InputError
from fsl.core.files import cache_folder, note_use, replacing
from fsl.core.progress import say
from fsl.core.tensor_file import Arrays, DamagedError, checksum, read_tensors, write_tensors

PACK = "encoders.safetensors"  # A kit installs its encoders under this name, in its environment.


def prepared(name: str, title: str, prepare: Callable[[], Arrays]) -> tuple[Arrays, str]:
    """The arrays in the file of that name, which is made if need be, and their checksum."""
    if packed := _from_pack(Path(sys.prefix, PACK), name):
        return packed
    note_use(file := cache_folder() / name)
    with suppress(OSError, DamagedError):
        return read_tensors(file)
    say(f"Preparing {title}. This happens once.")
    arrays = prepare()
    with suppress(OSError), replacing(file) as draft:
        write_tensors(draft, arrays)
    return arrays, checksum(arrays)


def write_pack(file: Path, encoders: Mapping[str, Arrays]) -> None:
    """Encoders of one network share most of their arrays, and each of those is stored once."""
    distinct: Arrays = {}
    contents = {}
    for name, arrays in encoders.items():
        keys = {key: checksum({"": array}) for key, array in arrays.items()}
        distinct |= {keys[key]: array.copy(order="C") for key, array in arrays.items()}
        contents[name] = json.dumps([keys, checksum(arrays)])
    save_file(distinct, file, contents)


def _from_pack(file: Path, name: str) -> tuple[Arrays, str] | None:
    if not file.exists():
        return None
    with suppress(SafetensorError), safe_open(file, "numpy") as pack:
        if name not in pack.metadata():
            return None
        keys, expected = json.loads(pack.metadata()[name])
        if checksum(arrays := {key: pack.get_tensor(keys[key]) for key in keys}) == expected:
            return arrays, expected
    raise InputError(f"{file} is damaged. Copy the kit again, and run its install.py.")
