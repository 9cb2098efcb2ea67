from pathlib import Path

from fsl.data.datasets import DATASETS
from fsl.encoding.cache import cache_folder
from fsl.files import replacing
from fsl.progress import say
from pipelines import paths
from pipelines.params import Params


def run(params: Params) -> None:
    data = params.data
    with replacing(paths.DOWNLOAD) as folder:
        folder.mkdir()
        if dataset := DATASETS.get(data.name):
            source = Path(data.source).expanduser() if data.source else None
            count = dataset.write(folder, cache_folder() / data.name, source, data.per_class)
            say(f"{dataset.title}: {count:,} photos")
        else:
            (folder / "nothing.txt").write_text(f"The photos are in {data.images}/.\n")
