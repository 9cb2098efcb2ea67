import threading

import pandas as pd
import pytest
from PIL import ExifTags, Image

from fsl.encoders.encoder import Encoder
from fsl.features import job
from fsl.features.encode import Encode
from fsl.features.stream import process
from fsl.settings import EncoderSettings
from fsl.sources.reading import scan
from tests.helpers import fsl, geotag, picture, without_privileges, write_scenes


@pytest.fixture
def cache(model, tmp_path, monkeypatch):
    monkeypatch.setenv("FSL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def encode(folder, encoder):
    return list(process(scan(sorted(folder.glob("*/*.jpg"))), Encode(encoder)))


def test_each_content_is_encoded_once_for_each_encoder_and_preprocessing(
    model, tmp_path, monkeypatch
):
    def computed(encoder):
        return [result.computed for result in encode(tmp_path, encoder)]

    write_scenes(tmp_path, ["drought"], [900, 901])
    assert computed(model.encoder) == [True, True]
    write_scenes(tmp_path, ["drought"], [902])
    (tmp_path / "drought").rename(tmp_path / "renamed")
    assert computed(model.encoder) == [False, False, True]
    other = Encoder.pretrained(EncoderSettings(size=56, grid=2, precision="float32"))
    assert computed(other) == [True] * 3
    monkeypatch.setattr(job, "DECODER_VERSION", job.DECODER_VERSION + 1)
    assert computed(model.encoder) == [True] * 3


def test_new_photos_among_cached_ones_keep_their_order_and_go_to_other_threads(model, tmp_path):
    class Watched(Encode):
        def cache_name(self):
            return Encode(self.encoder).cache_name()

        def prepare(self, photo):
            threads.append(threading.current_thread())
            return super().prepare(photo)

    threads, new = [], [1040, 1041, 1070]
    encode(write_scenes(tmp_path, ["fire"], sorted({*range(1000, 1080)} - {*new})), model.encoder)
    files = sorted(write_scenes(tmp_path, ["fire"], new).glob("*/*.jpg"))
    results = list(process(scan(files), Watched(model.encoder)))
    assert [result.sample.path for result in results] == files
    assert [1000 + row for row, result in enumerate(results) if result.computed] == new
    assert len(threads) == len(new)
    assert threading.current_thread() not in threads


def test_new_metadata_is_read_although_the_photo_is_the_same(model, tmp_path):
    (file,) = write_scenes(tmp_path, ["fire"], [903]).glob("*/*")
    (before,) = encode(tmp_path, model.encoder)
    geotag(file)
    (placed,) = encode(tmp_path, model.encoder)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    picture("fire", 903).save(file, quality=90, exif=exif)
    (turned,) = encode(tmp_path, model.encoder)
    assert before.sample.id == placed.sample.id == turned.sample.id
    assert (before.sample.position, placed.sample.position) == (None, (27.5, 85.25))
    assert (turned.record["tokens"] != before.record["tokens"]).any()


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_damaged_cache_costs_only_time(model, labelled, cache, share):
    expected = model.predict(labelled)
    (database,) = cache.glob("*.sqlite")
    with database.open("r+b") as file:
        file.seek(int(share * database.stat().st_size))
        file.write(bytes(range(256)) * 20)
    assert model.predict(labelled).equals(expected)
    model.predict(labelled)
    assert not any(result.computed for result in encode(labelled, model.encoder))


def test_a_damaged_encoder_in_the_cache_is_made_again(cache):
    settings = EncoderSettings(name="resnet18.a1_in1k", size=64, grid=2, precision="float32")
    sound = Encoder.pretrained(settings)
    with next(cache.glob("encoder-*")).open("r+b") as file:
        file.seek(1 << 20)
        file.write(b"damage")
    assert Encoder.pretrained(settings).key == sound.key


def test_a_read_only_cache_costs_only_time(model, labelled, survey_photos, common, cache, tmp_path):
    cache.mkdir()
    for file in common.glob("cache/encoder-*"):
        (cache / file.name).symlink_to(file)
    cache.chmod(0o500)
    options = {"cwd": tmp_path, "prefix": without_privileges()}
    fsl("fit", labelled, "-o", "model", **options)
    done = fsl("predict", "model", survey_photos / "fire", "-o", "out.csv", **options)
    cache.chmod(0o700)
    assert "Working without the cache" in done.stderr
    assert (pd.read_csv(tmp_path / "out.csv").label == "fire").mean() > 0.9
