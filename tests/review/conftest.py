import threading
from contextlib import ExitStack

import pytest
import uvicorn
from playwright.sync_api import expect

from fsl import CoverSurvey, Survey
from fsl.core.loopback import SameOriginOnly, listen
from fsl.review.cover_session import CoverSession
from fsl.review.server import create_app
from fsl.review.session import Session
from tests.helpers import wait_until

expect.set_options(timeout=60_000)


class Review:
    """The real server and a browser on it. A thread starts seconds sooner than `fsl review`."""

    def __init__(self, page, folder):
        self.page, self.folder, self.port, self._running = page, folder, 0, ExitStack()

    def start(self, photos, labels=None, cover=False, **options):
        """After `stop`, it comes back on the same port, and the page is left as it is."""
        survey, session = (CoverSurvey, CoverSession) if cover else (Survey, Session)
        self.survey = survey(photos, labels, encode=False, **{"folder": self.folder} | options)
        self.session, listener = session(self.survey), listen(self.port, "--port")
        self.port = listener.getsockname()[1]
        app = SameOriginOnly(create_app(self.session), self.port)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        self._running.enter_context(self.session.refitter.running())
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(setattr, server, "should_exit", True)
        wait_until(lambda: server.started and self.survey.index.complete)
        (refitter := self.session.refitter).wake()
        wait_until(lambda: refitter.failure or not refitter.busy)
        assert not refitter.failure

    def stop(self):
        self._running.close()

    def open(self, photos, labels=None, **options):
        self.stop()
        self.start(photos, labels, **options)
        self.page.goto(f"http://127.0.0.1:{self.port}")
        expect(self.page.locator("#progress")).to_contain_text("labelled")
        return self.page

    def on_show(self):
        expect(self.page.locator("#photo")).to_be_visible()
        return self.page.get_attribute("#photo", "data-id")

    def settle(self):
        """Wait until the page has carried out all that it was told to do."""
        self.page.evaluate(
            "import('./app.js').then(({ act }) => act(() => {}, { background: true }))"
        )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def labels(self):
        self.settle()
        return {key: one.label for key, one in self.survey.record.labels.items()}

    def expect_classes(self, *names):
        expect(self.page.locator(".choice .name")).to_have_text(list(names))


@pytest.fixture
def review(page, tmp_path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield (review := Review(page, tmp_path / "review"))
    review.stop()
    assert not errors
