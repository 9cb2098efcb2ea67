import shutil

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.warp import transform_bounds

from fsl import InputError
from fsl.sources.basemap import Basemap
from fsl.sources.reading import read_sample
from fsl.sources.tile_size import TileSize
from fsl.sources.tiling import windows
from tests.ground import (
    FEET,
    colours,
    from_crs,
    metres,
    read_place,
    results,
    to_crs,
    write_raster,
)
from tests.helpers import REAL_PHOTOS, geotag, needs_real_photos

CONTROL_POINTS = [
    GroundControlPoint(row, column, *to_crs(column / 2, 120 - row / 2))
    for row in (0, 240)
    for column in (0, 240)
]
FORMS = {
    "metres": {},
    "degrees": {"crs": "EPSG:4326"},
    "feet": {"crs": FEET},
    "web mercator": {"crs": "EPSG:3857"},
    "with heights": {"profile": {"crs": "EPSG:32616+5703"}},
    "rotated": {"turn": 30},
    "south-up": {"south_up": True},
    "16 bits": {"paint": lambda *place: colours(*place).astype(np.uint16) * 257},
    "control points": {"profile": {"crs": "EPSG:4326", "transform": None, "gcps": CONTROL_POINTS}},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_tile_is_where_it_says_and_of_the_size_asked(form, tmp_path, capsys):
    file = write_raster(tmp_path / "after.tif", **FORMS[form])
    before = write_raster(tmp_path / "before.tif", "EPSG:3857", 150)
    tiles = [result.sample for result in results(file, tile="30m", before=before)]
    assert "tiles of 30 m on the ground" in capsys.readouterr().err
    assert len(tiles) == 16
    for tile in (tiles[5], tiles[6], tiles[9]):
        photo = read_sample(tile, 64)[1]
        assert read_place(photo.image) == pytest.approx(metres(tile), abs=1)
        for spot in ((0.1, 0.1), (0.9, 0.2)):
            after = read_place(photo.image, *spot)
            assert read_place(photo.before, *spot) == pytest.approx(after, abs=1.5)
        corner, right, below = (
            read_place(photo.image, *spot) for spot in ((0, 0), (0.9, 0), (0, 0.9))
        )
        assert np.linalg.det(np.subtract([right, below], corner)) < 0, "It is mirrored."
        corners = np.column_stack(
            from_crs(*shapely.get_coordinates(shapely.from_wkt(tile.geometry)).T)
        )
        assert shapely.Polygon(corners).area == pytest.approx(900, rel=0.05)


@pytest.mark.parametrize("form", FORMS)
def test_the_basemap_shows_the_ground_where_it_is(form, tmp_path):
    basemap = Basemap([write_raster(tmp_path / "a.tif", **FORMS[form]), tmp_path / "photo.jpg"])
    lon, lat = to_crs(40, 70)
    ((image, (west, south, east, north)),) = basemap.overviews(10_000)
    spot = (lon - west) / (east - west), (north - lat) / (north - south)
    assert read_place(image, *spot) == pytest.approx((40, 70), abs=2)
    for z in (basemap.max_zoom, basemap.max_zoom - 4):
        x, y = (
            np.array([lon / 360 + 0.5, 0.5 - np.arcsinh(np.tan(np.radians(lat))) / 2 / np.pi])
            * 2**z
        )
        shown = read_place(basemap.tile(z, int(x), int(y)), x % 1, y % 1)
        assert shown == pytest.approx((40, 70), abs=1 if z == basemap.max_zoom else 6)
    assert basemap.tile(10, 0, 0) is None


@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(100, 900))
def test_tiles_cover_each_pixel_once_and_none_is_a_sliver(width, height, side):
    boxes = [box for row in windows((width, height), TileSize(side, "px"), None) for box in row]
    shapes = shapely.box(*np.array(boxes).T)
    assert shapely.area(shapes).sum() == shapely.union_all(shapes).area == width * height
    assert all(min(width, side / 2) <= right - left < 1.5 * side for left, _, right, _ in boxes)


def west_half(fill):
    return lambda east, north: np.where(east < 60, colours(east, north), np.uint8(fill))


@pytest.mark.parametrize(
    "form",
    [
        {"paint": west_half(7), "profile": {"nodata": 7}},
        {"paint": west_half(0)},
        {"paint": west_half(255)},
        {
            "paint": lambda east, north: np.vstack(
                [colours(east, north), [(east < 60) * np.uint8(255)]]
            ),
            "profile": {"photometric": "RGB", "alpha": "YES"},
        },
    ],
)
def test_empty_tiles_get_no_row(form, tmp_path):
    found = results(write_raster(tmp_path / "a.tif", **form), tile="30m")
    assert sorted(round(metres(one.sample)[0]) for one in found) == [15] * 4 + [45] * 4


def test_a_raster_with_no_data_or_cut_short_is_reported(tmp_path):
    empty = write_raster(tmp_path / "a.tif", paint=lambda *place: 0 * colours(*place))
    assert [one.error[:22] for one in results(empty, tile="30m")] == ["nothing in the picture"]
    short = write_raster(tmp_path / "b.tif")
    short.write_bytes(short.read_bytes()[:100_000])
    assert [bool(one.error) for one in results(short, tile="30m")] == [False] * 8 + [True] * 8


def test_a_raster_that_stays_whole_keeps_the_id_of_its_pixels_and_gains_a_place(tmp_path):
    file = write_raster(tmp_path / "a.tif")
    Image.open(file).save(tmp_path / "plain.png")
    (plain,) = results(tmp_path / "plain.png")
    for options in ({"tile": "none"}, {}):  # By default it is a single tile of 100 m.
        (whole,) = results(file, **options)
        assert whole.sample.id == plain.sample.id
        assert metres(whole.sample) == pytest.approx((60, 60), abs=0.1)


def test_tiles_keep_their_ids_when_a_gis_adds_overviews_or_moves_the_raster(tmp_path):
    file = write_raster(tmp_path / "a.tif", profile={"tiled": True, "compress": "jpeg"})
    first = results(file, tile="60px")
    with rasterio.open(file, "r+") as raster:
        raster.build_overviews([2])
        raster.crs = "EPSG:32617"
    second = results(file, tile="60px")
    assert [one.sample.id for one in first] == [one.sample.id for one in second]
    assert second[0].sample.position[1] == pytest.approx(first[0].sample.position[1] + 6)


def test_a_large_photo_is_cut_only_by_pixels(tmp_path, capsys):
    pixels = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(file := tmp_path / "a.jpg")
    ids = [one.sample.id for one in results(file, tile="100px")]
    geotag(file)
    tiles = [one.sample for one in results(file, tile="100px")]
    assert [tile.id for tile in tiles] == ids and len(set(ids)) == 6
    assert {(tile.position, tile.group) for tile in tiles} == {((27.5, 85.25), tiles[0].group)}
    assert (
        read_sample(tiles[4], 100)[1].image.tobytes()
        == Image.open(file).crop(tiles[4].window).tobytes()
    )
    assert (
        len(results(file))
        == len(results(file, tile="30m"))
        == len(results(file, tile="256px"))
        == 1
    )
    assert "have no scale" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("crs", "reason"),
    [
        (None, "no projection"),
        ('LOCAL_CS["site",UNIT["metre",1]]', "a local one"),
        ("EPSG:4326", "impossible"),
    ],
)
def test_a_raster_that_cannot_be_placed_gets_the_reason_and_no_position(
    crs, reason, tmp_path, capsys
):
    (result,) = results(write_raster(tmp_path / "a.tif", profile={"crs": crs}))
    assert not result.error and result.sample.position is None
    assert reason in capsys.readouterr().err


def test_a_photo_that_is_only_named_as_a_tiff_is_a_photo(tmp_path, capsys):
    Image.radial_gradient("L").save(file := tmp_path / "a.tif", "JPEG")
    assert [len(results(file)), len(results(file, tile="128px"))] == [1, 4]
    assert not capsys.readouterr().err


def test_a_world_file_places_a_raster(tmp_path):
    file = write_raster(tmp_path / "a.tif", profile={"transform": None})
    file.with_suffix(".tfw").write_text("0.5\n0\n0\n-0.5\n600000.25\n3330119.75\n")
    assert metres(results(file)[0].sample) == pytest.approx((60, 60), abs=0.1)


def test_tiles_across_180_degrees_stay_small(tmp_path):
    place = {"crs": "EPSG:3832", "transform": rasterio.Affine(0.5, 0, 3_339_540, 0, -0.5, -1.9e6)}
    tiles = [
        one.sample for one in results(write_raster(tmp_path / "a.tif", profile=place), tile="30m")
    ]
    assert {round(tile.position[1]) for tile in tiles} == {-180, 180}
    assert all(shapely.from_wkt(tile.geometry).area < 1e-6 for tile in tiles)


@pytest.mark.parametrize("way", ["beside it", "named in it", "named beside it"])
def test_overviews_cannot_lead_to_another_file(way, tmp_path):
    other = write_raster(
        tmp_path / "other.tif", side=120, paint=lambda *place: colours(*place, 250)
    )
    file = write_raster(tmp_path / "a.tif")
    if way == "beside it":
        shutil.copy(other, f"{file}.ovr")
    elif way == "named in it":
        with rasterio.open(file, "r+") as raster:
            raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(other))
    else:
        item = f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{other}</MDI></Metadata>'
        file.with_suffix(".tif.aux.xml").write_text(f"<PAMDataset>{item}</PAMDataset>")
    with rasterio.open(file) as raster:
        assert raster.read(3, out_shape=(120, 120)).max() == 250, "GDAL alone does follow it."
    assert Basemap([file]).overviews(4000)[0].image.getpixel((30, 30))[2] == 100


@pytest.mark.parametrize("size", ["30", "0m", "8px", "1.5px", "-3m", "30 ft", ""])
def test_a_bad_size_is_refused(size, tmp_path):
    with pytest.raises(InputError, match="tile"):
        results(write_raster(tmp_path / "a.tif", side=8), tile=size)


def test_tiles_that_are_too_small_or_too_many_are_refused_at_once(tmp_path):
    assert "too coarse" in results(write_raster(tmp_path / "a.tif"), tile="2m")[0].error
    options = {"dtype": "uint8", "sparse_ok": True, "tiled": True}
    rasterio.open(tmp_path / "b.tif", "w", "GTiff", 50_000, 50_000, 1, **options).close()
    assert "limit of 1,000,000 tiles" in results(tmp_path / "b.tif", tile="16px")[0].error


@needs_real_photos
def test_real_rasters_are_placed_within_their_bounds():
    files, blank = sorted((REAL_PHOTOS / "geotiff").iterdir()), set()
    for file in files:
        with rasterio.open(file) as raster:
            points = shapely.MultiPoint([(point.x, point.y) for point in raster.gcps[0]])
            bounds = (
                transform_bounds(raster.crs, "EPSG:4326", *raster.bounds)
                if raster.crs
                else points.bounds
            )
        for result in results(file):
            if result.error:
                blank.add(file.name)
            else:
                assert shapely.box(*bounds).contains(shapely.Point(result.sample.position[::-1]))
    assert blank == {"rasterio_RGBA.uint16.tif", "rasterio_all-nodata.tif"}
