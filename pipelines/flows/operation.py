"""Running the flows: once by hand, or on their schedules beside the servers."""

import os
import sys
import time
from contextlib import ExitStack

from filelock import Timeout

from fsl.core.errors import InputError
from fsl.core.files import write_json
from fsl.core.loopback import listen
from fsl.core.progress import say
from pipelines.flows.servers import (
    MLFLOW_VIEW,
    answers,
    log_file,
    mlflow_address,
    prefect_api,
    started,
    ui_lock,
)
from pipelines.project import paths
from pipelines.project.options import Options
from pipelines.project.params import load_params
from pipelines.project.processes import require_process_groups, supervised
from pipelines.project.versioning import run_lock

EVENT_SECONDS = 10
# A flow prints its own lines, so Prefect's copies need go only to its server.
CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"


def run_once(options: Options) -> None:
    require_process_groups()  # Before the options change anything.
    os.environ.setdefault(CONSOLE_LEVEL, "CRITICAL")
    with run_lock():
        params = options.apply()
        with prefect_api() as server:
            from prefect import get_client

            from pipelines.experiments.results import read_results, summary
            from pipelines.flows.recovery import close_run_by_hand
            from pipelines.flows.retrain import retrain

            if server:
                server.wait()
            try:
                with get_client(sync_client=True) as client:
                    close_run_by_hand(client)
                retrain()
            finally:
                _flush()
    print(summary(read_results(params)))


def serve_ui(mlflow_port: int, prefect_port: int) -> None:
    """Until Ctrl-C, or until one of the processes ends."""
    load_params()
    os.environ.setdefault(CONSOLE_LEVEL, "ERROR")
    with ExitStack() as stack:
        try:
            stack.enter_context(ui_lock())
        except Timeout as error:
            raise InputError(
                "`fsl ui` is already running for this project. Use that one."
            ) from error
        paths.state("ui.json").unlink(missing_ok=True)
        remote = os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http")
        mlflow = None if remote else listen(mlflow_port, "--mlflow-port")
        prefect = (
            None if os.environ.get("PREFECT_API_URL") else listen(prefect_port, "--prefect-port")
        )
        say("Starting MLflow and Prefect.")
        starting = [prefect_api(prefect), *([started("mlflow", mlflow)] if mlflow else [])]
        servers = [server for server in map(stack.enter_context, starting) if server]
        for server in servers:
            server.wait()
        addresses = {server.name: server.address for server in servers}
        write_json(paths.state("ui.json"), addresses)
        stack.callback(_cancel_runs)
        runner = stack.enter_context(
            supervised([sys.executable, "-m", "pipelines.flows.deployments"])
        )
        print(f"MLflow:  {mlflow_address()}/#/experiments{MLFLOW_VIEW}")
        print(f"Prefect: {os.environ['PREFECT_API_URL'].removesuffix('/api')}", flush=True)
        try:
            while runner.poll() is None:
                for server in servers:
                    if server.process.poll() is not None:
                        raise InputError(
                            f"The {server.name} server stopped. See {log_file(server.name)}."
                        )
                time.sleep(0.5)
        except KeyboardInterrupt:
            say("Stopped.")
        else:
            raise InputError("The deployments stopped; see above.")


def _cancel_runs() -> None:
    """If the server has gone too, they are marked as crashed at its next start."""
    from prefect import get_client

    from pipelines.flows.recovery import close_orphans

    if answers(f"{os.environ['PREFECT_API_URL'].rstrip('/')}/health"):
        with get_client(sync_client=True) as client:
            close_orphans(client, cancelled=True)


def _flush() -> None:
    """Logs and task states reach the server in the background; it must outlast them."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogHandler

    APILogHandler().flush()
    EventsWorker.drain_all(timeout=EVENT_SECONDS)
