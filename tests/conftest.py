import pytest
from hypothesis import HealthCheck, settings

from madstream.models import Moderator
from tests.certificates import Certificates
from tests.processes import Stack
from tests.topics import Pipeline

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def moderator():
    return Moderator.load()


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Real Kafka and real Triton, with no agent."""
    with Stack(tmp_path_factory.mktemp("home"), "--no-agent") as running:
        yield running


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def pipeline(stack, tmp_path):
    """Fresh topics and a fresh group on the shared stack."""
    with Pipeline(stack, tmp_path) as fresh:
        yield fresh
