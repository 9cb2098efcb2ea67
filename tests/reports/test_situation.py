from fsl.reports.outputs import write_outputs
from tests.reports.test_outputs import CLASSES, MARKUP, rows


def test_the_gallery_filters_and_keeps_names_as_text(page, tmp_path):
    write_outputs(rows(3000), [tmp_path / "out.html"], CLASSES)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "out.html").as_uri())
    assert page.locator("h2").all_inner_texts() == ["=1+1 · 1,500", f"{MARKUP} · 1,500"]
    assert "3,000 positions" in page.inner_text("#extent")
    page.select_option("[name=status]", "unsure")
    page.get_by_role("button", name="=1+1").click()
    assert page.locator("#groups figure").count() == 5
    assert (page.title(), asked) == ("Sorted photos", [page.url])
