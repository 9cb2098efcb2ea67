"""Heads and methods by name. Each can stand in for the other; only methods import torch."""

from typing import TYPE_CHECKING

from fsl.core.errors import InputError
from fsl.heads import HEADS, head_names
from fsl.heads.head import Head
from fsl.methods import INDUCTIVE, METHODS
from fsl.settings import MethodSettings

if TYPE_CHECKING:
    from fsl.methods.base import FeatureSpace, Method


def head_class(name: str) -> type[Head]:
    if name in HEADS:
        return HEADS[name]
    if name not in INDUCTIVE:
        raise InputError(f"There is no head {name!r}. Choose from {', '.join(head_names())}.")
    from fsl.heads.method import MethodHead

    return MethodHead.for_method(name)


def head_name(head: Head) -> str:
    """The name that `head_class` knows a head by."""
    return getattr(head, "method_name", type(head).__module__.rpartition(".")[2])


def build_method(settings: MethodSettings, space: FeatureSpace) -> Method:
    if settings.name in HEADS:
        from fsl.heads.episodic import HeadMethod

        return HeadMethod(settings, space)
    return METHODS[settings.name](settings, space)


def title_of(name: str) -> str:
    return HEADS[name].title if name in HEADS else METHODS[name].title
