"""Frames of a video at a set rate."""

import io
from collections.abc import Iterator
from pathlib import Path

import av
from PIL import Image

from fsl.data.photo import MAX_PIXELS, TOO_MANY_PIXELS
from fsl.errors import UnreadableError

SHORTER_SIDE = 448
# Containers only: a playlist under a video's name must not make FFmpeg open other files or URLs.
OPTIONS = {"format_whitelist": "mov,mp4,avi,matroska,webm,mpegts,mpeg"}


def read_frames(path: Path, every: float) -> Iterator[tuple[float, bytes]]:
    """One upright frame each `every` seconds: its time, and the bytes of a picture file."""
    try:
        with av.open(str(path.absolute()), container_options=OPTIONS) as container:
            if not container.streams.video:
                raise UnreadableError("no video in this file")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise UnreadableError(TOO_MANY_PIXELS)
            stream.thread_type = "AUTO"
            start, time, due = None, 0.0, 0.0
            for number, frame in enumerate(container.decode(stream)):
                stamp = (
                    number / float(stream.guessed_rate or 25) if frame.pts is None else frame.time
                )
                start = stamp if start is None else start
                time = round(stamp - start, 3)
                if time >= due:
                    due = round((int(time / every + 1e-6) + 1) * every, 3)
                    yield time, _picture(frame)
            promised = float((stream.duration or 0) * (stream.time_base or 0))
            if start is None or promised - time > 2:
                raise UnreadableError(f"incomplete video: it ends after {time:.1f} s")
    except av.FFmpegError as error:
        raise UnreadableError(f"damaged or incomplete video: {error.strerror}") from error


def _picture(frame: av.VideoFrame) -> bytes:
    scale = min(1, SHORTER_SIDE / min(frame.width, frame.height))
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(format="rgb24", width=width, height=height, interpolation="AREA")
    buffer = io.BytesIO()
    Image.fromarray(pixels).rotate(frame.rotation, expand=True).save(buffer, "BMP")
    return buffer.getvalue()
