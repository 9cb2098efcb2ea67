import os

from fsl.files import write_text
from fsl.progress import say
from fsl.reports.run_page import render_run
from pipelines import paths
from pipelines.params import Params
from pipelines.results import read_results, summary


def run(params: Params) -> None:
    results = read_results(params)
    write_text(paths.PAGE, render_run(results))
    if not os.environ.get(paths.IN_FLOW):  # The flow ends with this, after the gate.
        say(summary(results))
