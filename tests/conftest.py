import os
import shutil
import signal

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

# Two workers share two cores, and a test never touches the user's own servers.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["FSL_DEVICE"] = "cpu"
for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL", "FSL_STUDY_URL", "FSL_MIRROR"):
    os.environ.pop(name, None)
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

from tests.helpers import CLASSES, fsl, write_scenes  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def common(tmp_path_factory):
    """A folder that all workers share. It holds the feature cache."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    os.environ["FSL_CACHE"] = str(folder / "cache")
    return folder


@pytest.fixture(scope="session")
def once(common):
    """Builds a folder once for all workers."""

    def build(name, fill):
        with FileLock(common / f"{name}.lock"):
            if not (done := common / f"{name}.done").exists():
                shutil.rmtree(common / name, ignore_errors=True)
                fill(common / name)
                done.touch()
        return common / name

    return build


@pytest.fixture(scope="session")
def labelled(once):
    return once("labelled", lambda folder: write_scenes(folder, CLASSES, range(5), zoom=True))


@pytest.fixture(scope="session")
def survey_photos(once):
    return once("survey", lambda folder: write_scenes(folder, CLASSES, range(100, 120), zoom=True))


@pytest.fixture(scope="session")
def model_folder(once, labelled, survey_photos):
    return once("model", lambda out: fsl("fit", labelled, "-o", out, "--unlabelled", survey_photos))


@pytest.fixture(scope="session")
def model(model_folder):
    from fsl import Classifier

    return Classifier.load(model_folder)


@pytest.fixture(scope="session")
def finished_project(once):
    """A project that has run the tiny recipe on its own photos. Copy it to change it."""

    def fill(folder):
        photos = write_scenes(folder.with_name("project-photos"), CLASSES, range(21), zoom=True)
        fsl("init", folder)
        done = fsl("run", "--images", photos, "--recipe", "tiny", cwd=folder)
        folder.with_name("first-run.txt").write_text(done.stdout + done.stderr)

    return once("project", fill)


@pytest.fixture
def project(finished_project, tmp_path):
    return shutil.copytree(finished_project, tmp_path / "copied project")


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH, or named by CHROMIUM")
    # The pages under test are local, and must work with no other host in reach.
    local_only = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=local_only)
        yield browser.new_page(viewport={"width": 1366, "height": 768})
        browser.close()
