"""The ordinary way to encode buildings and frames: timm in float32, in batches.

Usage: python -m benchmarks.peer_maps buildings XBD SCENE..., or cover FRAMES. No head is run.
"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
import shapely
import torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmarks.peer_predict import WORKERS, dinov2

BUILDING_SIDE, COVER_SIDE = 224, 448


def buildings(folder: Path, *scenes: str) -> None:
    """A crop around each outline, after the event and before it."""
    network, normalise = dinov2(BUILDING_SIDE)
    features = json.loads((folder / "buildings.geojson").read_text())["features"]
    for scene in scenes:
        own = (one["geometry"] for one in features if one["properties"]["scene"] == scene)
        centres = [shapely.geometry.shape(outline).centroid.coords[0] for outline in own]
        for when in ("after", "before"):
            with rasterio.open(next((folder / when).glob(f"{scene}*"))) as raster:
                corners = (np.subtract(raster.index(*one), BUILDING_SIDE // 2) for one in centres)
                windows = (
                    rasterio.windows.Window(left, top, BUILDING_SIDE, BUILDING_SIDE)
                    for top, left in corners
                )
                crops = np.stack([raster.read(window=one, boundless=True) for one in windows])
            for batch in torch.from_numpy(crops).split(32):
                network.forward_features(normalise(batch / 255))


def cover(folder: Path) -> None:
    network, normalise = dinov2(COVER_SIDE)
    steps = [transforms.Resize((COVER_SIDE, COVER_SIDE)), transforms.ToTensor(), normalise]
    frames = datasets.ImageFolder(folder, transforms.Compose(steps))
    for batch, _ in DataLoader(frames, 8, **WORKERS):
        network.forward_features(batch)


if __name__ == "__main__":
    kind, folder, *scenes = sys.argv[1:]
    with torch.inference_mode():
        (buildings if kind == "buildings" else cover)(Path(folder), *scenes)
