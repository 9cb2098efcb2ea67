import shutil

import pandas as pd
import pytest
import torch
from transformers import SiglipTokenizer

from fsl import InputError, Survey
from fsl.core.vectors import normalize
from fsl.encoders.text import TOKENS, embed_text, tokenize
from fsl.networks.siglip import TextTower, vocabulary
from tests.helpers import REAL_PHOTOS, fsl, needs_real_photos, write_clip


def classes(table, count):
    return {path.split("/")[-2] for path in table.path[:count]}


def test_an_example_finds_its_kind_with_no_labels(survey_photos, labelled):
    survey = Survey(survey_photos)
    table = survey.search(like=[survey_photos / "oil_spill/100.jpg"])
    assert sorted(table.id) == sorted(survey.samples.id)
    assert table.score.is_monotonic_decreasing
    assert classes(table, 6) == {"oil_spill"}
    assert classes(survey.search(like=labelled / "fire/0.jpg"), 12) == {"fire"}
    with pytest.raises(InputError, match="either by example"):
        survey.search()


def test_the_command_ranks_every_sample_and_keeps_other_files(survey_photos, labelled, tmp_path):
    card = shutil.copytree(survey_photos, tmp_path / "card")
    write_clip(card / "fire/clip.mp4", [("fire", 7)] * 2)
    (card / "broken.jpg").touch()
    like = ["--like", labelled / "fire/0.jpg", labelled / "fire/1.jpg"]
    for _ in range(2):
        fsl("search", "card", *like, "-o", "out.csv", cwd=tmp_path)
    table = pd.read_csv(tmp_path / "out.csv")
    assert (len(table), table.time.count(), table.note.iloc[-1]) == (63, 2, "empty file")
    assert classes(table, 18) == {"fire"}
    (tmp_path / "labels.csv").write_text("path,label\n")
    done = fsl("search", "card", *like, "-o", "labels.csv", cwd=tmp_path, fails=True)
    assert "would be lost" in done.stderr


@needs_real_photos
def test_words_find_real_disasters():
    folders = sorted(path for path in (REAL_PHOTOS / "aider").iterdir() if path.is_dir())
    survey = Survey([path for folder in folders for path in sorted(folder.iterdir())[::50][:8]])
    for words, name in [("a fire", "fire"), ("a flood", "flooded_areas")]:
        assert survey.search(text=words).path[:8].str.contains(f"/{name}/").sum() >= 6


def test_words_are_embedded_as_transformers_does(tmp_path):
    (file := tmp_path / "spiece.model").write_bytes(vocabulary())
    tokenizer, tower = SiglipTokenizer(str(file)), TextTower()
    for text in ("a photo of a Blocked,  ROAD.", "the café's roof, 火", "mud and " * 60):
        ids = tokenizer([text], padding="max_length", truncation=True, max_length=TOKENS).input_ids
        assert tokenize(text).tolist() == ids[0]
        expected = tower(torch.tensor(ids))[0].detach().numpy()
        assert normalize(embed_text(text)) @ normalize(expected) > 0.98
