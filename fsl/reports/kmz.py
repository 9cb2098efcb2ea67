"""KMZ, for Google Earth: a folder of placemarks for each class, with thumbnails."""

import shutil
import zipfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from fsl.model.prediction import Prediction
from fsl.reports.colours import PALETTE, rgb
from fsl.reports.markup import GENERATOR, NO_LABEL, text
from fsl.reports.writers import Summary, Writer
from fsl.sources.geometry import polygons, wrapped
from fsl.sources.sample import Sample

GREY = "999999"
# This keeps a file of many buildings small enough to send, and a rare class has all its pictures.
PICTURES_PER_CLASS = 2_000
SPOOL_BYTES = 1 << 20


class Kmz(Writer):
    @classmethod
    def may_replace(cls, file: Path, parts: Sequence[str]) -> bool:
        """Google Earth drops the archive's comment when it saves a person's changes."""
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            return archive.comment == GENERATOR.encode()
        return False

    def start(self) -> None:
        self.folders: dict[str | None, IO[bytes]] = {}
        self.styles = {label: f"class{n}" for n, label in enumerate([*self.classes, None])}
        self.counts = Counter[str | None]()
        self.pictures: dict[str, bytes] = {}

    def add(self, row: Prediction) -> None:
        if not (geometry := _geometry(row.sample)):
            return
        self.counts[row.label] += 1
        self.styles.setdefault(row.label, f"class{len(self.styles)}")
        cells = {
            name: cell for name, cell in self.properties(row).items() if cell not in (None, "")
        }
        # A description is HTML inside XML, so the text in it is escaped twice.
        table = "".join(f"<tr><th>{text(k)}</th><td>{text(v)}</td></tr>" for k, v in cells.items())
        data = "".join(
            f'<Data name="{text(k)}"><value>{text(v)}</value></Data>' for k, v in cells.items()
        )
        placemark = (
            f"<Placemark><name>{text(row.label or NO_LABEL)}</name>"
            f"<description>{text(f'{self._images(row)}<table>{table}</table>')}</description>"
            f"<styleUrl>#{self.styles[row.label]}</styleUrl>"
            f"<ExtendedData>{data}</ExtendedData>{geometry}</Placemark>\n"
        )
        if row.label not in self.folders:
            self.folders[row.label] = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        self.folders[row.label].write(placemark.encode())

    def finish(self, summary: Summary) -> None:
        codes = (bytes(rgb(colour)[::-1]).hex() for colour in cycle(PALETTE))  # KML's are BGR.
        colours = dict(zip(filter(None, self.styles), codes, strict=False))
        styles = (
            _style(name, colours.get(label or "", GREY)) for label, name in self.styles.items()
        )
        cautions = text("".join(f"<p>{text(caution)}</p>" for caution in summary.cautions))
        opening = (
            '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">'
            f"<Document><description>{cautions}</description>{''.join(styles)}\n"
        )
        size = sum(folder.tell() for folder in self.folders.values())
        with zipfile.ZipFile(self.out.buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.comment = GENERATOR.encode()
            with archive.open("doc.kml", "w", force_zip64=size > zipfile.ZIP64_LIMIT / 2) as kml:
                kml.write(opening.encode())
                for label in filter(self.folders.__contains__, self.styles):
                    kml.write(f"<Folder><name>{text(label or NO_LABEL)}</name>\n".encode())
                    with self.folders[label] as placemarks:
                        placemarks.seek(0)
                        shutil.copyfileobj(placemarks, kml)
                    kml.write(b"</Folder>\n")
                kml.write(b"</Document></kml>\n")
            for name, picture in self.pictures.items():
                archive.writestr(name, picture, zipfile.ZIP_STORED)

    def _images(self, row: Prediction) -> str:
        if self.counts[row.label] > PICTURES_PER_CLASS:
            return ""
        thumbnails = {"before": row.before_thumbnail, "after": row.thumbnail}
        files = {
            f"files/{row.sample.id}-{when}.jpg": one for when, one in thumbnails.items() if one
        }
        self.pictures |= files
        return " ".join(f'<img src="{name}">' for name in files)


def _style(name: str, colour: str) -> str:
    """The balloon shows only the description, since a name there would be read as HTML."""
    return (
        f'<Style id="{name}"><IconStyle><color>ff{colour}</color></IconStyle>'
        "<LabelStyle><scale>0</scale></LabelStyle>"
        f"<LineStyle><color>ff{colour}</color><width>2</width></LineStyle>"
        f"<PolyStyle><color>66{colour}</color></PolyStyle>"
        "<BalloonStyle><text>$[description]</text></BalloonStyle></Style>"
    )


def _geometry(sample: Sample) -> str:
    if sample.geometry:
        parts = [
            _boundary("outer", outer) + "".join(_boundary("inner", hole) for hole in holes)
            for outer, *holes in polygons(sample.geometry)
        ]
        content = "".join(f"<Polygon>{part}</Polygon>" for part in parts)
        return content if len(parts) == 1 else f"<MultiGeometry>{content}</MultiGeometry>"
    return (
        f"<Point>{_coordinates(np.array([sample.position[::-1]]))}</Point>"
        if sample.position
        else ""
    )


def _boundary(side: str, ring: np.ndarray) -> str:
    return f"<{side}BoundaryIs><LinearRing>{_coordinates(ring)}</LinearRing></{side}BoundaryIs>"


def _coordinates(points: np.ndarray) -> str:
    pairs = (f"{wrapped(lon):.7f},{lat:.7f}" for lon, lat in points.tolist())
    return f"<coordinates>{' '.join(pairs)}</coordinates>"
