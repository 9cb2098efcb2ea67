"""What was decided about a version, in the same words for the report, MLflow and Prefect."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fsl.reports.tables import escape, markdown

if TYPE_CHECKING:
    from fsl.model.contents import Contents

OUTCOMES = {"promoted": "was promoted", "refused": "was refused", "held": "is held"}


def describe_model(model: Contents) -> str:
    survey = " and the survey" * model.head.used_survey
    return f"{model.head.title}, fitted to {len(model.examples.ids):,} labels{survey}."


@dataclass(frozen=True)
class VerdictSummary:
    name: str
    version: int
    outcome: str
    reason: str
    date: str
    data: str
    about: str
    champion: int | None  # It is the present one, and not the one that this was compared with.
    classes: list[list]  # Each has a name, its photos, and one or two models' recall and F1.
    more_labels: int

    @property
    def title(self) -> str:
        return f"Version {self.version} of {self.name} {OUTCOMES[self.outcome]}"

    @property
    def sentence(self) -> str:
        standing = (
            f"The champion is version {self.champion}."
            if self.champion
            else "There is no champion."
        )
        return f"Version {self.version} {OUTCOMES[self.outcome]}: {self.reason}. {standing}"

    def facts(self) -> dict[str, str]:
        facts = {"Why": f"{self.reason[:1].upper()}{self.reason[1:]}.", "Model": self.about}
        facts |= {"Data": self.data, "Date": self.date}
        facts["Champion"] = f"Version {self.champion}" if self.champion else "None yet"
        return {name: text for name, text in facts.items() if text}

    def steps(self) -> list[tuple[str, str]]:
        """What to do next, each with its command. None leads to a version that did not pass."""
        steps = []
        if self.champion:
            command = f"fsl predict models:/{self.name}@champion PHOTOS -o out.csv"
            steps.append((f"Sort photos with the champion, version {self.champion}", command))
        again = "fsl run --images LABELLED"
        if self.outcome == "held" and self.more_labels:
            steps.append((f"About {self.more_labels:,} more labels would settle it", again))
        elif self.outcome == "refused":
            steps.append(("Check the labels of the weakest classes, and add more", again))
        if self.outcome == "held" and self.champion != self.version:
            steps.append(("Or accept it as it is", f"fsl promote {self.version}"))
        return steps

    def rows(self) -> list[dict[str, str | float]]:
        def change(figures: list[float]) -> str:
            now, *before = figures
            return f"{now:.1f}" + "".join(f" ({now - old:+.1f})" for old in before)

        return [
            {"Class": name, "Photos": photos, "Recall": change(recall), "F1": change(f1)}
            for name, photos, recall, f1 in self.classes
        ]

    @property
    def caption(self) -> str:
        compared = any(len(recall) > 1 for _, _, recall, _ in self.classes)
        return "Per cent" + ", with the change from the champion of that day" * compared + "."

    def markdown(self) -> str:
        """The table comes last, since MLflow keeps only the first 5,000 characters."""
        facts = [f"- **{name}:** {escape(text)}" for name, text in self.facts().items()]
        steps = [f"- **Next:** {words}: `{command}`" for words, command in self.steps()]
        table = [self.caption, markdown(self.rows())] if self.classes else []
        return "\n\n".join([f"### {self.title}", "\n".join(facts + steps), *table])

    def text(self) -> str:
        steps = [f"{words}: {command}" for words, command in self.steps()]
        return f"Gate:    {self.sentence}\nNext:    " + "\n         ".join(steps)
