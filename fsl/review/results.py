"""A review's results: saving them, and knowing whether the saved ones are up to date."""

import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from fsl.core.errors import InputError
from fsl.labels.record import Record
from fsl.labels.review_folder import ReviewFolder
from fsl.reports.masks import writing_masks
from fsl.reports.outputs import check_outputs, write_outputs
from fsl.reports.sample_tables import write_table
from fsl.reports.writers import Summary
from fsl.review.base import BaseSurvey

PREDICTIONS = ("predictions.csv", "predictions.geojson", "predictions.html")
FOR_MAPS = ("predictions.gpkg", "predictions.kmz", "predictions.gpx")  # These need positions.
COUNTS, MASKS = "counts.csv", "masks"


class Results:
    def __init__(self, survey: BaseSurvey, folder: ReviewFolder) -> None:
        self.survey, self.folder = survey, folder
        self._saved: object = None  # What this run's last results were made from.
        self._saving = threading.Lock()

    def save(self) -> None:
        survey, engine, folder = self.survey, self.survey.engine, self.folder.path
        if not survey.index.complete:
            raise InputError("Some photos are not yet encoded. Try again when all are.")
        with self._saving:
            # A label that comes while the files are being written may have missed them.
            answers = _answers(survey.record)
            placed = any(sample.position for sample in survey.index.scanned)
            files = [folder / name for name in PREDICTIONS + FOR_MAPS * placed]
            check_outputs(files, survey.columns)
            (model := survey.classifier()).save(folder / "model")
            rows = engine.counts(engine.update()) if survey.record.audit else []
            if counts := [row for row in rows if row["checks"]]:
                write_table(folder / COUNTS, list(counts[0]), counts)
            summary = Summary.of(model, survey.cut, engine.cautions(), counts)
            masks = folder / MASKS if model.maps_cover else None
            with_masks = writing_masks(engine.rows(model), masks, survey.paths, model.classes)
            with closing(with_masks) as predictions:
                write_outputs(
                    predictions,
                    files,
                    model.classes,
                    survey.columns,
                    lambda: summary,
                    cover=model.maps_cover,
                )
            self._saved = answers

    def files(self) -> dict[str, Path]:
        """Those that exist, by name."""
        names = (*PREDICTIONS, *FOR_MAPS, COUNTS)
        paths = [self.folder.label_file, *(self.folder.path / name for name in names)]
        return {path.name: path for path in paths if path.exists()}

    def state(self) -> dict[str, Any]:
        files = self.files()
        if self._saving.locked():
            status = "saving"
        elif not files.keys() >= set(PREDICTIONS):
            status = "none"
        elif self._saved is None:
            status = "earlier"
        else:
            status = "saved" if self._saved == _answers(self.survey.record) else "unsaved"
        return {"status": status, "folder": str(self.folder.path.resolve()), "files": list(files)}


def _answers(record: Record) -> object:
    """All that the results depend on. A skip matters only to the random checks."""
    labels = {key: one.label for key, one in record.labels.items()}
    return labels, record.renamed, set(record.skipped if record.audit else ())
