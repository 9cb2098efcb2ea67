"""Few-shot methods behind one interface. To add one, write its file and list it here."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fsl.methods.base import FeatureSpace, Method
    from fsl.settings import MethodSettings


class Entry(NamedTuple):
    title: str
    home: str  # module:class
    transductive: bool = False  # It looks at all of an episode's queries together.


METHODS = {
    "triplet": Entry("Triplet network", "triplet:Triplet"),
    "protonet": Entry("ProtoNet", "protonet:ProtoNet"),
    "relationnet": Entry("RelationNet", "relationnet:RelationNet"),
    "matchingnet": Entry("MatchingNet", "matchingnet:MatchingNet"),
    "simpleshot": Entry("SimpleShot", "simpleshot:SimpleShot"),
    "bdcspn": Entry("BD-CSPN", "bdcspn:BdCspn", transductive=True),
    "tim": Entry("TIM", "finetuning:Tim", transductive=True),
    "finetune": Entry("Prototype fine-tuning", "finetuning:PrototypeFinetuning"),
    "transductive_finetune": Entry(
        "Transductive fine-tuning", "finetuning:TransductiveFinetuning", transductive=True
    ),
    "dn4": Entry("DN4", "dn4:Dn4"),
    "dbrn": Entry("DBRN", "dbrn:Dbrn"),
    "hela_vfa": Entry("HELA-VFA", "attbhfa:HelaVfa"),
    "attbhfa": Entry("ATTBHFA-Net", "attbhfa:Attbhfa"),
}


def build_method(settings: "MethodSettings", space: "FeatureSpace") -> "Method":
    module, name = METHODS[settings.name].home.split(":")
    return getattr(import_module(f"{__name__}.{module}"), name)(settings, space)
