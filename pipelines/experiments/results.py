"""A finished run's figures, gathered from its files."""

from collections import Counter

from fsl.core.files import read_json
from fsl.reports.results import NOT_JUDGED, Results
from fsl.reports.verdict import VerdictSummary
from pipelines.project import paths
from pipelines.project.params import Params, read_yaml


def read_results(params: Params) -> Results:
    split, registration = read_json(paths.SPLIT_SUMMARY), read_json(paths.REGISTRATION)
    pairs = read_json(paths.CONFUSION)
    selection = read_json(paths.SELECTION) if paths.SELECTION.exists() else {}
    encoder, head = params.encoder, read_json(paths.method_folder() / "model.json")["head"]
    kind = "frozen" if encoder.frozen else "from scratch"
    return Results(
        dataset=split["title"],
        synthetic=params.data.name == "demo",
        novel=params.split.by == "class",
        method=head.get("title", params.method.name),
        selection=selection.get("sentence", ""),
        cross_validated=selection.get("cross_validated", False),
        verdict=_verdict(registration),
        encoder=f"{encoder.name}, {kind}, {encoder.side} px",
        model_uri=f"models:/{registration['name']}/{registration['version']}",
        counts=split["counts"],
        left_out=split["left_out"],
        trials=read_json(paths.TRIALS),
        best=dict(read_yaml(paths.BEST)),
        history=read_json(paths.HISTORY),
        test=read_json(paths.METRICS)["test"],
        confusion=_confusion(pairs),
        fid=read_json(paths.FID),
        pictures={
            "augmentations": paths.CONTACT_SHEET,
            "reconstructions": paths.RECONSTRUCTIONS,
            "gradcam": paths.EXPLANATIONS,
        },
    )


def _verdict(registration: dict) -> VerdictSummary | None:
    """The flow leaves it in a file, which after a bare `dvc repro` may be of an earlier version."""
    if not paths.VERDICT.exists():
        return None
    verdict = VerdictSummary(**read_json(paths.VERDICT))
    is_current = (verdict.name, verdict.version) == (registration["name"], registration["version"])
    return verdict if is_current else None


def _confusion(pairs: list[dict[str, str]]) -> dict[str, list]:
    """Importing scikit-learn for this would triple the time of the report stage."""
    counts = Counter((pair["actual"], pair["predicted"]) for pair in pairs)
    classes = sorted({name for pair in counts for name in pair})
    return {"classes": classes, "counts": [[counts[a, b] for b in classes] for a in classes]}


def summary(results: Results) -> str:
    figures = [f"  {name:<20}{value}" for name, value in results.headline().items()]
    caution = ["  These scenes are synthetic: the figures show that it runs, and nothing more."]
    return "\n".join(
        [
            f"\n{results.method} on {results.dataset} ({results.protocol}; {results.encoder})",
            *figures,
            *caution * results.synthetic,
            f"\nReport:  {paths.PAGE}",
            f"Model:   {results.model_uri}, also in {paths.MODEL}/. {results.selection}",
            results.verdict.text() if results.verdict else f"Next:    {NOT_JUDGED}",
        ]
    )
