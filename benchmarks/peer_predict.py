"""The ordinary way to sort photos: a DataLoader, timm in float32 at 224 px, and easyfsl.

Usage: python peer_predict.py LABELLED PHOTOS OUT.csv dinov2|siglip. It keeps the labelled features
for next time. With `siglip`, the encoder is that model's image tower, from transformers.
"""

import csv
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from easyfsl.methods import PrototypicalNetworks
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

Network = Callable[[torch.Tensor], torch.Tensor]
# Python's default way to start them would import torch again, which is unfair to the peer.
WORKERS: dict = {"num_workers": 2, "multiprocessing_context": "fork"}


def dinov2(side: int = 224) -> tuple[Any, transforms.Normalize]:
    import timm

    name = "vit_small_patch14_dinov2.lvd142m"
    network: Any = timm.create_model(name, pretrained=True, num_classes=0, img_size=side).eval()
    return network, transforms.Normalize(*map(network.pretrained_cfg.get, ("mean", "std")))


def siglip() -> tuple[Network, transforms.Normalize]:
    from transformers import SiglipVisionModel

    network = SiglipVisionModel.from_pretrained("google/siglip-base-patch16-224")
    return lambda batch: network(batch).pooler_output, transforms.Normalize(0.5, 0.5)


@torch.inference_mode()
def main(labelled: Path, photos: Path, out: Path, name: str) -> None:
    encoder, normalise = siglip() if name == "siglip" else dinov2()
    prepare = transforms.Compose([transforms.Resize((224, 224)), transforms.ToTensor(), normalise])

    def encode(folder: datasets.ImageFolder) -> torch.Tensor:
        return torch.cat([encoder(batch) for batch, _ in DataLoader(folder, 32, **WORKERS)])

    support, queries = (datasets.ImageFolder(folder, prepare) for folder in (labelled, photos))
    if not (kept := labelled.with_suffix(f".{name}.pt")).exists():
        torch.save(encode(support), kept)
    classifier = PrototypicalNetworks(use_softmax=True)
    classifier.process_support_set(torch.load(kept), torch.tensor(support.targets))
    guesses = classifier(encode(queries)).argmax(1)
    with out.open("w", newline="") as file:
        rows = zip(queries.samples, guesses, strict=True)
        csv.writer(file).writerows((path, support.classes[guess]) for (path, _), guess in rows)


if __name__ == "__main__":
    labelled, photos, out, name = sys.argv[1:]
    main(Path(labelled), Path(photos), Path(out), name)
