import shutil

import grimp
import pytest

from fsl import InputError
from pipelines.project import paths
from pipelines.project.options import Options, read_recipe, reset
from pipelines.project.params import Params, flatten, load_params, read_yaml, write_yaml
from pipelines.recipes import dataset_names, recipe_names
from tests.helpers import ROOT


@pytest.fixture(autouse=True)
def fresh_params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reset(tree := read_yaml(ROOT / paths.PARAMS))
    write_yaml(tree, paths.PARAMS)


def test_the_file_names_every_setting():
    assert flatten(read_yaml(ROOT / paths.PARAMS)).keys() == Params().flat().keys()


def test_the_first_releases_file_keeps_opening():
    shutil.copyfile(ROOT / "tests/formats/params-1.yaml", paths.PARAMS)
    assert flatten(read_yaml(paths.PARAMS)).items() <= load_params().flat().items()


def test_each_stage_depends_on_the_code_that_it_imports():
    imports = grimp.build_graph("fsl", "pipelines", cache_dir=None)
    for name, stage in read_yaml(ROOT / paths.GRAPH)["stages"].items():
        places = [place.removeprefix("${code}/").removesuffix(".py") for place in stage["deps"]]
        # Recipes act only through the params that they write.
        covered = (*(place.replace("/", ".") for place in places), "pipelines.recipes")
        module = f"pipelines.stages.{name}"
        used = {module, *imports.find_upstream_modules(module)}
        assert not [other for other in used if not other.startswith(covered)]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("train.epoch=3", "train.epoch is not a setting. Did you mean train.epochs"),
        ("trian.epochs=3", "trian is not a setting. Did you mean train"),
        ("train.epochs.x=3", "train.epochs.x is not a setting"),
        ("train.epochs=0", "train.epochs: should be greater"),
        ("train.epochs=true", "train.epochs: should be a number"),
        ("train.learning_rate=0,01", "train.learning_rate: should be a valid number"),
        ("augment.mixup=0.9", "mixup and cutmix"),
        ("method.name=tim", "only in `fsl benchmark`"),
        ("encoder.name=resnet19", "encoder.name: timm has no model"),
        ("schedules.retrain=nightly", "schedules.retrain: should be a cron line"),
        ("train.epochs", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_by_name_and_changes_nothing(assignment, message):
    before = paths.PARAMS.read_text()
    with pytest.raises(InputError, match=message):
        Options("aider", assignments=[assignment]).apply()
    assert paths.PARAMS.read_text() == before


def test_a_file_saved_on_windows_reads_the_same():
    paths.PARAMS.write_text(
        paths.PARAMS.read_text().replace("0.001", "1e-3"), "utf-8-sig", newline="\r\n"
    )
    assert load_params() == Params()


def test_a_repeated_key_is_refused_with_its_line():
    paths.PARAMS.write_text("train:\n  epochs: 1\n  epochs: 2\n")
    with pytest.raises(InputError, match=r"line 3.*duplicate"):
        load_params()


def test_choices_last_and_can_be_undone_without_losing_edits_or_comments():
    Options("cifar_fs", recipes=["scratch", "narrow"], assignments=["gate.recall_margin=2"]).apply()
    Options(assignments=["encoder.size=98"]).apply()
    params = Options().apply()
    assert (params.pretrain.epochs, params.encoder.side, params.split.by) == (16, 32, "class")
    params = Options(recipes=["default"]).apply()
    assert (params.encoder.frozen, params.encoder.size, params.train.epochs) == (True, 98, 6)
    Options("demo").apply()
    assert load_params() == Params().changed({"gate.recall_margin": 2})
    assert "# Prototype augmentation" in paths.PARAMS.read_text()


def test_every_recipe_is_valid():
    for name in recipe_names():
        assert read_recipe(name).items() <= Params().changed(read_recipe(name)).flat().items()
    for name in dataset_names():
        assert Options(name).apply().data.name == name
