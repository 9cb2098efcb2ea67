import csv
import json
import os
from pathlib import Path

import pandas as pd
import pytest

from fsl import InputError
from fsl.model.prediction import Prediction
from fsl.reports.outputs import write_outputs
from fsl.sources.sample import Sample
from tests.helpers import background, fsl, without_privileges, write_scenes
from tests.sources.test_photo import FORMS, with_gps

MARKUP = "<img src=x onerror=\"document.title='ran'\"></script>"
CLASSES = ["=1+1", MARKUP]


def rows(count):
    for number in range(count):
        label = CLASSES[number % 2]
        status = "unsure" if number < 10 else "ok"
        sample = Sample(Path(f"@{MARKUP}{number}.jpg"), position=(-1.5, number / 1e4))
        yield Prediction(
            sample, status, label, number / count, probabilities={label: number / count}
        )


def test_every_photo_gets_a_row_in_every_output(model_folder, tmp_path):
    (card := tmp_path / "card").mkdir()
    (card / "a.jpg").write_bytes(with_gps("S", (33, 30, 0), "W", (70, 0, 0)))
    (card / "b.jpg").write_bytes(FORMS["progressive"][:900])
    (card / "c.dng").write_bytes(FORMS["TIFF"])
    done = fsl("predict", model_folder, "card", "-o", "out.csv", "-o", "out.geojson", cwd=tmp_path)
    assert "2 unreadable" in done.stdout
    table = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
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
    write_outputs(rows(1), [tmp_path / "out.csv"], CLASSES)
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["path"][:2], row["label"], row["lat"]) == ("'@", "'=1+1", "-1.5")


def test_an_interrupted_job_leaves_the_good_file(tmp_path):
    def interrupted():
        yield from rows(3)
        raise KeyboardInterrupt

    write_outputs(rows(2), [tmp_path / "out.csv"], CLASSES)
    good = (tmp_path / "out.csv").read_text()
    assert good.startswith("\ufeffpath,")  # With the mark, Excel shows accents.
    with pytest.raises(KeyboardInterrupt):
        write_outputs(interrupted(), [tmp_path / "out.csv", tmp_path / "out.html"], CLASSES)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.csv": good}


def test_a_killed_run_leaves_nothing_behind(model_folder, survey_photos, tmp_path):
    """A named pipe among the photos holds the run up halfway."""
    os.mkfifo(pipe := tmp_path / "stalled.jpg")
    (out := tmp_path / "out").mkdir()
    command = ["fsl", "predict", model_folder, survey_photos, pipe, "-o", out / "rows.csv"]
    with background(*command, log=tmp_path / "log") as run, pipe.open("wb"):
        run.kill()
        run.wait()
    assert not any(out.iterdir())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", b"path,label\na.jpg,fire\n"),
        ("labels.csv", b"filename,class\na.jpg,fire\n"),
        ("labels.csv", b"path;label\na.jpg;inond\xe9\n"),
        ("labels.csv", "path,label\na.jpg,fire\n".encode("utf-16")),
        ("roofs.geojson", b'{"type": "FeatureCollection", "features": [\n]}'),
        ("notes.html", b"<title>Notes</title>"),
    ],
)
def test_predictions_replace_no_other_file(tmp_path, name, content):
    (file := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="would erase"):
        write_outputs(rows(1), [file], CLASSES)
    assert file.read_bytes() == content


def test_predictions_replace_their_own_until_a_person_edits_them(tmp_path):
    files = [tmp_path / f"out.{kind}" for kind in ("csv", "geojson", "html")]
    for count in (5, 4):
        write_outputs(rows(count), files, CLASSES)
    table = files[0].read_text()
    assert len(table.splitlines()) == 1 + 4
    for edited in (table.replace(",'=1+1,", ",fire,", 1), table.replace(",id", ",id,checked", 1)):
        files[0].write_text(edited)
        with pytest.raises(InputError, match="would erase"):
            write_outputs(rows(1), files, CLASSES)


@pytest.mark.parametrize(
    ("row", "edits"),
    [
        (0, {"label": "fire", "source": "person"}),
        (1, {"label": "fire"}),
        (2, {"label": CLASSES[0]}),
    ],
    ids=["marked as a person's", "given before", "unreadable"],
)
def test_a_label_typed_into_any_row_is_kept(tmp_path, row, edits):
    guessed, given = rows(2)
    written = [guessed, given.overruled(CLASSES[0]), Prediction(Sample(Path("a")), "unreadable")]
    for _ in range(2):
        write_outputs(written, [file := tmp_path / "out.csv"], CLASSES)
    table = pd.read_csv(file, dtype=str)
    table.loc[row, list(edits)] = list(edits.values())
    table.to_csv(file, index=False)
    with pytest.raises(InputError, match="would erase"):
        write_outputs(written, [file], CLASSES)


def test_nothing_readable_is_a_failure(model_folder, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"<html>404")
    done = fsl("predict", model_folder, "a.jpg", "-o", "out.csv", cwd=tmp_path, fails=True)
    assert "None of the files could be read" in done.stderr
    assert "not a picture" in (tmp_path / "out.csv").read_text()


def test_a_locked_folder_gets_a_row_and_stops_nothing(model_folder, tmp_path):
    card = write_scenes(tmp_path / "card", ["fire", "flood"], [0])
    (card / "fire").chmod(0)
    fsl("predict", model_folder, "card", "-o", "out.csv", cwd=tmp_path, prefix=without_privileges())
    (card / "fire").chmod(0o700)
    locked, photo = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (locked["path"], locked["note"]) == ("card/fire", "Permission denied")
    assert (photo["path"], bool(photo["label"])) == ("card/flood/0.jpg", True)
