"""From a review's few labels to a champion, and on to the next one."""

import re
import shutil
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from fsl import Classifier, Survey
from pipelines.project.options import Options
from tests.helpers import CLASSES, fsl, read


def label(survey, items):
    for item in items:
        survey.label(item, item.parent.name)


@pytest.fixture
def flight(survey_photos, tmp_path):
    return shutil.copytree(survey_photos, tmp_path / "flight")


def test_a_small_archive_is_learned_whole_and_cross_validated(flight, labelled, tmp_path):
    survey = Survey(flight, folder=tmp_path / "review")
    for name, count in zip(CLASSES, (6, 6, 3), strict=True):
        label(survey, sorted(flight.glob(f"{name}/*"))[:count])
    fsl("init", project := tmp_path / "project")
    arguments = ["--images", tmp_path / "review/labels.csv", "--set", "method.name=protonet"]
    done = fsl("run", *arguments, "--unlabelled", flight, cwd=project)
    assert "Version 1 was promoted" in done.stdout
    assert "Linear head, fitted to 15 labels and the survey" in done.stdout
    assert "for ProtoNet" in done.stdout
    assert "A review suggested 15 as hard" in done.stdout
    ours, reviews = Classifier.load(project / "build/model"), survey.classifier()
    columns = [f"p_{name}" for name in CLASSES]
    assert np.allclose(*(one.predict(labelled)[columns] for one in (ours, reviews)), atol=0.02)

    # The next run has random checks too, and the survey's card is no longer there.
    label(survey, survey.audit(2, seed=0))
    with chdir(project):
        Options(images=tmp_path / "review/labels.csv").apply()
    flight.rename(tmp_path / "away")
    done = fsl("run", cwd=project)
    origins = pd.read_csv(project / "build/manifest.csv").origin.value_counts().to_dict()
    assert origins == {"suggested": 15, "random check": 2}
    assert read(project, "reports/metrics.json")["test"]["not_suggested"]["photos"] == 2
    assert "17 labels and the survey" in done.stdout
    assert re.search(r"against the champion's \S+ on 17 photos", done.stdout)


def test_a_fitted_model_goes_before_the_same_gate(model_folder, labelled, survey_photos, tmp_path):
    fsl("init", project := tmp_path / "project")
    assert "Version 1 was promoted" in fsl("register", model_folder, cwd=project).stdout
    examples = sorted(labelled.glob("*/*"))
    swapped = {"fire": "flood", "flood": "fire", "oil_spill": "oil_spill"}
    Classifier.fit({file: swapped[file.parent.name] for file in examples}).save(tmp_path / "bad")
    held = fsl("register", tmp_path / "bad", cwd=project).stdout
    assert "Version 2 is held: too few labelled photos" in held

    for folder in (labelled, survey_photos):
        shutil.copytree(folder, project / "data", dirs_exist_ok=True)
    refused = fsl("register", tmp_path / "bad", cwd=project).stdout
    assert "Version 2 was refused" in refused
    assert 50 < int(re.search(r"on (\d+) photos", refused)[1]) <= 60, (
        "the fifteen that they learned from do not count"
    )
    assert "champion" in fsl("models", cwd=project).stdout.splitlines()[1]
