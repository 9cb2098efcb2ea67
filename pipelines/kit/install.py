"""Installs this kit into .venv beside this file, with no network. Run it as `python install.py`.

It needs nothing but Python's own library. After moving the kit, run it again.
"""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

KIT = Path(__file__).resolve().parent
HOME, PACK = KIT / ".venv", "encoders.safetensors"


def check() -> None:
    about = json.loads((KIT / "kit.json").read_text("utf-8"))
    wanted = "Python {python} on {system} ({machine})".format(**about)
    machine = "x86" if sysconfig.get_platform() == "win32" else platform.machine()
    here = "Python {}.{} on {} ({})".format(*sys.version_info[:2], platform.system(), machine)
    if here != wanted:
        sys.exit(
            f"This kit is for {wanted}, and this is {here}. "
            "Use that Python, or make the kit again with --python and --platform."
        )
    for name, expected in about["files"].items():
        if name.startswith("models/"):  # A person may replace these, and each checks itself.
            continue
        file = KIT / name
        if not file.is_file() or hashlib.sha256(file.read_bytes()).hexdigest() != expected:
            sys.exit(f"{file} is missing or damaged. Copy the kit again.")


def install() -> Path:
    """Returns the folder of its commands. Debian's Python has no pip, so the kit's own is used."""
    venv.create(HOME, clear=True, symlinks=os.name != "nt")
    commands = HOME / ("Scripts" if os.name == "nt" else "bin")
    pip = next((KIT / "wheels").glob("pip-*.whl")) / "pip"
    offline = ["--isolated", "install", "--quiet", "--no-index", "--disable-pip-version-check"]
    subprocess.run(
        [
            commands / "python",
            "-I",
            pip,
            *offline,
            "--find-links",
            (KIT / "wheels").as_uri(),
            "disaster-fsl",
        ],
        env=os.environ | {"PIP_CONFIG_FILE": os.devnull},
        check=True,
    )
    shutil.copyfile(KIT / PACK, HOME / PACK)
    return commands


if __name__ == "__main__":
    check()
    print("Installing. This takes a minute or two.", flush=True)
    try:
        folder = install()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(
            f"{error}\nCopy the kit to this machine's own disk, with 2 GB free, and try there."
        )
    print(f"Installed. Start with:\n\n    {folder / 'fsl'} review FOLDER_OF_PHOTOS")
