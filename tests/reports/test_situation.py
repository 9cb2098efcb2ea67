import re
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from fsl.model.cautions import CAUTIONS
from fsl.model.prediction import Prediction
from fsl.reports.outputs import write_outputs
from fsl.reports.writers import Summary
from fsl.sources.photo import Photo
from fsl.sources.sample import Sample
from tests.helpers import picture
from tests.reports.test_outputs import CLASSES, MARKUP, rows
from tests.reports.town import houses, outline, point_of

expect.set_options(timeout=60_000)
THUMBNAIL = Photo(picture("fire", 0)).jpeg(144)


@pytest.fixture
def report(page, tmp_path):
    def write_and_open(predictions, classes, summary=None):
        file = tmp_path / "out.html"
        write_outputs(predictions, [file], classes, summarise=lambda: summary or Summary())
        page.goto(file.as_uri(), timeout=120_000)

    return write_and_open


def pictured(sample, label, confidence=0.9):
    probabilities = {label: confidence}
    return Prediction(
        sample, "ok", label, confidence, probabilities=probabilities, thumbnail=THUMBNAIL
    )


def test_the_gallery_filters_and_keeps_names_as_text(page, report):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    report(rows(3000), CLASSES)
    assert page.locator("#groups h2").all_inner_texts() == ["=1+1 · 1,500", f"{MARKUP} · 1,500"]
    assert "3,000 positions" in page.inner_text("#extent")
    assert "the model's guess" in page.inner_text("#counts")
    page.select_option("[name=status]", "unsure")
    page.locator("#classes").get_by_role("button", name="=1+1").click()
    assert page.locator("#groups figure").count() == 5
    assert "Only =1+1, unsure. 5 positions" in page.inner_text("#extent")
    page.select_option("[name=status]", "")
    page.fill("[name=search]", "98.JPG")
    page.fill("[name=least]", "50")
    page.select_option("[name=order]", "1")
    assert page.inner_text("#total") == "15 of 3,000 photos"
    page.locator("#groups figure").first.click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#details")).to_contain_text(f"@{MARKUP}1698.jpg · 1.50000° S, 0.16980° E")
    assert (page.title(), asked) == ("Situation report", [page.url])


def test_a_photo_opens_large_unless_its_file_has_gone(page, report, tmp_path):
    picture("fire", 0).resize((2000, 1500), Image.Resampling.BICUBIC).save(tmp_path / "a.jpg")
    report([pictured(Sample(tmp_path / f"{name}.jpg"), name) for name in "ab"], ["a", "b"])
    expect(page.locator("#basis")).to_contain_text("No photo has a position")
    page.locator("#examples figure").first.click()
    expect(page.locator("#large img")).to_have_js_property("naturalWidth", 1000)
    page.click("#next")
    expect(page.locator("#large img")).to_have_js_property("naturalWidth", 144)
    expect(page.locator("#details")).to_contain_text("only for a small picture")


def test_with_nothing_readable_it_says_why(page, report):
    report([Prediction(Sample(Path("a.jpg")), "unreadable", note="empty file")], ["a", "b"])
    expect(page.locator("#basis")).to_contain_text("Not counted: empty file (1)")
    expect(page.locator("#groups figure")).to_have_text("a.jpgunreadable · empty file")


def test_a_survey_across_the_antimeridian_stays_together(page, report):
    places = [(-16.8, 179.999), (-16.8, -179.999), (-16.8, -179.999)]
    report([pictured(Sample(Path("a.jpg"), position=place), "a") for place in places], ["a"])
    expect(page.locator(".leaflet-control-scale")).to_have_text(re.compile(r"^\d\d m$"))


@pytest.mark.parametrize(("count", "placed"), [(2, True), (40, True), (40, False)])
def test_the_first_screen_prints_on_one_sheet(page, report, count, placed):
    classes = [f"a class with the rather long name {number}" for number in range(count)]
    figures = {
        f"{name}{end}": 0.5 for name in ("recall", "precision") for end in ("", "_low", "_high")
    }
    figures |= {"count": 10, "low": 7, "high": 14, "checks": 100}
    cautions = list(CAUTIONS.values()) if count > 2 else []
    summary = Summary(cautions, [{"label": name} | figures for name in classes])
    samples = [
        Sample(Path("a.jpg"), position=house[:2] * placed or None) for house in houses(10, count)
    ]
    report(map(pictured, samples, classes * 10, strict=True), classes, summary)
    assert "10 (7 to 14)" in page.inner_text("#counts")
    parts = ["#counts", "#basis", "#examples", *["#map"] * placed]
    for part in parts if count == 2 else []:
        expect(page.locator(part)).to_be_in_viewport(ratio=1)

    # The sheet cuts off what does not fit, so one page alone would prove nothing.
    page.evaluate(
        """(parts) => addEventListener("beforeprint", () => {
            const box = (part) => document.querySelector(part).getBoundingClientRect();
            const fits = ({ height, bottom }) => height && bottom <= box("#sheet").bottom + 1;
            window.printed = parts.filter((part) => fits(box(part)));
        })""",
        parts,
    )
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
        assert page.evaluate("printed") == parts
    expect(page.locator("#filters")).to_be_visible()
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_fifty_thousand_outlines_can_be_explored(page, report, monkeypatch, tmp_path):
    monkeypatch.setattr("fsl.reports.album.THUMBNAIL_BYTES", 100 * len(THUMBNAIL))
    town = list(houses(250, 200))

    def buildings():
        for number, (lat, lon, label) in enumerate(town):
            ring = ", ".join(f"{x} {y}" for x, y in outline(lat, lon))
            place = {"position": (lat, lon), "outline": f"POLYGON (({ring}))"}
            yield pictured(Sample(Path("a.tif"), attributes=(("plot", number),), **place), label)

    report(buildings(), ["burnt", "intact"])
    assert (tmp_path / "out.html").stat().st_size < 300 * len(town)
    assert page.inner_text("#total") == "50,000 of 50,000 buildings"
    assert page.evaluate("document.body.querySelectorAll('*').length") < 2_000
    for _ in range(6):  # Each click on a ring zooms in, until the building itself is hit.
        if page.locator("#viewer").is_hidden():
            page.mouse.click(*point_of(page, *town[25_125][:2]))
    expect(page.locator("#verdict")).to_contain_text("model, 90%")


def test_memory_and_size_are_bounded_and_a_rare_class_keeps_its_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr("fsl.reports.album.THUMBNAIL_BYTES", 100 * len(THUMBNAIL))
    file, peaks = tmp_path / "out.html", []
    for count in (300, 300, 3000):
        samples = (Sample(Path(f"{number}.jpg")) for number in range(count))
        labels = ["common"] * (count - 10) + ["rare"] * 10
        own = (
            replace(row, thumbnail=bytes(bytearray(THUMBNAIL)))
            for row in map(pictured, samples, labels, strict=True)
        )
        tracemalloc.start()
        write_outputs(own, [file], ["common", "rare"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 100 * len(THUMBNAIL)
    kept = set(map(int, re.findall(r'id="small-(\d+)"', file.read_text())))
    assert (len(kept), kept >= set(range(2990, 3000))) == (100, True)


def test_a_page_of_the_first_release_is_replaced(tmp_path):
    (file := tmp_path / "out.html").write_text("<!doctype html>\n<title>Sorted photos</title>")
    write_outputs(rows(1), [file], CLASSES)
    assert "<title>Situation report</title>" in file.read_text()
