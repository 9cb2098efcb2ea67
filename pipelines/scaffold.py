"""Projects outside this repository."""

import shutil
import subprocess
from pathlib import Path

from fsl.errors import InputError
from fsl.files import file_digest, write_text
from pipelines import paths
from pipelines.dependencies import SOURCE, source_files
from pipelines.options import reset, write_params
from pipelines.params import read_yaml
from pipelines.versioning import dvc

# A wheel carries the repository's own files as the template; a checkout is its own.
PACKAGED = Path(__file__).with_name("template")
TEMPLATE = PACKAGED if PACKAGED.is_dir() else SOURCE
CODE = Path(".fsl/code")


def create_project(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder for the project.")
    if not shutil.which("git"):
        raise InputError("A project needs git, which is not on PATH. Install it.")
    (folder / ".dvc").mkdir(parents=True)
    (folder / paths.DATA).mkdir()
    for name in (".gitignore", ".dvcignore"):
        shutil.copyfile(TEMPLATE / name, folder / name)
    write_text(folder / ".dvc/.gitignore", "/config.local\n/tmp\n/cache\n")
    write_text(folder / ".dvc/config", "[core]\n    analytics = false\n    check_update = false\n")
    graph = (TEMPLATE / paths.GRAPH).read_text("utf-8")
    write_text(folder / paths.GRAPH, graph.replace("- code: .\n", f"- code: {CODE}\n"))
    reset(params := read_yaml(TEMPLATE / paths.PARAMS))
    write_params(params, folder / paths.PARAMS)
    _record_code(folder / CODE)
    git = ["git", "-C", str(folder)]
    subprocess.run([*git, "init", "--quiet"], check=True)
    dvc("--cd", str(folder), "add", str(paths.DATA))
    subprocess.run([*git, "add", "--all"], check=True)
    # `dvc exp run` needs a commit, even where git does not yet know who the user is.
    known = subprocess.run([*git, "var", "GIT_AUTHOR_IDENT"], capture_output=True).returncode == 0
    identity = [] if known else ["-c", "user.name=fsl init", "-c", "user.email=fsl@localhost"]
    subprocess.run([*git, *identity, "commit", "--quiet", "-m", "Start the project"], check=True)


def refresh_code() -> None:
    """After an upgrade, let DVC see which stages' code has changed."""
    if CODE.is_dir():
        _record_code(CODE)


def _record_code(folder: Path) -> None:
    """For each installed source file, one that holds its hash: the same on every machine."""
    for file in [*source_files(SOURCE / "fsl"), *source_files(SOURCE / "pipelines")]:
        record, line = folder / file.relative_to(SOURCE), f"# {file_digest(file)}\n"
        if not file.is_relative_to(PACKAGED) and not (
            record.exists() and record.read_text() == line
        ):
            write_text(record, line)
