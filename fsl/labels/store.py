"""The one way in which a review's record changes, for the page and for Python alike."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from fsl.core.errors import InputError
from fsl.core.files import real_path
from fsl.core.progress import say
from fsl.labels.label import LabelledSample, one_label_each
from fsl.labels.labelled import Labelled, read_labelled, without_test_part
from fsl.labels.record import Imported, Record
from fsl.labels.review_folder import ReviewFolder, classes_beside
from fsl.sources.cut import Cut
from fsl.sources.expansion import Expansion
from fsl.sources.reading import identify
from fsl.sources.source import Sampling


class RecordStore:
    """Holds a record in memory and, given a folder, on disk, where others may change it too."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = ReviewFolder(folder) if folder else None
        self.record = Record()
        self._version: object = None
        self._lock = threading.Lock()
        self.update(lambda record: record)

    def update(self, change: Callable[[Record], Record]) -> None:
        """The disk comes first: what cannot be saved is not taken."""
        folder = self.folder
        with self._lock, FileLock(folder.path / ".write.lock") if folder else nullcontext():
            stale = folder is not None and folder.version() != self._version
            before = folder.read() if folder and stale else self.record
            record = change(before)
            if folder and (stale or record != before):
                folder.write(record, None if stale else before)
                self._version = folder.version()
            self.record = record

    def import_labels(self, labelled: Labelled, sampling: Sampling, *, points: bool) -> None:
        """Take in the user's own labels, or what has changed in them since last time."""
        source = "" if isinstance(labelled, Mapping) else str(Path(labelled).resolve())
        if self.folder and source == str(self.folder.label_file.resolve()):
            return
        earlier = {
            one.sample.place: one for one in self.record.imported.values() if one.source == source
        }
        given = without_test_part(read_labelled(labelled, known={path for path, *_ in earlier}))
        identified = one_label_each(_identified(given, earlier, sampling))
        check_kind(identified, sampling, f"The labels in {source or 'the mapping'}", points=points)
        keys = classes_beside(Path(source)) if source else []
        self.update(
            lambda old: old.with_classes(map(old.class_name, keys)).with_import(identified, source)
        )


def check_kind(
    labelled: Iterable[LabelledSample], sampling: Sampling, subject: str, *, points: bool
) -> None:
    """Buildings and points have features of their own, which say nothing of other samples."""
    cut = Cut.of(one.sample for one in labelled)
    for kind, option, given in (
        ("point", "--cover", points),
        ("building", "--footprints", sampling.footprints),
    ):
        if any((other == kind) != bool(given) for other in cut.kinds):
            remedy = f"Leave out {option}" if given else f"Give {option} too"
            raise InputError(
                f"{subject} are of {cut.describe()}. {remedy}, or review in another folder."
            )


def _identified(
    given: list[LabelledSample], earlier: Mapping[tuple, Imported], sampling: Sampling
) -> Iterator[LabelledSample]:
    """An unchanged row of a file goes on meaning the photo that it first named."""
    expand = Expansion([one.sample for one in given], sampling)
    rows = [
        one._replace(sample=replace(picture.sample, path=real_path(picture.sample.path)))
        for one in given
        for picture in expand(one.sample)
    ]
    for row, found in zip(rows, identify(row.sample for row in rows), strict=True):
        before = earlier.get(row.sample.place)
        if row.sample.id:
            yield row
        elif before and (
            not found or (before.label == row.label and Path(before.source).is_file())
        ):
            if found and found.id != before.sample.id:
                say(
                    f"{row.sample.describe()} is another photo now; its label stays with the first."
                )
            yield row._replace(sample=before.sample)
        elif found:
            yield row._replace(sample=found)
        else:
            say(f"Left out {row.sample.describe()}: it cannot be read.")
