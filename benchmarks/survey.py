"""How well `fsl fit` and `fsl review` sort a survey. Name tables to make only those."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import photos, trust
from benchmarks.trial import DISASTERS, DRAWS, Trial
from fsl.labels.labelled import read_labelled
from fsl.reports.tables import Row, markdown
from fsl.settings import EncoderSettings

BUDGET = 60
SETS = {
    "AIDER": photos.survey_test,
    "Harvey": lambda data: read_labelled(data / "harvey"),
    "UCM": lambda data: read_labelled(data / "ucm"),
    "CDD": photos.cdd,
    "CIFAR-100": photos.cifar,
}
AERIAL = ["AIDER", "Harvey", "UCM"]

Trials = Callable[..., Trial]


def peers(trial: Trials) -> Iterator[Row]:
    for title, encoder, how in [
        ("`fsl fit --unlabelled`", None, "survey"),
        ("The same with `--encoder best`", "best", "survey"),
        ("`fsl fit`, without the survey", None, "alone"),
        ("Peer: SigLIP with logistic regression", "best", "logistic"),
        ("Peer: `LabelSpreading` on our features", None, "spreading"),
    ]:
        scores = {name: f"{trial(name, encoder).mean_scores(5, how)[0]:.1f}" for name in AERIAL}
        yield {"5 labels a class": title, **scores}


def shots(trial: Trials) -> Iterator[Row]:
    trials = {name: trial(name) for name in SETS}
    merged = np.where(trials["AIDER"].labels == "normal", "normal", "disaster")
    trials["AIDER, as two classes"] = Trial(trials["AIDER"].features, merged)
    for name, one in trials.items():
        cells = {f"{k} a class": "{:.1f} / {:.3f}".format(*one.mean_scores(k)) for k in (1, 5, 10)}
        yield {"photos": name, **cells}


def suggestions(trial: Trials) -> Iterator[Row]:
    for encoder in (None, "best"):
        aider = trial("AIDER", encoder)
        finals = [[*aider.review(photos.few(aider.labels, 5, draw), 25)][-1] for draw in DRAWS]
        f1 = np.mean([aider.scores(known)[0] for known in finals])
        yield {
            "case": f"5 a class, then 25 suggested: {encoder or 'default'}",
            "result": f"{f1:.1f}",
        }
    aider, found = trial("AIDER"), 0
    for rare, draw in ((name, draw) for name in DISASTERS for draw in range(5)):
        others = np.flatnonzero(aider.labels != rare)
        cut = aider.subset(
            np.append(others, photos.few(aider.labels, len(others) // 99, draw, [rare]))
        )
        found += any(rare in cut.labels[known] for known in cut.review(np.empty(0, int), BUDGET))
    yield {"case": f"A disaster at 1%, found within {BUDGET}", "result": f"{found} of 20"}


def curves(trial: Trials) -> Iterator[Row]:
    figure, names = Figure((10, 3.1), layout="constrained"), ["AIDER", "Harvey", "CDD"]
    for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
        lines: dict[str, list[list[float]]] = {"suggested": [], "random": []}
        for one in (trial(name).drawn(draw) for draw in DRAWS):
            picks = [*one.review(np.empty(0, int), BUDGET)][1::2]
            lines["suggested"].append([_f1(one, known) for known in picks])
            lines["random"].append([_f1(one, np.arange(len(known))) for known in picks])
        for how, draws in lines.items():
            axes.plot(range(10, BUDGET + 1, 10), np.mean(draws, 0), marker="o", label=how)
        axes.set(title=name, xlabel="Labels", ylabel="Macro F1")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        yield {"photos": name, **{how: f"{np.mean(d, 0)[-1]:.1f}" for how, d in lines.items()}}
    figure.savefig(Path("docs/review-curves.png"), dpi=110)


def int8(trial: Trials) -> Iterator[Row]:
    """A small difference needs more draws to show."""
    exact = EncoderSettings(precision="float32")
    for name in ("AIDER", "Harvey"):
        ours, theirs = trial(name), trial(name, exact)
        draws = [photos.few(ours.labels, 5, draw) for draw in range(50)]
        gaps = np.array([ours.scores(known)[0] - theirs.scores(known)[0] for known in draws])
        interval = 1.96 * gaps.std(ddof=1) / len(gaps) ** 0.5
        yield {"photos": name, "gap": float(gaps.mean()), "gap ci95": float(interval)}


def _f1(trial: Trial, known: np.ndarray) -> float:
    """With one class labelled so far, every photo is given that class."""
    if len(set(trial.labels[known])) > 1:
        return trial.scores(known)[0]
    share = float((trial.labels == trial.labels[known[0]]).mean())
    return 200 * share / (1 + share) / len(set(trial.labels))


def main() -> None:
    options = photos.parser(__doc__)
    options.add_argument("tables", nargs="*")
    options.add_argument("--float32", action="store_true", help="also compare int8 with it; slow")
    arguments = options.parse_args()

    @cache
    def trial(name: str, encoder: EncoderSettings | str | None = None) -> Trial:
        return Trial.of(SETS[name](arguments.data), encoder)

    tables = [peers, shots, suggestions, curves, *trust.TABLES, int8]
    usual = [table.__name__ for table in tables if table is not int8 or arguments.float32]
    for table in tables:
        if table.__name__ in (arguments.tables or usual):
            print(markdown(list(table(trial))), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
