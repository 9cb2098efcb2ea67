from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsl import InputError
from fsl.labels.position_file import read_positions
from tests.ground import results
from tests.helpers import geotag, write_scenes

PHOTOS = [Path("/card/day1/a.JPG"), Path("/card/day1/b.jpg"), Path("/card/day2/b.jpg")]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("positions") / "positions.csv"

    def positions(text):
        file.write_text(text, "utf-8")
        return read_positions(file, PHOTOS)

    return positions


@pytest.mark.parametrize(
    "text",
    [
        "path,lat,lon\na.JPG,-33.875,18.5\nother flight.jpg,1,2\nday1/b.jpg,,\nday2/b.jpg,0,0",
        "Flight 7\n\nLongitude (°);Latitude (°);File name\n18,5;-33,875;D:\\DCIM\\A.jpg",
        "#Label,X/Longitude,Y/Latitude,Z/Altitude\na,18.5,\u221233.875,120",
        "X,Y,photo,lat,lon\n5e5,4e6,a.jpg,-3.3875E+01,1.85E+01",
        "image\tlat\tlng\na.jpg\tS 33°52\u203230\u2033\tE18°30'",
        "SourceFile,GPSLatitude,GPSLongitude\n"
        './a.JPG,"33 deg 52\' 30.00"" S","18 deg 30\' 0.00"" E"',
        "SourceFile,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef\n"
        "a.JPG,33.875,South,18.5,E",
        "EPSG:4326\na.JPG 18.5 -33.875 120 0 0 0",
        "WGS84 UTM 34S\n\na.JPG\t268764.80\t6248890.69",
    ],
)
def test_tables_as_people_and_programs_save_them(text, read):
    assert read(text) == {PHOTOS[0]: pytest.approx((-33.875, 18.5), abs=1e-6)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,10,20", "no header"),
        ("path,lat,lon\na.jpg,149.02,-20.25", "line 2.*swapped"),
        ("path,x,y\na.jpg,600000,3330000", "no place in degrees"),
        ("path,lat,lon\na.jpg,north,20", "line 2: 'north'"),
        ("path,lat,lon\na.jpg,10 E,20 N", "line 2: '10 E'"),
        ("path,lat,lon\na.jpg,10,5,20,5", "more cells"),
        ("path,lat,lon\nb.jpg,10,20", "fits both"),
        ("path,lat,lon\na.jpg,10,20\na.JPG,10,21", "line 3.*another position"),
    ],
)
def test_what_is_unclear_is_refused(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text)


@given(st.floats(-90, 90), st.floats(1, 180), st.sampled_from([".", ","]))
def test_any_place_comes_back(read, lat, lon, point):
    row = f"{lat};{lon}".replace(".", point)
    assert read(f"path;lat;lon\nday2/b.jpg;{row}") == {PHOTOS[2]: (round(lat, 7), round(lon, 7))}


def test_only_photos_that_hold_no_position_take_one(tmp_path):
    write_scenes(tmp_path, ["fire"], range(3))
    geotag(tmp_path / "fire/0.jpg")
    (file := tmp_path / "positions.csv").write_text("path,lat,lon\n0.jpg,1,2\nfire/1.jpg,3,4")
    found = results(tmp_path / "fire", positions=file)
    assert [one.sample.position for one in found] == [(27.5, 85.25), (3, 4), None]
