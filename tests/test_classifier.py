import base64
import json
import shutil
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fsl import Classifier, InputError
from fsl.data.labels import read_labelled
from fsl.encoding.encoder import Encoder
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, process
from fsl.heads.linear import LinearHead
from fsl.heads.space import Landscape
from fsl.settings import EncoderSettings
from tests.helpers import CLASSES, REAL_PHOTOS, call, fsl, needs_real_photos, picture, write_scenes

FORMATS = Path(__file__).with_name("formats")


def accuracy(table):
    return (table.label == [Path(path).parent.name for path in table.path]).mean()


def test_a_few_labels_sort_the_survey(model, survey_photos):
    table = model.predict(survey_photos)
    chances = table[[f"p_{name}" for name in CLASSES]]
    assert list(table)[:7] == ["path", "label", "confidence", "status", "note", "lat", "lon"]
    assert accuracy(table) > 0.9
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert (table.confidence == chances.max(axis=1)).all()
    assert (table.status == "unknown").mean() <= 0.05


def test_a_result_depends_on_neither_the_batch_nor_the_cache(
    model, survey_photos, tmp_path, monkeypatch
):
    together = model.predict(survey_photos).iloc[[3, 40]].reset_index(drop=True)
    monkeypatch.setenv("FSL_CACHE", str(tmp_path))
    assert model.predict(list(together.path)).equals(together)


def test_a_survey_whose_look_alikes_mislead_is_set_aside():
    rng = np.random.default_rng(0)
    labels, grounds = np.arange(400) % 2, rng.normal(size=(40, 64)).repeat(10, 0)
    vectors = (grounds + 0.02 * rng.normal(size=(400, 64))).astype(np.float32)
    vectors[:, 0] = 0.6 * labels
    known = np.arange(100)
    head = LinearHead.fit(vectors[known], labels[known], Landscape.of(vectors))
    assert head.space.projection is None


def test_one_photo_a_class_is_enough(labelled):
    examples = {labelled / "fire/0.jpg": "NA", labelled / "flood/0.jpg": "01"}
    assert list(Classifier.fit(examples).predict(list(examples)).label) == ["NA", "01"]
    with pytest.raises(InputError, match="at least two classes"):
        Classifier.fit({labelled / "fire/0.jpg": "fire"})


def test_a_foreign_picture_is_unknown_and_a_close_call_unsure(model, tmp_path):
    Image.effect_mandelbrot((160, 160), (-2, -1.5, 1, 1.5), 60).save(tmp_path / "foreign.png")
    ends = [picture(label, 100, zoom=True).resize((96, 96)) for label in ("flood", "oil_spill")]
    for step in range(41):
        Image.blend(*ends, step / 40).save(tmp_path / f"{step}.png")
    table = model.predict(tmp_path)
    assert table.status.iloc[-1] == "unknown"
    assert table.label.notna().all()
    assert table[table.status == "unsure"].confidence.max() < 0.65


def test_starting_from_a_model_adds_and_replaces_classes(model_folder, tmp_path):
    new = write_scenes(tmp_path / "new", ["fire", "tent_camp"], range(7, 10))
    extended = Classifier.fit(new, start=model_folder)
    counts = dict(zip(*np.unique(extended.examples.labels, return_counts=True), strict=True))
    assert counts == {"fire": 3, "flood": 5, "oil_spill": 5, "tent_camp": 3}
    fresh, bare = Classifier.fit(new, start=model_folder, replace=True), Classifier.fit(new)
    assert fresh.predict(new).equals(bare.predict(new))
    others = write_scenes(tmp_path / "others", ["drought", "landslide", "normal"], [0])
    assert Classifier.fit(others, start=model_folder).classes == ["drought", "landslide", "normal"]
    assert len(Classifier.fit(others, start=model_folder, replace=False).classes) == 6


def test_each_content_is_encoded_once_for_each_encoder(model, tmp_path):
    def computed(encoder):
        pictures = map(Picture, sorted(tmp_path.glob("*/*")))
        return [picture.computed for picture in process(pictures, Encode(encoder))]

    write_scenes(tmp_path, ["drought"], [900, 901])
    assert computed(model.encoder) == [True, True]
    write_scenes(tmp_path, ["drought"], [902])
    (tmp_path / "drought").rename(tmp_path / "renamed")
    assert computed(model.encoder) == [False, False, True]
    other = Encoder.pretrained(EncoderSettings(size=56, grid=2, precision="float32"))
    assert computed(other) == [True] * 3


def test_a_clip_is_sampled_and_its_rows_carry_the_time(model, tmp_path):
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 10, width=160, height=160, bit_rate=4_000_000)
        for number in range(40):
            frame = av.VideoFrame.from_image(
                picture("fire" if number < 20 else "flood", 100, zoom=True)
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "clip.mp4").read_bytes()[:3000])
    table = model.predict(tmp_path, every=1.5)
    assert list(table.time[:3]) == [0, 1.5, 3]
    assert list(table.label[:3]) == ["fire", "fire", "flood"]
    assert list(table.status[3:]) == ["unreadable"]


def test_saving_never_removes_other_files(model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        model.save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("folder", sorted(FORMATS.glob("model-*")), ids=lambda folder: folder.name)
def test_stored_models_keep_opening(folder, tmp_path):
    expected = json.loads((FORMATS / "expected.json").read_text())
    (tmp_path / "photo.png").write_bytes(base64.b64decode(expected["photo"]))
    row = Classifier.load(folder).predict(tmp_path).iloc[0]
    assert row[list(expected[folder.name])].to_dict() == pytest.approx(
        expected[folder.name], abs=0.01
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("model.json", '{"format": 99}', "Upgrade"), ("head.safetensors", "", "damaged")],
)
def test_a_newer_or_damaged_model_is_named(tmp_path, name, content, cause):
    folder = shutil.copytree(FORMATS / "model-1-linear", tmp_path / "model")
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        Classifier.load(folder)


def test_predicting_needs_neither_torch_nor_the_network(model_folder, labelled, tmp_path):
    script = (
        "import sys; sys.modules['torch'] = None; from pipelines.cli import main;"
        "sys.addaudithook(lambda event, _: event == 'socket.connect' and sys.exit('network'));"
        "main()"
    )
    arguments = ["predict", model_folder, labelled, "-o", tmp_path / "out.csv"]
    call("python", "-c", script, *arguments, env={"FSL_CACHE": str(tmp_path)})
    assert accuracy(pd.read_csv(tmp_path / "out.csv")) == 1


def test_evaluate_matches_classes_by_name(model_folder, survey_photos, tmp_path):
    shutil.copytree(survey_photos / "oil_spill", tmp_path / "oil_spill")
    scores = json.loads(fsl("evaluate", model_folder, tmp_path, "--json").stdout)
    assert list(scores["classes"]) == ["oil_spill"]
    assert scores["accuracy"] > 85
    write_scenes(tmp_path, ["drought"], [0])
    assert "no class 'drought'" in fsl("evaluate", model_folder, tmp_path, fails=True).stderr


@needs_real_photos
def test_five_labels_a_class_sort_real_photos():
    examples = [e for e in read_labelled(REAL_PHOTOS / "cdd") if e.label != "Earthquake"][::4]
    few = {
        e.path: e.label
        for name in {e.label for e in examples}
        for e in [e for e in examples if e.label == name][:5]
    }
    rest = [example.path for example in examples if example.path not in few]
    assert accuracy(Classifier.fit(few, unlabelled=rest).predict(rest)) > 0.88
