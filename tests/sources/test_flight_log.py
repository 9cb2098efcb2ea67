import io
import math

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsl.sources.flight_log import FlightLog
from tests.ground import results
from tests.helpers import REAL_PHOTOS, needs_real_photos, write_clip

DIALECTS = {
    "named": '<font size="28">[latitude: {0}] [longitude: {1}] [rel_alt: 2]</font>',
    "misspelled": "[latitude : {0}] [longtitude : {1}] [altitude: 120.1]",
    "Mavic Pro": "HOME(11.5,12.5) 2017.08.05 14:11:51\nGPS({1},{0},16) BAROMETER:1.9",
    "Phantom": "F/5.6, GPS ({1}, {0}, 15), HOME (11.5, 12.5, -57.98m), G.PRY (2.7°, 0°, 1°)",
    "Matrice": "2022.06.21 16:06:17\nGPS({0},{1},0.0M) BAROMETER:0.3M",
}
TRACK = [(-34.25, 58.5), (-34.375, 58.625), (-34.5, 58.75)]


def log(dialect, track=TRACK):
    return "".join(
        f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{DIALECTS[dialect].format(*place)}\n\n"
        for n, place in enumerate(track)
    )


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "DJI_0001.MP4", [("fire", 0), ("fire", 1), ("flood", 0)])


def positions(clip):
    return [result.sample.position for result in results(clip)]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("latin-1", "\r")]
)
def test_every_dialect_gives_the_track(dialect, encoding, newline, tmp_path):
    (file := tmp_path / "a.srt").write_text(log(dialect), encoding, newline=newline)
    assert [FlightLog.read(file).at(time) for time in (0, 1, 2.9, 9)] == [*TRACK, None]


def test_frames_get_their_positions_and_keep_their_ids(clip, capsys):
    ids = [result.sample.id for result in results(clip)]
    clip.with_suffix(".SRT").write_text(log("Mavic Pro", [(0.0, 0.0), *TRACK[1:]]))
    assert [result.sample.id for result in results(clip)] == ids
    assert positions(clip) == [None, *TRACK[1:]]
    assert (
        "1 frame(s) have no position, since the drone had no fix at 0 s" in capsys.readouterr().err
    )


def test_a_log_inside_the_clip_counts(clip):
    subtitles = av.open(io.BytesIO(log("Phantom").encode()), format="srt")
    with subtitles, av.open(clip) as video, av.open(clip.with_suffix(".mkv"), "w") as out:
        streams = [out.add_stream_from_template(one.streams[0]) for one in (video, subtitles)]
        for source, stream in zip((video, subtitles), streams, strict=True):
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = stream
                out.mux(packet)
    assert positions(clip.with_suffix(".mkv")) == TRACK


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no entries"),
        ("1\n00:00:00,000 --> 00:00:01,000\n[iso : 100]\n", "no latitudes"),
        (log("misspelled", [tuple(map(math.radians, TRACK[0]))]), "radians"),
        (log("named").replace("00:00:0", "00:10:0"), "runs from 600 to 603 s"),
    ],
)
def test_a_log_that_cannot_place_a_frame_says_why(text, reason):
    assert (flight := FlightLog.parse(text)).at(0) is None
    assert reason in flight.why_not(0)


@settings(max_examples=300)
@given(
    st.sampled_from(list(DIALECTS)),
    st.integers(0, 600),
    st.integers(0, 600),
    st.text("\n\r []():<>é\0", max_size=9),
)
def test_a_log_that_is_cut_short_gives_no_wrong_place(dialect, start, stop, junk):
    flight = FlightLog.parse(log(dialect)[start:stop] + junk.lstrip("]) \0é"))
    assert all(entry.position in {None, TRACK[int(entry.start)]} for entry in flight.entries)


@settings(max_examples=300)
@given(
    st.sampled_from(list(DIALECTS)),
    st.lists(
        st.tuples(
            st.integers(0, 500),
            st.integers(0, 9),
            st.text(max_size=4) | st.text("0129-.,:e\n", max_size=30),
        )
    ),
)
def test_a_garbled_log_gives_a_place_on_earth_or_a_reason(dialect, edits):
    text = log(dialect)
    for place, removed, inserted in edits:
        text = text[:place] + inserted + text[place + removed :]
    flight = FlightLog.parse(text)
    lat, lon = flight.at(1) or (0, 0)
    assert (abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon)) or flight.why_not(1)


@needs_real_photos
@pytest.mark.parametrize(
    ("name", "time", "position"),
    [
        ("MAVIC3.srt", 0, (3.41531, -3.3744)),
        ("air2s.srt", 0, (41.424724, 2.234156)),
        ("m2zoom.SRT", 0, (31.452012, 74.398751)),
        ("matrice_300.srt", 199, (36.6167, -6.1142)),
        ("mavic_2_style.SRT", 199, (-20.2522, 149.0237)),
        ("mavic_2pro_new.SRT", 10.2, (-35.081015, -60.286298)),
        ("mavic_air.SRT", 0, None),
        ("mavic_pro.SRT", 0, (-20.2533, 149.0251)),
        ("mix_p4rtk_mavic2pro.srt", 905, (-34.6502, -59.409424)),
        ("mix_p4rtk_mavic2pro.srt", 910.25, (-34.65118, -59.409483)),
        ("old_format.SRT", 200, (-20.2522, 149.0237)),
        ("p4_rtk.SRT", 54, (-34.232349, -58.849196)),
    ],
)
def test_real_logs(name, time, position):
    assert FlightLog.read(REAL_PHOTOS / "srt" / name).at(time) == position
