"""A clip is a sample for each frame at a set rate."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.core.files import shown_path
from fsl.sources.content import file_checksum
from fsl.sources.sample import Sample
from fsl.sources.source import PART_SIDE, Picture, Sampling, Source, Step, identified

if TYPE_CHECKING:
    from av import VideoFrame

__all__ = ["Videos"]


class Videos(Source):
    suffixes = frozenset({
        *(".mp4", ".mov", ".m4v", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".mxf"),
        *(".ts", ".mts", ".m2t", ".m2ts", ".mpg", ".mpeg"),
    })  # fmt: skip
    kind = "frame"

    def columns(self, sampling: Sampling) -> list[str]:
        return ["time"]

    def plan(self, paths: list[Path], sampling: Sampling) -> Iterable[Step]:
        return (Step(path, partial(_frames, path, sampling)) for path in paths)

    def locate(self, sample: Sample) -> Sample:
        if sample.time is None:
            return sample
        return identified(sample, checksum := file_checksum(sample.path), checksum=checksum)

    def read(self, sample: Sample, side: int = PART_SIDE) -> bytes:
        from fsl.sources.clip import frame_at

        if sample.time is None:
            raise UnreadableError("a whole clip, where one of its frames is needed")
        return _as_bitmap(frame_at(sample.path, sample.time), side)

    def write_example(self, folder: Path) -> tuple[Path, Sampling]:
        import av

        with av.open(file := folder / "example.mp4", "w") as container:
            stream = container.add_stream("mpeg4", 10, width=256, height=256)
            for angle in range(0, 350, 10):
                picture = Image.linear_gradient("L").rotate(angle).convert("RGB")
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
            container.mux(stream.encode())
        return file, Sampling()


def _frames(path: Path, sampling: Sampling) -> Iterator[Picture]:
    from fsl.sources.clip import open_clip  # FFmpeg is slow to load, and photos do not need it.
    from fsl.sources.flight_log import FlightLog

    with open_clip(path) as clip:
        log, due, every, unplaced = FlightLog.of_clip(path), 0.0, sampling.every, []
        for time, frame in clip.frames():
            if time >= due:
                due = round((int(time / every + 1e-6) + 1) * every, 3)
                position = log.at(time) if log else None
                unplaced += [time] * (position is None)
                yield Picture(Sample(path, time, position=position), _as_bitmap(frame, PART_SIDE))
        if log and unplaced:
            sampling.say_once(
                f"{shown_path(path)}: {len(unplaced):,} frame(s) have no position, "
                f"since {log.why_not(unplaced[0])}."
            )
        clip.check_whole()


def _as_bitmap(frame: VideoFrame, shorter_side: int) -> bytes:
    scale = min(1, shorter_side / min(frame.width, frame.height))
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(format="rgb24", width=width, height=height, interpolation="AREA")
    buffer = io.BytesIO()
    Image.fromarray(pixels).rotate(frame.rotation, expand=True).save(buffer, "BMP")
    return buffer.getvalue()
