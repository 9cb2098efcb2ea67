"""`fsl search`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperCommand

from fsl.core.errors import InputError
from pipelines.cli.photos import Before, EncoderName, Every, Footprints, Positions, Tile

app = Typer()


class _SeveralLikes(TyperCommand):
    """An option takes one value, so `--like a b` is turned into `--like a --like b`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for word in args:
            if expanded[-2:-1] == ["--like"] and not word.startswith("-"):
                expanded.append("--like")
            expanded.append(word)
        return super().parse_args(ctx, expanded)


@app.command(cls=_SeveralLikes)
def search(
    photos: Annotated[list[Path], Argument(help="Photos, clips, rasters, or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The .csv file to write.")],
    like: Annotated[
        list[str] | None, Option(help="One or more example photos, or ids of the samples searched.")
    ] = None,
    text: Annotated[str | None, Option(help='English words, such as "a blocked road".')] = None,
    encoder: EncoderName = None,
    every: Every = 1.0,
    tile: Tile = None,
    footprints: Footprints = None,
    before: Before = None,
    positions: Positions = None,
) -> None:
    """Rank photos by their match to examples or to words, with no labels."""
    from fsl.reports.sample_tables import check_table, sample_cells, write_table
    from fsl.review.survey import Survey
    from fsl.sources.listing import list_files
    from fsl.sources.sample import ID_PATTERN

    if bool(like) == bool(text and text.strip()):
        raise InputError("Give either --like PHOTO or --text WORDS.")
    survey = Survey(
        photos,
        encoder=encoder,
        every=every,
        tile=tile,
        footprints=footprints,
        before=before or None,
        positions=positions,
        cascade=False,
        encode=False,
    )
    names = ["path", "score", "note", "lat", "lon", *survey.columns, "id"]
    check_table(output, names)
    ids = [word for word in like or () if ID_PATTERN.fullmatch(word)]
    files = [word for word in like or () if word not in ids]
    examples = [survey.find(path) for path in list_files(files)] if files else []
    survey.encode()
    examples += map(survey.find, ids)
    ranked, index = survey.engine.search(examples, text), survey.index
    rows = [sample_cells(sample) | {"score": score} for sample, score in ranked]
    rows += [sample_cells(one.sample) | {"note": one.error} for one in index.unreadable]
    write_table(output, names, rows)
    for sample, score in ranked[:5]:
        print(f"{score:8.2f}  {sample.describe()}")
    print(f"Wrote {output}: {len(ranked):,} ranked, {len(index.unreadable):,} unreadable.")
