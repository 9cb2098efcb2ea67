import re

import pandas as pd
import requests
from playwright.sync_api import expect

from fsl import Classifier, Survey
from fsl.labels.labelled import read_labelled
from fsl.sources.reading import identify
from fsl.sources.sample import Sample
from tests.helpers import CLASSES, background, free_port, fsl, is_up, wait_until, write_scenes


def test_labels_outlast_a_killed_server_and_end_in_a_champion(page, survey_photos, tmp_path):
    port, folder, given = free_port(), tmp_path / "review", {}
    address = f"http://127.0.0.1:{port}"
    command = ["fsl", "review", survey_photos, "-o", folder, "--port", port, "--no-browser"]

    def on_show():
        expect(page.locator("#photo")).to_be_visible()
        return page.get_attribute("#photo", "data-id")

    def press(key, labelled):
        page.keyboard.press(key)
        expect(page.locator("#progress")).to_contain_text(f" {labelled} labelled")

    def add_class(name):
        page.keyboard.press("n")
        page.fill("#class-name", name)
        page.keyboard.press("Enter")
        expect(page.locator(".choice .name").last).to_have_text(name)

    def label_next(count):
        for _ in range(count):
            path = photos[on_show()]
            given[path] = path.parent.name
            press(str(1 + names.index(path.parent.name)), len(given))

    def on_disk():
        return {example.path: example.label for example in read_labelled(folder / "labels.csv")}

    photos = {one.id: one.path for one in identify(map(Sample, survey_photos.glob("*/*")))}
    names = ["fire", "flood", "oil_spill"]
    with background(*command, log=tmp_path / "first.log") as server:
        wait_until(lambda: is_up(address))
        page.goto(address)
        for name in [*names, "<b>odd</b>"]:
            add_class(name)
        label_next(6)
        mistaken = on_show()
        press("4", 7)
        press("u", 6)
        assert on_show() == mistaken
        page.keyboard.press("Space")
        expect(page.locator("#photo")).not_to_have_attribute("data-id", mistaken)
        label_next(2)
        server.kill()
    assert on_disk() == given

    with background(*command, log=tmp_path / "second.log"):
        wait_until(lambda: is_up(address))
        page.reload()
        expect(page.locator(".choice .name")).to_have_text([*names, "<b>odd</b>"])
        expect(page.locator("#progress")).to_have_text("60 photos · 8 labelled")
        label_next(51)  # All the rest: their order varies, but what is trained on should not.
        assert photos[mistaken] not in given
        expect(page.locator("#change")).to_contain_text("of 60 predictions")
        page.click("#to-gallery")
        page.locator("#tiles button").first.click()
        expect(page.locator("#labelling")).to_be_visible()
        label_next(1)
        expect(page.locator("#gallery")).to_be_visible()
        page.click("#export")
        expect(page.locator("#results a")).to_have_count(4)
    assert on_disk() == given
    assert (pd.read_csv(folder / "predictions.csv").source == "person").sum() == len(given)
    assert Classifier.load(folder / "model").classes == names

    fsl("init", project := tmp_path / "project")
    brief = [
        "tune.trials=0",
        "train.epochs=2",
        "augment.views=0",
        "fid.images=0",
    ]
    done = fsl(
        "run", "--images", folder / "labels.csv", *(f"--set={one}" for one in brief), cwd=project
    )
    assert "Encoded" in done.stderr
    assert "Version 1 was promoted" in done.stdout


def test_the_page_asks_about_a_correction_that_clashes_with_an_answer(page, tmp_path):
    flight = write_scenes(tmp_path / "flight", ["fire", "flood"], range(100, 103), zoom=True)
    (file := tmp_path / "labels.csv").write_text("path,label\nflight/flood/100.jpg,flood\n")
    Survey(flight, file, folder=tmp_path / "review").label(flight / "fire/101.jpg", "fire")
    file.write_text(file.read_text() + "flight/fire/101.jpg,flood\n")
    address = f"http://127.0.0.1:{(port := free_port())}"
    options = ["--labels", file, "-o", tmp_path / "review", "--port", port, "--no-browser"]
    with background("fsl", "review", flight, *options, log=tmp_path / "log"):
        wait_until(
            lambda: is_up(address) and requests.get(f"{address}/api/state").json()["complete"]
        )
        page.goto(address)
        expect(page.locator("#guess")).to_contain_text(
            "You said fire, but your label file says flood"
        )
        page.keyboard.press("2")
        expect(page.locator("#guess")).not_to_contain_text("You said")
    resumed = Survey(flight, file, folder=tmp_path / "review")
    assert (resumed.labels[flight / "fire/101.jpg"], resumed.record.disputed) == ("fire", {})


def test_search_and_checks_lead_straight_to_labelling(page, survey_photos, labelled, tmp_path):
    photos = {one.id: one.path for one in identify(map(Sample, survey_photos.glob("*/*")))}
    address = f"http://127.0.0.1:{(port := free_port())}"
    options = ["--labels", labelled, "-o", tmp_path / "review", "--port", port, "--no-browser"]

    def label_next(labels):
        name = photos[page.get_attribute("#photo", "data-id")].parent.name
        page.keyboard.press(str(1 + CLASSES.index(name)))
        expect(page.locator("#progress")).to_contain_text(f" {labels} labelled")
        return name

    def interval_width():
        low, high = re.search(r"(\d+) to (\d+)", page.inner_text(".count")).groups()
        return int(high) - int(low)

    with background("fsl", "review", survey_photos, *options, log=tmp_path / "log"):
        wait_until(lambda: is_up(address))
        page.goto(address)
        expect(page.locator("#progress")).to_contain_text("60 photos")
        expect(page.locator("#advice")).to_contain_text("the model's guess")
        expect(page.locator("#photo")).to_be_visible()
        with page.expect_response("**/api/search") as found:
            page.keyboard.press("+")
        expect(page.locator("#strip button")).to_have_count(12)
        for labels, match in enumerate(found.value.json()[:3], 1):
            expect(page.locator("#photo")).to_have_attribute("data-id", match["id"])
            label_next(labels)

        page.keyboard.press("/")
        page.keyboard.type("orange flames 123\n")
        expect(page.locator("#errand")).to_contain_text("orange flames 123", timeout=400_000)
        assert label_next(4) == "fire"

        page.click("#check")
        expect(page.locator("#guess")).to_have_text("Which class is this?")
        widths = []
        for checks in range(1, 31):
            label_next(4 + checks)
            if checks in {5, 30}:
                expect(page.locator("#advice")).to_contain_text(f"From {checks} random")
                widths.append(interval_width())
        assert widths[1] < widths[0] / 2
        page.click("#export")
        expect(page.locator("#results a")).to_have_count(5)
    counts = pd.read_csv(tmp_path / "review/counts.csv")
    assert ((counts.low <= 20) & (counts.high >= 20)).all()
    page.goto((tmp_path / "review/predictions.html").as_uri())
    assert "From 30 random checks" in page.inner_text("#counts")
