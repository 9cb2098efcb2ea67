"""Decoding a video file into frames with their times."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from fsl.core.errors import UnreadableError
from fsl.core.files import per_version
from fsl.sources.limits import check_pixels

# A playlist under a video's name must not make FFmpeg open other files or URLs.
OPTIONS = {"format_whitelist": "mov,mp4,avi,matroska,webm,asf,flv,mxf,mpegts,mpeg"}
# These state no length, may begin at any byte, and start their clock again where two are joined.
BROADCAST_FORMATS = {"mpegts", "mpeg"}
# Clocks that differ by less than this and one frame agree. It is a judgement, and was not tuned.
SLACK_SECONDS = 0.5
LONG_KEYFRAME_SECONDS = 12  # x264's keyframes are up to 250 frames apart: 10 s at 25 a second.


class Clip:
    def __init__(self, container: InputContainer) -> None:
        cover = Disposition.attached_pic
        streams = [stream for stream in container.streams.video if cover not in stream.disposition]
        if not streams:
            raise UnreadableError("no video in this file")
        self.container, self.stream = container, streams[0]
        if not (decoder := self.stream.cctx):
            raise UnreadableError("no decoder for this video's codec; export it as H.264")
        check_pixels(decoder.width, decoder.height)
        decoder.thread_type = "AUTO"
        self.is_broadcast = container.format.name in BROADCAST_FORMATS
        self._rate = float(self.stream.guessed_rate or 25)
        self._time: float | None = None  # Of the latest frame.
        self._damaged_at: float | None = None
        self._ends: dict[int, float] = {}  # How far each stream's packets have reached, in seconds.

    def frames(self, seek_to: float = 0) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames with their seconds from the first, from about `seek_to` if it can be sought."""
        start = None
        for number, frame in enumerate(self._decode()):
            stamp = number / self._rate if frame.time is None else frame.time
            if start is None:
                start = stamp
            elif self.is_broadcast and stamp - start < (self._time or 0) - SLACK_SECONDS:
                start = stamp - (self._time or 0) - 1 / self._rate
            if seek_to and frame.pts is not None and (unit := self.stream.time_base):
                self.container.seek(int((start + seek_to) / unit), stream=self.stream)
                for later in self._decode():
                    if later.time is not None:
                        yield round(later.time - start, 3), later
                return
            self._time = round(stamp - start, 3)
            yield self._time, frame

    def check_whole(self) -> None:
        """After the last frame, raise `UnreadableError` if some were missing."""
        if self._time is None or self._missing_seconds() > SLACK_SECONDS + 1 / self._rate:
            raise UnreadableError(f"incomplete video: it ends after {self._time or 0:.1f} s")
        if self._damaged_at is not None:
            raise UnreadableError(f"damaged video: frames are lost after {self._damaged_at:.1f} s")

    def _decode(self) -> Iterator[av.VideoFrame]:
        """A damaged packet costs its own frames, and not the rest of the clip."""
        for packet in self.container.demux():
            index, stamp = packet.stream_index, packet.dts if packet.pts is None else packet.pts
            if stamp is not None:
                end = float((stamp + (packet.duration or 0)) * packet.time_base)
                self._ends[index] = max(end, self._ends.get(index, 0))
            if index != self.stream.index:
                continue
            try:
                yield from self.stream.decode(packet)
            except av.InvalidDataError:
                if self._damaged_at is None:
                    self._damaged_at = self._time if self.is_broadcast else self._time or 0

    def _missing_seconds(self) -> float:
        stream, unit = self.stream, self.stream.time_base
        if self.is_broadcast or not self._ends or not unit:
            return 0
        if self.container.format.name == "avi":  # FFmpeg shortens its duration to fit the file.
            return float(stream.frames * unit) - self._ends.get(stream.index, 0)
        if stream.duration and self.container.format.name != "asf":
            promised = (stream.start_time or 0) + stream.duration
            return float(promised * unit) - self._ends.get(stream.index, 0)
        # The others state only the whole file's length, and its sound may outlast its picture.
        return (self.container.duration or 0) / av.time_base - max(self._ends.values())


@contextmanager
def open_clip(path: Path) -> Iterator[Clip]:
    name = str(path.absolute())
    try:
        with av.open(name, container_options=OPTIONS) as container:
            yield Clip(container)
    except av.FFmpegError as error:
        raise UnreadableError(f"damaged or incomplete video: {error.strerror}") from error


def frame_at(path: Path, time: float) -> av.VideoFrame:
    """The first frame at or after `time`."""
    can_seek = time and _has_one_clock(path)
    # In a stream without an index a seek can overshoot, so it is tried again from earlier on.
    for seek_to in (time, max(0, time - LONG_KEYFRAME_SECONDS), 0) if can_seek else (0,):
        with open_clip(path) as clip:
            for number, (found, frame) in enumerate(clip.frames(seek_to)):
                if seek_to and number == 0 and found > time:
                    break
                if found >= time:
                    return frame
    raise UnreadableError("the clip ends before this time")


def subtitles(path: Path) -> str:
    """The text of a clip's own subtitle track in the SRT form. It is empty if there is none."""
    cues = []
    with open_clip(path) as clip:
        streams = clip.container.streams.subtitles[:1]
        for packet in clip.container.demux(*streams) if streams else ():
            if packet.pts is not None and (unit := packet.time_base):
                times = (packet.pts, packet.pts + (packet.duration or 0))
                timing = " --> ".join(f"00:00:{float(time * unit):.3f}" for time in times)
                cues.append(f"{timing}\n{bytes(packet).decode('latin-1')}\n\n")
    return "".join(cues)


@per_version(256)
def _has_one_clock(path: Path) -> bool:
    """Where the clock starts again, a time stamp names several frames, and seeking goes astray."""
    with open_clip(path) as clip:
        packets = clip.container.demux(clip.stream) if clip.is_broadcast else ()
        stamps = (packet.dts for packet in packets if packet.dts is not None)
        return all(earlier <= later for earlier, later in pairwise(stamps))
