"""What a training run measured."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsl.reports.verdict import VerdictSummary

NOT_MEASURED = "not measured"
NOT_JUDGED = "The gate has not judged this version yet. `fsl run` does."


def with_interval(figure: float, low: float | None, high: float | None) -> str:
    """A percentage, and its 95% interval where one was measured."""
    if low is None or high is None:
        return f"{figure:.1f} %"
    return f"{figure:.1f} % ({max(low, 0):.1f} to {min(high, 100):.1f})"


def _macro_f1(scores: dict[str, Any]) -> str:
    bounds = (scores.get(f"macro_f1_{end}") for end in ("low", "high"))
    return f"{with_interval(scores['macro_f1'], *bounds)} on {scores['photos']:,}"


def _fid(scores: dict[str, Any]) -> str:
    others = scores.get("fid_of_other_photos")  # The first release did not measure it.
    beside = "" if others is None else f", where other real photos give {others:.1f}"
    return f"{scores['fid']:.1f}{beside} ({scores['extractor']}, {scores['images']} images)"


@dataclass(frozen=True)
class Results:
    dataset: str
    synthetic: bool
    novel: bool
    method: str
    encoder: str
    model_uri: str
    selection: str  # It says which model was registered, and why.
    cross_validated: bool
    verdict: VerdictSummary | None  # There is none until the gate has judged it.
    counts: dict[str, dict[str, int]]
    left_out: dict[str, str]
    trials: list[dict[str, Any]]
    best: dict[str, float]
    history: list[dict[str, float]]
    test: dict[str, Any]
    confusion: dict[str, list]
    fid: dict[str, Any]
    pictures: dict[str, Path]

    @property
    def protocol(self) -> str:
        return "novel classes" if self.novel else "seen classes"

    def headline(self) -> dict[str, str]:
        """The registered model's figures, then those of the configured method."""
        figures, suggested = {}, self.test.get("suggested", 0)
        photos = "photos, by cross-validation" if self.cross_validated else "test photos"
        if fair := self.test.get("not_suggested"):
            figures["Macro F1"] = f"{_macro_f1(fair)} random checks or other unchosen {photos}"
        whole = f"{_macro_f1(self.test)} {photos}"
        if suggested:
            whole += f". A review suggested {suggested:,} as hard, so expect more on others"
        figures["With hard photos" if fair else "Macro F1"] = whole
        for key, result in self.test.items():
            if key.endswith("shot"):
                shots = key.replace("shot", "-shot")
                if result["accuracy"] is None:
                    figures[shots] = f"{NOT_MEASURED}: too few test photos"
                else:
                    name = f"{result['ways']}-way {shots}"
                    mean, reach = result["accuracy"], result["ci95"]
                    interval = with_interval(mean, mean - reach, mean + reach)
                    figures[name] = f"{interval} for {self.method}"
        figures["FID"] = self.fid.get("note") or _fid(self.fid)
        return figures
