"""What the cascade costs in accuracy and in statuses, on a later flight.

Half of a set's photos of the labelled classes are the survey, and the other photos are scored.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import photos
from benchmarks.trial import DISASTERS, DRAWS
from fsl import Classifier
from fsl.features.encode import Encode
from fsl.features.stream import SETTLED, process
from fsl.labels.label import LabelledSample
from fsl.labels.labelled import read_labelled
from fsl.reports.tables import Row, markdown
from fsl.sources.source import Picture

FIGURES = ("macro F1", "new classes, not ok", "others, not ok")


def draw(given: list[LabelledSample], classes: list[str], seed: int, encoder: str | None) -> list:
    """`FIGURES` with the cascade and without it, and the share that went to the large encoder."""
    labels, paths = np.array([one.label for one in given]), np.array([one.path for one in given])
    is_old, later = np.isin(labels, classes), np.random.default_rng(seed).random(len(given)) < 0.5
    first = np.flatnonzero(is_old & ~later)
    known = first[photos.few(labels[first], 5, seed, classes)]
    labelled = dict(zip(paths[known], labels[known].tolist(), strict=True))
    model = Classifier.fit(labelled, unlabelled=paths[first], encoder=encoder)
    figures, truth, is_old = [], labels[later], is_old[later]
    for one in (model, model.without_cascade()):
        pictures = (Picture(given[row].sample) for row in np.flatnonzero(later))
        results = list(process(pictures, Encode(one.encoder), screen=one.screen()))
        guesses, statuses = np.array([(row.label, row.status) for row in one.score(results)]).T
        doubted, passed = statuses != "ok", np.array([SETTLED not in r.record for r in results])
        f1 = f1_score(truth[is_old], guesses[is_old], average="macro")
        new = np.nan if is_old.all() else doubted[~is_old].mean()
        figures.append([f1, new, doubted[is_old].mean(), passed[is_old].mean()])
    return figures


def rows(
    aider: list[LabelledSample], harvey: list[LabelledSample], encoder: str | None
) -> Iterator[Row]:
    two = ["fire", "flooded_areas"]
    for case, given, classes in [
        ("AIDER", aider, [*DISASTERS, "normal"]),
        ("Harvey", harvey, ["damage", "no_damage"]),
        ("AIDER, fitted on fire and flood", aider, two),
        ("AIDER, fitted on fire, flood and normal", aider, [*two, "normal"]),
    ]:
        ours, full = 100 * np.mean([draw(given, classes, seed, encoder) for seed in DRAWS], 0)
        cells = {
            name: "" if np.isnan(ours[at]) else f"{ours[at]:.1f} / {full[at]:.1f}"
            for at, name in enumerate(FIGURES)
        }
        yield {"with / without": case, **cells, "passed on": f"{ours[-1]:.0f}%"}


def main() -> None:
    options = photos.parser(__doc__)
    options.add_argument("--encoder")
    given = options.parse_args()
    sets = photos.survey_test(given.data), read_labelled(given.data / "harvey")
    print(markdown(list(rows(*sets, given.encoder))))


if __name__ == "__main__":
    main()
