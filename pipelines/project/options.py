"""Writing a command's options, recipes included, into `params.yaml`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedSeq

from fsl.core.errors import InputError
from fsl.core.files import read_json
from fsl.core.progress import say
from fsl.datasets import DATASETS
from fsl.evaluation.provenance import origins_of
from fsl.labels.archive import import_photos
from fsl.labels.labelled import read_labelled
from fsl.sources.listing import list_files, walk
from pipelines.project import paths
from pipelines.project.listings import listings
from pipelines.project.params import (
    Params,
    assign,
    check_runnable,
    flatten,
    parse,
    read_yaml,
    write_yaml,
)
from pipelines.project.versioning import restore_photos
from pipelines.recipes import RECIPES, dataset_names, recipe_names


@dataclass(frozen=True)
class Options:
    dataset: str | None = None
    images: Path | None = None
    recipes: list[str] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    unlabelled: list[Path] = field(default_factory=list)

    def apply(self) -> Params:
        """Check everything first, so that a refused option changes nothing."""
        tree = read_yaml(paths.PARAMS)
        before = flatten(tree)
        assign(tree, _inline(self._values(before)))
        params = check_runnable(parse(tree))
        assign(tree, listings(params.data))
        if self.images and params.data.name == "own":
            _import(self.images)
        if flatten(tree) != before:
            write_yaml(tree, paths.PARAMS)
        return parse(tree)

    def _values(self, current: dict[str, Any]) -> dict[str, Any]:
        """What the former data set and recipes had set goes back to its default."""
        if self.images and not self.images.exists():
            raise InputError(f"{self.images}: no such file or folder. Check --images.")
        if self.unlabelled:
            list_files(self.unlabelled)
        old_dataset = current.get("data.name", "demo")
        old_recipes = list(current.get("recipes") or [])
        dataset = self.dataset or ("own" if self.images else _unless_photos_came(old_dataset))
        recipes = [name for name in self.recipes or old_recipes if name != "default"]
        values: dict[str, Any] = {}
        if dataset != old_dataset or self.recipes:
            known = [name for name in old_recipes if name in recipe_names()]
            old = overlay(old_dataset, known) if old_dataset in dataset_names() else {}
            new, defaults = overlay(dataset, recipes), Params().flat()
            values = {key: defaults[key] for key in old}
            values |= {"data.source": None, "data.unlabelled": []} if dataset != old_dataset else {}
            values |= new | {"recipes": recipes}
            # A value that this change does not touch may be the user's own edit.
            asked = overlay(None, recipes if self.recipes else [])
            values = {k: v for k, v in values.items() if k in asked or k not in old or old[k] != v}
        if self.images and dataset != "own":
            values["data.source"] = str(self.images)
        if self.unlabelled:
            values["data.unlabelled"] = list(map(str, self.unlabelled))
        return values | dict(map(_assignment, self.assignments))


def read_recipe(name: str) -> dict[str, Any]:
    if name not in recipe_names():
        raise InputError(f"No recipe {name!r}. Choose from default, {', '.join(recipe_names())}.")
    return flatten(read_yaml(RECIPES / f"{name}.yaml"))


def reset(tree: Any) -> None:
    assign(tree, _inline(Params().flat()))


def _import(images: Path) -> None:
    labelled = read_labelled(images)
    restore_photos()
    copied, moved = import_photos(labelled, paths.DATA, origins_of(labelled, images))
    say(f"Copied {copied} new photo(s) into {paths.DATA}/ and relabelled {moved}.")


def _unless_photos_came(dataset: str) -> str:
    """The demo is only what a project starts with, until there are photos of its own."""
    if dataset != "demo" or not (paths.DATA.is_dir() and any(walk(paths.DATA))):
        return dataset
    if paths.LEDGER.exists() and any(key.startswith("own ") for key in read_json(paths.LEDGER)):
        return dataset  # These photos have been used, so the demo was asked for since.
    say(f"There are photos in {paths.DATA}/, so they take the demo's place.")
    return "own"


def overlay(dataset: str | None, recipes: list[str]) -> dict[str, Any]:
    """The values that a data set and some recipes give, by dotted key."""
    values: dict[str, Any] = {}
    if dataset:
        if dataset not in dataset_names():
            raise InputError(f"No data set {dataset!r}. Choose from {', '.join(dataset_names())}.")
        values = {"data.name": dataset}
        if dataset in DATASETS and DATASETS[dataset].split:
            values["split.by"] = "class"
        if (file := RECIPES / "datasets" / f"{dataset}.yaml").exists():
            values |= flatten(read_yaml(file))
    for name in recipes:
        values |= read_recipe(name)
    return values


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text}: write KEY=VALUE, such as train.epochs=4.")
    try:
        return key.strip(), YAML(typ="safe").load(value)
    except YAMLError:
        return key.strip(), value  # Such as a cron line that starts with a star.


def _inline(values: dict[str, Any]) -> dict[str, Any]:
    """Lists are written on one line, beside their comment."""
    inline = {key: CommentedSeq(value) for key, value in values.items() if isinstance(value, list)}
    for sequence in inline.values():
        sequence.fa.set_flow_style()
    return values | inline
