"""How the photos in a review's label file came to be labelled."""

from pathlib import Path

import numpy as np

from fsl.evaluation.audit import SKIPPED, UNLABELLED, Audit, Population, sample_keys
from fsl.labels.label import LabelledSample
from fsl.labels.origins import CHECKED, SUGGESTED
from fsl.labels.record import Record
from fsl.labels.review_folder import STATE, ReviewFolder


def origins_of(labelled: list[LabelledSample], source: Path) -> dict[str, str]:
    """By id, which only a review writes. Away from its folder, no row can be known as a check."""
    record = ReviewFolder(source.parent).read() if source.with_name(STATE).is_file() else Record()
    ids = [one.sample.id for one in labelled if one.sample.id]
    chosen = {key: SUGGESTED for key in ids if key not in record.imported}
    return chosen | dict.fromkeys(_checks(record), CHECKED)


def _checks(record: Record) -> list[str]:
    if not record.audit:
        return []
    audit, answered = (
        Audit.unpack(record.audit, record.class_name),
        [*record.skipped, *record.labels],
    )
    ids = dict(zip(sample_keys(f"{key} 1" for key in answered).tolist(), answered, strict=True))
    keys = np.concatenate([sample_keys([]), *(cohort.keys for cohort in audit.cohorts)])
    labels = np.array([SKIPPED if key in ids else UNLABELLED for key in keys.tolist()])
    designs = audit.designs(Population(keys, labels, [], np.empty((len(keys), 0))))
    strata = (stratum for cohort in designs for design in cohort for stratum in design)
    return [ids[key] for one in strata for key in keys[one.rows[: one.reached]].tolist()]
