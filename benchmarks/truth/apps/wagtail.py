"""Wagtail's admin: Django's forms, with Stimulus and React. The witness is its SQLite file."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import from_pypi, server
from benchmarks.truth.tour import (
    FORM,
    NEW_PAGE,
    REQUEST,
    App,
    At,
    Move,
    Site,
    Task,
    Write,
    WriteFault,
    click,
    fill,
    press,
    select,
    sql,
)
from tests.support.site import free_port

USERNAME, PASSWORD = "keeper", "garden-gate"
# The first two would use the network, and the third lays a notice over the dashboard.
SETTINGS = """\
WAGTAIL_ENABLE_UPDATE_CHECK = False
WAGTAIL_GRAVATAR_PROVIDER_URL = None
WAGTAIL_ENABLE_WHATS_NEW_BANNER = False
WAGTAILADMIN_BASE_URL = "http://127.0.0.1:{port}"
"""
# The pages get the ids 4 to 8.
CONTENT = f"""\
from django.contrib.auth.models import User
from django.core.management import call_command
from home.models import HomePage

call_command("migrate")
user = User.objects.create_superuser({USERNAME!r}, "keeper@example.com", {PASSWORD!r})
home = HomePage.objects.get()
for title in ("Beans", "Compost", "Kale", "Leeks", "Seeds"):
    home.add_child(instance=HomePage(title=title, owner=user)).save_revision(user).publish()
"""


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs, port = from_pypi("wagtail", "wagtail==8.1.1", "django==5.2.20"), free_port()
    manage = [str(programs / "python"), "manage.py"]
    start = [str(programs / "wagtail"), "start", "garden", "."]
    subprocess.run(start, cwd=folder, check=True, capture_output=True)
    (folder / "garden" / "settings" / "local.py").write_text(SETTINGS.format(port=port))
    subprocess.run([*manage, "shell", "-c", CONTENT], cwd=folder, check=True, capture_output=True)
    with server([*manage, "runserver", "--noreload", f"127.0.0.1:{port}"], port, folder) as url:
        yield Site(url, folder / "db.sqlite3", USERNAME, PASSWORD)


def editor(page: int) -> Callable[[Site], str]:
    """The session that a broken trial left would count as another window with unsaved changes."""

    def start(site: Site) -> str:
        sql("delete from wagtailadmin_editingsession")(site)
        return f"/admin/pages/{page}/edit/"

    return start


def pages(column: str) -> Callable[[Site], object]:
    return sql(f"select {column} from wagtailcore_page order by id")


def post(path: str, faults: Sequence[WriteFault] = REQUEST) -> Write:
    """The editor also posts to say that it is still open, and those get through."""
    return Write(rf"^POST \S*/admin/{path}", faults)


PANEL, DIALOG = "[data-side-panel-toggle]", ".w-dialog__title,.modal h1"
MENU, ROWS = ".tippy-content", "table.listing .title-wrapper"
# The editor saves no edit of its first two seconds. Nothing shows their end, so this times out.
SETTLED = Move("check", None, None, None, {"expect": "text=No such text", "timeout": 3})
SIGN_IN = Task(
    "Sign in",
    "/admin/",
    [
        fill("Username", USERNAME),
        fill("Password", PASSWORD, None),
        click("Sign in", NEW_PAGE, role="button"),
    ],
)
TASKS = [
    Task(
        "Retitle a page",
        editor(4),
        [
            SETTLED,
            # The editor saves it unasked.
            fill(At("#id_title"), "Broad beans", pages("draft_title"), write=post("pages/4/edit/")),
        ],
    ),
    Task(
        "Publish a page",
        editor(5),
        [
            click("Promote", "[role=tab]", role="tab"),
            click("More actions", MENU),
            click(
                "Publish",
                pages("live_revision_id"),
                role="button",
                write=post("pages/5/edit/", FORM),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Lock a page",
        editor(7),
        [
            # The browser keeps the open panel, so another is opened first.
            click("Toggle checks", None),
            click("Toggle status", PANEL),
            click(
                At("[data-side-panel=status] .switch"),
                pages("locked"),
                write=post("pages/7/lock/", FORM),
            ),
        ],
    ),
    Task(
        "Make a page private",
        "/admin/pages/6/",
        [
            click("Toggle status", None),
            click("Change privacy", DIALOG, role="button"),
            click("Private, accessible to any logged-in users", "[type=radio]", role="radio"),
            click(
                "Save",
                sql("select * from wagtailcore_pageviewrestriction"),
                role="button",
                write=post("pages/6/privacy/"),
            ),
        ],
    ),
    Task(
        "Reorder the pages",
        "/admin/pages/3/?ordering=ord",
        [
            press("ArrowDown", ROWS, "Drag Item 1 of 5"),
            press("Enter", pages("path"), write=post(r"pages/\d+/set_position/")),
        ],
    ),
    Task(
        "Add a redirect",
        "/admin/redirects/add/",
        [
            fill("Redirect from", "/cabbage"),
            select("From site", "localhost [default]", "select"),
            click("Choose a page", DIALOG),
            click("Home", ".chooser", role="link"),
            click(
                "Create",
                sql("select * from wagtailredirects_redirect"),
                role="button",
                write=post("redirects/add/", FORM),
            ),
        ],
    ),
    Task(
        "Delete a page",
        "/admin/pages/3/",
        [
            click("More options for 'Seeds'", MENU),
            click(At(".tippy-content a[href*='/delete/']"), NEW_PAGE, gate="requested"),
            click(
                "Yes, delete it",
                pages("id"),
                write=post("pages/8/delete/", FORM),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Look around",
        "/admin/pages/3/",
        [
            click("Select all", "table [type=checkbox]", role="checkbox"),
            fill("Search term", "Kale", ROWS),
            click("Show filters", MENU),
            click("Reports", ".sidebar-sub-menu-panel", role="button"),
            click("Site history", NEW_PAGE, role="link"),
        ],
    ),
]
APP = App(serve, TASKS, SIGN_IN)
