"""The survey test's tables on false alarms, missing classes, counts and search."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import photos
from benchmarks.trial import DISASTERS, DRAWS, Trial
from fsl.core.vectors import normalize, softmax
from fsl.encoders.text import embed_text
from fsl.evaluation.audit import UNLABELLED, Audit, Population, sample_keys
from fsl.evaluation.counts import estimate
from fsl.features.graph import SurveyGraph
from fsl.features.ranking import Ranking
from fsl.heads.kinds.linear import LinearHead
from fsl.heads.novelty import Novelty
from fsl.model.prediction import CLOSE_CALL
from fsl.reports.tables import Row
from fsl.review.search import PROMPT

QUERIES = ["a collapsed building", "a fire", "a flood", "a traffic accident"]

Trials = Callable[..., Trial]


def alarms(trial: Trials) -> Iterator[Row]:
    """The survey holds only the undamaged photos that have no label."""
    for name, clear in (("AIDER", "normal"), ("Harvey", "no_damage")):
        whole, rates = trial(name), []
        for known in (photos.few(whole.labels, 5, draw) for draw in DRAWS):
            classes, labels = np.unique(whole.labels[known], return_inverse=True)
            flight = whole.features[np.setdiff1d(np.flatnonzero(whole.labels == clear), known)]
            graphs = (SurveyGraph.of(flight), None)
            heads = (LinearHead.fit(whole.features[known], labels, graph) for graph in graphs)
            rates.append([np.mean(classes[h.logits(flight).argmax(1)] != clear) for h in heads])
        (ours, alone), worst = np.mean(rates, 0), np.max(rates, 0)[0]
        yield {
            "clear flight": name,
            "with the survey": f"{ours:.1%}",
            "worst draw": f"{worst:.0%}",
            "without": f"{alone:.1%}",
            "ratio": f"{ours / alone:.2f}",
        }


def unknowns(trial: Trials) -> Iterator[Row]:
    aider, everything = trial("AIDER"), {*DISASTERS, "normal"}
    missing = [sorted(everything - {name}) for name in DISASTERS]
    two, three = ["fire", "flooded_areas"], ["fire", "flooded_areas", "normal"]
    cases = {
        "One disaster has no labels": (aider, missing, "same"),
        "The same, without the survey": (aider, missing, "none"),
        "Fitted on fire and flood; a later flight": (aider, [two], "later"),
        "Fitted on fire, flood and normal; a later flight": (aider, [three], "later"),
        "No class is missing: AIDER": (aider, [sorted(everything)], "same"),
        "The same, on a later flight": (aider, [sorted(everything)], "later"),
        "No class is missing: Harvey": (trial("Harvey"), [["damage", "no_damage"]], "same"),
    }
    for case, (one, choices, survey) in cases.items():
        shares = [_not_ok(one, classes, survey, draw) for classes in choices for draw in DRAWS]
        new, others, unknown = ("" if np.isnan(x) else f"{x:.1%}" for x in np.mean(shares, 0))
        yield {"case": case, "new, not ok": new, "others, not ok": others, "unknown": unknown}


def counts(trial: Trials) -> Iterator[Row]:
    """Each of 20 reviews of 60 labels is audited 10 times."""
    harvey = trial("Harvey")
    results: dict[str, list[tuple[bool, int]]] = {"suggested": [], "random": []}
    classes, truth = np.unique(harvey.labels, return_inverse=True)
    keys = sample_keys(map(str, range(len(truth))))
    for draw in range(200):
        if draw % 10 == 0:
            known = [*harvey.review(photos.few(harvey.labels, 5, draw // 10), 50)][-1]
            probabilities = harvey.probabilities(known)
        for how, given, scores, checks in [
            ("suggested", known, probabilities, 100),
            ("random", known[:0], np.zeros_like(probabilities), 160),
        ]:
            labels, audit = np.full(len(truth), UNLABELLED), Audit(draw)
            labels[given] = truth[given]
            population = Population(keys, labels, classes.tolist(), scores)
            rows = audit.draw(checks, population)
            labels[rows] = truth[rows]
            _, low, high = estimate(audit, population).counts[0]
            results[how].append((low <= (truth == 0).sum() <= high, high - low))
    for how, pairs in results.items():
        coverage, width = np.mean(pairs, 0)
        yield {"labels": how, "coverage": f"{coverage:.1%}", "width": f"{width:.0f}"}


def search(trial: Trials) -> Iterator[Row]:
    siglip = trial("AIDER", "best").features
    images = siglip.vectors[:, -siglip.blocks[-1].width :]
    texts = [normalize(embed_text(PROMPT.format(query))) for query in QUERIES]
    for encoder in (None, "best"):
        by_example, by_words, whole = [], [], trial("AIDER", encoder)
        for draw in DRAWS:
            kept = np.random.default_rng(draw).permutation(len(images))[len(images) // 10 :]
            ranking, labels = Ranking.of(whole.features[kept]), whole.labels[kept]
            rows = np.arange(len(kept)) if encoder else ranking.anchors()
            for name, text in zip(DISASTERS, texts, strict=True):
                scores = ranking.spread(images[kept][rows] @ text, rows)
                by_words.append(average_precision_score(labels == name, scores))
                for row in photos.few(labels, 5, draw, [name]):
                    scores = np.delete(ranking.like(whole.features[kept[[row]]]), row)
                    by_example.append(
                        average_precision_score(np.delete(labels, row) == name, scores)
                    )
        yield {
            "encoder": encoder or "default",
            "by one example": f"{100 * np.mean(by_example):.1f}",
            "by words": f"{100 * np.mean(by_words):.1f}",
        }


def _not_ok(trial: Trial, classes: list[str], survey: str, draw: int) -> list[float]:
    """The shares not ok of new classes and of the others, and the others' share of `unknown`."""
    known, is_old = photos.few(trial.labels, 5, draw, classes), np.isin(trial.labels, classes)
    labels = np.unique(trial.labels[known], return_inverse=True)[1]
    scored, graph = np.ones(len(is_old), bool), trial.learner.graph if survey == "same" else None
    if survey == "later":  # Half the photos of the labelled classes were the first flight.
        scored = np.random.default_rng(draw).random(len(is_old)) < 0.5
        graph = SurveyGraph.of(trial.features[is_old & ~scored])
    scored[known] = False
    head = LinearHead.fit(trial.features[known], labels, graph)
    predicted = (graph.features, head.logits(graph.features).argmax(1)) if graph else None
    novelty = Novelty.fit(trial.features[known], labels, predicted)
    probabilities = softmax(head.logits(trial.features))
    unknown = novelty(trial.features, probabilities.argmax(1)) > 1
    not_ok = unknown | (np.diff(np.sort(probabilities))[:, -1] < CLOSE_CALL)
    new = not_ok[scored & ~is_old]
    old = scored & is_old
    return [new.mean() if len(new) else np.nan, not_ok[old].mean(), unknown[old].mean()]


TABLES = [alarms, unknowns, counts, search]
