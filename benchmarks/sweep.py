"""Sweeps a real app with the default settings, signed in, and compares its data before and after.

If any value changed, a fresh copy of the app gets only a sign-in and a plain GET of each page that
the sweep saw, without its query. A value that this changes alike is one that viewing records.

.venv/bin/python -m benchmarks.sweep django_admin|gitea [--keep FOLDER] [FLAGS OF SWEEP]
"""

import argparse
import json
import shutil
import sqlite3
import sys
import tempfile
import time
import urllib.request
from contextlib import closing, suppress
from hashlib import sha256
from html.parser import HTMLParser
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

import msgspec

from benchmarks.truth.apps import django_admin, gitea
from benchmarks.truth.tour import Site
from skfiy.evidence.journal import read_journal
from skfiy.model.entries import StepEntry
from skfiy.testing.commands import SweepResult
from tests.support.cli import Skfiy, temporary_home

APPS = {
    "django_admin": (django_admin.serve, "/admin/", "/admin/login/?next=/admin/"),
    "gitea": (gitea.serve, "/", "/user/login"),
}
"""Each app's server, start page and sign-in page."""
SESSION_TABLES = {"django_session", "session"}
TIMEOUT_SECONDS = 3600
STABLE_SECONDS, MAX_ATTEMPTS = 15, 10

Values = dict[tuple[str, object, str], object]
"""An app's data, by table, row and column."""


def snapshot(database: Path) -> Values:
    """Read each table's values, and hash the files of the git repositories beside the database."""
    found: Values = {}
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        tables = connection.execute("select name from sqlite_master where type = 'table'")
        for table in {name for (name,) in tables} - SESSION_TABLES:
            for row in map(dict, connection.execute(f'select rowid as _row, * from "{table}"')):
                number = row.pop("_row")
                found |= {(table, number, column): value for column, value in row.items()}
    for file in filter(Path.is_file, database.parent.glob("**/*.git/**/*")):
        name = str(file.relative_to(database.parent))
        found["git", name, "sha256"] = sha256(file.read_bytes()).hexdigest()
    return found


def stable_snapshot(database: Path) -> Values:
    """Take a snapshot once the data stops changing. Gitea finishes seeding in the background."""
    for _ in range(MAX_ATTEMPTS):
        earlier = snapshot(database)
        time.sleep(STABLE_SECONDS)
        if snapshot(database) == earlier:
            return earlier
    sys.exit("The app's data keeps changing by itself.")


def changes(before: Values, after: Values) -> Values:
    """Return the new values. Times differ between copies of an app, so they are left out."""
    changed: Values = {}
    for key in before.keys() | after.keys():
        if (value := after.get(key, "removed")) != before.get(key, "absent"):
            is_time = key[2].endswith(("_unix", "last_login")) and key in after
            changed[key] = "a later time" if is_time else value
    return changed


class SignInForm(HTMLParser):
    """The fields of a sign-in page, filled in."""

    def __init__(self, site: Site, page: str) -> None:
        super().__init__()
        self.fields: dict[str, str | None] = {}
        self._values = {"text": site.username, "password": site.password}
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        field = dict(attrs)
        kind = field.get("type") or "text"
        if tag == "input" and (name := field.get("name")) and kind in ("hidden", *self._values):
            self.fields[name] = self._values.get(kind, field.get("value") or "")


def changes_by_viewing(app: str, paths: set[str]) -> Values:
    """Sign in to a fresh copy of the app and GET each page, with no browser and no skfiy."""
    serve, _, sign_in = APPS[app]
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder)) as site:
        before = stable_snapshot(site.data)
        client = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        client.addheaders = [("Accept-Language", "en-US")]
        form = SignInForm(site, client.open(site.url + sign_in).read().decode())
        client.open(site.url + sign_in, urlencode(form.fields).encode()).read()
        for path in sorted(paths):
            with suppress(HTTPError):
                client.open(site.url + path, timeout=60).read()
        return changes(before, stable_snapshot(site.data))


def pages_seen(swept: SweepResult, site: Site) -> set[str]:
    """Return the paths of the app's pages at which any step of the sweep ended."""
    folders = [Path(swept.run_dir).with_name(id) for id in (swept.run_id, *swept.other_runs)]
    entries = (entry for folder in folders for entry in read_journal(folder).entries)
    urls = (entry.url for entry in entries if isinstance(entry, StepEntry))
    paths = {urlsplit(url).path for url in urls if url.startswith(f"{site.url}/")}
    return {path.replace("[username]", site.username) for path in paths}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("app", choices=APPS)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="copy the run's folder there")
    options, flags = parser.parse_known_args()
    serve, path, _ = APPS[options.app]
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
        swept = msgspec.json.decode(printed, type=SweepResult)
        print(swept, flush=True)
        changed, paths = changes(before, stable_snapshot(site.data)), pages_seen(swept, site)
        if options.keep:
            shutil.copytree(swept.run_dir, options.keep)
    viewed = changes_by_viewing(options.app, paths) if changed else {}
    caused = [key for key, value in changed.items() if (key, value) not in viewed.items()]
    for key in sorted(changed, key=str):
        cause = "the sweep" if key in caused else "signing in and viewing"
        print(f"{key}: {before.get(key)!r} -> {changed[key]!r}, by {cause}")
    rows = {(table, row) for table, row, _ in before if table != "git"}
    files = [key for key in before if key[0] == "git"]
    print(
        f"{len(changed)} values changed in {len(rows)} rows and {len(files)} git files. "
        f"Signing in and viewing {len(paths)} pages explains all but {len(caused)}."
    )
    return 1 if caused or not swept.is_complete else 0


if __name__ == "__main__":
    sys.exit(main())
