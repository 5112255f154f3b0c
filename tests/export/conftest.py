from types import SimpleNamespace

import pytest

from tests.export import shop
from tests.support.cli import Skfiy
from tests.support.site import Site


@pytest.fixture(scope="session")
def recorded_shop(shared_home, tmp_path_factory):
    with Site() as site:
        shop.serve(site)
        run = shop.record(Skfiy(shared_home, tmp_path_factory.mktemp("shop")), site)
        yield SimpleNamespace(site=site, id=run.id, directory=run.directory)


@pytest.fixture
def recorded(recorded_shop):
    """Returns a recorded run of the shop, with the shop repaired and its request log empty."""
    recorded_shop.site.pages["/"] = shop.PAGE
    recorded_shop.site.requests.clear()
    return recorded_shop
