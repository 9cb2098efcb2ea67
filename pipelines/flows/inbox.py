"""Sorting the photos that arrive in a folder, each content once."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock
from prefect import flow
from prefect.artifacts import create_markdown_artifact

from fsl.core.errors import InputError
from fsl.core.files import fingerprint, shown_path
from fsl.heads.checks import Moments
from fsl.model.options import sampling_of
from fsl.model.prediction import Prediction
from fsl.reports.outputs import write_outputs
from fsl.reports.tables import escape, markdown
from fsl.sources.listing import part_columns
from pipelines.flows.inbox_ledger import InboxLedger
from pipelines.flows.stage_task import log
from pipelines.project import paths
from pipelines.project.params import Params, load_params
from pipelines.registry.versions import CHAMPION, Registry, model_name

MOST_NAMED = 20  # The artifact names so many unreadable files. The table has them all.


@dataclass
class Outcome:
    table: Path | None = None
    labels: Counter[str] = field(default_factory=Counter)
    unreadable: dict[Path, str] = field(default_factory=dict)  # Each has its reason.
    waiting: int = 0  # So many of those have no row yet, as they may be half copied.
    copies: int = 0
    cautions: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.labels or self.unreadable or self.copies)

    def __str__(self) -> str:
        if not self:
            return "No new photos."
        place = f" The rows are in {self.table}." if self.table else ""
        waiting = f" {self.waiting:,} unreadable may be half copied, and will be tried once more."
        counts = (
            f"{self.labels.total():,} sorted, {len(self.unreadable):,} unreadable, "
            f"{self.copies:,} passed over as copies."
        )
        return " ".join([counts + place + waiting * bool(self.waiting), *self.cautions])

    def markdown(self) -> str:
        classes = [{"Class": name, "Photos": count} for name, count in self.labels.most_common()]
        files = [
            {"Unreadable": shown_path(path), "Why": why} for path, why in self.unreadable.items()
        ]
        tables = (markdown(rows) for rows in (classes, files[:MOST_NAMED]) if rows)
        return "\n\n".join([escape(str(self)), *tables])


@flow(name="sort-inbox")
def inbox() -> str:
    """Classify the inbox's new photos with the champion."""
    paths.use_project_cache()
    outcome = sort_inbox(load_params())
    log(str(outcome))
    if outcome:
        create_markdown_artifact(outcome.markdown(), key="inbox", description=escape(str(outcome)))
    return str(outcome)


def sort_inbox(params: Params) -> Outcome:
    """Write one CSV for the files whose content is new."""
    (folder := Path(params.inbox.folder)).mkdir(parents=True, exist_ok=True)
    with FileLock(paths.state("inbox.lock")):
        ledger = InboxLedger.read()
        new, copies = ledger.arrivals(folder, params.inbox.settle_seconds)
        outcome = Outcome(copies=len(copies))
        if new:
            _sort(params, new, ledger, outcome)
        if new or copies:
            ledger.write(copies)
    return outcome


def _sort(
    params: Params, new: dict[Path, list[str]], ledger: InboxLedger, outcome: Outcome
) -> None:
    registry = Registry(model_name(params.data.name))
    if not (champion := registry.aliases().get(CHAMPION)):
        raise InputError(f"{registry.name} has no champion yet. Run `fsl run` or `fsl promote`.")
    model, call = registry.load(champion), Moments()
    sampling = model.sampling(
        sampling_of(footprints=params.inbox.footprints, before=params.inbox.before)
    )
    rows = [
        replace(row, thumbnail=b"", before_thumbnail=b"")
        for row in model.stream(list(new), sampling, call=call)
    ]
    failed = (row for row in rows if row.status == "unreadable" and row.sample.is_whole_file)
    outcome.unreadable = {row.sample.path: row.note for row in failed}
    ready = ledger.settle(new, outcome.unreadable.keys())
    outcome.waiting, outcome.cautions = len(new) - len(ready), model.cautions(call)
    rows = [row for row in rows if row.sample.path in ready]
    fresh = list(_first_copies(rows, ledger.ids))
    outcome.copies += len(rows) - len(fresh)
    if fresh:
        name = f"{time.strftime('%Y-%m-%d')}-v{champion}-{fingerprint(list(ready.items()))[:8]}.csv"
        outcome.table = Path(params.inbox.results, name)
        outcome.labels = write_outputs(
            fresh, [outcome.table], model.classes, part_columns(ready, sampling)
        ).labels


def _first_copies(rows: Iterable[Prediction], seen: set[str]) -> Iterator[Prediction]:
    """A photo that was only geotagged since is another file, but the same sample."""
    for row in rows:
        if row.status == "unreadable":
            yield row
        elif row.sample.id not in seen:
            seen.add(row.sample.id)
            yield row
