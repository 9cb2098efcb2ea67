"""The real MLflow and Prefect servers, on loopback and closed to other origins.

`python -m pipelines.flows.servers NAME SOCKET` is one server's process.
"""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from filelock import FileLock, Timeout

from fsl.core.errors import InputError
from fsl.core.files import read_json
from fsl.core.loopback import LOOPBACK, listen, serve
from pipelines.flows.ports import MLFLOW_PORT
from pipelines.project import paths
from pipelines.project.processes import child_environment, supervised

MLFLOW_VIEW = "?workflowType=machine_learning"  # Its pages would open in the view for GenAI.
STARTUP_SECONDS = 180  # Prefect takes about twelve on an idle machine, and far more on a busy one.


@dataclass(frozen=True)
class Server:
    name: str
    address: str
    process: subprocess.Popen[str]

    def wait(self) -> None:
        health = f"{self.address}{'/api' if self.name == 'prefect' else ''}/health"
        deadline = time.monotonic() + STARTUP_SECONDS
        while not answers(health):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise InputError(
                    f"The {self.name} server did not start. See {log_file(self.name)}."
                )


def log_file(name: str) -> Path:
    return paths.state(f"{name}.log")


def answers(url: str) -> bool:
    try:
        return requests.get(url, timeout=2).ok
    except requests.RequestException:
        time.sleep(0.1)
        return False


@contextmanager
def started(name: str, listener: socket.socket, **environment: str) -> Iterator[Server]:
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    command = [sys.executable, "-m", __spec__.name, name, str(listener.fileno())]
    with ExitStack() as stack:
        log = stack.enter_context(log_file(name).open("w"))
        options = {"stdout": log, "stderr": log, "pass_fds": [listener.fileno()]}
        with listener:
            process = stack.enter_context(
                supervised(command, env=child_environment(**environment), **options)
            )
        yield Server(name, address, process)


def ui_lock() -> FileLock:
    return FileLock(paths.state("ui.lock"), timeout=0)


def running_ui() -> dict[str, str]:
    """The addresses of this project's `fsl ui`, if it is up."""
    try:
        with ui_lock():
            return {}
    except Timeout:
        return _last_ui()


def _last_ui() -> dict[str, str]:
    return read_json(file) if (file := paths.state("ui.json")).exists() else {}


def mlflow_address() -> str:
    """Where a browser finds the runs, now or once `fsl ui` is started."""
    if (uri := os.environ.get("MLFLOW_TRACKING_URI", "")).startswith("http"):
        return re.sub(r"//[^/]*@", "//", uri).rstrip("/")  # A link must not carry a password.
    return _last_ui().get("mlflow", f"http://{LOOPBACK}:{MLFLOW_PORT}")


@contextmanager
def prefect_api(listener: socket.socket | None = None) -> Iterator[Server | None]:
    """Point Prefect, before its import, at the user's server, that of `fsl ui`, or a new one.

    Yields the new one, which may still be starting. All keep their runs in the project.
    """
    if url := os.environ.get("PREFECT_API_URL"):
        hosted = "PREFECT_API_KEY" in os.environ  # Prefect Cloud answers only with the key.
        if not (hosted or answers(f"{url.rstrip('/')}/health")):
            raise InputError(
                "PREFECT_API_URL: no Prefect server answers there. Start it, or unset it."
            )
        yield None
        return
    os.environ["PREFECT_HOME"] = str(paths.state("prefect"))
    if not listener and (address := running_ui().get("prefect")):
        os.environ["PREFECT_API_URL"] = f"{address}/api"
        yield None
        return
    database = paths.sqlite_url(paths.state("prefect", "prefect.db"), "sqlite+aiosqlite")
    settings = {
        "PREFECT_UI_API_URL": "/api",
        "PREFECT_UI_ENABLED": str(bool(listener)),
        "PREFECT_UI_STATIC_DIRECTORY": str(paths.state("prefect", "ui")),
        "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": str(bool(listener)),
        # The inbox alone would add 100,000 runs a year. Prefect then keeps 90 days of them.
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": database,
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    }
    with started("prefect", listener or listen(0, ""), **settings) as server:
        os.environ["PREFECT_API_URL"] = f"{server.address}/api"
        yield server


def _application(name: str) -> Any:
    if name == "prefect":
        from prefect.server.api.server import create_app

        return create_app(final=True)
    from mlflow.server import constants

    from pipelines.registry.storage import ARTIFACTS, as_location
    from pipelines.registry.tracking import Tracker

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = Tracker().uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = as_location(Path(ARTIFACTS).resolve())
    from mlflow.server.fastapi_app import app

    return app


if __name__ == "__main__":
    serve(_application(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
