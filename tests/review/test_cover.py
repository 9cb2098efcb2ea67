import json
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
from PIL import ExifTags, Image

from fsl import Classifier, CoverSurvey, InputError, Survey
from fsl.evaluation.cover import evaluate_cover
from fsl.model.options import sampling_of
from fsl.reports.masks import writing_masks
from fsl.reports.outputs import write_outputs
from fsl.sources.listing import list_files
from tests import ground, shores
from tests.helpers import files, fsl, write_clip
from tests.shores import CLASSES, SMALL, taught, truth


@pytest.fixture(scope="module")
def frames(once):
    return once("shores", shores.write_frames)


@pytest.fixture(scope="module")
def survey(frames, tmp_path_factory):
    return taught(frames, folder=tmp_path_factory.mktemp("cover"))


@pytest.fixture(scope="module")
def cover_model(survey):
    return survey.classifier()


def test_a_few_suggested_points_give_masks_and_their_shares(survey, frames):
    assert survey.classes == CLASSES
    table = survey.predict()
    for number, row in table.iterrows():
        mask = survey.mask(frames / f"{number}.jpg")
        assert (mask == truth(number)).mean() > 0.97
        assert row.cover_water == pytest.approx(mask.mean(), abs=1e-3)
        assert row.cover_land + row.cover_water == pytest.approx(1)
    assert list(table.label[[0, 5]]) == ["water", "land"]


def test_a_saved_model_gives_the_same_rows_alone_or_together(survey, cover_model, frames, tmp_path):
    cover_model.save(tmp_path / "model")
    table = (loaded := Classifier.load(tmp_path / "model")).predict(frames)
    assert table.equals(survey.predict())
    assert loaded.predict(frames / "3.jpg").iloc[0].equals(table.iloc[3])


def test_the_commands_fit_predict_and_evaluate(survey, frames, tmp_path):
    labels, model = survey.engine.store.folder.label_file, tmp_path / "model"
    assert "2 classes from 16 points" in fsl("fit", labels, "-o", model, "--size", 224).stdout
    flight = shores.write_frames(tmp_path / "flight", [2.5, 4.5])
    (flight / "broken.jpg").write_bytes(b"not a photo")
    outputs = [f"-o{tmp_path}/out.{kind}" for kind in ("csv", "html", "gpkg", "geojson", "kmz")]
    for _ in range(2):  # It replaces its own work, and does not take its masks for photos.
        said = fsl("predict", model, flight, *outputs, "--masks", flight / "masks").stdout
    assert "%  water" in said
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table.status == "unreadable") == [False, False, True]
    assert table.cover_water[0] == pytest.approx(truth(2.5).mean(), abs=0.02)
    assert (np.asarray(Image.open(flight / "masks/4.5.png")) == truth(4.5)).mean() > 0.97
    scores = json.loads(fsl("evaluate", model, flight, "--json").stdout)
    assert (scores["miou"], scores["frames"], scores["seen_in_training"]) == (100, 2, 0)


def test_points_stay_with_a_photo_that_is_renamed_and_not_with_its_name(frames, tmp_path):
    card, options = shutil.copytree(frames, tmp_path / "card"), {"folder": tmp_path / "review"}
    before = taught(card, **options)
    before.skip(skipped := before.suggest(1)[0])
    moved = card.rename(tmp_path / "moved")
    after = CoverSurvey(moved, encoder=SMALL, **options)
    assert after.labels == {(moved / p.name, x, y): c for (p, x, y), c in before.labels.items()}
    assert (moved / skipped[0].name, *skipped[1:]) not in after.suggest(50)
    for number in range(6):
        Image.fromarray(shores.painted(~truth(number))).save(moved / f"{number}.jpg")
    other = CoverSurvey(moved, encoder=SMALL, **options)
    assert (other.labels, len(other.missing)) == ({}, 16)


def test_a_later_flight_starts_from_a_model_or_from_labels(survey, cover_model, tmp_path):
    later = shores.write_frames(tmp_path / "later", [1.5])
    labels = survey.engine.store.folder.label_file
    for start in ({"start": cover_model}, {"labels": labels, "encoder": SMALL}):
        assert (CoverSurvey(later, **start).mask(later / "1.5.jpg") == truth(1.5)).mean() > 0.97


def test_points_and_masks_are_of_the_upright_photo_at_its_full_size(tmp_path):
    wet = truth(2).repeat(5, 0).repeat(5, 1)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    stored = Image.fromarray(np.rot90(shores.painted(truth(2)).repeat(5, 0).repeat(5, 1)))
    stored.save(photo := tmp_path / "turned.jpg", exif=exif)
    cover = CoverSurvey(photo, encoder=SMALL)
    for y in (100, 600, 1100):
        cover.label((photo, 200, y), "land")
        cover.label((str(photo), 1400.7, np.int64(y)), "water")
    assert (cover.mask(photo) == wet).mean() > 0.95
    for point in [(photo, 1600, 0), (photo, -1, 5), (photo, 5), (photo, "a", 1), (tmp_path, 1, 1)]:
        with pytest.raises(InputError, match=r"1600 pixels wide|no point|not among"):
            cover.label(point, "land")


def test_before_two_classes_there_are_rows_but_no_mask(frames):
    cover = CoverSurvey(frames, encoder=SMALL)
    cover.label(cover.suggest(1)[0], "water")
    assert cover.predict().label.isna().tolist() == [True] * 6
    with pytest.raises(InputError, match="two classes"):
        cover.mask(frames / "0.jpg")


def lake(east, north):
    return np.hypot(east - 55, north - 70) < 35


def paint_lake(east, north):
    bands = np.moveaxis(shores.painted(lake(east, north)), 2, 0)
    return np.where(east + north < 30, np.uint8(0), bands)


@pytest.mark.parametrize("pose", [{}, {"crs": ground.FEET, "south_up": True, "turn": 20}])
def test_a_raster_gets_one_mask_without_seams_and_areas(pose, tmp_path):
    options = {"side": 600, "profile": {"nodata": 0}} | pose
    raster = ground.write_raster(tmp_path / "ortho.tif", paint=paint_lake, **options)
    wet_file = ground.write_raster(
        tmp_path / "truth/ortho.tif",
        paint=lambda *xy: 1 + lake(*xy)[None].astype("uint8"),
        **options,
    )
    with rasterio.open(wet_file) as known, rasterio.open(raster) as source:
        wet, has_data, transform = known.read(1) - 1, source.read_masks(1) > 0, source.transform
    cover = CoverSurvey(raster, encoder=SMALL, tile="40m")
    for _ in range(5):
        for path, x, y in cover.suggest(4):
            assert has_data[y, x]
            cover.label((path, x, y), CLASSES[wet[y, x]])
    cover.save_masks(tmp_path / "masks")
    with rasterio.open(tmp_path / "masks/ortho.tif") as written:
        assert (written.transform, written.nodata) == (transform, 255)
        mask = written.read(1)
    assert (mask == cover.mask(raster)).all()
    assert ((mask != 255) == has_data).all()
    assert (mask == wet)[has_data].mean() > 0.98
    for edge in (200, 400):  # No more changes of class lie along a tile's edge than beside it.
        for lines in (mask, mask.T):
            assert (lines[edge] != lines[edge - 1]).sum() <= 6
    table = cover.predict()
    assert len(table) == 9
    assert table.area_m2_water.sum() == pytest.approx(np.pi * 35**2, rel=0.04)
    assert table.area_m2_water.sum() == pytest.approx((mask == 1).sum() * 0.2**2, rel=0.01)
    scores = evaluate_cover(cover.classifier(), raster, wet_file.parent, "1=land,2=water")
    assert scores["accuracy"] == pytest.approx(100 * (mask == wet)[has_data].mean(), abs=0.01)
    assert scores["seen_in_training"] == 9


def test_a_clips_frames_and_a_photos_tiles_get_masks(cover_model, frames, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [("flood", 1), ("fire", 2)])
    cover = CoverSurvey(clip, start=cover_model)
    cover.label(point := cover.suggest(1)[0], "water")
    assert cover.labels == {point: "water"}
    assert cover.mask(point[0]).shape == (160, 160)
    paths = [clip, frames / "2.jpg"]
    rows = cover_model.stream(paths, sampling_of(tile="160px"))
    assert len(list(writing_masks(rows, tmp_path / "masks", paths, CLASSES))) == 2 + 4
    masks = {file.name: np.asarray(Image.open(file)) for file in tmp_path.glob("masks/**/*.png")}
    assert set(masks) == {"00000.000s.png", "00001.000s.png", "2.png"}
    assert (masks["2.png"] == truth(2)).mean() > 0.95


def test_peoples_masks_and_corrections_are_not_overwritten(survey, cover_model, frames, tmp_path):
    survey.save_masks(folder := tmp_path / "masks")
    Image.open(folder / "1.png").save(folder / "1.png")
    before = files(folder)
    with pytest.raises(InputError, match=r"holds 1\.png"):
        survey.save_masks(folder)
    assert files(folder) == before
    table = tmp_path / "rows.csv"
    write_outputs(cover_model.stream(list_files(frames)), [table], CLASSES, cover=True)
    table.write_text(table.read_text("utf-8").replace(",water,", ",land,", 1), "utf-8")
    with pytest.raises(InputError, match="other work"):
        write_outputs([], [table], CLASSES, cover=True)


def test_points_and_whole_photos_are_never_mixed(survey, cover_model, model, frames, labelled):
    folder = survey.engine.store.folder
    for attempt, message in [
        (lambda: Survey(frames, folder=folder.path), "Give --cover too"),
        (lambda: CoverSurvey(frames, labelled, encoder=SMALL), "Leave out --cover"),
        (lambda: Survey(frames, start=cover_model), "only from another"),
        (lambda: CoverSurvey(frames, start=model), "only from another"),
        (lambda: CoverSurvey(frames, encoder=SMALL, head="protonet"), "cannot use the head"),
        (lambda: cover_model.check_takes_photos("exported"), "every pixel"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
