"""Slips of the hand and of the server cost no label, and give no wrong one."""

import pytest
from playwright.sync_api import expect

from fsl import Classifier, Survey
from tests.helpers import CLASSES


def drop_class(page, name, into=None):
    page.get_by_label(f"Rename, merge or remove {name}").click()
    if into:
        page.select_option("#into", into)
    page.click("#merge" if into else "#remove")


def test_a_class_from_a_typo_is_merged_or_removed_for_good(review, survey_photos, tmp_path):
    given = {"fire/100": "fire", "fire/101": "frie", "flood/100": "flood", "flood/101": "junk"}
    rows = "".join(f"{survey_photos / name}.jpg,{label}\n" for name, label in given.items())
    (file := tmp_path / "given.csv").write_text(f"path,label\n{rows}")
    page = review.open(survey_photos, file)
    review.expect_classes("fire", "flood", "frie", "junk")
    mistyped = review.on_show()
    review.press("3")

    drop_class(page, "junk")
    expect(page.locator("#consequence")).to_contain_text("its 1 label out of the review")
    review.press("Enter")  # The default is to cancel.
    assert "junk" in review.labels().values()

    drop_class(page, "junk")
    review.survey.label(survey_photos / "flood/102.jpg", "junk")  # As another tab would.
    page.click("#confirm")
    expect(page.locator("#message")).to_contain_text("junk has 2 label(s) by now")
    expect(page.locator(".choice b").last).to_have_text("2")
    for name, into in (("junk", None), ("frie", "fire")):
        drop_class(page, name, into)
        page.click("#confirm")
        review.settle()
    review.expect_classes("fire", "flood")
    assert sorted(review.labels().values()) == ["fire", "fire", "fire", "flood"]
    review.press("u")
    assert (review.on_show(), mistyped in review.labels()) == (mistyped, False)

    labels = review.labels()
    review.open(survey_photos, file)
    review.expect_classes("fire", "flood")
    assert review.labels() == labels


@pytest.mark.parametrize(("into", "counts"), [("", {"fire": 5}), ("fire", {"fire": 10})])
def test_a_starting_models_class_stays_gone(model, labelled, tmp_path, into, counts):
    first = Survey(labelled / "fire", folder=tmp_path, start=model)
    first.engine.change(lambda record: record.without_class("oil_spill", into))
    resumed = Survey(labelled / "fire", folder=tmp_path, start=model)
    assert resumed.record.classes == ("fire", "flood")
    assert resumed.classifier().examples.counts() == counts | {"flood": 5}


def test_checks_outlast_a_merged_and_a_removed_class(survey_photos, labelled):
    survey = Survey(survey_photos, labelled)
    for photo in survey.audit(20, seed=0):
        survey.label(photo, photo.parent.name)
    survey.engine.change(lambda record: record.without_class("oil_spill", "flood"))
    counts = survey.estimate().set_index("label")
    assert (list(counts.index), list(counts.checks)) == (["fire", "flood"], [20, 20])
    assert counts.low["flood"] <= 40 <= counts.high["flood"]
    survey.engine.change(lambda record: record.without_class("flood"))
    assert list(survey.estimate().label) == ["fire"]


def test_a_label_is_removed_for_good(review, labelled):
    page = review.open(labelled, labelled)
    review.survey.label(labelled / "flood/3.jpg", "fire")
    page.click("#to-gallery")
    page.click("#own")
    expect(page.locator("#about")).to_contain_text("6 photos, latest first")
    page.locator("#tiles button").first.click()
    assert (photo := review.on_show()) == review.survey.find(labelled / "flood/3.jpg").id
    page.click("#clear")
    expect(page.locator("#tiles button").first).to_have_text("no label")
    expect(page.locator("#progress")).to_contain_text(" 14 labelled")
    review.press("u")
    assert review.labels()[photo] == "fire"
    review.press("Delete")
    review.open(labelled, labelled)
    assert (len(review.labels()), photo in review.labels()) == (14, False)
    expect(page.locator("#empty")).to_have_text("No photo is left to suggest.")


def test_a_key_after_a_click_and_a_double_click_give_no_stray_answer(
    review, survey_photos, labelled
):
    page = review.open(survey_photos, labelled)

    def answers():
        return len(review.labels()) - 15, len(review.survey.record.skipped)

    # Undo is then disabled, and the button for checks is hidden, so neither keeps the focus.
    clicks = [("#zoom", 0), ("#to-label", 0), (".choice", 1), ("#undo", 0), ("#check", 0)]
    for button, labels in clicks:
        review.on_show()
        page.locator(button).first.click()
        review.settle()
        review.press("Enter", "Space")
        assert answers() == (labels, 0), button
    expect(page.locator("#hint")).to_be_visible()
    review.press("Escape", "Space")
    assert answers() == (0, 1)

    review.press("Escape")
    page.focus("#like")
    review.press("Tab", "Enter")  # The keyboard has reached Zoom, so that acts.
    expect(page.locator("#pictures")).to_have_class("zoomed")
    assert answers() == (0, 1)

    # The second click comes either before the next photo is on show, or after.
    page.locator(".choice").first.dblclick()
    assert answers() == (1, 1)
    for button, expected in (("#accept", (2, 1)), ("#skip", (2, 2)), ("#undo", (2, 1))):
        page.hover(button)
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            assert answers() == expected, button


def test_undo_outlasts_a_server_that_is_down(review, survey_photos, labelled):
    page = review.open(survey_photos, labelled)
    first = review.on_show()
    review.press("1")
    second = review.on_show()
    review.press("2")
    review.stop()
    review.press("u", "u", "3")
    expect(page.locator("#message")).to_contain_text("does not answer")
    review.start(survey_photos, labelled)
    expect(page.locator("#message")).to_be_hidden()
    review.press("u")
    labels = review.labels()
    assert (review.on_show(), len(labels), labels[first]) == (second, 16, CLASSES[0])


def test_results_say_when_they_are_behind(review, survey_photos, labelled):
    page = review.open(survey_photos, labelled)
    results = page.locator("#results h2")
    page.click("#export")
    expect(results).to_have_text("Saved")
    review.press("1")
    expect(results).to_have_text("Unsaved results")
    review.press("u")
    expect(results).to_have_text("Saved")
    review.press("2")
    page.reload()
    expect(results).to_have_text("Unsaved results")
    review.open(survey_photos, labelled)
    expect(results).to_have_text("Earlier results")
    page.click("#export")
    expect(results).to_have_text("Saved")
    assert Classifier.load(review.folder / "model").examples.counts()["flood"] == 6
