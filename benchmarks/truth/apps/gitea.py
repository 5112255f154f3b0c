"""Gitea (pages from the server, with Fomantic, htmx, Vue and Monaco). A shared worker listens for
notifications on every page."""

import json
import os
import subprocess
import urllib.request
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.truth.apps.serving import from_conda_forge, server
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
    select,
    sql,
    type_in,
    wait_for,
)
from tests.support.site import free_port

USERNAME, PASSWORD = "keeper", "c0rrect-horse-battery"
REPOSITORY = f"/{USERNAME}/garden"
SETTINGS = """
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""


def api(site: Site, path: str, body: object = None, method: str | None = None) -> Any:
    headers = {
        "Authorization": f"Basic {b64encode(f'{USERNAME}:{PASSWORD}'.encode()).decode()}",
        "Content-Type": "application/json",
    }
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"{site.url}/api/v1{path}", data, headers, method=method)
    with urllib.request.urlopen(request, timeout=120) as answer:
        return json.loads(answer.read() or "null")


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    port, settings = free_port(), folder / "app.ini"
    settings.write_text(SETTINGS.format(port=port, folder=folder))
    program = from_conda_forge("gitea", "gitea=1.25.5") / "gitea"
    gitea: list[str | Path] = [program, "--work-path", folder, "--config", settings]
    env = {"HOME": str(folder), "PATH": f"{program.parent}:{os.environ['PATH']}"}
    user = ["--username", USERNAME, "--password", PASSWORD, "--email", "keeper@example.test"]
    for arguments in (["migrate"], ["admin", "user", "create", "--admin", *user]):
        subprocess.run([*gitea, *arguments], env=env, check=True, stdout=subprocess.DEVNULL)
    with server([*gitea, "web"], port, folder, env) as url:
        site = Site(url, folder / "gitea.db", USERNAME, PASSWORD)
        _seed(site)
        yield site


def _seed(site: Site) -> None:
    repository = f"/repos{REPOSITORY}"
    api(site, "/user/repos", {"name": "garden", "auto_init": True})
    for name in ("weeder", "pruner"):
        account = {"username": name, "email": f"{name}@example.test", "password": PASSWORD}
        api(site, "/admin/users", account)
        api(site, f"{repository}/collaborators/{name}", {"permission": "write"}, "PUT")
    for name in ("pests", "soil", "water"):
        api(site, f"{repository}/labels", {"name": name, "color": "#2a7a4b"})
    for title in ("Spring", "Autumn"):
        api(site, f"{repository}/milestones", {"title": title})
    api(site, f"{repository}/branches", {"new_branch_name": "winter"})
    api(site, f"{repository}/issues", {"title": "Slugs in the lettuce", "body": "- [ ] Set traps"})


def new_issue(site: Site) -> str:
    issue = {"title": "Aphids on the roses", "body": "- [ ] Buy soap"}
    return f"{REPOSITORY}/issues/{api(site, f'/repos{REPOSITORY}/issues', issue)['number']}"


def readme(site: Site) -> object:
    return api(site, f"/repos{REPOSITORY}/contents/README.md")["content"]


def post(path: str) -> Write:
    return Write(rf"^POST \S*{path}")


def form(path: str) -> Write:
    return Write(rf"^POST \S*{path}", FORM)


def unless_lost(path: str) -> Write:
    """For a move that shows all of its own result before it writes."""
    return Write(rf"^POST \S*{path}", [*FORM, "throws"])


def close_list(table: str, path: str) -> Move:
    """A list of several choices writes as it closes, and closing it is a result of this click."""
    return click(At("h1"), sql(f"select * from {table}"), "press", write=unless_lost(path))


def searchable(field: str) -> At:
    return At(f".dropdown:has(> [name={field}])")


ISSUES = sql("select name, content, is_closed, milestone_id from issue")
COMMENTS = sql("select content from comment where type = 0")
LABELS = sql("select name from label")
REPOSITORIES = sql("select name, description from repository")
TICKED = ".issue-sidebar-combo:has(.item.checked:not(.clear-selection))"
OPEN_LIST, DIALOG = ".dropdown .menu .item", ".ui.modal"
SIGN_IN = Task(
    "sign in",
    "/user/login",
    [
        fill("Username or Email Address", USERNAME),
        fill("Password", PASSWORD),
        # Its sessions are not in the database.
        click("Sign In", "#navbar .avatar:is(img)", role="button"),
    ],
)
TASKS = [
    Task(
        "browse",
        REPOSITORY,
        [
            click("Code", ".clone-panel-popup", role="button"),
            click(At(".repo-description"), ".clone-panel-popup", "press"),
            click(At(".branch-dropdown-button"), OPEN_LIST),
            click("winter", NEW_PAGE),
            click("1 Commit", NEW_PAGE),
            click(At(".overflow-menu-items a[href$='/issues']"), NEW_PAGE),
            click(At(".issue-checkbox"), ".issue-checkbox"),
            click("Slugs in the lettuce", NEW_PAGE),
            click("Add bold text", "textarea"),
            click("Preview", ".ui.tab.active textarea"),
            click("Lock conversation", DIALOG),
            press("Escape", DIALOG),
        ],
    ),
    Task(
        "create a repository",
        "/repo/create",
        [
            fill("Repository Name", "orchard"),
            click("Make repository private", "[name=private]"),
            select(searchable("license"), "MIT", searchable("license") + " > .text", "press"),
            select(searchable("gitignores"), "Python", ".dropdown > .label", "press"),
            select(searchable("gitignores"), "Rust", ".dropdown > .label", None),
            click("Create Repository", REPOSITORIES, write=form("/repo/create")),
        ],
    ),
    Task(
        "create an issue",
        f"{REPOSITORY}/issues/new",
        [
            fill("Title", "Mend the fence"),
            type_in("Leave a comment", "Before the frost"),
            select("Labels", "soil", TICKED, "press", role="combobox"),
            select("Assignees", "weeder", TICKED, None, role="combobox"),
            # A list that is still open would close on the next press, broken or not.
            click("Title", None),
            click("Create Issue", ISSUES, write=post("/issues/new")),
        ],
    ),
    Task(
        "comment",
        new_issue,
        [
            fill("Leave a comment", "Ladybirds help"),
            click("Comment", COMMENTS, role="button", write=post("/comments")),
        ],
    ),
    Task(
        "close", new_issue, [click("Close Issue", ISSUES, write=post("/comments"), gate="created")]
    ),
    Task(
        "rename an issue",
        new_issue,
        [
            click("Edit", "#issue-title-editor", role="button"),
            fill(At("#issue-title-editor input"), "Aphids on the beans"),
            click(At("#issue-title-editor .primary"), ISSUES, write=post("/title")),
        ],
    ),
    Task(
        "tick a task",
        new_issue,
        [click(At(".task-list-item input"), ISSUES, write=unless_lost("/content"))],
    ),
    Task(
        "milestone",
        new_issue,
        [
            select(
                "Milestone",
                "Spring",
                ISSUES,
                "press",
                role="combobox",
                write=unless_lost("/milestone"),
            )
        ],
    ),
    Task(
        "milestone by clicks",
        new_issue,
        [
            click("Milestone", OPEN_LIST, None, role="combobox"),
            click("Autumn", ISSUES, write=unless_lost("/milestone")),
        ],
    ),
    Task(
        "assign",
        new_issue,
        [
            select("Assignees", "pruner", TICKED, "press", role="combobox"),
            close_list("issue_assignees", "/assignee"),
        ],
    ),
    Task(
        "label",
        new_issue,
        [
            # It opens on the focus, which a broken control still takes.
            click("Labels", OPEN_LIST, None, role="combobox"),
            click("pests", TICKED),
            close_list("issue_label", "/labels"),
        ],
    ),
    Task("star", REPOSITORY, [click("Star", sql("select * from star"), write=post("/star"))]),
    Task(
        "watch",
        REPOSITORY,
        [click("Unwatch", sql("select * from watch"), write=post("/unwatch"))],
    ),
    Task(
        "edit a file",
        f"{REPOSITORY}/_edit/main/README.md",
        [
            wait_for("# garden"),
            click(At(".view-lines"), None),
            type_in(None, "Weed", ".view-lines"),
            click("Commit Changes", readme, role="button", write=post("/_edit/")),
        ],
    ),
    Task(
        "add a label",
        f"{REPOSITORY}/labels",
        [
            click("New Label", DIALOG, role="button"),
            fill(At(".modal .label-name-input"), "frost"),
            # Its picker opens on the focus, and offers a colour.
            fill(At(".modal [name=color]"), "#336699", swallow=None),
            click(At(".modal .label-name-input"), None),
            click(At(".modal .primary"), LABELS, write=post("/labels/new")),
        ],
    ),
    Task(
        "delete a label",
        f"{REPOSITORY}/labels",
        [
            click("Delete", DIALOG, row="water", gate="created"),
            click(At(".modal .ok"), LABELS, write=post("/labels/delete"), gate="created"),
        ],
    ),
    Task(
        "settings",
        f"{REPOSITORY}/settings",
        [
            fill("Description", "What grows where"),
            click(At("form:has([value=update]) .primary"), REPOSITORIES, write=form("/settings")),
        ],
    ),
]
APP = App(serve, TASKS, SIGN_IN)
