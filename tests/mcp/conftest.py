import pytest

from skfiy.testing.demo import serve


@pytest.fixture
def app():
    with serve() as app:
        yield app
