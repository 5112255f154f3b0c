import pytest

from tests.apps import django_admin, jupyter_lab, react_mui
from tests.apps.tally import Tally


def drive(app, skfiy):
    tally = Tally()
    with app.prepare(skfiy.directory) as prepared:
        run = app.flow(skfiy, prepared, tally)
    assert not tally.faults, "\n\n".join(map(repr, tally.faults))
    assert skfiy("audit", run.directory).exit_code == 0
    return run


@pytest.mark.long
def test_django_admin(skfiy):
    run = drive(django_admin, skfiy)
    stored = [file.read_bytes() for file in run.directory.rglob("*") if file.is_file()]
    assert stored
    assert not any(django_admin.PASSWORD.encode() in content for content in stored)


@pytest.mark.long
def test_jupyter_lab(skfiy):
    drive(jupyter_lab, skfiy)


@pytest.mark.long
def test_react_with_mui(skfiy):
    drive(react_mui, skfiy)
