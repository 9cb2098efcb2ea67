import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
import requests
from PIL import ExifTags, Image

from fsl.datasets import scenes
from fsl.datasets.arrays import SplitArrays
from pipelines.project.processes import child_environment, supervised

ROOT = Path(__file__).resolve().parents[1]
REAL_PHOTOS = ROOT.parent / "shared" / "data"
FORMATS = ROOT / "tests" / "formats"
CLASSES = ["fire", "flood", "oil_spill"]

needs_real_photos = pytest.mark.skipif(
    not REAL_PHOTOS.is_dir(), reason="needs copies of AIDER and CDD in ../shared/data"
)


def program(name):
    return str(Path(sys.executable).with_name(name))


def without_privileges():
    """The start of a command that obeys file permissions, which root does not."""
    if os.geteuid():
        return []
    if not shutil.which("setpriv"):
        pytest.skip("needs setpriv, or a user other than root")
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]


def call(name, *arguments, cwd=None, env=None, fails=False, prefix=()):
    command = [*prefix, name if name == "git" else program(name), *map(str, arguments)]
    environment = child_environment(**(env or {}))
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=400
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def fsl(*arguments, **options):
    return call("fsl", *arguments, **options)


def read(project, name):
    return json.loads((project / name).read_text())


def files(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def commit_all(project):
    call("git", "add", "--all", cwd=project)
    call(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
        "commit",
        "-m",
        "run",
        cwd=project,
    )


@contextmanager
def background(name, *arguments, log, cwd=None, env=None):
    command, environment = [program(name), *map(str, arguments)], child_environment(**(env or {}))
    with (
        log.open("w") as out,
        supervised(command, cwd=cwd, env=environment, stdout=out, stderr=out) as child,
    ):
        yield child


def wait_until(condition, seconds=180, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(pause)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_up(url):
    try:
        return requests.get(url, timeout=5).ok
    except requests.RequestException:
        return False


def processes_in(folder):
    found = psutil.process_iter(["cwd", "cmdline"])
    return [p.info["cmdline"] for p in found if Path(p.info["cwd"] or "/").is_relative_to(folder)]


def picture(label, number, zoom=False):
    """With `zoom`, the event fills the frame, so that even a tiny network can learn it."""
    scene = scenes.scene(label, number)
    box = [*(scene.centre - 1.2 * scene.radius), *(scene.centre + 1.2 * scene.radius)]
    return scene.image.crop(box) if zoom else scene.image


def write_scenes(folder, classes, numbers, zoom=False):
    for label in classes:
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            picture(label, number, zoom).save(folder / label / f"{number}.jpg", quality=90)
    return folder


def write_clip(file, scenes, rate=10):
    """Each scene, given as a label and a number, lasts a second."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with av.open(file, "w") as container:
        stream = container.add_stream("mpeg4", rate, width=160, height=160, bit_rate=4_000_000)
        for label, number in scenes:
            for _ in range(rate):
                frame = av.VideoFrame.from_image(picture(label, number, zoom=True))
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file


def geotag(file):
    """Give a JPEG a position as geotagging tools do, without encoding it again."""
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (27, 30, 0), 3: "E", 4: (85, 15, 0)}
    segment, data = exif.tobytes(), file.read_bytes()
    file.write_bytes(data[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + data[2:])


def unpack_sample(name, folder):
    """Something that the first release made."""
    shutil.unpack_archive(FORMATS / f"{name}.tar.xz", folder, filter="data")
    return folder / name


def scene_part(numbers, side=32):
    pixels = [
        picture(label, n, zoom=True).resize((side, side)) for label in CLASSES for n in numbers
    ]
    return SplitArrays(np.repeat(CLASSES, len(numbers)), np.stack(pixels)[:, None])
