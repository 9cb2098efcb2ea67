"""A folder of photos that a person and a model sort together."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from fsl.core.errors import InputError
from fsl.core.files import real_path
from fsl.reports.sample_tables import samples_table
from fsl.review.base import BaseSurvey
from fsl.sources.reading import read_sample
from fsl.sources.sample import ID_PATTERN, Sample

if TYPE_CHECKING:
    import pandas as pd

Item = Path | Sample  # A whole photo is its path. For anything else, `str(item)` is its id.


class Survey(BaseSurvey[Item]):
    """Gives each photo, frame, tile or building one label. `BaseSurvey` describes the options."""

    def search(
        self, *, like: Item | str | Iterable[Item | str] = (), text: str | None = None
    ) -> pd.DataFrame:
        """Every readable sample with its `score`, best match first. It needs no labels."""
        examples = [like] if isinstance(like, str | Path | Sample) else like
        ranked = self.engine.search([self.find(item) for item in examples], text)
        table = samples_table((sample for sample, _ in ranked), self.columns)
        return table.assign(score=[score for _, score in ranked])

    def audit(self, count: int = 100, *, seed: int | None = None) -> list[Item]:
        """Random checks. Label or skip each in turn; you may stop at any point.

        `seed` makes a survey's first checks repeatable.
        """
        return list(map(self.item, self.engine.draw_checks(count, self.engine.update(), seed)))

    def estimate(self) -> pd.DataFrame:
        """Each class's `count`, from `low` to `high` at 95%, with the recall and precision.

        Without checks, `basis` says that the count is the model's guess.
        """
        import pandas as pd

        rows = self.engine.counts(self.engine.update())
        return pd.DataFrame(rows, columns=None if rows else ["label", "count", "low", "high"])

    def find(self, item: Item | str) -> Sample:
        if isinstance(item, Sample):
            return item
        if isinstance(item, str) and ID_PATTERN.fullmatch(item):
            return self._by_id(item)
        if not Path(item).is_file():
            raise InputError(f"{item}: no such photo. Give an item as `suggest` does, or its id.")
        return read_sample(Sample(real_path(item)), 1)[0]

    def item(self, sample: Sample) -> Item:
        return sample.path if sample.is_whole_file else sample
