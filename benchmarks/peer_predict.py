"""The ordinary way to sort photos: a DataLoader, timm in float32 at 224 px, and easyfsl.

Usage: python peer_predict.py LABELLED PHOTOS OUT.csv. It keeps the labelled features for next time.
"""

import csv
import sys
from pathlib import Path

import timm
import torch
from easyfsl.methods import PrototypicalNetworks
from torch.utils.data import DataLoader
from torchvision import datasets, transforms


@torch.inference_mode()
def main(labelled: Path, photos: Path, out: Path) -> None:
    name = "vit_small_patch14_dinov2.lvd142m"
    encoder = timm.create_model(name, pretrained=True, num_classes=0, img_size=224).eval()
    normalise = transforms.Normalize(
        timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
    )
    prepare = transforms.Compose([transforms.Resize((224, 224)), transforms.ToTensor(), normalise])

    def encode(folder: datasets.ImageFolder) -> torch.Tensor:
        return torch.cat([encoder(batch) for batch, _ in DataLoader(folder, 32, num_workers=2)])

    support, queries = (datasets.ImageFolder(folder, prepare) for folder in (labelled, photos))
    if not (kept := labelled.with_suffix(".pt")).exists():
        torch.save(encode(support), kept)
    classifier = PrototypicalNetworks(use_softmax=True)
    classifier.process_support_set(torch.load(kept), torch.tensor(support.targets))
    guesses = classifier(encode(queries)).argmax(1)
    with out.open("w", newline="") as file:
        rows = zip(queries.samples, guesses, strict=True)
        csv.writer(file).writerows((path, support.classes[guess]) for (path, _), guess in rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
