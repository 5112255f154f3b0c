import pytest

from tests.dashboard.client import Dashboard
from tests.support.cli import Skfiy, temporary_home


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    with temporary_home() as home:
        yield Dashboard(Skfiy(home, tmp_path_factory.mktemp("operator")))


@pytest.fixture
def dashboard(served):
    """The dashboard has its own home, so that the `skfiy` fixture can act as the user's browser."""
    yield served
    served.skfiy("end --all")
    (served.skfiy.home / "policy.toml").unlink(missing_ok=True)
