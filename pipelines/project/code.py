"""Letting DVC and checkpoints see when the code has changed.

In this repository, stages depend on the source folders themselves. A project made by `fsl init`
has a stand-in for each installed source file, which holds its hash.
"""

from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path

from fsl.core.files import file_digest, fingerprint, write_text
from pipelines.project import paths
from pipelines.project.params import Params, assign, flatten, read_yaml, write_yaml

# A wheel carries the repository's own files as the template, and a checkout is its own.
PACKAGED = paths.SOURCE / "pipelines" / "template"
TEMPLATE = PACKAGED if PACKAGED.is_dir() else paths.SOURCE
STAND_INS = Path(".fsl/code")
PREFIX = "${code}/"
LISTS = {"params", "outs", "metrics", "deps"}


def code_fingerprint(places: Iterable[str]) -> str:
    """Of some source files and folders, named from the source root."""
    return fingerprint([file_digest(file) for place in places for file in _source_files(place)])


def refresh_code() -> None:
    """After an upgrade, let DVC see which stages' code has changed."""
    if STAND_INS.is_dir():
        _update_graph()
        write_stand_ins(STAND_INS)
    _add_missing_params()


def write_stand_ins(folder: Path) -> None:
    """They are the same on every machine."""
    hashes = {
        folder / file.relative_to(paths.SOURCE): f"# {file_digest(file)}\n"
        for file in [*_source_files("fsl"), *_source_files("pipelines")]
    }
    for file in folder.rglob("*"):
        if file.is_file() and file not in hashes:
            file.unlink()
    for file, line in hashes.items():
        if not (file.exists() and file.read_text() == line):
            write_text(file, line)


def _update_graph() -> None:
    """Give our stages this release's inputs and outputs, and keep all that the user has added."""
    graph, template = read_yaml(paths.GRAPH), read_yaml(TEMPLATE / paths.GRAPH)
    ours = {name: stage for name, stage in graph["stages"].items() if name in template["stages"]}
    before = deepcopy(graph)
    for name, stage in ours.items():
        wanted = template["stages"][name]
        for place in set(_code_of(stage)) - set(_code_of(wanted)):
            stage["deps"].remove(place)
        for field in wanted.keys() & LISTS:
            present = set(map(_name, stage.setdefault(field, [])))
            stage[field].extend(item for item in wanted[field] if _name(item) not in present)
    if graph != before:
        graph.ca.comment = template.ca.comment
        write_yaml(graph, paths.GRAPH)


def _add_missing_params() -> None:
    """A file from an earlier release lacks some that stages depend on, which DVC would refuse."""
    tree, defaults = read_yaml(paths.PARAMS), Params().flat()
    stages = read_yaml(TEMPLATE / paths.GRAPH)["stages"].values()
    present = [f"{key}." for key in flatten(tree)]
    wanted = {f"{name}." for stage in stages for name in stage.get("params", [])}
    missing = tuple(name for name in wanted if not any(key.startswith(name) for key in present))
    if values := {key: value for key, value in defaults.items() if f"{key}.".startswith(missing)}:
        assign(tree, values)
        write_yaml(tree, paths.PARAMS)


def _name(item: str | dict) -> str:
    return next(iter(item)) if isinstance(item, dict) else item


def _code_of(stage: dict) -> list[str]:
    return [str(place) for place in stage.get("deps", []) if place.startswith(PREFIX)]


def _source_files(name: str) -> list[Path]:
    place = paths.SOURCE / name
    return sorted(
        file
        for file in (place.rglob("*") if place.is_dir() else [place])
        if file.is_file() and "__pycache__" not in file.parts and not file.is_relative_to(PACKAGED)
    )
