"""The review page and large surveys."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks import photos
from benchmarks.timing import FSL, Cost, line, timed
from fsl import Survey
from fsl.model.examples import Examples
from fsl.reports.tables import Row
from fsl.review.learner import Learner
from pipelines.project.processes import supervised

PORT = 8799
# Milliseconds from a key press until another photo is loaded and painted.
PRESS = """async (key) => {
  const photo = () => document.getElementById("photo");
  const before = photo().dataset.id, start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  do await new Promise(requestAnimationFrame);
  while (!photo()?.complete || photo().dataset.id === before);
  return performance.now() - start;
}"""

# The same from a key press until the frame has a new overlay.
CORRECT = """async (key) => {
  const overlay = () => document.querySelector("#pictures canvas");
  const before = overlay(), start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  do await new Promise(requestAnimationFrame);
  while (!overlay() || overlay() === before);
  return performance.now() - start;
}"""


@contextmanager
def reviewing(*arguments: object) -> Iterator[tuple[Page, psutil.Process]]:
    """The page of `fsl review`, once all is encoded, and its server."""
    command = [FSL, "review", *arguments, "--port", PORT, "--no-browser"]
    with (
        supervised(list(map(str, command)), stdout=subprocess.PIPE) as server,
        sync_playwright() as driver,
    ):
        assert server.stdout
        server.stdout.readline()
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{PORT}")
        expect(page.locator("#progress")).to_contain_text("photos", timeout=1_800_000)
        yield page, psutil.Process(server.pid)


def cover(frames: Path, points: Path, folder: Path) -> Iterator[Row]:
    delays, megabytes = [], 0.0
    with reviewing(frames, "--cover", "--labels", points, "-o", folder) as (page, server):
        for press in range(30):
            page.wait_for_selector("#pictures canvas")
            page.mouse.click(300 + 10 * press, 300)
            time.sleep(0.6)
            delays.append(page.evaluate(CORRECT, str(1 + press % 9)) / 1000)
            megabytes = max(megabytes, server.memory_info().rss / 1e6)
            page.keyboard.press("Escape" if press % 3 == 2 else "Shift")
            time.sleep(0.4)
    yield line(
        "Cover: key press to the new overlay, 1,000 frames",
        Cost(statistics.median(delays), megabytes),
        note=f"200 points; median of 30; slowest {max(delays):.3f} s",
    )


def review(data: Path, labelled: Path, folder: Path) -> Iterator[Row]:
    with reviewing(data / "aider", "--labels", labelled, "-o", folder) as (page, _):
        delays = []
        for press in range(40):
            time.sleep(0.4)
            delays.append(page.evaluate(PRESS, str(1 + press % 5)) / 1000)
    yield line(
        "Review: key press to next photo, 3,200 photos",
        Cost(statistics.median(delays)),
        note=f"median of 40; slowest {max(delays):.3f} s",
    )
    cost = timed(sys.executable, "-m", "benchmarks.interfaces", "--data", data)
    update = cost._replace(seconds=float(cost.output.split()[-1]))
    yield line("Review: a model update, 100,000 vectors", update, note="100 labels")


def large_survey(folder: Path, labelled: Path) -> Iterator[Row]:
    def timed_call(what: str, call: Callable[[], object]) -> Row:
        started = time.perf_counter()
        call()
        return line(f"`Survey`, 100,000 cached photos: {what}", Cost(time.perf_counter() - started))

    survey = Survey(folder, labelled, cascade=False, encode=False)
    yield timed_call("opening", survey.encode)
    for which, example in zip(("first", "next"), survey.paths, strict=False):
        yield timed_call(f"the {which} search", partial(survey.search, like=example))
    yield timed_call("the first count", survey.estimate)
    for item in survey.audit(20):
        survey.label(item, Path(str(item)).parent.name)
    yield timed_call("a count after checks", survey.estimate)


def large_update(data: Path) -> float:
    """On real features, repeated with noise."""
    examples, rng = photos.survey_test(data), np.random.default_rng(0)
    rows = rng.integers(len(examples), size=100_000)
    features = photos.features(examples).without_tokens()[rows]
    for chunk in np.array_split(features.vectors, 20):
        chunk += 0.02 * rng.standard_normal(chunk.shape, np.float32)
    learner, known = Learner(features), np.arange(100)
    labels = np.array([examples[row].label for row in rows[known]])
    started = time.perf_counter()
    learner.update(Examples(features[known], labels, known, known), known.tolist(), [], 20)
    return time.perf_counter() - started


if __name__ == "__main__":
    print(large_update(photos.parser(__doc__).parse_args().data))
