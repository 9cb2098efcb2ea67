from dataclasses import asdict

import numpy as np

from fsl.core.files import read_json, write_json
from fsl.datasets.arrays import SplitArrays
from fsl.datasets.manifest import read_entries
from fsl.evaluation.confusion import summarise
from fsl.labels.label import LabelledSample
from fsl.labels.origins import ORIGIN, SUGGESTED
from fsl.model.classifier import Classifier
from fsl.model.trained import NOVEL_SHOTS, Fitted, split_support
from fsl.training.accuracy import draw_episodes, measure
from pipelines.project import paths
from pipelines.project.params import Params
from pipelines.project.validation import Validation


def run(params: Params) -> None:
    held_out = read_json(paths.HELD_OUT) if paths.HELD_OUT.exists() else {}
    if held_out:
        photos = [one for one in read_entries(paths.MANIFEST) if one.sample.id in held_out]
        predicted = np.array([held_out[one.sample.id] for one in photos])
    else:
        photos, predicted = _on_the_test_part()
    truth = np.array([one.label for one in photos])
    whole, fair = summarise(truth, predicted), [one.note(ORIGIN) != SUGGESTED for one in photos]
    whole |= {"suggested": fair.count(False)}
    if whole["suggested"] and any(fair):
        whole["not_suggested"] = summarise(truth[fair], predicted[fair])
    write_json(paths.METRICS, {"test": _on_episodes(params) | whole})
    write_json(paths.RECALL, [{"class": name, **row} for name, row in whole["classes"].items()])
    pairs = zip(truth.tolist(), predicted.tolist(), strict=True)
    write_json(paths.CONFUSION, [{"actual": one, "predicted": other} for one, other in pairs])


def _on_episodes(params: Params) -> dict[str, dict]:
    """The papers' figures are for the configured method, whichever model is registered."""
    results = {}
    if Validation.of(params).has_episodes:
        test = SplitArrays.load(paths.ARRAYS / "test")
        network = Fitted.within(Classifier.load(paths.method_folder())).network
        results = measure(network, test, draw_episodes(test.labels, params.evaluate))
    missing = dict.fromkeys(("accuracy", "ci95"))
    return {
        f"{n}shot": asdict(results[n]) if n in results else missing for n in params.evaluate.shots
    }


def _on_the_test_part() -> tuple[list[LabelledSample], np.ndarray]:
    test, photos = SplitArrays.load(paths.ARRAYS / "test"), read_entries(paths.MANIFEST, "test")
    fitted, rows = Fitted.within(Classifier.load(paths.MODEL)), np.arange(len(test))
    if not np.isin(test.labels, fitted.classes).all():
        support, rows = split_support(test.labels, NOVEL_SHOTS)
        fitted = Fitted.to(fitted.network, test, support)
    return [photos[row] for row in rows], fitted.classes[fitted.logits(test, rows).argmax(1)]
