from dataclasses import asdict

import numpy as np

from fsl.classifier import Classifier
from fsl.data.part import Part
from fsl.evaluation.accuracy import draw_episodes, measure
from fsl.evaluation.confusion import Confusion
from fsl.files import write_json
from fsl.training.fitting import NOVEL_SHOTS, Fitted, few_and_rest
from pipelines import paths
from pipelines.params import Params


def run(params: Params) -> None:
    test = Part.load(paths.ARRAYS / "test")
    fitted = Fitted.within(Classifier.load(paths.MODEL))
    results = measure(fitted.network, test, draw_episodes(test.labels, params.evaluate))
    metrics = {
        f"{shots}shot": asdict(results[shots])
        if shots in results
        else dict.fromkeys(("accuracy", "ci95"))
        for shots in params.evaluate.shots
    }
    rows = np.arange(len(test))
    if not np.isin(test.labels, fitted.classes).all():
        support, rows = few_and_rest(test.labels, NOVEL_SHOTS)
        fitted = Fitted.to(fitted.network, test, support)
    truth, predicted = test.labels[rows], fitted.classes[fitted.logits(test, rows).argmax(1)]
    whole = Confusion.of(truth, predicted).summary()
    write_json(paths.METRICS, {"test": metrics | whole})
    write_json(paths.RECALL, [{"class": name, **row} for name, row in whole["classes"].items()])
    pairs = zip(truth.tolist(), predicted.tolist(), strict=True)
    write_json(paths.CONFUSION, [{"actual": one, "predicted": other} for one, other in pairs])
