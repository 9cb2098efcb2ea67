import gzip
import json
import zipfile

import numpy as np
import pyogrio.raw
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fsl import InputError
from fsl.model.prediction import columns
from fsl.sources.footprints import OUR_COLUMNS
from fsl.sources.geometry import outline_in_picture
from fsl.sources.reading import read_sample
from fsl.sources.sample import PART_COLUMNS
from tests.ground import (
    FEET,
    UTM,
    colours,
    features,
    house,
    metres,
    projected,
    read_place,
    results,
    write_geojson,
    write_raster,
)
from tests.sources.test_tiles import FORMS, west_half

PLACES, NAMES = [(40, 70), (80, 50)], ["école", "<b>&"]
PROPERTIES = [{"name": name} for name in NAMES]


@pytest.fixture(scope="module")
def raster(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("ground") / "after.tif")


def houses(crs="OGC:CRS84"):
    return [house(*place, crs=crs) for place in PLACES]


def by_gdal(file, crs="EPSG:4326", shapes=None, kind="Polygon", **options):
    wkb = shapely.to_wkb(shapes or houses(crs))
    names = np.array(NAMES, object)
    pyogrio.raw.write(str(file), wkb, [names], ["name"], crs=crs, geometry_type=kind, **options)
    return file


def zipped(file, members):
    with zipfile.ZipFile(file, "w") as archive:
        for member in members:
            archive.write(member, f"data/{member.name}")
    return file


def lines(folder):
    text = "\n".join(map(json.dumps, features(houses(), PROPERTIES)))
    (folder / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    return folder / "a.csv.gz"


def layers(folder):
    roads = [shapely.LineString(one.exterior.coords[:2]) for one in houses()]
    by_gdal(folder / "a.gpkg", shapes=roads, kind="LineString", layer="roads")
    by_gdal(folder / "a.gpkg", shapes=[house(60, 60, 50)] * 2, layer="area")
    return by_gdal(folder / "a.gpkg", layer="Buildings")


def without_prj(folder, crs):
    by_gdal(folder / "a.shp", crs).with_suffix(".prj").unlink()
    return folder / "a.shp"


def utf16(file):
    file.write_text(file.read_text(), "utf-16")
    return file


LEGACY = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::2238"}}
FILES = {
    "GeoJSON": lambda at: write_geojson(at / "a.json", houses(), PROPERTIES),
    "UTF-16": lambda at: utf16(write_geojson(at / "a.json", houses(), PROPERTIES)),
    "GeoJSON in feet": lambda at: write_geojson(
        at / "a.json", houses(FEET), PROPERTIES, crs=LEGACY
    ),
    "GeoJSON in metres": lambda at: write_geojson(at / "a.json", houses(UTM), PROPERTIES),
    "gzipped lines": lines,
    "Shapefile": lambda at: by_gdal(at / "a.shp", FEET),
    "Shapefile in degrees, no .prj": lambda at: without_prj(at, "EPSG:4326"),
    "Shapefile in metres, no .prj": lambda at: without_prj(at, UTM),
    "zipped Shapefile": lambda at: zipped(at / "b.zip", [*by_gdal(at / "a.shp").parent.iterdir()]),
    "several layers": layers,
    "an odd name": lambda at: by_gdal(at / "a.gpkg").rename(at / "new! #1; 100%?.gpkg"),
    "heights": lambda at: by_gdal(
        at / "a.gpkg", "EPSG:32616+5703", [*shapely.force_3d(houses(UTM), 12)], "Polygon Z"
    ),
    "FlatGeobuf": lambda at: by_gdal(at / "a.fgb", layer_options={"SPATIAL_INDEX": "NO"}),
    "KML": lambda at: by_gdal(at / "a.kml", driver="KML"),
    "KMZ": lambda at: zipped(at / "a.kmz", [by_gdal(at / "doc.kml", driver="KML")]),
}


@pytest.mark.parametrize("form", FILES)
def test_every_format_gives_the_same_buildings(form, raster, tmp_path):
    found = [result.sample for result in results(raster, footprints=FILES[form](tmp_path))]
    plain = results(raster, footprints=write_geojson(tmp_path / "plain.geojson", houses()))
    assert [one.id for one in found] == [one.sample.id for one in plain]
    assert [one.attributes for one in found] == [(("name", name),) for name in NAMES]
    assert np.array([metres(one) for one in found]) == pytest.approx(np.array(PLACES), abs=0.05)


@pytest.mark.parametrize("form", FORMS)
def test_a_building_is_shown_north_up_with_its_outline_and_its_ground_before(form, tmp_path):
    after = write_raster(tmp_path / "after.tif", **FORMS[form])
    before = write_raster(tmp_path / "b.tif", FEET, 100, lambda *at: colours(*at, 200), turn=10)
    yard = projected(shapely.box(40, 50, 80, 70).difference(shapely.box(45, 55, 55, 65)))
    (result,) = results(after, footprints=write_geojson(tmp_path / "a.json", [yard]), before=before)
    photo = read_sample(result.sample, 128)[1]
    for picture, blue in ((photo.image, 100), (photo.before, 200)):
        assert read_place(picture, 0.25, 0.25) == pytest.approx((45, 75), abs=1.2)
        assert picture.getpixel((9, 9))[2] == pytest.approx(blue, abs=1)
    spots = [
        (int(x * photo.mask.width), int(y * photo.mask.height))
        for x, y in ((0.7, 0.5), (0.33, 0.5), (0.7, 0.25))
    ]
    assert list(map(photo.mask.getpixel, spots)) == [255, 0, 0]
    outer, hole = outline_in_picture(result.sample)
    assert shapely.Polygon(outer, [hole]).area == pytest.approx(700 / 60**2, rel=0.05)


def test_every_feature_gets_a_row_repaired_or_with_a_note(tmp_path):
    raster = write_raster(tmp_path / "a.tif", paint=west_half(7), profile={"nodata": 7})
    a, b, c, d, _ = house(30, 30).exterior.coords
    cases = [
        ({"type": "Polygon", "coordinates": [[a, b, c, d]]}, ""),
        ({"type": "Polygon", "coordinates": [[a, c, b, d, a], [a, b]]}, ""),
        ({"type": "Polygon", "coordinates": [[(*a, 3), b, (*c, 3, 0), d, a]]}, ""),
        (shapely.MultiPolygon([house(20, 90), house(24, 94)]), ""),
        (shapely.GeometryCollection([house(20, 60), house(40, 60).centroid]), ""),
        (shapely.LineString(house(40, 100).exterior), ""),
        (house(0, 10), ""),
        (None, "no geometry"),
        (house(30, 30).centroid, "a Point"),
        ({"type": "Polygon", "coordinates": [[a, b]]}, "too broken"),
        ({"type": "Polygon", "coordinates": [[a, b, a, b]]}, "too broken"),
        ({"type": "Polygon", "coordinates": "soon"}, "too broken"),
        (shapely.box(500, 100, 501, 101), "not on Earth"),
        (house(900, 30), "outside"),
        (house(90, 30), "no data under this outline"),
        (house(30, 30, 0.1), "too small"),
        (house(30, 30, 20_000), "kilometres"),
    ]
    file = write_geojson(
        tmp_path / "a.json", [shape for shape, _ in cases], [{"n": n} for n in range(len(cases))]
    )
    found = results(raster, footprints=file)
    assert [one.sample.attributes for one in found] == [(("n", n),) for n in range(len(cases))]
    for result, (_, note) in zip(found, cases, strict=True):
        assert note in result.error and bool(note) == bool(result.error)
        assert note or shapely.from_wkt(result.sample.outline).is_valid
    assert metres(found[-4].sample) == pytest.approx((900, 30), abs=0.1)


def test_a_file_of_only_null_geometries_gives_its_rows(raster, tmp_path):
    (result,) = results(raster, footprints=write_geojson(tmp_path / "a.json", [None]))
    assert result.error == "this feature has no geometry"


def test_an_outline_takes_the_raster_that_has_data_under_it(tmp_path):
    write_raster(tmp_path / "in/a.tif", paint=west_half(0))
    write_raster(tmp_path / "in/b.tif", side=120)
    write_raster(tmp_path / "in/0 before.tif", side=300)
    file = write_geojson(tmp_path / "a.json", houses())
    found = results(tmp_path / "in", footprints=file, before=tmp_path / "in/0 before.tif")
    assert [one.sample.path.name for one in found] == ["a.tif", "b.tif"]


def test_neighbours_share_a_group(raster, tmp_path):
    file = write_geojson(tmp_path / "a.json", [house(40, 70), house(41, 71), house(900, 70)])
    first, second, far = (one.sample.group for one in results(raster, footprints=file))
    assert first == second != far


def test_attributes_keep_their_types_and_never_take_our_names(raster, tmp_path):
    assert {*columns([], PART_COLUMNS), "score"} <= OUR_COLUMNS
    own = {"id": 7, "Label": "x", "p_fire": 0.5, "a": None, "A": True, "tags": {"é": [1]}}
    (result,) = results(raster, footprints=write_geojson(tmp_path / "a.json", houses()[:1], [own]))
    assert dict(result.sample.attributes) == {
        **{"outline_id": 7, "outline_Label": "x", "outline_p_fire": 0.5},
        **{"A_2": True, "tags": '{"é": [1]}'},
    }
    pyogrio.raw.write(
        *(str(tmp_path / "a.gpkg"), shapely.to_wkb(houses()), [np.array([3, 0])], ["floors"]),
        **{"field_mask": [np.array([False, True])], "geometry_type": "Polygon", "crs": "EPSG:4326"},
    )
    floors = [
        dict(one.sample.attributes).get("floors")
        for one in results(raster, footprints=tmp_path / "a.gpkg")
    ]
    assert repr(floors) == "[3, None]"


@pytest.mark.parametrize("crs", ["OGC:CRS84", UTM])
def test_swapped_axes_are_named(crs, raster, tmp_path):
    swapped = shapely.transform(houses(crs), lambda xy: xy[:, ::-1])
    with pytest.raises(InputError, match="axes swapped"):
        results(raster, footprints=write_geojson(tmp_path / "a.json", [*swapped]))


def test_an_unknown_projection_or_an_unclear_layer_is_not_guessed(raster, tmp_path):
    with pytest.raises(InputError, match="names no projection"):
        results(raster, footprints=without_prj(tmp_path, FEET))
    by_gdal(tmp_path / "a.gpkg", layer="north")
    by_gdal(tmp_path / "a.gpkg", shapes=houses()[::-1], layer="south")
    with pytest.raises(InputError, match="layers 'north', 'south'"):
        results(raster, footprints=tmp_path / "a.gpkg")
    first, _ = results(raster, footprints=tmp_path / "a.gpkg:south")
    assert metres(first.sample) == pytest.approx(PLACES[1], abs=0.1)


@pytest.mark.parametrize("suffix", [".vrt", ".geojson", ".shp", ".gpkg", ".kml", ".fgb", ".zip"])
def test_a_file_cannot_lead_to_another(suffix, raster, tmp_path):
    source = f"<SrcDataSource>{write_geojson(tmp_path / 'a.json', houses())}</SrcDataSource>"
    file = tmp_path / f"b{suffix}"
    file.write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="a">{source}</OGRVRTLayer></OGRVRTDataSource>'
    )
    with pytest.raises(InputError, match=file.name):
        results(raster, footprints=file)


JSON = st.recursive(
    st.none()
    | st.floats()
    | st.integers()
    | st.sampled_from([*house(40, 70).exterior.coords, "x"]),
    lambda inner: st.lists(inner, max_size=5),
    max_leaves=20,
)
KINDS = st.sampled_from(["Polygon", "MultiPolygon", "LineString", "Point", "GeometryCollection", 5])


@given(
    st.lists(
        st.fixed_dictionaries({"type": KINDS, "coordinates": JSON, "geometries": JSON}) | JSON,
        max_size=6,
    )
)
def test_a_broken_feature_never_costs_the_others(raster, geometries):
    file = write_geojson(raster.with_name("fuzzed.json"), [house(40, 70), *geometries])
    found = results(raster, footprints=file)
    assert len(found) == 1 + len(geometries) and not found[0].error


@pytest.mark.parametrize("form", ["GeoJSON", "gzipped lines", "KML", "KMZ", "several layers"])
def test_a_file_that_is_cut_short_is_refused(form, raster, tmp_path):
    data = (file := FILES[form](tmp_path)).read_bytes()
    for share in (0, 0.1, 0.6):
        file.write_bytes(data[: int(share * len(data))])
        with pytest.raises(InputError, match=file.name):
            results(raster, footprints=file)
