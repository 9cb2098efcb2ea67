from fsl.data.labels import PARTS
from fsl.data.manifest import read_entries
from fsl.encoding.parts import write_parts
from fsl.files import replacing
from pipelines import paths
from pipelines.params import Params


def run(params: Params) -> None:
    entries = {part: read_entries(paths.MANIFEST, part) for part in PARTS}
    scales, cluster = params.method.support_scales, params.compute.ray_address
    with replacing(paths.ARRAYS) as folder:
        write_parts(entries, folder, params.encoder, params.augment, scales, cluster)
