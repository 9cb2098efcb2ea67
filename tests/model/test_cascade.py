import base64
import shutil

import numpy as np
import pandas as pd
import pytest

from fsl import Classifier, Survey
from fsl.encoders.small import WIDTHS
from fsl.features.encode import Encode
from fsl.features.stream import SETTLED, process
from fsl.heads.student import Student
from fsl.model.serving import predict_base64
from fsl.sources.listing import list_files
from fsl.sources.reading import scan
from tests.helpers import CLASSES, fsl, write_scenes


@pytest.fixture(scope="module")
def first_flight(once):
    return once("first", lambda out: write_scenes(out, CLASSES, range(200, 270), zoom=True))


@pytest.fixture(scope="module")
def quick(labelled, first_flight):
    return Classifier.fit(labelled, unlabelled=first_flight)


def settled(model, photos):
    results = process(scan(list_files(photos)), Encode(model.encoder), screen=model.screen())
    return np.array([SETTLED in result.record for result in results])


def test_most_of_a_later_flight_never_meets_the_large_encoder(quick, survey_photos):
    assert settled(quick, survey_photos).mean() > 0.6
    ours, full = quick.predict(survey_photos), quick.without_cascade().predict(survey_photos)
    assert list(ours.label) == list(full.label)
    assert (ours.status[settled(quick, survey_photos)] == "ok").all()
    assert not ours.attrs["cautions"]


def test_a_row_is_the_same_alone_after_saving_and_over_http(quick, survey_photos, tmp_path):
    table = quick.predict(survey_photos)
    quick.save(tmp_path / "model")
    assert (loaded := Classifier.load(tmp_path / "model")).predict(survey_photos).equals(table)
    for row in (0, 31, 59):
        assert loaded.predict(table.path[row]).iloc[0].equals(table.iloc[row])
    texts = [base64.b64encode(path.read_bytes()).decode() for path in list_files(survey_photos)[:5]]
    assert list(predict_base64(loaded, texts).confidence) == list(table.confidence[:5])
    fsl("predict", tmp_path / "model", survey_photos, "--no-cascade", "-o", tmp_path / "out.csv")
    full = quick.without_cascade().predict(survey_photos)
    assert list(pd.read_csv(tmp_path / "out.csv").confidence) == list(full.confidence)


def test_a_new_kind_of_photo_is_passed_on_and_found(quick, tmp_path):
    others = write_scenes(tmp_path, ["collapsed_building", "landslide"], range(12), zoom=True)
    (others / "broken.jpg").write_bytes(b"not a photo")
    assert settled(quick, others).mean() < 0.1
    ours, full = quick.predict(others), quick.without_cascade().predict(others)
    assert (ours.status != "ok").sum() >= (full.status != "ok").sum() - 1 > 12
    assert ours.attrs["cautions"] == full.attrs["cautions"]


def test_a_reviews_model_has_one_and_gives_the_reviews_rows(labelled, first_flight, tmp_path):
    survey = Survey(card := shutil.copytree(first_flight, tmp_path / "card"), labelled)
    assert (model := survey.classifier()).cascade
    assert not settled(model, card).any()
    assert model.predict(card).equals(table := survey.predict())
    shutil.rmtree(card)
    assert survey.predict().equals(table)
    assert Classifier.fit({next(labelled.glob("fire/*")): "fire"}, start=model).cascade


def test_there_is_no_student_for_a_rare_class_or_for_what_sketches_do_not_show():
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 2
    sketches = (rng.random((2, sum(WIDTHS)))[classes] + rng.random((300, sum(WIDTHS)))).astype("f2")
    logits, novelty = 6 * np.eye(2)[classes], np.zeros(300)
    assert Student.fit(sketches, logits, novelty).passed < 0.2
    assert not Student.fit(sketches, rng.permutation(logits), novelty)
    assert not Student.fit(sketches, np.column_stack([logits, 9 * (np.arange(300) < 5)]), novelty)
