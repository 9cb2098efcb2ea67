"""A made-up place whose colours tell where one is, stored as GIS programs store it."""

import json

import numpy as np
import rasterio
import shapely
from pyproj import Transformer
from rasterio import Affine

from fsl.features.job import Shrink
from fsl.features.stream import process
from fsl.model.options import sampling_of
from fsl.sources.listing import list_files
from fsl.sources.reading import scan

UTM, WEST, SOUTH, METRES = "EPSG:32616", 600_000, 3_330_000, 120
FEET = "EPSG:2238"  # Florida North


def to_crs(east, north, crs="OGC:CRS84"):
    """From metres east and north of the place's corner."""
    transformer = Transformer.from_crs(UTM, crs, always_xy=True)
    return transformer.transform(np.add(east, WEST), np.add(north, SOUTH))


def from_crs(x, y, crs="OGC:CRS84"):
    east, north = Transformer.from_crs(crs, UTM, always_xy=True).transform(x, y)
    return east - WEST, north - SOUTH


def colours(east, north, blue=100):
    """Red grows by two with each metre east, and green with each metre north."""
    return np.stack([2 * east, 2 * north, np.full_like(east, blue)]).clip(1, 255).astype(np.uint8)


def read_place(image, x=0.5, y=0.5):
    """The metres east and north that a picture shows at these fractions of it."""
    red, green, _ = image.convert("RGB").getpixel((int(x * image.width), int(y * image.height)))
    return red / 2, green / 2


def placement(crs=UTM, side=240, turn=0, south_up=False):
    (x0, x1), (y0, y1) = to_crs([0, METRES], [0, METRES], crs)
    upright = Affine((x1 - x0) / side, 0, x0, 0, (y0 - y1) / side, y1)
    flip = Affine(1, 0, 0, 0, -1, side) if south_up else Affine.identity()
    matrices = (upright, Affine.rotation(turn, (side / 2, side / 2)), flip)
    return Affine(*np.linalg.multi_dot([np.reshape(one, (3, 3)) for one in matrices]).flat[:6])


def write_raster(file, crs=UTM, side=240, paint=colours, profile=None, **pose):
    affine = placement(crs, side, **pose)
    columns, rows = np.meshgrid(*[np.arange(side) + 0.5] * 2)
    x, y, _ = np.tensordot(np.reshape(affine, (3, 3)), [columns, rows, np.ones_like(rows)], 1)
    bands = paint(*from_crs(x, y, crs))
    file.parent.mkdir(parents=True, exist_ok=True)
    profile = {"crs": crs, "transform": affine, "dtype": bands.dtype} | (profile or {})
    with rasterio.open(file, "w", "GTiff", side, side, len(bands), **profile) as raster:
        raster.write(bands)
    return file


def house(east, north, half=5, crs="OGC:CRS84"):
    return projected(shapely.box(east - half, north - half, east + half, north + half), crs)


def projected(shape, crs="OGC:CRS84"):
    return shapely.transform(shape, lambda xy: np.column_stack(to_crs(*xy.T, crs)))


def features(shapes, properties=None):
    """Each shape is one of shapely's, or is already GeoJSON."""
    return [
        {"type": "Feature", "properties": own, "geometry": getattr(one, "__geo_interface__", one)}
        for one, own in zip(shapes, properties or [{}] * len(shapes), strict=True)
    ]


def write_geojson(file, shapes, properties=None, **members):
    collection = {"type": "FeatureCollection", **members, "features": features(shapes, properties)}
    file.write_text(json.dumps(collection))
    return file


def results(photos, **options):
    paths = list_files(photos)
    return list(process(scan(paths, sampling_of(paths, **options)), Shrink(16)))


def metres(sample):
    """Where a sample says that it is."""
    return from_crs(*sample.position[::-1])
