"""What every source must do. A new file in `fsl/sources/kinds/` is picked up unaided."""

import gzip
import shutil
from dataclasses import replace

import pytest

from fsl import Survey
from fsl.features.job import Shrink
from fsl.features.stream import process
from fsl.labels.label import LabelledSample
from fsl.labels.label_file import read_label_file, write_label_file
from fsl.sources.listing import list_files
from fsl.sources.reading import identify, read_sample, scan
from fsl.sources.source import SOURCES
from tests.helpers import ROOT, call, picture

NEW_SOURCE = """
import gzip
from fsl.sources.kinds.photos import Photos

__all__ = ["Zipped"]

class Zipped(Photos):
    suffixes = frozenset({".gz"})

    def read(self, sample, side=0):
        return gzip.decompress(sample.path.read_bytes())
"""


@pytest.fixture(params=SOURCES)
def example(request, tmp_path):
    (tmp_path / "card").mkdir()
    return SOURCES[request.param]().write_example(tmp_path / "card")


def read(path, sampling):
    return list(process(scan([path], sampling), Shrink(16)))


def test_its_samples_are_distinct_and_keep_their_ids_when_moved(example, tmp_path):
    file, sampling = example
    assert list_files(file.parent) == [file]
    ids = [result.sample.id for result in read(*example)]
    assert ids and all(ids) and len(set(ids)) == len(ids)
    moved = shutil.copy(file, tmp_path / f"moved{file.suffix}")
    assert [result.sample.id for result in read(moved, sampling)] == ids


def test_a_sample_read_alone_is_the_one_that_was_scanned(example):
    for result in read(*example):
        sample, photo = read_sample(result.sample, 16)
        assert sample == result.sample
        assert (photo.pixels(16) == result.record["picture"]).all()


def test_its_samples_survive_a_label_file(example, tmp_path):
    samples = [result.sample for result in read(*example)]
    write_label_file(tmp_path / "labels.csv", [LabelledSample(one, "fire") for one in samples])
    rows = read_label_file(tmp_path / "labels.csv")
    assert identify(replace(row.sample, id="") for row in rows) == samples


@pytest.mark.parametrize("content", [b"", b"not this kind of file"])
def test_a_damaged_file_gets_a_reason(example, content):
    file, sampling = example
    (damaged := file.with_stem("damaged")).write_bytes(content)
    results = process(scan([damaged, file], sampling), Shrink(16))
    assert [result.sample.path for result in results if result.error] == [damaged]


def test_a_survey_takes_it(example):
    file, sampling = example
    survey = Survey(file.parent, footprints=sampling.footprints and sampling.footprints.file)
    survey.label(survey.suggest(1)[0], "fire")
    table = survey.predict()
    assert list(table.id) == [result.sample.id for result in read(*example)]
    assert (table.source == "person").sum() == 1


def test_a_new_source_of_photos_works_beside_the_first(tmp_path):
    shutil.copytree(ROOT / "fsl", tmp_path / "fsl")
    (tmp_path / "fsl/sources/kinds/zipped.py").write_text(NEW_SOURCE)
    (card := tmp_path / "card").mkdir()
    picture("fire", 0).save(card / "a.jpg")
    (card / "b.gz").write_bytes(gzip.compress((card / "a.jpg").read_bytes()))
    script = "import fsl; print(*fsl.Survey('card').samples.id)"
    first, second = call("python", "-c", script, cwd=tmp_path).stdout.split()
    assert first == second
