from fsl.core.files import replacing, write_text
from fsl.datasets.embedding import write_arrays
from fsl.datasets.manifest import read_entries
from fsl.labels.label import PARTS
from pipelines.project import paths
from pipelines.project.params import Params
from pipelines.project.validation import Validation


def run(params: Params) -> None:
    entries = {part: read_entries(paths.MANIFEST, part) for part in PARTS}
    scales, cluster = params.method.support_scales, params.compute.ray_address
    with replacing(paths.ARRAYS) as folder:
        if not Validation.of(params).has_episodes:
            write_text(folder / "nothing.txt", "These photos give no episodes.\n")
            return
        write_arrays(entries, folder, params.encoder, params.augment, scales, cluster)
