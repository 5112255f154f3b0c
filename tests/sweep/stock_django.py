"""Sweeps Django admin with nothing planted in it, and checks that its database has lost nothing.

.venv/bin/python -m tests.sweep.stock_django
"""

import shlex
import sys
import tempfile
from pathlib import Path

from tests.apps import django_admin
from tests.support.cli import Skfiy, temporary_home
from tests.support.site import free_port

CREDENTIALS = {"SKFIY_USERNAME": django_admin.USERNAME, "SKFIY_PASSWORD": django_admin.PASSWORD}
ROWS = "select 'group ' || id from auth_group union select 'user ' || id from auth_user"


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        django_admin.prepare(Path(folder)) as database,
        temporary_home() as home,
    ):
        database.column("insert into auth_group (name) values ('Gardeners'), ('Cooks')")
        before, address = set(database.column(ROWS)), f"127.0.0.1:{free_port()}"
        launch = shlex.join([*django_admin.MANAGE, "runserver", "--noreload", address])
        skfiy = Skfiy(home, folder, CREDENTIALS | {"UNBROKEN": "1"})
        with skfiy.start(
            "sweep", f"http://{address}/admin/", "--launch", launch, "--writes"
        ) as sweep:
            told = sweep.communicate(timeout=900)[0]
        lost = before - set(database.column(ROWS))
    print(f"{told}Rows lost: {len(lost)} of {len(before)}")
    return int(bool(lost) or "dead_control" in told or " controls on " not in told)


if __name__ == "__main__":
    sys.exit(main())
