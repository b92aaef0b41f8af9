import gc

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from benchmarks.rig import fragile_repository, triton_part
from madstream.models import Moderator
from madstream.ops.local.processes import free_port
from tests.support.certificates import Certificates
from tests.support.pages import find
from tests.support.processes import needs_program, wait_for
from tests.support.shared_stack import shared_stack
from tests.support.sites import REVIEW, SCORE, Site
from tests.support.topics import Pipeline

gc.set_threshold(50_000)  # each full collection walks all of torch and transformers
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# They start first and in this order, so that no long file is left to run alone at the end.
LONG_FILES = ["delivery", "poison", "rollouts", "tutorial", "security", "install", "train", "agent"]
LONG_FILES += [
    "page_decisions",
    "positions",
    "refresh",
    "up",
    "page",
    "platforms",
    "cluster",
    "experiments",
]
LONG_FILES += [
    "trainer",
    "dead_letters",
    "new_category",
    "routes",
    "faust_app",
    "repository",
    "api",
]
SLOW_FIXTURES = {"stack", "fragile", "cluster", "browser", "environment"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def moderator():
    return Moderator.load()


@pytest.fixture(scope="session")
def stack(tmp_path_factory, worker_id):
    """Real Kafka and real Triton, with no agent. Other tests use them at the same time."""
    own = tmp_path_factory.getbasetemp()
    with shared_stack(own if worker_id == "master" else own.parent) as running:
        yield running


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def pipeline(stack, tmp_path):
    """Fresh topics and a fresh group on the shared stack."""
    with Pipeline(stack, tmp_path) as fresh:
        yield fresh


@pytest.fixture(scope="session")
def site(stack, tmp_path_factory):
    """The review page with an agent behind it. It samples every post near the threshold."""
    with Pipeline(stack, tmp_path_factory.mktemp("site"), always_flag=["free crypto"]) as shared:
        shared.agent()
        with Site(shared, "--sample-percent", 100) as running:
            wait_for(lambda: not running.view()["trouble"])
            yield running.wait_for_triton()


@pytest.fixture(scope="session")
def guarded(site):
    """A second page on the same topics, which needs tokens."""
    tokens = {"MADSTREAM_SCORE_TOKENS": SCORE, "MADSTREAM_REVIEW_TOKENS": f"Zoë:{REVIEW}"}
    with Site(site.pipeline, "--web-names", "mod.example.org", **tokens) as running:
        yield running.wait_for_triton()


@pytest.fixture
def fragile(tmp_path):
    """A Triton of the test's own, not yet started."""
    port = free_port()
    triton = triton_part(tmp_path / "triton", fragile_repository(tmp_path / "repository"), port, 1)
    triton.address, triton.repository = f"127.0.0.1:{port}", tmp_path / "repository"
    yield triton
    triton.stop()


@pytest.fixture(scope="module")
def browser():
    chromium = needs_program("chromium-headless-shell")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--disable-quic", "--disable-gpu", "--disable-software-rasterizer"],
        )


@pytest.fixture
def visit(browser, site):
    """Open the page in a browser of its own. No page may fail, or call any other server."""
    contexts, faults = [], []

    def open_page(search=None, reviewer=None, url=site.url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda one: "//127.0.0.1:" in one.url or faults.append(one.url))
        page.goto(url)
        if reviewer:
            page.get_by_label("Your name").click()
            page.keyboard.type(reviewer, delay=5)
            page.keyboard.press("Enter")
        if search:
            find(page, search)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
