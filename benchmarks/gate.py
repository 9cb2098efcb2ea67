"""How often the gate promotes, for pairs of models whose true difference is known."""

from collections import Counter
from collections.abc import Iterator
from itertools import permutations

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import photos
from benchmarks.trial import Trial
from fsl.evaluation.comparison import against_champion
from fsl.evaluation.paired import Paired
from fsl.heads.kinds.linear import LinearHead
from fsl.labels.labelled import read_labelled
from fsl.reports.tables import Row, markdown
from pipelines.project.params import GateParams

MODELS, PAIRS, ARCHIVE = 120, 400, 300
LEARNED_SHARE = 0.3  # Models learn from this share of the photos, and are judged on the others.
TEST_PART = 86  # This is what a split of 4:1:2 leaves of the archive.


def answers(trial: Trial, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The true labels, sound models' answers, and theirs with one class's labels shuffled."""
    pool = rng.random(len(trial.labels)) < LEARNED_SHARE
    classes, labels = np.unique(trial.labels, return_inverse=True)
    judged, sound, spoiled = trial.features[~pool], list[np.ndarray](), list[np.ndarray]()
    for draw in range(MODELS):
        shots = round(np.exp(rng.uniform(np.log(4), np.log(60))))
        rows = np.flatnonzero(pool)[photos.few(labels[pool], shots, draw)]
        # The labels of one class change places with those of photos taken at random.
        given, own = labels[rows], np.flatnonzero(labels[rows] == rng.integers(len(classes)))
        shuffled, others = given.copy(), rng.choice(len(rows), len(own), replace=False)
        for one, other in zip(own, others, strict=True):
            shuffled[[one, other]] = shuffled[[other, one]]
        for found, numbers in ((sound, given), (spoiled, shuffled)):
            head = LinearHead.fit(trial.features[rows], numbers, calibrate=False)
            found.append(classes[head.logits(judged).argmax(1)])
    return trial.labels[~pool], np.array(sound), np.array(spoiled)


def simulate(name: str, trial: Trial) -> Iterator[Row]:
    truth, sound, spoiled = answers(trial, rng := np.random.default_rng(0))
    true_f1 = [100 * f1_score(truth, one, average="macro") for one in sound]

    def apart(points: int) -> list[np.ndarray]:
        pairs = permutations(range(MODELS), 2)
        return [sound[[a, b]] for a, b in pairs if abs(true_f1[a] - true_f1[b] - points) <= 0.5]

    cases = {"5 points better": apart(5), "as good": apart(0), "5 points worse": apart(-5)}
    cases["a class shuffled"] = list(np.stack([spoiled, sound], 1))
    for case, pairs in cases.items():
        row: Row = {"set": name, "challenger": case}
        for size in (ARCHIVE, TEST_PART):
            outcomes: Counter[str] = Counter()
            for choice in rng.integers(len(pairs), size=PAIRS):
                rows = rng.choice(len(truth), size, replace=False)
                scores = Paired.of(truth[rows], pairs[choice][:, rows], rows)
                outcomes[against_champion(scores, GateParams().recall_margin).outcome] += 1
            shares = (100 * outcomes[one] / PAIRS for one in ("promoted", "held", "refused"))
            row[f"{size} photos: promoted / held / refused"] = " / ".join(
                f"{s:.0f}" for s in shares
            )
        yield row


def main() -> None:
    data = photos.parser(__doc__).parse_args().data
    sets = {"AIDER": photos.aider(data), "Harvey": read_labelled(data / "harvey")}
    print(markdown([row for name, own in sets.items() for row in simulate(name, Trial.of(own))]))


if __name__ == "__main__":
    main()
