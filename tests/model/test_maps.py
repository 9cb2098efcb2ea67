"""Tiles and buildings, from their labels to their rows."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from fsl import Classifier, EncoderSettings, InputError, Survey
from fsl.evaluation.labelled import evaluate
from fsl.model.export import export_model
from fsl.model.options import sampling_of
from fsl.review.landmarks import default_folder
from tests.ground import FEET, house, write_geojson, write_raster
from tests.helpers import call, fsl

ENCODER = EncoderSettings(name="resnet18.a1_in1k", size=64, grid=2, precision="float32")
PLACES = [(east, north) for east in range(10, 120, 20) for north in range(10, 120, 20)]
TRUTH = ["damaged" if (east + north) % 60 == 0 else "intact" for east, north in PLACES]
SORT_INBOX = "from pipelines.flows.inbox import *; sort_inbox(load_params())"


def town(damage):
    """Grass with a grey roof at each place. A damaged one is covered in rubble."""

    def paint(east, north):
        rng = np.random.default_rng(0)
        pixels = rng.integers(12, size=(3, *east.shape)) + np.reshape([50, 120, 50], (3, 1, 1))
        for (x, y), state in zip(PLACES, TRUTH, strict=True):
            roof = (abs(east - x) < 5) & (abs(north - y) < 5)
            is_rubble = damage and state == "damaged"
            pixels[:, roof] = rng.integers(20, 255, roof.sum()) if is_rubble else 170
        return pixels.astype(np.uint8)

    return paint


@pytest.fixture(scope="module")
def ground(once):
    def fill(folder):
        write_raster(folder / "after/a.tif", paint=town(True))
        write_raster(folder / "before/a.tif", FEET, 200, town(False))
        shapes = [*(house(*place) for place in PLACES), house(900, 0)]
        write_geojson(folder / "town.geojson", shapes, [{"truth": one} for one in [*TRUTH, None]])

    return once("town", fill)


def options(ground):
    return {"footprints": ground / "town.geojson", "before": ground / "before"}


@pytest.fixture(scope="module")
def review(once, ground):
    """A review of the buildings with the default encoder, and its model."""

    def fill(folder):
        survey = Survey(ground / "after", folder=folder, **options(ground))
        truth = survey.samples.set_index("id").truth
        for _ in range(4):
            for item in survey.suggest(3):
                survey.label(item, truth[str(item)])
        survey.skip(survey.suggest(1)[0])
        survey.classifier().save(folder / "model")

    return once("town-review", fill)


def test_a_few_labels_sort_every_building_and_the_command_writes_them(ground, review, tmp_path):
    flags = [word for name, path in options(ground).items() for word in (f"--{name}", path)]
    fsl("predict", review / "model", ground / "after", *flags, "-o", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table.label[:-1]) == list(table.truth[:-1]) == TRUTH
    assert (table.source == "person").sum() == 12
    assert table.label.isna().iloc[-1] and "outside" in table.note.iloc[-1]


def test_a_reviews_label_file_alone_fits_and_scores_the_same_model(ground, review):
    model, fitted = Classifier.load(review / "model"), Classifier.fit(review / "labels.csv")
    assert fitted.cut.describe() == model.cut.describe() == "buildings, with the ground before"
    first, second = (one.predict(ground / "after", **options(ground)) for one in (model, fitted))
    assert first.label.equals(second.label)
    scores = evaluate(model, review / "labels.csv")
    assert (scores["accuracy"], scores["seen_in_training"], scores["unreadable"]) == (100, 12, 0)


def test_ids_alone_label_buildings_where_the_footprints_are_given(ground, review, tmp_path):
    model = Classifier.load(review / "model")
    table = model.predict(ground / "after", **options(ground))[:-1]
    table.assign(label=TRUTH)[["path", "label", "id"]].to_csv(tmp_path / "a.csv", index=False)
    scores = evaluate(model, tmp_path / "a.csv", sampling_of(**options(ground)))
    assert (scores["accuracy"], scores["classes"]["damaged"]["photos"]) == (100, 12)


def test_a_review_of_buildings_resumes_after_everything_has_moved(
    ground, review, tmp_path, monkeypatch
):
    moved = shutil.copytree(ground, tmp_path / "moved")
    (moved / "after/a.tif").rename(raster := moved / "after/b.tif")
    folder = shutil.copytree(review, tmp_path / "deeper/a-review")
    monkeypatch.chdir(folder.parent)
    assert default_folder(moved, [raster]).name == folder.name
    survey = Survey(raster, folder=folder, **options(moved))
    assert (len(survey.labels), len(survey.record.skipped), survey.missing) == (12, 1, [])
    assert "moved/before/a.tif" in (folder / "labels.csv").read_text("utf-8")
    assert survey.estimate().set_index("label")["count"]["damaged"] == pytest.approx(12, abs=2)
    example = next(item for item, label in survey.labels.items() if label == "damaged")
    assert set(survey.search(like=str(example)).truth[:4]) == {"damaged"}
    with pytest.raises(InputError, match=r"are of buildings.*Give --footprints"):
        Survey(raster, folder=folder)


def test_a_model_of_buildings_asks_for_what_it_needs(ground, review, tmp_path):
    model = Classifier.load(review / "model")
    with pytest.raises(InputError, match="sorts buildings"):
        model.stream([ground / "after/a.tif"])
    with pytest.raises(InputError, match="Give that as --before"):
        model.predict(ground / "after", footprints=ground / "town.geojson")
    with pytest.raises(InputError, match="cannot be exported"):
        export_model(model, tmp_path / "model.onnx")
    half = write_raster(tmp_path / "b.tif", paint=lambda x, y: town(False)(x, y) * (x < 60))
    table = model.predict(ground / "after", **options(ground) | {"before": half})[:-1]
    assert list(table.label.isna()) == [east > 60 for east, _ in PLACES]
    assert "before the event" in table.note.iloc[-1]


@pytest.mark.parametrize("with_before", [False, True])
def test_a_review_and_its_model_remember_the_size_of_their_tiles(with_before, ground, tmp_path):
    after, more = ground / "after", {"before": ground / "before"} if with_before else {}
    survey = Survey(after, folder=tmp_path, tile="20 M", encoder=ENCODER, **more)
    ids, states = list(survey.samples.id), np.rot90(np.reshape(TRUTH, (6, 6))).ravel()
    for row in range(12):
        survey.label(ids[row], states[row])
    assert list(Survey(after, folder=tmp_path, encoder=ENCODER, **more).samples.id) == ids

    Classifier.fit(tmp_path / "labels.csv", encoder=ENCODER).save(tmp_path / "model")
    table = (model := Classifier.load(tmp_path / "model")).predict(after, **more)
    assert list(table.id) == ids and (table.label == states).mean() > 0.9
    assert not any("made from" in caution for caution in table.attrs["cautions"])
    caution = model.predict(after, tile="60m", **more).attrs["cautions"][-1]
    assert "from tiles of 20 m" in caution and "are tiles of 60 m" in caution


def test_a_model_of_photos_says_so_when_it_is_given_buildings(ground, model_folder, tmp_path):
    older = shutil.copytree(model_folder, tmp_path / "model")
    config = json.loads((older / "model.json").read_text())
    del config["cut"], config["class_order"]
    (older / "model.json").write_text(json.dumps(config))
    one = write_geojson(tmp_path / "one.json", [house(10, 10)])
    table = Classifier.load(older).predict(ground / "after", footprints=one)
    assert table.label.notna().all()
    assert "from whole photos, and these samples are buildings" in table.attrs["cautions"][-1]


def test_each_tile_of_a_labelled_raster_is_an_example(ground):
    rasters = {ground / "after/a.tif": "damaged", ground / "before/a.tif": "intact"}
    for tile, count in (("60m", 4), ("none", 1)):
        model = Classifier.fit(rasters, tile=tile, encoder=ENCODER)
        assert model.examples.counts() == {"damaged": count, "intact": count}
        assert model.sampling().tile == tile


def test_options_that_cannot_work_are_refused(ground, labelled, tmp_path):
    photo = next(labelled.glob("*/*.jpg"))
    elsewhere = write_raster(tmp_path / "a.tif", side=8, profile={"crs": "EPSG:32617"})
    for photos, given, message in [
        (ground / "after", options(ground) | {"tile": "30m"}, "a tile or a building"),
        (ground / "after", {"before": photo}, "not a georeferenced TIFF"),
        (ground / "after", {"before": elsewhere}, "none of the ground"),
        (ground / "after", {"footprints": tmp_path / "lost.shp"}, "no such file"),
        (photo, {"footprints": ground / "town.geojson"}, "need a georeferenced raster"),
    ]:
        with pytest.raises(InputError, match=message):
            Survey(photos, encoder=ENCODER, **given)


def test_a_model_of_buildings_is_registered_retrained_and_sorts_the_inbox(ground, review, tmp_path):
    fsl("init", project := tmp_path / "project")
    first = fsl("register", review, cwd=project).stdout
    assert "Gaussian process, fitted to 12 labels" in first
    fsl("promote", cwd=project)

    survey = Survey(ground / "after", folder=tmp_path / "review", **options(ground))
    for key, truth in survey.samples.set_index("id").truth.items():
        survey.label(key, truth)
    settings = ["method.name=protonet", *(f"inbox.{k}={v}" for k, v in options(ground).items())]
    arguments = [f"--set={one}" for one in (*settings, "inbox.settle_seconds=0")]
    done = fsl("run", "--images", tmp_path / "review/labels.csv", *arguments, cwd=project)
    assert "Gaussian process, fitted to 36 labels" in done.stdout
    ours, theirs = Classifier.load(project / "build/model"), survey.classifier()
    tables = [one.predict(ground / "after", **options(ground)) for one in (ours, theirs)]
    assert list(tables[0].source[:-1]) == ["person"] * 36
    assert np.allclose(tables[0].p_damaged[:-1], tables[1].p_damaged[:-1], atol=0.05)

    shutil.copytree(ground / "after", project / "inbox")
    call("python", "-c", SORT_INBOX, cwd=project)
    assert list(pd.read_csv(next(project.glob("sorted/*.csv"))).label) == TRUTH
