"""The page that sums up a training run."""

import io

from matplotlib.figure import Figure

from fsl.reports.pages import data_url, templates
from fsl.reports.results import NOT_JUDGED, Results


def render_run(results: Results) -> str:
    pictures = {name: data_url(file.read_bytes()) for name, file in results.pictures.items()}
    if results.history:
        pictures["curves"] = data_url(_curves(results.history), "png")
    return templates.get_template("run.html").render(
        run=results, pictures=pictures, not_judged=NOT_JUDGED
    )


def _curves(history: list[dict[str, float]]) -> bytes:
    figure = Figure((10, 3), dpi=130, layout="constrained")
    accuracy, losses = figure.subplots(1, 2)
    for name in sorted(history[-1].keys() - {"epoch"}):
        points = [(epoch["epoch"], epoch[name]) for epoch in history if epoch[name] is not None]
        axes = accuracy if name == "validation" else losses
        axes.plot(*zip(*points, strict=True), marker=".", label=name)
        axes.legend(frameon=False)
    for axes, title in ((accuracy, "Accuracy, %"), (losses, "Training loss")):
        axes.set(xlabel="Epoch", title=title)
        axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()
