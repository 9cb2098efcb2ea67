"""Each feature through the command, Python and the review page's API, on few photos and on many."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import requests

from benchmarks.interfaces import PORT, reviewing
from benchmarks.timing import FSL, timed
from benchmarks.workspace import Workspace
from fsl import Classifier, Survey
from fsl.core.files import remove
from fsl.reports.tables import Row

KINDS = ("csv", "geojson", "gpkg", "kmz", "gpx", "html")

type Calls = Iterator[tuple[str, Callable[[], object]]]


def every_feature(space: Workspace) -> Iterator[Row]:
    """Seconds. A cold call follows an empty cache, and the page is timed once all is encoded."""
    rows: dict[str, Row] = defaultdict(dict)
    labelled, few, many = map(space.folder, ("labelled", "few", "all"))
    timed(FSL, "search", few, "--text", "anything", "-o", space.work / "preparing SigLIP.csv")
    for column, folder in (("100, cold", few), ("100, warm", few), ("3,200, warm", many)):
        timed(FSL, "fit", labelled, "--unlabelled", folder, "-o", space.work / "warming")
        remove(work := space.work / "features")
        work.mkdir()
        is_cold = column.endswith("cold")
        for interface in (commands, python) if is_cold else (commands, python, http):
            for name, call in interface(folder, labelled, work):
                if is_cold:
                    space.empty_cache()
                started = time.perf_counter()
                call()
                rows[name][column] = f"{time.perf_counter() - started:.2f}"
    return ({"feature": name, "100, cold": "", **cells} for name, cells in rows.items())


def commands(folder: Path, labelled: Path, work: Path) -> Calls:
    model, photo = work / "model", next(folder.glob("*/*"))
    for name, arguments in {
        "fit --unlabelled": (labelled, "--unlabelled", folder, "-o", model),
        "predict": (model, folder, "-o", work / "table.csv"),
        "predict, to all outputs": (model, folder, *(f"-o{work}/out.{kind}" for kind in KINDS)),
        "evaluate": (model, folder),
        "search --like": (folder, "--like", photo, "-o", work / "like.csv"),
        "search --text": (folder, "--text", "a fire", "-o", work / "text.csv"),
        "explain": (model, photo, "-o", work / "why.png"),
        "export": (model, "-o", work / "model.onnx"),
    }.items():
        yield f"`fsl {name}`", partial(timed, FSL, name.split()[0].rstrip(","), *arguments)


def python(folder: Path, labelled: Path, work: Path) -> Calls:
    yield "`Classifier.fit`", partial(Classifier.fit, labelled, unlabelled=folder)
    yield "`Classifier.load`, `predict`", lambda: Classifier.load(work / "model").predict(folder)
    survey = Survey(folder, labelled, start=work / "model", encode=False)
    yield "`Survey.encode`", survey.encode
    yield "`Survey.suggest`", survey.suggest
    yield "`Survey.search`", partial(survey.search, like=survey.paths[0])
    yield "`Survey.audit`", survey.audit
    yield "`Survey.estimate`", survey.estimate
    yield "`Survey.predict`", survey.predict
    yield "`Survey.classifier`", survey.classifier


def http(folder: Path, labelled: Path, work: Path) -> Calls:
    def ask(path: str, body: object = None) -> requests.Response:
        address = f"http://127.0.0.1:{PORT}/api/{path}"
        reply = requests.request("GET" if body is None else "POST", address, json=body, timeout=600)
        reply.raise_for_status()
        return reply

    with reviewing(folder, "--labels", labelled, "--from", work / "model", "-o", work / "review"):
        while (state := ask("state").json())["learning"] or not state["complete"]:
            time.sleep(0.2)
        photo, label = state["queue"][0]["id"], state["classes"][0]["name"]
        for name, path, body in [
            ("its state", "state", None),
            ("a zoomed photo", f"photos/{photo}/zoom.jpg", None),
            ("the gallery", "gallery", {"name": label}),
            ("the map", "map", None),
            ("a search", "search", {"like": photo}),
            ("random checks", "checks", {}),
            ("saving results", "results", {}),
            ("an answer", f"photos/{photo}", {"label": label}),
        ]:
            yield f"The page: {name}", partial(ask, path, body)
