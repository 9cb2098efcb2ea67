"""The promotion gate. A verdict stands, so a rollback or a hand-moved alias sticks.

Only a version that was held is judged again, once there are other labels to judge it on.
"""

import json
import math
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import numpy as np

from fsl.core.files import fingerprint, read_json
from fsl.evaluation.comparison import Verdict, against_champion, against_chance
from fsl.evaluation.evidence import EPISODES, Contender, Evidence
from fsl.evaluation.paired import Paired
from fsl.labels.label import LabelledSample
from fsl.model.classifier import Classifier
from pipelines.project import paths
from pipelines.project.params import Params
from pipelines.registry.publishing import ABOUT
from pipelines.registry.versions import CHAMPION, Registry, downloaded

VERDICT, REASON, DATE, DATA = "gate.verdict", "gate.reason", "gate.date", "gate.data"
CLASSES, MORE_LABELS, LABELS = "gate.classes", "gate.more_labels", "gate.labels"
MOST_CLASSES = 30  # A tag holds 5,000 characters, so only those that changed most are kept.
FEWEST = 2  # With fewer photos of a class, a model could lose it unseen.


def judge(registry: Registry, number: int, params: Params, photos: list[LabelledSample]) -> None:
    """Record the verdict in the version's tags, and promote it if that is the verdict."""
    tags, champion = registry.version(number).tags, registry.aliases().get(CHAMPION)
    labels = fingerprint([(one.sample.id, one.label) for one in photos])
    is_open = tags.get(VERDICT) == "held" and tags.get(LABELS, labels) != labels
    if VERDICT in tags and not is_open:
        return
    verdict, scores = _decide(registry, number, champion, params, photos)
    if verdict.outcome == "promoted":
        if registry.aliases().get(CHAMPION) != champion:  # Someone moved it meanwhile.
            judge(registry, number, params, photos)
            return
        registry.promote(number)
    classes = len({one.label for one in photos})
    tags = {
        REASON: verdict.reason,
        DATE: f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        DATA: f"{len(photos):,} labelled photos of {classes} classes ({params.data.name})",
        MORE_LABELS: str(verdict.more_photos),
        "gate.against": f"version {champion}" if champion else "chance",
        **(_figures(scores, bool(champion)) if scores else {}),
    }
    # These come last: a gate that is killed before them simply runs again.
    registry.tag(number, tags | {VERDICT: verdict.outcome, LABELS: labels})


def _decide(
    registry: Registry, number: int, rival: int | None, params: Params, photos: list[LabelledSample]
) -> tuple[Verdict, Paired | None]:
    if rival == number:
        return Verdict("promoted", "it was the champion already"), None
    contenders = [_contender(registry, one, photos) for one in (number, rival) if one]
    challenger, known = contenders[0].model, contenders[-1].model.classes
    if rival:
        ours, theirs = registry.version(number).tags, registry.version(rival).tags
        if any(theirs.get(key, ours[key]) != ours[key] for key in ("dataset", "split_by")):
            return Verdict("held", "the champion is of another data set or protocol"), None
        if (cut := contenders[-1].model.cut).kinds != challenger.cut.kinds:
            return Verdict("held", f"the champion sorts {cut.describe()}, and it does not"), None
        if lost := sorted(set(known) - set(challenger.classes)):
            return Verdict("held", f"it lacks the champion's class {lost[0]}"), None
    if novel := params.split.by == "class":
        photos = [one for one in photos if one.part == "test"]
        known = sorted({one.label for one in photos})
    evidence = Evidence.gather(contenders, photos, novel)
    sizes = Counter(evidence.truth.tolist())
    scarce = [name for name in known if sizes[name] < FEWEST]
    if not rival and not novel and len(known) - len(scarce) < 2:
        evidence = _own_evidence(challenger)
    if (rival and scarce) or len(set(evidence.truth)) < 2:
        reason = f"too few labelled photos of {scarce[0]} are new to {'both' if rival else 'it'}"
        return Verdict("held", reason, 10 * len(scarce)), None
    ways = min(EPISODES.ways, len(known)) if novel else len(known)
    weigh = partial(against_champion, margin=params.gate.recall_margin)
    verdict, scores = evidence.weighed(weigh if rival else partial(against_chance, ways=ways))
    if contenders[0].held_out or "data_hash" not in registry.version(number).tags:
        return verdict, scores
    # Of a large archive's new labels, only those dealt to the test part reach the gate.
    tens = verdict.more_photos * sum(params.split.ratio) / params.split.ratio[2] / 10
    return replace(verdict, more_photos=10 * math.ceil(tens)), scores


def _contender(registry: Registry, number: int, photos: list[LabelledSample]) -> Contender:
    with downloaded(registry.uri(number)) as folder:
        model, file = Classifier.load(folder / "model"), folder / paths.HELD_OUT.name
        held_out = read_json(file) if file.exists() else {}
    if ABOUT not in registry.version(number).tags:
        # The first release's versions do not record the validation photos that chose them.
        chose = (one.sample.id for one in photos if one.part == "val")
        model = replace(model, trained_on=model.trained_on.union(chose))
    return Contender(model, held_out)


def _own_evidence(model: Classifier) -> Evidence:
    """With no champion and no other photos, a model is cross-validated on its own labels."""
    from fsl.evaluation.selection import cross_validate_model

    truth, answers = model.examples.labels, cross_validate_model(model)
    evidence = Evidence(
        truth, np.array([answers] * 2), model.examples.ids, np.zeros(len(truth), bool)
    )
    return evidence[answers != ""]


def _figures(scores: Paired, has_champion: bool) -> dict[str, str]:
    tags, models = {"gate.photos": str(scores.photos.sum())}, range(1 + has_champion)
    for who, model in zip(("challenger", "champion"), models, strict=False):
        tags[f"gate.{who}.macro_f1"] = f"{scores.macro_f1[model]:.2f}"
        tags[f"gate.{who}.mean_recall"] = f"{scores.recall[model].mean():.2f}"
    kept = np.sort(np.argsort(-abs(scores.f1[0] - scores.f1[1]), kind="stable")[:MOST_CLASSES])
    rows = [
        [
            scores.classes[row][:60],
            int(scores.photos[row]),
            *(figure[models, row].round(1).tolist() for figure in (scores.recall, scores.f1)),
        ]
        for row in kept
    ]
    return tags | {CLASSES: json.dumps(rows, ensure_ascii=False)}
