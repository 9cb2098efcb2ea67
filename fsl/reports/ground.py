"""The user's rasters under a page's map: the ground after the event, and before it."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PIL import Image

from fsl.sources.sample import Sample

if TYPE_CHECKING:
    from fsl.sources.basemap import Basemap

When = Literal["after", "before"]


class Ground:
    def __init__(self) -> None:
        self._paths: dict[When, set[Path]] = {"after": set(), "before": set()}

    def add(self, sample: Sample) -> None:
        if sample.geometry:
            self._paths["after"].add(sample.path)
            self._paths["before"].update(sample.before)

    def basemaps(self) -> dict[When, Basemap]:
        """Those that have any raster."""
        if not self._paths["after"]:
            return {}
        from fsl.sources.basemap import Basemap  # It loads GDAL, which photos do not need.

        found = {when: Basemap(sorted(paths)) for when, paths in self._paths.items()}
        return {when: basemap for when, basemap in found.items() if basemap}


def webp(image: Image.Image) -> bytes:
    """Unlike JPEG, it keeps a raster's transparent edges. Slower methods save only a few bytes."""
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", quality=70, method=1)
    return buffer.getvalue()
