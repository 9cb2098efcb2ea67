"""Typed settings of the library's components. `params.yaml` explains each one.

They stand apart from the components so that checking them imports no torch.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


_Number = BeforeValidator(_refuse_boolean)
Count = Annotated[int, Field(ge=0), _Number]
Size = Annotated[int, Field(ge=1), _Number]
Weight = Annotated[float, Field(ge=0), _Number]
Positive = Annotated[float, Field(gt=0), _Number]
Probability = Annotated[float, Field(ge=0, le=1), _Number]
Side = Annotated[int, Field(ge=16, le=1024), _Number]

Layer = Literal["mask", "before"]  # A field of `Photo` that an encoder may look at.

FROM_SCRATCH = "resnet12"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SplitSettings(Settings):
    by: Literal["photo", "class"] = "photo"
    ratio: tuple[Size, Size, Size] = (4, 1, 2)
    seed: Count = 0


class AugmentSettings(Settings):
    center_crop: Probability = 0.5
    random_crop: Probability = 0.0
    shift: Probability = 0.0
    horizontal_flip: Probability = 0.5
    vertical_flip: Probability = 0.5
    rotate: Probability = 0.5
    color_jitter: Probability = 0.5
    blur: Probability = 0.5
    grayscale: Probability = 0.5
    mixup: Probability = 0.25
    cutmix: Probability = 0.25
    views: Count = 1

    @model_validator(mode="after")
    def _mixes_exclude_each_other(self) -> Self:
        if self.mixup + self.cutmix > 1:
            raise ValueError("mixup and cutmix together should be at most 1")
        return self


class EncoderSettings(Settings):
    name: str = "vit_small_patch14_dinov2.lvd142m"
    size: Side = 224
    scratch_size: Side = 128
    grid: Size = 4
    middle_layer: bool = True
    precision: Literal["int8", "float32"] = "int8"
    widths: tuple[Size, Size, Size, Size] = (64, 160, 320, 640)
    attention: bool = True
    mirrored: bool = False

    @classmethod
    def of(cls, choice: EncoderSettings | str | None) -> EncoderSettings:
        """From settings, from an encoder's name alone, or else the defaults."""
        return cls(name=choice) if isinstance(choice, str) else choice or cls()

    @property
    def frozen(self) -> bool:
        return self.name != FROM_SCRATCH

    @property
    def side(self) -> int:
        return self.size if self.frozen else self.scratch_size

    @property
    def layers(self) -> tuple[Layer, ...]:
        return ()

    @property
    def channels(self) -> int:
        """Of its input: a picture's, and those of its layers."""
        return 3 + ("mask" in self.layers) + 3 * ("before" in self.layers)


class LayeredSettings(EncoderSettings):
    """The samples decide these, so they are no part of `params.yaml`."""

    sees: Annotated[tuple[Layer, ...], Field(min_length=1)]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.sees


class AttbhfaSettings(Settings):
    similarity: Literal["eq14", "eq12", "hellinger", "kl", "none"] = "eq14"
    temperature: Positive = 0.01
    similarity_weight: Weight = 1.0
    cce_weight: Weight = 0.5
    reconstruction_weight: Weight = 1.0
    hidden: Count = 256
    decoder_width: Annotated[int, Field(ge=8)] = 64


class DbrnSettings(Settings):
    neighbours: Size = 3
    omega: Weight = 2.0
    support_scales: Annotated[tuple[Positive, ...], Field(min_length=1)] = (1.0, 1.095, 1.286)


class MethodSettings(Settings):
    name: str = "attbhfa"
    attbhfa: AttbhfaSettings = AttbhfaSettings()
    dbrn: DbrnSettings = DbrnSettings()

    def without_decoder(self) -> Self:
        options = self.attbhfa.model_copy(update={"reconstruction_weight": 0.0})
        return self.model_copy(update={"attbhfa": options})

    @property
    def support_scales(self) -> tuple[float, ...]:
        """The input sizes, as ratios, over which a labelled photo's features are averaged."""
        return self.dbrn.support_scales if self.name == "dbrn" else (1.0,)


class PretrainSettings(Settings):
    epochs: Count = 0
    batch_size: Annotated[int, Field(ge=2)] = 128
    learning_rate: Positive = 0.2
    weight_decay: Weight = 0.001
    label_smoothing: Probability = 0.1
    rotation_weight: Weight = 0.0
    similarity_weight: Weight = 0.0
    reduced_share: Probability = 0.6
    compile: bool = False
    seed: Count = 0


class TrainSettings(Settings):
    epochs: Size = 12
    episodes: Size = 100
    ways: Annotated[int, Field(ge=2)] = 5
    max_shots: Size = 5
    queries: Size = 8
    learning_rate: Positive = 0.001
    encoder_rate: Weight = 1.0
    validation_episodes: Size = 300
    seed: Count = 0


class EvaluateSettings(Settings):
    ways: Annotated[int, Field(ge=2)] = 5
    shots: Annotated[tuple[Size, ...], Field(min_length=1)] = (1, 5)
    queries: Size = 15
    episodes: Annotated[int, Field(ge=2)] = 1000
    seed: Count = 0
