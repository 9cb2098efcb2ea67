"""GPX 1.1, for a hand-held GPS."""

from collections import Counter
from typing import TextIO

from fsl.model.prediction import Prediction
from fsl.reports.markup import GENERATOR, NO_LABEL, text
from fsl.reports.writers import HEAD_CHARACTERS, Summary, Writer

OPENING = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    f'<gpx version="1.1" creator="{GENERATOR}" xmlns="http://www.topografix.com/GPX/1/1">\n'
)


class Gpx(Writer):
    """A waypoint for each row that has a position. The format has no polygons."""

    @staticmethod
    def wrote(file: TextIO) -> bool:
        return file.read(HEAD_CHARACTERS).startswith(OPENING)

    def start(self) -> None:
        self.out.write(OPENING)
        self.numbers = Counter[str]()

    def add(self, row: Prediction) -> None:
        if not row.sample.position:
            return
        (lat, lon), label = row.sample.position, row.label or NO_LABEL
        self.numbers[label] += 1  # A receiver keeps only one waypoint of each name.
        confidence = "" if row.confidence is None else f"{row.confidence:.0%}"
        fields = {
            "name": f"{label} {self.numbers[label]}",
            "cmt": ", ".join(filter(None, (confidence, row.status, row.note))),
            "desc": " ".join(filter(None, (row.sample.name, row.sample.id))),
            "type": label,
        }
        content = "".join(f"<{tag}>{text(value)}</{tag}>" for tag, value in fields.items())
        self.out.write(f'<wpt lat="{lat:.7f}" lon="{lon:.7f}">{content}</wpt>\n')

    def finish(self, summary: Summary) -> None:
        self.out.write("</gpx>\n")
