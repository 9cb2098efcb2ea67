"""The wheels of a kit, which pip resolves for another machine."""

import json
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from email import message_from_bytes
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fsl.core.errors import InputError
from fsl.core.files import write_text
from pipelines.project import paths

NAME = "disaster-fsl"
# These are all that the commands for photos and models import, unless they train or export.
LIBRARIES = """
    av beautifulsoup4 fastapi filelock jinja2 numpy onnxruntime pandas pillow pillow-heif
    platformdirs psutil pydantic pyogrio pyproj python-calamine rasterio rich safetensors
    scikit-learn scipy shapely simplejpeg starlette typer uvicorn
""".split()  # noqa: SIM905
METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
PROJECT = """
[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "{version}"
dependencies = {dependencies}
scripts = {{ fsl = "pipelines.cli.app:main" }}

[tool.hatch.build.targets.wheel]
packages = ["fsl", "pipelines"]
"""


@dataclass(frozen=True)
class System:
    tags: tuple[str, ...]  # Of the wheels that it can install.
    name: str  # These three are as Python's `platform` and `sys` give them there.
    machine: str
    sys_platform: str


def _linux(machine: str) -> System:
    """It has glibc 2.28 or newer, as any from about 2019 does."""
    tags = [f"manylinux_2_{minor}" for minor in range(28, 16, -1)] + ["manylinux2014"]
    return System(tuple(f"{tag}_{machine}" for tag in tags), "Linux", machine, "linux")


SYSTEMS = {
    "linux": _linux("x86_64"),
    "linux-arm": _linux("aarch64"),
    "windows": System(("win_amd64",), "Windows", "AMD64", "win32"),
    "macos": System(("macosx_15_0_arm64",), "Darwin", "arm64", "darwin"),
}


def this_system() -> System:
    for system in SYSTEMS.values():
        if (system.name, system.machine) == (platform.system(), platform.machine()):
            return system
    raise InputError(f"There is no kit for this machine. Give --platform: {', '.join(SYSTEMS)}.")


def gather_wheels(folder: Path, system: System, python: str) -> None:
    """Ours, those of the libraries at the versions installed here, and pip's own."""
    pins = [f"{name}=={version(name)}" for name in LIBRARIES]
    with TemporaryDirectory() as source:
        for package in ("fsl", "pipelines"):
            skipped = shutil.ignore_patterns("__pycache__", "template")
            shutil.copytree(paths.SOURCE / package, Path(source, package), ignore=skipped)
        project = PROJECT.format(name=NAME, version=version(NAME), dependencies=json.dumps(pins))
        write_text(Path(source, "pyproject.toml"), project)
        _pip("wheel", "--no-deps", "--wheel-dir", folder, source)
    target = [*(f"--platform={tag}" for tag in system.tags), f"--python-version={python}"]
    wanted = ["pip", *pins]
    # pip takes conditions such as "only on Windows" to be about this machine, and so misses some.
    while wanted:
        _pip("download", "--only-binary=:all:", *target, "--dest", folder, *wanted)
        wanted = sorted(set(_lacking(folder, system, python)) - set(wanted))


def _lacking(folder: Path, system: System, python: str) -> Iterator[str]:
    wheels = sorted(folder.glob("*.whl"))
    present = {canonicalize_name(wheel.name.partition("-")[0]) for wheel in wheels}
    there = {
        "platform_system": system.name,
        "platform_machine": system.machine,
        "sys_platform": system.sys_platform,
        "os_name": "nt" if system.name == "Windows" else "posix",
        "python_version": python,
        "python_full_version": f"{python}.0",
        "extra": "",
    }
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (one for one in archive.namelist() if METADATA.fullmatch(one))
            metadata = archive.read(name)
        for needed in map(Requirement, message_from_bytes(metadata).get_all("Requires-Dist", [])):
            applies = not needed.marker or needed.marker.evaluate(there)
            if applies and canonicalize_name(needed.name) not in present:
                yield f"{needed.name}{needed.specifier}"


def _pip(*arguments: object) -> None:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = "".join(done.stderr.strip().splitlines()[-1:]).removeprefix("ERROR: ")
        raise InputError(
            f"pip could not gather the kit's wheels: {reason}. "
            "It needs a connection, and wheels for that --platform and --python."
        )
