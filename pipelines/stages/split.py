from collections import Counter
from pathlib import Path

from fsl.core.errors import InputError
from fsl.core.files import read_json, write_json
from fsl.core.progress import say
from fsl.datasets import DATASETS
from fsl.datasets.manifest import make_manifest, write_entries
from fsl.datasets.split import shortage
from fsl.labels.labelled import read_labelled
from fsl.labels.origins import cut_of, read_origins
from fsl.sources.listing import walk
from pipelines.project import paths
from pipelines.project.params import Params


def run(params: Params) -> None:
    dataset = DATASETS.get(params.data.name)
    ledgers = read_json(paths.LEDGER) if paths.LEDGER.exists() else {}
    key = f"{params.data.name} by {params.split.by}, seed {params.split.seed}"
    if not dataset and not any(walk(paths.DATA)):
        raise InputError(
            f"There are no photos in {paths.DATA}/. Give some with `fsl run --images LABELLED`."
        )
    labelled = read_labelled(Path(params.data.images))
    standard, origins = (dataset.class_parts(), None) if dataset else ({}, read_origins(paths.DATA))
    manifest = make_manifest(labelled, params.split, ledgers.get(key, {}), standard, origins)
    # A named set keeps its protocol, and a user's own val and test folders are kept apart.
    is_given = dataset or any(one.part in {"val", "test"} for one in labelled)
    may_pool = params.split.by == "photo" and not is_given
    if (too_few := shortage(manifest.counts, params.split.by)) and not may_pool:
        raise InputError(too_few)
    write_json(paths.LEDGER, ledgers | {key: dict(sorted(manifest.ledger.items()))})
    write_entries(paths.MANIFEST, manifest.entries)
    write_entries(paths.SPARE, manifest.spare)
    summary = {
        "title": dataset.title if dataset else "your own photos",
        "counts": manifest.counts,
        "left_out": manifest.left_out,
        "shortage": too_few,
        "may_pool": may_pool,
        "cut": cut_of(manifest.entries).pack(),
    }
    write_json(paths.SPLIT_SUMMARY, summary)
    sizes = Counter(entry.part for entry in manifest.entries)
    say(f"{sizes['train']:,} train, {sizes['val']:,} val and {sizes['test']:,} test photos")
    examples_of = {reason: path for path, reason in manifest.left_out.items()}
    for reason, count in Counter(manifest.left_out.values()).most_common(8):
        say(f"Left out {count}, such as {examples_of[reason]}: {reason}")
