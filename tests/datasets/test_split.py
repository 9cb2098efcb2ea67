import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from fsl.core.files import digest
from fsl.datasets import DATASETS
from fsl.datasets.manifest import make_manifest, read_entries, write_entries
from fsl.datasets.split import shortage, split_photos
from fsl.labels.label import LabelledSample
from fsl.labels.labelled import read_labelled
from fsl.settings import SplitSettings
from fsl.sources.reading import identify
from fsl.sources.sample import Sample
from tests.helpers import (
    CLASSES,
    REAL_PHOTOS,
    geotag,
    needs_real_photos,
    picture,
    write_clip,
    write_scenes,
)

BY_PHOTO, BY_CLASS = SplitSettings(), SplitSettings(by="class")


def split(labels, near=(), ledger=None, settings=BY_PHOTO, parts=None, overlaps=()):
    digests = [digest(str(number).encode()) for number in range(len(labels))]
    samples = [Sample(Path(), checksum=one).identified(one) for one in digests]
    photos = list(map(LabelledSample, samples, labels, parts or [""] * len(labels), strict=True))
    pairs, overlaps = (
        np.array([pair for pair in some if max(pair) < len(labels)], int).reshape(-1, 2)
        for some in (near, overlaps)
    )
    alike = pairs, np.zeros(len(pairs), bool)
    return split_photos(photos, alike, settings, ledger or {}, None, overlaps)


def manifest(folder, settings=BY_PHOTO, standard=None):
    return make_manifest(read_labelled(folder), settings, {}, standard or {})


@given(
    st.lists(st.sampled_from("abc"), min_size=2, max_size=60),
    st.lists(st.tuples(st.integers(0, 59), st.integers(0, 59)), max_size=40),
    st.integers(1, 59),
)
def test_growth_moves_nothing_and_look_alikes_never_straddle(labels, near, first):
    before = split(labels[:first], near)
    after = split(labels, near, before.ledger)
    assert before.parts.items() <= after.parts.items()
    assert sorted([*after.parts, *after.left_out]) == list(range(len(labels)))
    assert all(after.parts[a] == after.parts[b] for a, b in near if {a, b} <= after.parts.keys())
    assert split(labels, near, after.ledger).parts == after.parts


@given(st.integers(10, 200))
def test_each_class_is_dealt_four_to_one_to_two(size):
    counts = Counter(split(["a"] * size).parts.values())
    assert min(counts.values()) >= 2
    assert [counts[p] for p in ("train", "val", "test")] == pytest.approx(
        np.array([4, 1, 2]) * size / 7, abs=1
    )


def test_a_photo_that_bridges_two_parts_is_left_out():
    before = split(["a"] * 14)
    one = {part: row for row, part in before.parts.items()}
    after = split(["a"] * 15, [(one["train"], 14), (one["test"], 14)], before.ledger)
    assert after.parts == before.parts
    assert after.left_out == {14: "nearly the same as a photo in test and train"}


def test_own_folders_hold_and_a_missing_part_comes_out_of_train():
    parts = split(["a"] * 15, parts=["train"] * 10 + ["test"] * 5).parts
    assert Counter(parts[row] for row in range(10)) == {"train": 8, "val": 2}
    assert {parts[row] for row in range(10, 15)} == {"test"}


def test_classes_keep_their_part_as_others_are_added():
    labels = [name for name in "abcdefghij" for _ in range(4)]
    before = split(labels[:28], settings=BY_CLASS)
    after = split(labels, ledger=before.ledger, settings=BY_CLASS)
    assert before.parts.items() <= after.parts.items()
    assert len({(labels[row], part) for row, part in after.parts.items()}) == 10


def test_video_frames_stay_together_and_double_labels_go(tmp_path):
    write_scenes(tmp_path, CLASSES, range(12))
    wide = picture("fire", 50).resize((400, 400))
    for step in range(12):
        wide.crop((6 * step, 0, 6 * step + 320, 320)).save(tmp_path / f"fire/frame{step}.jpg")
    picture("flood", 0).save(tmp_path / "fire/resaved.png")
    (tmp_path / "fire/broken.jpg").write_bytes(b"")
    result = manifest(tmp_path)
    assert [entry.part for entry in result.entries if "frame" in entry.path.name] == ["train"] * 12
    assert result.left_out == {
        str(tmp_path / "fire/broken.jpg"): "unreadable: empty file",
        str(tmp_path / "fire/resaved.png"): "the same photo is labelled fire and flood",
        str(tmp_path / "flood/0.jpg"): "the same photo is labelled fire and flood",
    }


def test_a_geotagged_photo_keeps_its_part(tmp_path):
    before = manifest(write_scenes(tmp_path, CLASSES, range(10)))
    for file in tmp_path.glob("*/*"):
        geotag(file)
    after = make_manifest(read_labelled(tmp_path), BY_PHOTO, before.ledger, {})
    assert {one.path: one.part for one in after.entries} == {
        one.path: one.part for one in before.entries
    }


def test_a_clips_frames_stay_in_one_part_and_survive_the_manifest(tmp_path):
    write_scenes(tmp_path, CLASSES, range(8))
    write_clip(tmp_path / "fire/clip.mp4", [("fire", number) for number in range(60, 66)])
    write_entries(file := tmp_path / "manifest.csv", manifest(tmp_path).entries)
    frames = [one for one in read_entries(file, "train") if one.path.suffix == ".mp4"]
    assert [one.sample.time for one in frames] == [0, 1, 2, 3, 4, 5]
    assert all(identify(one.sample for one in frames))


def test_a_small_class_is_named_with_its_counts(tmp_path):
    write_scenes(write_scenes(tmp_path, ["fire"], range(10)), ["flood"], range(5))
    message = shortage(manifest(tmp_path).counts, "photo")
    assert re.search(r"'flood'.*2 train, 2 val, 1 test.*at least 6", message)
    assert "split.seed" in shortage({"flood": {"train": 4, "val": 1, "test": 3}}, "photo")


@given(st.lists(st.tuples(st.integers(0, 59), st.integers(0, 59)), max_size=90), st.integers(1, 59))
def test_overlapping_photos_never_straddle_and_never_move(overlaps, first):
    before = split(["a"] * first, overlaps=overlaps)
    after = split(["a"] * 60, ledger=before.ledger, overlaps=overlaps)
    assert before.parts.items() <= after.parts.items()
    assert sorted([*after.parts, *after.spare]) == list(range(60))
    parts = after.parts
    assert all(parts[a] == parts[b] for a, b in overlaps if {a, b} <= parts.keys())


def test_one_long_flight_is_cut_with_buffers_and_can_grow():
    strip = [(row, row + step) for row in range(80) for step in (1, 2)]
    before = split(["a"] * 70, overlaps=strip)
    assert Counter(before.parts.values()) == {"train": 38, "val": 8, "test": 20}
    after = split(["a"] * 80, ledger=before.ledger, overlaps=strip)
    assert (len(after.parts), after.spare) == (76, before.spare)


def groups_of(folder):
    entries = make_manifest(read_labelled(folder), BY_PHOTO, {}, {}, {}).entries
    return {entry.path.stem: entry.note("group") for entry in entries}


def test_photos_are_grouped_by_position_time_and_keypoints(tmp_path):
    def save(name, number, seconds=None, metres=None):
        exif = Image.Exif()
        if seconds is not None:
            exif[ExifTags.IFD.Exif] = {36867: f"2026:05:01 10:00:{seconds:02}"}
        if metres is not None:
            exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (0, 0, metres / 31), 3: "E", 4: (85, 0, 0)}
        picture("normal", number).save(tmp_path / f"fire/{name}.jpg", exif=exif)

    write_scenes(tmp_path, CLASSES, [0])
    for number, arguments in enumerate([("here", 0, 0), ("near", 30, 40), ("far", 1, 500)], 1):
        save(arguments[0], number, *arguments[1:])
    for name, seconds in (("now", 50), ("soon", 53), ("later", 59)):
        save(name, seconds, seconds)
    noise = np.random.default_rng(0).integers(256, size=(60, 90), dtype=np.uint8)
    ground = Image.fromarray(noise).resize((900, 600), Image.Resampling.BICUBIC)
    ground.crop((0, 0, 600, 450)).save(tmp_path / "fire/out.jpg")
    ground.crop((300, 150, 900, 600)).rotate(180).save(tmp_path / "flood/back.jpg")
    groups = groups_of(tmp_path)
    for one, other in (("here", "near"), ("now", "soon"), ("out", "back")):
        assert groups.pop(one) == groups[other]
    assert len(set(groups.values())) == len(groups)


@needs_real_photos
def test_real_flights_stay_whole(tmp_path):
    shutil.copytree(REAL_PHOTOS / "flights", tmp_path / "flights")
    (tmp_path / "flights/floodnet").mkdir()
    for name in ("10165", "10166", "6279"):
        shutil.copy(REAL_PHOTOS / f"floodnet/images/{name}.jpg", tmp_path / "flights/floodnet")
    assert sorted(Counter(groups_of(tmp_path / "flights").values()).values()) == [1, 2, 18, 75]


def test_cdd_keeps_five_test_classes_by_dropping_the_training_copies(tmp_path):
    cdd = DATASETS["cdd"]
    for place, name in enumerate([*cdd.class_parts(), "Human_Damage"]):
        (folder := tmp_path / "CDD" / f"group {place // 2}" / name).mkdir(parents=True)
        for number in range(10):
            picture("normal", 100 * place + number).save(folder / f"{number}.png", "JPEG")
    landslides = next(tmp_path.glob("**/Land_Slide"))
    for file in next(tmp_path.glob("**/Earthquake")).iterdir():
        (landslides / f"copy {file.name}").write_bytes(file.read_bytes())
    cdd.write(tmp_path / "out", tmp_path / "downloads", tmp_path / "CDD", 0)
    result = manifest(tmp_path / "out", BY_CLASS, cdd.class_parts())
    assert len(result.counts) == 11
    assert sum(parts["test"] == 10 for parts in result.counts.values()) == 5
    assert result.counts["Land_Slide"] == {"train": 8, "val": 2, "test": 0}
    assert Counter(result.left_out.values()) == {"a copy of a photo of Earthquake in test": 10}
