"""Reading and checking `params.yaml`."""

from collections.abc import Mapping
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, ValidationError, field_validator, model_validator
from ruamel.yaml import YAML, YAMLError

from fsl import settings
from fsl.core.errors import InputError
from fsl.core.files import replacing
from fsl.encoders import FAMILIES
from fsl.heads import head_names
from fsl.settings import Count, Positive, Settings, Size, Weight
from pipelines.project import paths
from pipelines.recipes import dataset_names


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("should be [lowest, highest]")
    return bounds


def _cron(line: str) -> str:
    try:
        CronSim(line, datetime.now())
    except CronSimError as error:
        raise ValueError(f"should be a cron line such as '0 2 * * *' ({error})") from error
    return line


Range = Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]
Cron = Annotated[str, AfterValidator(_cron)]


class DataParams(Settings):
    name: str = "demo"
    images: Literal["build/download", "data"] = "build/download"
    source: str | None = None
    source_listing: str | None = None
    per_class: Count = 0
    unlabelled: tuple[str, ...] = ()
    unlabelled_listing: str | None = None

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if self.name not in dataset_names():
            raise ValueError(
                f"name should be one of {', '.join(dataset_names())}, not {self.name!r}"
            )
        if (self.name == "own") != (self.images == "data"):
            raise ValueError("name should be own exactly when images is data; try `--dataset NAME`")
        return self


class TuneParams(Settings):
    trials: Count = 6
    epochs: Size = 3
    loss_weight: Range = (0.1, 2.0)
    temperature: Range = (0.01, 0.2)
    learning_rate: Range = (0.0003, 0.003)


class SelectParams(Settings):
    linear: bool = True
    cross_validate_below: Count = 400


class FidParams(Settings):
    images: Count = 200
    weights: Literal["torchvision", "standard"] = "torchvision"


class GateParams(Settings):
    recall_margin: Weight = 5.0


class PruneParams(Settings):
    keep_versions: Count = 3


class ScheduleParams(Settings):
    retrain: Cron | None = "0 2 * * *"
    inbox: Cron | None = "*/5 * * * *"
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        if name != "UTC" and name not in available_timezones():
            raise ValueError("should be a zone such as UTC or Asia/Kathmandu")
        return name


class InboxParams(Settings):
    folder: str = "inbox"
    results: str = "sorted"
    settle_seconds: Weight = 10.0
    footprints: str | None = None
    before: str | None = None


class ComputeParams(Settings):
    processes: Size = 1
    ray_address: str | None = None


class Params(Settings):
    recipes: tuple[str, ...] = ()
    data: DataParams = DataParams()
    split: settings.SplitSettings = settings.SplitSettings()
    augment: settings.AugmentSettings = settings.AugmentSettings()
    encoder: settings.EncoderSettings = settings.EncoderSettings()
    method: settings.MethodSettings = settings.MethodSettings()
    pretrain: settings.PretrainSettings = settings.PretrainSettings()
    tune: TuneParams = TuneParams()
    train: settings.TrainSettings = settings.TrainSettings()
    select: SelectParams = SelectParams()
    evaluate: settings.EvaluateSettings = settings.EvaluateSettings()
    fid: FidParams = FidParams()
    gate: GateParams = GateParams()
    prune: PruneParams = PruneParams()
    schedules: ScheduleParams = ScheduleParams()
    inbox: InboxParams = InboxParams()
    compute: ComputeParams = ComputeParams()

    def flat(self) -> dict[str, Any]:
        return flatten(self.model_dump(mode="json"))

    def changed(self, values: Mapping[str, Any]) -> Params:
        """A checked copy, with new values for some dotted keys."""
        tree = self.model_dump(mode="json")
        assign(tree, values)
        return parse(tree)


def load_params(file: Path = paths.PARAMS) -> Params:
    return check_runnable(parse(read_yaml(file)))


def check_runnable(params: Params) -> Params:
    """What the pipeline needs beyond valid values."""
    if params.method.name not in (usable := head_names()):
        raise InputError(
            f"params.yaml: method.name should be one of {', '.join(usable)}, not "
            f"{params.method.name!r}. Transductive methods run only in `fsl benchmark`."
        )
    if params.encoder.name not in {*FAMILIES, settings.EncoderSettings().name}:
        import timm

        known = timm.list_models() + timm.list_pretrained()
        if (name := params.encoder.name) not in known:
            hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, 1))
            raise InputError(f"params.yaml: encoder.name: timm has no model {name!r}.{hint}")
    return params


def read_yaml(file: Path) -> Any:
    """With its comments and layout, which survive being written back."""
    try:
        tree = YAML().load(file.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = f"{file}, line {mark.line + 1}" if mark else file
        raise InputError(f"{place}: {problem}. Correct the YAML there.") from error
    if not isinstance(tree, dict):
        raise InputError(f"{file} holds no `key: value` lines. Restore it from git.")
    return tree


def write_yaml(tree: Any, file: Path) -> None:
    yaml = YAML()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    with replacing(file) as draft:
        yaml.dump(tree, draft)


def parse(tree: Any) -> Params:
    try:
        return Params.model_validate(tree)
    except ValidationError as error:
        raise InputError(f"params.yaml: {' '.join(map(_explain, error.errors()))}") from error


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def assign(tree: dict[str, Any], values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        *sections, name = key.split(".")
        place = tree
        for section in sections:
            place = place.setdefault(section, {})
            if not isinstance(place, dict):
                raise InputError(f"params.yaml: {_unknown(key)}")
        if name not in place or place[name] != value:
            place[name] = value


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return _unknown(key)
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    given = "" if isinstance(problem["input"], dict) else f", not {problem['input']!r}"
    return f"{key}: {cause}{given}."


def _unknown(key: str) -> str:
    close = get_close_matches(key, [*Params.model_fields, *Params().flat()], 1)
    return f"{key} is not a setting. " + (f"Did you mean {close[0]}?" if close else "Remove it.")
