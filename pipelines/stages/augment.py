from pathlib import Path

import numpy as np
import torch

from fsl.data.augment import Augmenter
from fsl.data.manifest import read_entries
from fsl.data.photo import read_photo
from fsl.files import write_json
from fsl.reports.sheets import save_grid
from fsl.training.mixing import Mix
from pipelines import paths
from pipelines.params import Params

PHOTOS, VIEWS, SIDE = 10, 4, 112


def run(params: Params) -> None:
    write_json(paths.POLICY, params.augment.model_dump())
    entries = read_entries(paths.MANIFEST, "train")
    chosen = entries[:: max(1, len(entries) // PHOTOS)][:PHOTOS]
    photos = np.stack([read_photo(Path(entry.path), SIDE).pixels(SIDE) for entry in chosen])
    augmenter, rng = Augmenter(params.augment, SIDE), np.random.default_rng(0)
    views = [augmenter(photos, seed) for seed in range(VIEWS)]
    mixed = Mix.draw(len(photos), SIDE, params.augment, rng).pictures(torch.tensor(photos))
    save_grid(paths.CONTACT_SHEET, [photos, *views, mixed.byte().numpy()])
