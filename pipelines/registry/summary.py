"""A judged version's summary, which is also its description in MLflow."""

import json

from fsl.reports.verdict import VerdictSummary
from pipelines.registry import gate
from pipelines.registry.publishing import ABOUT
from pipelines.registry.versions import CHAMPION, Registry

LONGEST_DESCRIPTION = 5_000


def summarise_version(registry: Registry, number: int) -> VerdictSummary:
    """A description that a person has written is left alone."""
    version = registry.version(number)
    tags = version.tags
    summary = VerdictSummary(
        name=registry.name,
        version=number,
        outcome=tags[gate.VERDICT],
        reason=tags.get(gate.REASON, "by hand"),
        date=tags.get(gate.DATE, ""),
        data=tags.get(gate.DATA, ""),
        about=tags.get(ABOUT, ""),
        champion=registry.aliases().get(CHAMPION),
        classes=json.loads(tags.get(gate.CLASSES, "[]")),
        more_labels=int(tags.get(gate.MORE_LABELS, 0)),
    )
    if not version.description or version.description.startswith(f"### Version {number} "):
        description = summary.markdown()[:LONGEST_DESCRIPTION]
        registry.client.update_model_version(registry.name, str(number), description)
    return summary
