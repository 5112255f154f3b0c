"""Sweeps a real app with the default settings, signed in, and compares its data before and after.

.venv/bin/python -m benchmarks.sweep django_admin|gitea [--keep FOLDER] [FLAGS OF SWEEP]
"""

import argparse
import json
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import msgspec

from benchmarks.truth.apps import django_admin, gitea
from skfiy.testing.commands import SweepResult
from tests.support.cli import Skfiy, temporary_home

APPS = {"django_admin": (django_admin.serve, "/admin/"), "gitea": (gitea.serve, "/")}
CHANGED_BY_SIGN_IN = {
    "django_session": None,
    "auth_user": {"last_login"},
    "user": {"last_login_unix", "updated_unix", "language"},
    "session": None,
}
"""The columns that signing in changes, by table. None stands for the whole table."""
TIMEOUT_SECONDS = 3600
STABLE_SECONDS, MAX_ATTEMPTS = 15, 10

Rows = dict[str, set[str]]


def snapshot(database: Path) -> Rows:
    """Read each table's rows, and hash the files of the git repositories beside the database."""
    found: Rows = {}
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        for (table,) in connection.execute(
            "select name from sqlite_master where type = 'table'"
        ).fetchall():
            if (ignored := CHANGED_BY_SIGN_IN.get(table, set())) is not None:
                rows = map(dict, connection.execute(f'select * from "{table}"'))
                found[table] = {str({k: v for k, v in r.items() if k not in ignored}) for r in rows}
    files = (each for each in database.parent.glob("**/*.git/**/*") if each.is_file())
    found["git files"] = {f"{each.name} {sha256(each.read_bytes()).hexdigest()}" for each in files}
    return found


def stable_snapshot(database: Path) -> Rows:
    """Take a snapshot once the data stops changing. Gitea finishes seeding in the background."""
    for _ in range(MAX_ATTEMPTS):
        earlier = snapshot(database)
        time.sleep(STABLE_SECONDS)
        if snapshot(database) == earlier:
            return earlier
    sys.exit("The app's data keeps changing by itself.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("app", choices=APPS)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="copy the run's folder there")
    options, flags = parser.parse_known_args()
    serve, path = APPS[options.app]
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder)) as site,
        temporary_home() as home,
    ):
        before = stable_snapshot(site.data)
        credentials = {"SKFIY_USERNAME": site.username, "SKFIY_PASSWORD": site.password}
        skfiy = Skfiy(home, folder, credentials)
        with skfiy.start("sweep", site.url + path, "--json", *flags) as sweep:
            printed = sweep.communicate(timeout=TIMEOUT_SECONDS)[0]
        if "error" in json.loads(printed):
            sys.exit(printed)
        swept, after = msgspec.json.decode(printed, type=SweepResult), snapshot(site.data)
        if options.keep:
            shutil.copytree(swept.run_dir, options.keep)
    print(swept)
    differences = [
        f"{sign} {table}: {row}"
        for table in before
        for sign, rows in (("-", before[table] - after[table]), ("+", after[table] - before[table]))
        for row in sorted(rows)
    ]
    files = len(before.pop("git files"))
    total = f"{sum(map(len, before.values()))} rows in {len(before)} tables, and {files} git files"
    print(*differences, f"{len(differences)} differences in {total}", sep="\n")
    return 1 if differences or swept.cut_short else 0


if __name__ == "__main__":
    sys.exit(main())
