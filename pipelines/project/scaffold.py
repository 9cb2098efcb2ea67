"""Projects outside this repository."""

import shutil
import subprocess
from pathlib import Path

from fsl.core.errors import InputError
from fsl.core.files import write_text
from pipelines.project import paths
from pipelines.project.code import STAND_INS, TEMPLATE, write_stand_ins
from pipelines.project.options import reset
from pipelines.project.params import read_yaml, write_yaml
from pipelines.project.versioning import dvc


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
    write_text(folder / paths.GRAPH, graph.replace("- code: .\n", f"- code: {STAND_INS}\n"))
    reset(params := read_yaml(TEMPLATE / paths.PARAMS))
    write_yaml(params, folder / paths.PARAMS)
    write_stand_ins(folder / STAND_INS)
    git = ["git", "-C", str(folder)]
    subprocess.run([*git, "init", "--quiet"], check=True)
    dvc("--cd", str(folder), "add", str(paths.DATA))
    subprocess.run([*git, "add", "--all"], check=True)
    # `dvc exp run` needs a commit, even where git does not yet know who the user is.
    known = subprocess.run([*git, "var", "GIT_AUTHOR_IDENT"], capture_output=True).returncode == 0
    identity = [] if known else ["-c", "user.name=fsl init", "-c", "user.email=fsl@localhost"]
    subprocess.run([*git, *identity, "commit", "--quiet", "-m", "Start the project"], check=True)
