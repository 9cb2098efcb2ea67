"""What the page shows: to a newcomer, on a second flight, in the gallery, and on a phone."""

import shutil

import pytest
from playwright.sync_api import expect

from fsl import Survey
from tests.helpers import geotag


def test_a_newcomer_is_told_what_to_do_and_which_files_failed(review, labelled, tmp_path):
    card = shutil.copytree(labelled, tmp_path / "card")
    (card / "<b>cut.jpg").write_bytes(b"")
    page = review.open(card)
    expect(page.locator("#faults li")).to_have_text([f"{card}/<b>cut.jpg: empty file"])
    for step, name in (("First name the classes", "fire"), ("name a second class", "flood")):
        expect(page.locator("#start")).to_contain_text(step)
        page.click("#first")
        page.keyboard.type(f"{name}\n")
    expect(page.locator("#start")).to_contain_text("Choose this photo's class")
    review.press("1", "2")
    expect(page.locator("#start")).to_be_hidden()

    review.open(card / "<b>cut.jpg")
    expect(page.locator("#empty")).to_contain_text("Nothing here can be read")


def test_a_second_flight_has_its_own_counts_and_the_same_keys(
    review, labelled, survey_photos, tmp_path
):
    first, keys = Survey(labelled, folder=tmp_path / "first"), ["oil_spill", "fire", "flood"]
    for name in keys:
        for photo in (labelled / name).iterdir():
            first.label(photo, name)
    first.classifier().save(tmp_path / "model")
    ways = [{"labels": tmp_path / "first/labels.csv"}, {"start": tmp_path / "model"}]
    for number, way in enumerate(ways):
        page = review.open(survey_photos, folder=tmp_path / str(number), **way)
        review.expect_classes(*keys)
        review.press("1")
        expect(page.locator("#progress")).to_have_text("60 photos · 1 labelled")
        expect(page.locator(".choice b")).to_have_text(["1", "0", "0"])
        assert (
            sum(map(int, "".join(page.locator(".choice .soft").all_inner_texts()).split("+")[1:]))
            == 59
        )
        expect(page.locator("#elsewhere")).to_contain_text("15 earlier labels")


def test_the_gallery_updates_in_place(review, survey_photos, labelled, monkeypatch):
    monkeypatch.setattr("fsl.review.session.GALLERY_PAGE", 8)
    page = review.open(survey_photos, labelled)
    page.set_viewport_size({"width": 920, "height": 400})
    tiles = page.locator("#tiles button")

    def shown():
        ids = tiles.evaluate_all("(all) => all.map((tile) => tile.dataset.id)")
        return ids, page.eval_on_selector("#shelf", "(shelf) => shelf.scrollTop")

    page.click("#to-gallery")
    page.click("#more")
    expect(tiles).to_have_count(16)
    tiles.nth(14).scroll_into_view_if_needed()
    tiles.nth(14).hover()
    ids, scrolled = shown()
    tiles.nth(14).click()
    assert review.on_show() == ids[14]
    review.press("2")
    expect(tiles.nth(14)).to_have_text("now flood")
    assert scrolled > 0
    assert shown() == (ids, scrolled)

    review.survey.label(ids[0], "fire")  # As another tab would.
    review.session.refitter.wake()
    expect(tiles.first).to_have_text("your label")
    page.click("#more")
    expect(page.locator("#more")).to_be_hidden()
    members = review.session.refitter.sorting(review.survey.record).members("fire")
    assert set(shown()[0]) >= {sample.id for sample in members}
    expect(page.locator("#about")).to_contain_text(f"fire: {len(members)} photos")


@pytest.fixture
def touch(page, review):
    review.page = page.context.browser.new_page(has_touch=True, is_mobile=True)


@pytest.mark.usefixtures("touch")
def test_phones_and_tablets_can_label_by_touch(review, survey_photos, labelled, tmp_path):
    card = shutil.copytree(survey_photos, tmp_path / "card")
    geotag(card / "fire/100.jpg")
    page = review.open(card, labelled)
    review.session.name_class("a very long name " * 3, None)
    expect(page.locator(".choice")).to_have_count(4)
    misfits = """(width) => [...document.querySelectorAll("button, input, select, #frame, #map")]
        .filter((one) => one.checkVisibility())
        .filter((one) => {
            const box = one.getBoundingClientRect();
            const isCut = one.matches("#actions *") && one.scrollWidth > one.clientWidth;
            return isCut || box.left < 0 || box.right > width || box.height < 44 || box.width < 44;
        }).map((one) => one.outerHTML)"""
    for number, (width, height) in enumerate([(320, 568), (844, 390), (768, 1024)], 1):
        page.set_viewport_size({"width": width, "height": height})
        for button in ("#to-gallery", "#to-map", "#to-label", ".choice + button", ".cancel"):
            page.locator(button).first.tap()
            review.settle()
            assert page.evaluate(misfits, width) == [], (width, button)
            assert page.evaluate("document.documentElement.scrollWidth") == width
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator("#photo")).to_be_in_viewport(ratio=1)
        expect(page.locator(".choice").first).to_be_in_viewport()
        page.locator(".choice").first.tap()
        expect(page.locator("#progress")).to_contain_text(f" {number} labelled")
