"""The source files that each stage runs. Run this module to write them into dvc.yaml."""

import ast
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from fsl.files import file_digest, fingerprint, write_text
from pipelines import paths

SOURCE = Path(__file__).resolve().parents[1]
# Files that a module, or one name in it, loads without an import statement.
LOADED = {
    "fsl.data.datasets": "fsl/data/splits/*.json",
    "fsl.methods.build_method": "fsl/methods/*.py",
    "fsl.reports.run_page": "fsl/reports/templates/[br]*",
    "pipelines.publishing": "pipelines/serving.py",
}


@cache
def stage_code(stage: str) -> list[str]:
    """Paths from the source root, with a folder in place of its files where all of them count."""
    found: set[Path] = set()
    waiting = [*_files("pipelines.stages.__main__"), *_files(f"pipelines.stages.{stage}")]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            if file.suffix == ".py":
                names = _imports(ast.parse(file.read_text("utf-8")))
                waiting += [other for name in names for other in _files(name)]
    whole = {file.parent for file in found if set(source_files(file.parent)) <= found}
    places = {file.parent if file.parent in whole else file for file in found}
    return sorted(p.relative_to(SOURCE).as_posix() for p in places if p.parent not in whole)


def code_fingerprint(stage: str) -> str:
    files = [file for place in stage_code(stage) for file in source_files(SOURCE / place)]
    return fingerprint([file_digest(file) for file in files])


def source_files(place: Path) -> list[Path]:
    files = place.rglob("*") if place.is_dir() else [place]
    return sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts)


def with_current_code(graph: str) -> str:
    def listed(match: re.Match[str]) -> str:
        items = ", ".join(f'"${{code}}/{place}"' for place in stage_code(match["stage"]))
        lines = textwrap.wrap(items, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
        return "\n".join([match["head"], *lines, "    ]"])

    stage = r"(?P<head>pipelines\.stages (?P<stage>\w+)\n.*?deps: \[[^\n]*)\n.*?    \]"
    return re.sub(stage, listed, graph, flags=re.DOTALL)


def _files(name: str) -> Iterator[Path]:
    """The files that importing a dotted name runs, less packages that hold only a docstring."""
    parts = name.split(".")
    if parts[0] not in {"fsl", "pipelines"}:
        return
    for depth in range(1, len(parts) + 1):
        place = SOURCE.joinpath(*parts[:depth])
        if (package := place / "__init__.py").is_file() and len(
            package.read_bytes().splitlines()
        ) > 1:
            yield package
        if (module := place.with_suffix(".py")).is_file():
            yield module
        if pattern := LOADED.get(".".join(parts[:depth])):
            yield from SOURCE.glob(pattern)


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)


if __name__ == "__main__":
    write_text(SOURCE / paths.GRAPH, with_current_code((SOURCE / paths.GRAPH).read_text("utf-8")))
