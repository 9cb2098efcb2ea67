"""What the review's map shows: where the samples are, and the rasters under them."""

import secrets
import threading
from typing import TYPE_CHECKING, Any

from PIL import Image

from fsl.reports.ground import Ground, When, webp
from fsl.reports.page_data import place_of
from fsl.review.index import SurveyIndex

if TYPE_CHECKING:
    from fsl.sources.basemap import Basemap


class Atlas:
    """It grows with the index, and its rows are the index's."""

    def __init__(self, index: SurveyIndex) -> None:
        self.index, self._run = index, secrets.token_hex(4)
        self._places: list[list[Any] | None] = []
        self._ground = Ground()
        self._basemaps: dict[When, Basemap] = {}
        self._lock = threading.Lock()

    @property
    def edition(self) -> str:
        """A page asks again when this changes: at a restart, and as the samples double or end."""
        return f"{self._run}-{self.index.complete}-{len(self.index.samples).bit_length()}"

    def contents(self) -> dict[str, Any]:
        with self._lock:
            samples = self.index.samples[:]
            if new := samples[len(self._places) :]:
                self._places = [*self._places, *map(place_of, new)]
                for sample in new:
                    self._ground.add(sample)
                self._basemaps = self._ground.basemaps()
            # A browser keeps tiles, so each edition's have addresses of their own.
            tile = f"{{z}}/{{x}}/{{y}}.webp?{self.edition}"
            rasters = {
                when: {"tiles": f"api/map/{when}/{tile}", "zoom": basemap.max_zoom}
                for when, basemap in self._basemaps.items()
            }
            return {"ids": [one.id for one in samples], "places": self._places, "rasters": rasters}

    def tile(self, when: When, zoom: int, x: int, y: int) -> bytes:
        """Where no raster lies, it is transparent."""
        basemap = self._basemaps.get(when)
        return webp((basemap and basemap.tile(zoom, x, y)) or Image.new("RGBA", (1, 1)))
