"""The review page's server. Photos are asked for by id; no request names a path."""

import mimetypes
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi import Path as Part
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from fsl.core.errors import InputError
from fsl.core.loopback import listen, serve
from fsl.labels.label import clean_label
from fsl.reports.ground import When
from fsl.reports.page_data import jpegs
from fsl.review.base import BaseSurvey
from fsl.review.cover_session import CoverSession
from fsl.review.landmarks import default_folder
from fsl.review.session import ConflictError, Session
from fsl.sources.listing import list_files
from fsl.sources.sample import ID_PATTERN, Sample

PAGE = Path(__file__).with_name("page")
PAGE_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
}
SIDES = {"small": 240, "large": 1400, "zoom": 4000}
CACHED = {"Cache-Control": "private, max-age=600"}

_jpegs = lru_cache(128)(jpegs)


class Answer(BaseModel):
    label: str | None = None
    skipped: bool = False
    expected: str | None = None


class Naming(BaseModel):
    name: str = Field(max_length=60)
    former: str | None = None


class Removal(BaseModel):
    name: str
    into: str | None
    labels: int  # The person was told that the class has so many.


class Gallery(BaseModel):
    name: str
    shown: list[str] = []
    more: bool = True
    own: bool = False


class Search(BaseModel):
    like: str | None = None
    text: str | None = Field(None, max_length=200)


def create_app(session: Session) -> FastAPI:
    app = FastAPI(openapi_url=None)

    def find(key: str) -> Sample:
        if ID_PATTERN.fullmatch(key):
            complete = session.survey.index.complete
            with suppress(InputError):
                return session.survey.find(key)
            if not complete:
                raise HTTPException(503, "That photo is not yet encoded. Try again in a moment.")
        raise HTTPException(404, "This survey has no such photo.")

    Photo = Annotated[Sample, Depends(find)]

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        status = (
            507 if isinstance(error, OSError) else 409 if isinstance(error, ConflictError) else 400
        )
        return JSONResponse({"detail": str(error)}, status)

    @app.get("/api/state")
    def state() -> dict[str, Any]:
        return session.state()

    @app.get("/api/photos/{key}")
    def describe(sample: Photo) -> dict[str, Any]:
        return session.describe(sample)

    @app.post("/api/photos/{key}")
    def answer(sample: Photo, given: Answer) -> dict[str, Any]:
        session.answer(sample, given.label, given.skipped, given.expected)
        return session.state()

    @app.get("/api/photos/{key}/{size}.jpg")
    def picture(
        sample: Photo, size: Literal["small", "large", "zoom"], when: When = "after"
    ) -> Response:
        after, before = _jpegs(session.pictured(sample), SIDES[size], quality=85)
        if not (content := before if when == "before" else after):
            return RedirectResponse("/no-before.svg")  # A raster lies there, but has no data.
        return Response(content, media_type="image/jpeg", headers=CACHED)

    if isinstance(session, CoverSession):

        @app.get("/api/photos/{key}/overlay")
        def overlay(sample: Photo) -> dict[str, Any]:
            return session.overlay(sample)

    @app.post("/api/classes")
    def name_class(naming: Naming) -> dict[str, Any]:
        session.name_class(name := clean_label(naming.name), naming.former)
        return session.state() | {"named": name}

    @app.post("/api/classes/remove")
    def remove_class(removal: Removal) -> dict[str, Any]:
        session.remove_class(removal.name, removal.into, removal.labels)
        return session.state()

    @app.post("/api/search")
    def search(query: Search) -> list[dict[str, Any]]:
        return session.search([find(query.like)] if query.like else [], query.text)

    @app.post("/api/checks")
    def checks() -> list[dict[str, Any]]:
        return session.checks()

    @app.post("/api/gallery")
    def gallery(asked: Gallery) -> dict[str, Any]:
        return session.gallery(asked.name, asked.shown, more=asked.more, own=asked.own)

    # FastAPI would take seconds to check the many values of these two replies.
    @app.get("/api/map")
    def map_contents() -> Response:
        return JSONResponse(session.atlas.contents())

    @app.get("/api/map/classes")
    def map_classes() -> Response:
        return JSONResponse(session.map_classes())

    @app.get("/api/map/{when}/{zoom}/{x}/{y}.webp")
    def map_tile(when: When, zoom: Annotated[int, Part(ge=0, le=30)], x: int, y: int) -> Response:
        tile = session.atlas.tile(when, zoom, x, y)
        return Response(tile, media_type="image/webp", headers=CACHED)

    @app.post("/api/results")
    def save() -> dict[str, Any]:
        session.results.save()
        return session.results.state()

    @app.get("/api/results/{name}")
    def result(name: str) -> Response:
        if not (file := session.results.files().get(name)):
            raise HTTPException(404, "There is no such result.")
        return FileResponse(file, filename=name)

    # Windows' registry can give these other types, which a browser then refuses to run or apply.
    for suffix, kind in PAGE_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/shared", StaticFiles(packages=[("fsl.reports", "templates")]))
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


def run_review(
    photos: Path,
    folder: Path | None,
    open_survey: Callable[[Path], BaseSurvey],
    host: str,
    port: int,
    browser: bool,
    *,
    cover: bool = False,
) -> None:
    """Serve until Ctrl-C. `open_survey` takes the review folder."""
    if host in {"", "0.0.0.0"}:
        raise InputError("--host: give the one address at which the page is to be opened.")
    listener, paths = listen(port, "--port", host), list_files(photos)
    folder = folder or default_folder(photos, paths, "cover" if cover else "review")
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"Another `fsl review` is writing to {folder}. Use its page.") from error
    kind = CoverSession if cover else Session
    with lock, (session := kind(open_survey(folder))).refitter.running():
        address = "http://{}:{}".format(*listener.getsockname())
        labels = session.results.folder.label_file
        print(f"Review at {address}. Labels go to {labels}; Ctrl-C stops.", flush=True)
        if browser:
            webbrowser.open(address)
        serve(create_app(session), listener)
