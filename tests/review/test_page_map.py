"""Buildings on the review's map, and in the report that it saves."""

import re

import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect

from tests.helpers import wait_until
from tests.reports.test_outputs import MARKUP
from tests.reports.town import ASHES, GRASS, ROOF, houses, point_of, shows, write_town

TOWN = list(houses(5, 4))
PLOT_METRES = 31.5


def metres_a_pixel(page):
    bar = page.locator(".leaflet-control-scale-line")
    return int(bar.inner_text().removesuffix(" m")) / bar.bounding_box()["width"]


def check_map(page):
    """The raster lies at the coordinates that the map shows, with the outlines over it."""
    expect(page.locator(".leaflet-control-scale")).to_have_text(re.compile(r"^\d\d m$"))
    burnt, intact = (point_of(page, *house[:2]) for house in TOWN[6:8])
    assert (intact - burnt)[0] * metres_a_pixel(page) == pytest.approx(PLOT_METRES, rel=0.1)
    page.get_by_role("button", name="Hide marks").click()
    wait_until(lambda: shows(page, (burnt, ASHES), (intact, ROOF), ((burnt + intact) / 2, GRASS)))
    page.get_by_role("button", name="Before", exact=True).click()
    wait_until(lambda: shows(page, (burnt, ROOF)))
    page.get_by_role("button", name="Hide marks").click()
    assert not shows(page, (burnt, ROOF))
    wide = metres_a_pixel(page)
    page.get_by_role("button", name="Zoom in").click()
    wait_until(lambda: metres_a_pixel(page) < 0.6 * wide)
    zoomed = metres_a_pixel(page)
    page.mouse.click(*point_of(page, *TOWN[12][:2]))
    return zoomed


def check_burnt_house(page, frame):
    """Each outline lies on its house, which stands before and has burnt after."""
    expect(frame.locator(".when")).to_have_text(["Before", "After"])

    def expected():
        for path, colour in zip(frame.locator("path").all(), (ROOF, ASHES), strict=True):
            x, y, width, height = map(path.bounding_box().get, ("x", "y", "width", "height"))
            for share, seen in ((-0.12, GRASS), (0.12, colour), (0.88, colour), (1.12, GRASS)):
                yield (x + share * width, y + share * height), seen

    expect(frame.locator("path[transform]")).to_have_count(2)
    wait_until(lambda: shows(page, *expected()))


def test_a_building_is_opened_from_either_map_with_its_outline_and_before(review, tmp_path):
    after, options = write_town(tmp_path / "town")
    page = review.open(after, **options)
    expect(page.locator("#progress")).to_contain_text("21 buildings · 1 unreadable")
    expect(page.locator("#faults")).to_contain_text("Outlines with no picture")
    ids = review.survey.samples.sort_values(["lat", "lon"], ascending=[False, True]).id.tolist()
    for key, house in zip(ids[:6], TOWN, strict=False):
        review.survey.label(key, house.label)
    review.session.refitter.wake()
    review.expect_classes("burnt", "intact")

    page.click("#to-map")
    zoomed = check_map(page)
    expect(page.locator("#name")).to_contain_text(f"owner: {MARKUP} 12")
    check_burnt_house(page, page.locator("#frame"))
    review.press("1")
    assert review.labels()[ids[12]] == "burnt"
    expect(page.locator("#map")).to_be_visible()
    assert metres_a_pixel(page) == zoomed

    page.click("#export")
    expect(page.locator("#results h2")).to_have_text("Saved")
    asked = []
    page.goto("about:blank")
    page.on("request", lambda request: asked.append(request.url))
    page.goto((review.folder / "predictions.html").as_uri())
    expect(page.locator("#counts .count")).to_have_text(["intact13", "burnt7"])
    expect(page.locator("#basis")).to_contain_text("7 labels (3 burnt, 4 intact)")
    expect(page.locator("#basis")).to_contain_text("Not counted: ")
    check_map(page)
    expect(page.locator("#verdict")).to_have_text("burnt · labelled by a person")
    expect(page.locator("#details")).to_contain_text(f"owner: {MARKUP} 12")
    check_burnt_house(page, page.locator("#large"))
    assert asked == [page.url]


def test_a_gap_in_the_raster_from_before_is_no_failure(review, model, tmp_path):
    """A model that needs no such picture sorts the building all the same."""
    after, options = write_town(tmp_path / "town", 1, 1)
    with rasterio.open(options["before"], "r+") as before:
        before.write_mask(np.indices(before.shape)[0] < 4)
    page = review.open(after, start=model, **options)
    expect(page.locator("#frame path[transform]")).to_have_count(2)
    expect(page.locator("#frame img").first).to_have_js_property("naturalWidth", 400)
    review.settle()
    expect(page.locator("#empty")).to_be_empty()


def test_a_building_with_no_room_for_its_picture_is_cut_from_the_map(review, tmp_path, monkeypatch):
    monkeypatch.setattr("fsl.reports.album.THUMBNAIL_BYTES", 0)
    after, options = write_town(tmp_path / "town")
    page = review.open(after, **options)
    for key, label in zip(review.survey.samples.id, "ab", strict=False):
        review.survey.label(key, label)
    review.session.results.save()
    page.goto((review.folder / "predictions.html").as_uri())
    page.mouse.click(*point_of(page, *TOWN[12][:2]))
    expect(page.locator("#details")).to_contain_text("cut from the map")
    check_burnt_house(page, page.locator("#large"))
