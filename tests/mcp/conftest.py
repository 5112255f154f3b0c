import pytest

from skfiy.testing.demo.app import serve


@pytest.fixture
def app():
    with serve() as app:
        yield app
