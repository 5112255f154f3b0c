"""Django admin, whose pages the server draws. Nothing in it moves by itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import server
from benchmarks.truth.tour import (
    FORM,
    NEW_PAGE,
    App,
    At,
    Move,
    Site,
    Task,
    Write,
    click,
    fill,
    press,
    scroll,
    select,
    sql,
    type_in,
)
from tests.apps.django_admin import MANAGE, PASSWORD, USERNAME, prepare
from tests.support.site import free_port

ADD_USERS = """
with recursive numbers(n) as (select 100 union select n + 1 from numbers where n < 219)
insert into auth_user (password, is_superuser, username, first_name, last_name, email, is_staff,
    is_active, date_joined)
select '!', 0, 'user' || n, '', '', '', n % 2, 1, '2020-01-01' from numbers
"""


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    port = free_port()
    command = [*MANAGE, "runserver", "--noreload", f"127.0.0.1:{port}"]
    with prepare(folder) as database, server(command, port, folder) as url:
        database.column(ADD_USERS)
        yield Site(url, database.path, USERNAME, PASSWORD)


CHOSEN = "#id_user_permissions_to option"
POST = Write("^POST ", FORM)
GROUPS = sql("select name from auth_group")
USERS = sql("select username, first_name, is_active from auth_user")
SESSIONS = sql("select session_key from django_session")


def group(page: str) -> Callable[[Site], str]:
    def start(site: Site) -> str:
        sql("replace into auth_group values (90, 'Weeders')")(site)
        return f"/admin/auth/group/90/{page}/"

    return start


SIGN_IN = Task(
    "sign in",
    "/admin/",
    [fill("Username", USERNAME), fill("Password", PASSWORD), click("Log in", SESSIONS, write=POST)],
)
LIST = [
    click("Users", NEW_PAGE, role="link"),
    click(At("#toggle-nav-sidebar"), "#toggle-nav-sidebar,#nav-sidebar"),
    press("Enter", "#toggle-nav-sidebar,#nav-sidebar", "Toggle navigation"),
    type_in("Filter navigation items", "gro"),
    click(At(".theme-toggle"), "[data-theme=auto] .theme-toggle"),
    click("Select all objects on this page for an action", ".action-select"),
    click(At(".action-select"), ".action-select"),
    select("Action", "Delete selected users", "select", gate="requested"),
    scroll(None, 400, "html"),
    click("2", NEW_PAGE, role="link"),
    click("Show all", NEW_PAGE),
    click("Email address", NEW_PAGE, role="link"),
    click("Show counts", NEW_PAGE),
    click(At("#changelist-filter li:nth-child(2) a"), NEW_PAGE),
    click("By staff status", "#changelist-filter details[open]"),
    fill("Search", "user101"),
    press("Enter", NEW_PAGE),
    click("user101", NEW_PAGE, role="link"),
]
EDIT = [
    fill("First name", "Ada"),
    type_in("Last name", "Byron"),
    click("Active", "#id_is_active", role="checkbox"),
    press("Space", "#id_is_superuser", "Superuser status"),
    click("Choose all user permissions", CHOSEN),
    click("Remove all user permissions", CHOSEN, gate="requested"),
    scroll(None, 2000, "html"),
    click(At(".field-last_login .datetimeshortcuts a"), "#id_last_login_0"),
    click(At("#clocklink0"), ".clockbox"),
    click("Noon", "#id_last_login_1"),
    click(At("#calendarlink1"), ".calendarbox"),
    click(At("#calendarbox1 .calendarnav-next"), ".calendarbox"),
    click(At("#calendarbox1 tr:nth-child(4) a"), "#id_date_joined_0"),
    click("Save and continue editing", USERS),
    click("History", NEW_PAGE),
    click("Home", NEW_PAGE),
    click("Groups", NEW_PAGE, role="link"),
    click("Add group", NEW_PAGE),
    # Its result is the form's complaint about the empty name.
    click("Save and add another", NEW_PAGE),
    # The browser itself selects it on the press, which no listener can be kept from.
    click(At("#id_permissions_from option"), None),
    Move("double_click", At("#id_permissions_from option"), "#id_permissions_to option"),
]
TASKS = [
    Task("list", "/admin/", LIST),
    Task("edit", "/admin/auth/user/3/change/", EDIT),
    Task(
        "add a group",
        "/admin/auth/group/add/",
        [fill("Name", "Gardeners"), click("Save", GROUPS, write=POST)],
    ),
    Task(
        "rename a group",
        group("change"),
        [fill("Name", "Pruners"), press("Enter", GROUPS, write=POST)],
    ),
    Task(
        "deactivate a user",
        "/admin/auth/user/5/change/",
        [
            click("Active", "#id_is_active", role="checkbox"),
            click("Save and continue editing", USERS, write=POST),
        ],
    ),
    Task(
        "delete a group",
        group("change"),
        [
            click("Delete", NEW_PAGE, role="link", gate="created"),
            click("Yes, I’m sure", GROUPS, write=POST, gate="created"),
        ],
    ),
    Task("sign out", "/admin/", [click("Log out", SESSIONS, write=POST)]),
]
APP = App(serve, TASKS, SIGN_IN)
