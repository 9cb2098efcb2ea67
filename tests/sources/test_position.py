"""Positions in the forms that cameras and editors write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from fsl.sources.photo import Photo, decode
from tests.sources.test_photo import UPRIGHT, saved

SMALL = UPRIGHT.resize((16, 16))
PLACE = (-33.875, 151.2)
GPS = {1: "S", 2: (33, 52, 30), 3: "E", 4: (151, 12, 0)}
NOTHING = IFDRational(0, 0)


def position(gps=None, make="Canon", kind="JPEG", **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = make
    if gps:
        exif[ExifTags.IFD.GPSInfo] = gps
    return decode(saved(SMALL, kind, exif=exif.tobytes(), **options), 8).position


def xmp(attributes="", elements=""):
    dji = 'xmlns:dji="http://www.dji.com/drone-dji/1.0/"' * ("dji:" in attributes + elements)
    return (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" {dji} {attributes}>'
        f'{elements}</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>\0'
    ).encode()


@pytest.mark.parametrize(
    "odd",
    [
        {2: 33.875, 4: 151.2},
        {2: (33, 52.5), 4: (151, 12)},
        {2: (33, 52.5, NOTHING), 4: (151.2, NOTHING, NOTHING)},
        {1: "south", 3: "East"},
        {1: "S\0\0", 3: " e"},
        {9: "A"},
    ],
)
def test_odd_but_clear_exif(odd):
    assert position(GPS | odd) == PLACE


@pytest.mark.parametrize(
    "odd", [{1: "", 3: ""}, {1: "?"}, {1: "E", 3: "S"}, {2: (NOTHING, 52, 30)}]
)
def test_unclear_exif_is_no_position(odd):
    assert position(GPS | odd) is None


def test_a_void_status_is_a_fix_only_from_dji():
    void = GPS | {9: "V"}
    assert position(void, "DJI") == position(void, "Hasselblad", xmp=xmp('dji:A="1"')) == PLACE
    assert position(void) is None
    assert position(void, xmp=xmp('exif:GPSLatitude="1,0N" exif:GPSLongitude="1,0E"')) is None


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "HEIF"])
@pytest.mark.parametrize(
    "packet",
    [
        xmp('dji:GpsLatitude="-33.875" dji:GpsLongitude="+151.2"'),
        xmp('dji:GpsLatitude="-33.875" dji:GpsLongtitude="151.2"'),
        xmp("", "<dji:Latitude>-33.875</dji:Latitude><dji:Longitude>151.2</dji:Longitude>"),
        xmp('exif:GPSLatitude="33,52.5S" exif:GPSLongitude="151,12,0E"'),
        xmp('exif:GPSLatitude="33.875" exif:GPSLatitudeRef="S" exif:GPSLongitude="151.2 E"'),
    ],
    ids=range(5),
)
def test_xmp_alone(kind, packet):
    assert position(kind=kind, xmp=packet) == PLACE


@pytest.mark.parametrize(
    "packet",
    [
        xmp('dji:GpsLatitude="+0.0" dji:GpsLongitude="+0.0"'),
        xmp('exif:GPSLatitude="33.875" exif:GPSLongitude="151.2"'),
        xmp('exif:GPSLatitude="1,0N" exif:GPSLongitude="1,0E" exif:GPSStatus="V"'),
        xmp("", '<exif:Shown exif:GPSLatitude="1,0N" exif:GPSLongitude="1,0E"/>'),
        b"<Latitude",
    ],
    ids=range(5),
)
def test_xmp_without_a_clear_fix_leaves_it_to_exif(packet):
    assert position(xmp=packet) is None
    assert position(GPS, xmp=packet) == PLACE


@given(st.floats(0.001, 90), st.floats(0.001, 180), st.sampled_from(["NE", "NW", "SE", "SW"]))
def test_exif_and_xmp_agree_anywhere(lat, lon, sides):
    place = pytest.approx((-lat if "S" in sides else lat, -lon if "W" in sides else lon), abs=1e-6)
    angles = [divmod(angle * 60, 60) for angle in (lat, lon)]
    texts = [f"{d:.0f},{m:.6f}{side}" for (d, m), side in zip(angles, sides, strict=True)]
    assert position({1: sides[0], 2: angles[0], 3: sides[1], 4: angles[1]}) == place
    assert position(xmp=xmp('exif:GPSLatitude="{}" exif:GPSLongitude="{}"'.format(*texts))) == place


@pytest.mark.parametrize("position", [(-33.8750001, 18.5), (0.25, -179.9999999)])
def test_a_position_survives_our_own_png(position):
    photo = Photo(Image.radial_gradient("L").convert("RGB"), position)
    assert decode(photo.png(compress=True), 8).position == position
