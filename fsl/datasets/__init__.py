"""Data sets, splits, augmentation and episodes. Each named set is one file in `named/`."""

from typing import TYPE_CHECKING

from fsl.core.catalogue import Catalogue

if TYPE_CHECKING:
    from fsl.datasets.dataset import Dataset

DATASETS: Catalogue[Dataset] = Catalogue("fsl.datasets.named")
