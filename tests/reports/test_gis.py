"""The maps, as GDAL reads them back."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pyogrio.raw
import pytest
import shapely

from fsl import InputError
from fsl.model.prediction import Prediction
from fsl.reports.outputs import write_outputs
from fsl.sources.geometry import as_wkt, centre
from fsl.sources.sample import NO_OUTLINE, Sample
from tests.ground import house

HOSTILE = '=<b onclick="x">&amp;]]>\x01é'
CLASSES, PARTS = ["intact", HOSTILE], ["floors", HOSTILE, "outline"]
SHAPES = [
    house(30, 30, 9).difference(house(30, 30, 3)),
    shapely.MultiPolygon([house(60, 60), house(80, 60)]),
    house(900, 30),
]
SUFFIXES = [".gpkg", ".kmz", ".gpx", ".geojson", ".csv"]


def building(number, label):
    shape, attributes = SHAPES[number], (("floors", number or None), (HOSTILE, HOSTILE))
    sample = Sample(
        Path("a.tif"),
        id=f"s{number:020}",
        position=centre(shape),
        outline=as_wkt(shape),
        attributes=attributes,
    )
    if not label:
        return Prediction(sample, "unreadable", note="outside")
    shares = {name: 0.75 if name == label else 0.25 for name in CLASSES}
    return Prediction(sample, "ok", label, 0.75, probabilities=shares, thumbnail=b"jpeg")


ROWS = [
    *(building(number, label) for number, label in enumerate([*CLASSES, None])),
    Prediction(Sample(Path("b.json"), outline=NO_OUTLINE), "unreadable", note="no geometry"),
]
PHOTO = Prediction(Sample(Path("c.jpg"), position=(-1e-5, 2.5)), "unsure")


def written(file, rows=ROWS):
    """The features of all its layers, as shapes with their fields."""
    write_outputs(rows, [file], CLASSES, PARTS)
    features = []
    for layer, _ in pyogrio.list_layers(file):
        meta, _, shapes, columns = pyogrio.raw.read(file, layer=layer)
        assert meta["crs"] == "EPSG:4326"
        rows = (
            dict(zip(meta["fields"], cells, strict=True)) for cells in zip(*columns, strict=True)
        )
        features += zip(shapely.from_wkb(shapes), rows, strict=True)
    return features


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".kmz"])
def test_outlines_and_attributes_come_back(suffix, tmp_path):
    features = written(tmp_path / f"out{suffix}")
    assert len(features) == (3 if suffix == ".kmz" else 4)
    for (shape, _), wanted in zip(features, SHAPES, strict=False):
        assert shape.symmetric_difference(wanted).area < 0.01 * wanted.area
    fields = features[1][1]
    assert fields["label"] == (HOSTILE.replace("\x01", "\ufffd") if suffix == ".kmz" else HOSTILE)
    assert (float(fields["floors"]), float(fields["confidence"])) == (1, 0.75)
    assert features[2][1]["note"] == "outside"


def test_a_geopackage_has_typed_fields_and_a_layer_for_each_kind_of_geometry(tmp_path):
    file = tmp_path / "out.gpkg"
    assert written(file, [*ROWS, PHOTO])[-1][0] == shapely.Point(2.5, -1e-5)
    assert pyogrio.list_layers(file).tolist() == [
        ["predictions", "MultiPolygon"],
        ["photos", "Point"],
    ]
    info = pyogrio.read_info(file, "predictions")
    types = dict(zip(info["fields"], info["dtypes"], strict=True))
    assert [types[name] for name in ("floors", "novelty", "label")] == [
        "int64",
        "float64",
        "object",
    ]
    assert written(file, []) == []


def test_a_gps_gets_a_waypoint_of_its_own_name_for_each_place(tmp_path):
    points = written(tmp_path / "out.gpx", [*ROWS, PHOTO])
    assert [(point.y, point.x) for point, _ in points] == [
        *map(centre, SHAPES),
        PHOTO.sample.position,
    ]
    names = [fields["name"] for _, fields in points]
    assert names == [
        "intact 1",
        HOSTILE.replace("\x01", "\ufffd") + " 1",
        "no label 1",
        "no label 2",
    ]


def test_a_balloon_shows_its_picture_and_users_text_as_text(tmp_path):
    written(tmp_path / "out.kmz")
    with zipfile.ZipFile(tmp_path / "out.kmz") as archive:
        balloon = (
            ElementTree.fromstring(archive.read("doc.kml")).findall(".//{*}description")[2].text
        )
        assert "<b " not in balloon and "&lt;b onclick" in balloon
        assert archive.read(balloon.split('"')[1]) == b"jpeg"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_our_own_file_is_replaced(suffix, tmp_path):
    file = tmp_path / f"out{suffix}"
    for rows in (ROWS, ROWS[:1]):
        write_outputs(rows, [file], CLASSES, PARTS)
    if suffix == ".kmz":
        with zipfile.ZipFile(file, "a") as archive:
            archive.comment = b""
    elif suffix == ".gpkg":
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("CREATE TABLE layer_styles (styleQML TEXT)")
    else:
        file.write_bytes(b"visited," + file.read_bytes())
    theirs = file.read_bytes()
    with pytest.raises(InputError, match="would erase"):
        write_outputs(ROWS, [file], CLASSES, PARTS)
    assert file.read_bytes() == theirs


def test_a_geopackage_with_a_corrected_label_is_kept(tmp_path):
    written(file := tmp_path / "out.gpkg")
    with closing(sqlite3.connect(file)) as database, database:
        for function in (
            "IsEmpty",
            "MinX",
            "MaxX",
            "MinY",
            "MaxY",
        ):  # Its index's triggers name these.
            database.create_function(f"ST_{function}", 1, bool)
        database.execute("UPDATE predictions SET label = 'destroyed' WHERE fid = 1")
    with pytest.raises(InputError, match="would erase"):
        written(file)
