import re

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from tests import ground, shores
from tests.shores import CLASSES, SMALL, truth


def click_at(page, across, down):
    """At these fractions of the picture, which keeps its shape within its element."""
    box = page.locator("#photo").bounding_box()
    ratio = page.evaluate("photo.naturalWidth / photo.naturalHeight")
    height = min(box["height"], box["width"] / ratio)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(x + (across - 0.5) * height * ratio, y + (down - 0.5) * height)


def test_from_no_labels_to_saved_masks(review, once, tmp_path):
    page = review.open(once("shores", shores.write_frames), encoder=SMALL, cover=True)
    expect(page.locator("#start")).to_contain_text("what covers the ground")
    for name in CLASSES:
        review.press("n")
        page.fill("#class-name", name)
        review.press("Enter")
    review.expect_classes(*CLASSES)
    for _ in range(14):
        point = review.survey.item(review.survey.find(review.on_show()))
        review.press(str(1 + CLASSES.index(shores.class_at(*point))))
    expect(page.locator("#pictures canvas")).to_be_visible()
    expect(page.locator("#pictures .due")).to_be_visible()
    expect(page.locator("#shares")).to_contain_text("water")

    # A correction stays on its frame, changes the overlay, and can be undone.
    review.press("n")
    page.fill("#class-name", "<b>boat</b>")
    review.press("Enter")
    path = review.survey.find(review.on_show()).path
    click_at(page, 0.95, 0.25)
    review.press("3")
    ((_, x, y),) = (point for point, name in review.survey.labels.items() if "boat" in name)
    assert abs(x - 0.95 * shores.WIDTH) <= 1 and abs(y - 0.25 * shores.HEIGHT) <= 1
    assert review.survey.find(review.on_show()).path == path
    expect(page.locator("#shares")).to_contain_text("<b>boat</b>")
    review.press("u")
    expect(page.locator("#shares")).not_to_contain_text("boat")
    review.press(".")
    expect(page.locator("#pictures canvas")).to_be_hidden()

    page.click("#export")
    expect(page.locator("#results")).to_contain_text(re.compile("predictions.csv.*the masks"))
    for number in range(6):
        mask = np.asarray(Image.open(review.folder / f"masks/{number}.png"))
        assert (mask == truth(number)).mean() > 0.95
    assert pd.read_csv(review.folder / "predictions.csv").cover_water.is_monotonic_decreasing

    page.goto((review.folder / "predictions.html").as_uri())
    ranked = page.locator("#groups figcaption")
    expect(ranked).to_have_text([re.compile(rf"{number}\.jpg\d+%") for number in range(6)])
    expect(page.locator("#groups canvas")).to_have_count(6)
    page.select_option("[name=label]", "land")
    expect(ranked.first).to_contain_text("5.jpg")
    ranked.first.click()
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"land \d+%water \d+%"))


def test_a_click_on_a_south_up_raster_labels_the_ground_that_was_shown(review, tmp_path):
    raster = ground.write_raster(tmp_path / "ortho.tif", side=400, south_up=True)
    page = review.open(raster, encoder=SMALL, tile="60m", cover=True)
    review.session.name_class("water", None)
    review.expect_classes("water")
    for across, down in [(0.2, 0.1), (0.7, 0.8)]:
        page.wait_for_function("photo.naturalWidth")
        click_at(page, across, down)
        review.press("1")
    (_, x, y), (_, later_x, later_y) = review.survey.labels
    assert abs(later_x - x - 100) <= 2
    assert abs(later_y - y + 140) <= 2  # Down the page is south, where this raster's rows begin.
