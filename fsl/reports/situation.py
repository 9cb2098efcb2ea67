"""The saved page: a situation report in one file. `report/data.js` reads its data."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from typing import TextIO

from fsl.core.files import shown_path
from fsl.model.cover import CoverTotals
from fsl.model.prediction import Prediction
from fsl.reports.album import Album, Pair, clarity
from fsl.reports.colours import cover_colours
from fsl.reports.ground import Ground, webp
from fsl.reports.page_data import attributes_of, place_of, unit_of
from fsl.reports.writers import HEAD_CHARACTERS, Summary, Writer

# The second is how the first release's pages begin.
SIGNATURES = ('<meta name="generator" content="disaster-fsl">', "<title>Sorted photos</title>")
DATA = "<!-- data -->"
# The rasters of each date share so many pixels, which take 64 MB in the writer and in a browser.
GROUND_PIXELS = 16_000_000
LONGEST_WEBP = 16_383
SHARE_DECIMALS = 4


class SituationReport(Writer):
    @staticmethod
    def wrote(file: TextIO) -> bool:
        head = file.read(HEAD_CHARACTERS)
        return any(signature in head for signature in SIGNATURES)

    def start(self) -> None:
        from fsl.reports.pages import templates

        page = templates.get_template("report.html").render(cover=self.cover)
        (head, self.tail), self.totals = page.split(DATA), CoverTotals()
        self.album, self.ground, self.kinds, self.count = Album(), Ground(), set[str](), 0
        self.out.write(f'{head}<script type="application/json" id="rows">[')

    def add(self, row: Prediction) -> None:
        sample = row.sample
        cells = [
            *(shown_path(sample.path), sample.name, row.label, row.confidence, clarity(row)),
            *(row.status, row.note, row.source, place_of(sample), attributes_of(sample), sample.id),
        ]
        if cover := row.cover:
            cells += [[round(share, SHARE_DECIMALS) for share in cover.shares], cover.area]
            self.totals.add(cover)
        self.out.write(f"{',' * bool(self.count)}\n{_json(cells)}")
        self.album.add(self.count, row)
        self.count += 1
        if row.status != "unreadable":
            self.ground.add(sample)
            self.kinds.add(sample.kind)

    def finish(self, summary: Summary) -> None:
        self.out.write("]</script>\n")
        made = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
        about: dict[str, object]
        about = {"classes": self.classes, "unit": unit_of(self.kinds), "made": made}
        if self.cover:
            about["cover"] = self.totals.by_class(self.classes)
            about["colours"] = list(cover_colours(self.classes).items())
        self._write_blocks([("summary", asdict(summary) | about), ("ground", self._overlays())])
        self._write_blocks(self._pictures())
        self.out.write(self.tail)

    def _overlays(self) -> dict[str, object]:
        from fsl.reports.pages import data_url

        rasters: dict[str, object] = {}
        for when, basemap in self.ground.basemaps().items():
            overlays = []
            for image, bounds in basemap.overviews(GROUND_PIXELS):
                image.thumbnail((LONGEST_WEBP, LONGEST_WEBP))
                overlays.append({"image": data_url(webp(image), "webp"), "bounds": bounds})
            rasters[when] = {"overlays": overlays}
        return rasters

    def _pictures(self) -> Iterator[tuple[str, object]]:
        """Each is a block of its own, which the page reads only when it shows that picture."""
        from fsl.reports.pages import data_url

        def block(pair: Pair, outline: str, size: str) -> dict[str, str]:
            after, before = (data_url(content) if content else "" for content in pair)
            return {"after": after, "before": before, "outline": outline, "size": size}

        for row, outline, overlay, small, large in self.album.chosen():
            if overlay:
                yield f"overlay-{row}", data_url(overlay, "png")
            yield f"small-{row}", block(small, outline, "large" if large == small else "small")
            if large and large != small:
                yield f"large-{row}", block(large, outline, "large")

    def _write_blocks(self, blocks: Iterable[tuple[str, object]]) -> None:
        for name, value in blocks:
            self.out.write(f'<script type="application/json" id="{name}">{_json(value)}</script>\n')


def _json(value: object) -> str:
    """With no `<` in it, no text of the user's can end the element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
