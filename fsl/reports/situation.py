"""The saved page: a situation report in one file."""

from dataclasses import asdict
from typing import TextIO

from fsl.model.prediction import FIRST_COLUMNS, Prediction
from fsl.reports.writers import HEAD_CHARACTERS, Summary, Writer


class SituationReport(Writer):
    FIELDS = (*FIRST_COLUMNS, "time")

    @staticmethod
    def wrote(file: TextIO) -> bool:
        return "<title>Sorted photos</title>" in file.read(HEAD_CHARACTERS)

    def start(self) -> None:
        from fsl.reports.pages import templates

        page = templates.get_template("gallery.html").render(classes=self.classes)
        head, self.tail = page.split("<!-- rows -->")
        self.out.write(head)

    def add(self, row: Prediction) -> None:
        from jinja2.utils import htmlsafe_json_dumps

        from fsl.reports.pages import data_url

        picture = data_url(row.thumbnail) if row.thumbnail else None
        self.out.write(f"{htmlsafe_json_dumps(row.cells(self.FIELDS) | {'picture': picture})},\n")

    def finish(self, summary: Summary) -> None:
        from jinja2.utils import htmlsafe_json_dumps

        before, after = self.tail.split("<!-- summary -->")
        self.out.write(f"{before}{htmlsafe_json_dumps(asdict(summary))}{after}")
