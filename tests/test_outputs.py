import csv
import json

import pytest

from fsl import InputError
from fsl.prediction import Prediction
from fsl.reports.outputs import write_outputs
from tests.helpers import fsl
from tests.test_photo import FORMS, with_gps

MARKUP = "<img src=x onerror=\"document.title='ran'\"></script>"


def rows(count):
    for number in range(count):
        label = ["=1+1", MARKUP][number % 2]
        status = "unsure" if number < 10 else "ok"
        yield Prediction(
            f"@{MARKUP}{number}.jpg", status, label, number / count, lat=-1.5, lon=number / 1e4
        )


def test_every_photo_gets_a_row_in_every_output(model_folder, tmp_path):
    (card := tmp_path / "card").mkdir()
    (card / "a.jpg").write_bytes(with_gps("S", (33, 30, 0), "W", (70, 0, 0)))
    (card / "b.jpg").write_bytes(FORMS["progressive"][:900])
    (card / "c.dng").write_bytes(FORMS["TIFF"])
    done = fsl("predict", model_folder, "card", "-o", "out.csv", "-o", "out.geojson", cwd=tmp_path)
    assert "2 unreadable" in done.stdout
    table = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["path"], row["lat"]) for row in table] == [
        ("card/a.jpg", "-33.5"),
        ("card/b.jpg", ""),
        ("card/c.dng", ""),
    ]
    assert "RAW" in table[2]["note"]
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [feature["geometry"] for feature in features] == [
        {"type": "Point", "coordinates": [-70, -33.5]},
        None,
        None,
    ]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    write_outputs(rows(1), [tmp_path / "out.csv"], ["=1+1", MARKUP])
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["path"][:2], row["label"], row["lat"]) == ("'@", "'=1+1", "-1.5")


def test_an_interrupted_job_leaves_the_good_file(tmp_path):
    def interrupted():
        yield from rows(3)
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("good")
    with pytest.raises(KeyboardInterrupt):
        write_outputs(interrupted(), [tmp_path / "out.csv", tmp_path / "out.html"], [])
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.csv": "good"}


def test_predictions_never_replace_a_label_file(tmp_path):
    (tmp_path / "labels.csv").write_text("path,label\na.jpg,fire\n")
    with pytest.raises(InputError, match="holds labels"):
        write_outputs(rows(1), [tmp_path / "labels.csv"], [])


def test_the_gallery_filters_and_keeps_names_as_text(page, tmp_path):
    write_outputs(rows(3000), [tmp_path / "out.html"], ["=1+1", MARKUP])
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "out.html").as_uri())
    assert page.locator("h2").all_inner_texts() == ["=1+1 · 1,500", f"{MARKUP} · 1,500"]
    assert "3,000 positions" in page.inner_text("#extent")
    page.select_option("[name=status]", "unsure")
    page.get_by_role("button", name="=1+1").click()
    assert page.locator("#groups figure").count() == 5
    assert (page.title(), asked) == ("Sorted photos", [page.url])
