"""Records a run in a real app by refs alone, exports it, and plays the test unedited.

The test must pass every time, with the app's database as the witness. Then one click handler is
broken, and the test must fail at the step that uses it.
"""

import argparse
import json
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.truth.apps import gitea, wagtail
from benchmarks.truth.tour import App, At, Move, Site, Task, click, fill, sql, type_in
from tests.support.cli import Answer, Run, Skfiy, temporary_home

MIN_STEPS = 30
BREAK = "addEventListener('click', e => {{ if (e.target.closest({!r})) {{ {} }} }}, true)"
SWALLOW = "e.stopImmediatePropagation(); e.preventDefault()"
WAGTAIL_HOOK = """\
from django.utils.safestring import mark_safe
from wagtail import hooks

SCRIPT = mark_safe('<script src="/static/break.js"></script>')
hooks.register("insert_global_admin_js", lambda: SCRIPT)
"""


@dataclass(frozen=True)
class Journey:
    """A run to record, and how to break the app afterwards."""

    app: App
    tasks: Sequence[Task]
    witness: Callable[[Site], object]
    files: dict[str, str]
    """What makes each page of the app load `script`, by its path in the app's folder."""
    script: str
    broken: str
    """The selector of the control to break."""
    broken_move: str


def tasks_of(app: App, *names: str, start: str | None = None) -> list[Task]:
    tasks = [next(task for task in app.tasks if task.name == name) for name in names]
    return [replace(task, start=start or task.start) for task in tasks]


HANDLE = "tr:nth-child({}) [data-w-orderable-target=handle]"
DRAG = Task(
    "Drag a page",
    "/admin/pages/3/?ordering=ord",
    [Move("drag", At(HANDLE.format(1)), None, options={"to": At(HANDLE.format(3))})],
)
[BROWSE] = tasks_of(gitea.APP, "browse")
NEW_ISSUE = Task(
    "create an issue",
    f"{gitea.REPOSITORY}/issues/new",
    [
        fill("Title", "Mend the fence"),
        type_in("Leave a comment", "Soon"),
        click("Create Issue", None),
    ],
)
JOURNEYS = {
    "wagtail": Journey(
        wagtail.APP,
        [
            *tasks_of(wagtail.APP, "Publish a page", "Make a page private", "Add a redirect"),
            DRAG,
            *tasks_of(wagtail.APP, "Delete a page", "Look around"),
        ],
        sql(
            "select page_id from wagtailcore_pagelogentry where action like '%publish' union all "
            "select path || title from wagtailcore_page union all "
            "select old_path from wagtailredirects_redirect union all "
            "select restriction_type from wagtailcore_pageviewrestriction"
        ),
        {"home/wagtail_hooks.py": WAGTAIL_HOOK},
        "home/static/break.js",
        "[data-chooser-action-choose]",
        "Choose a page",
    ),
    "gitea": Journey(
        gitea.APP,
        [
            replace(BROWSE, moves=BROWSE.moves[:8]),
            NEW_ISSUE,
            *tasks_of(
                gitea.APP, "comment", "rename an issue", start=f"{gitea.REPOSITORY}/issues/1"
            ),
            *tasks_of(gitea.APP, "delete a label", "star", "watch"),
        ],
        sql(
            "select name || content from issue union all select name from label union all "
            "select content from comment where type = 0 union all select repo_id from star"
        ),
        {"custom/templates/custom/footer.tmpl": '<script src="/assets/break.js"></script>'},
        "custom/public/assets/break.js",
        "#comment-button",
        "Comment",
    ),
}


def ref_of(run: Run, target: str, narrowing: dict[str, Any], action: str) -> str:
    """Gets a ref from the candidates of a step that is refused, and so is left out of the test."""
    search = {"selector" if isinstance(target, At) else "name": target, **narrowing}
    operands = {"fill": ["--text", "x"], "select": ["--text", "x"]}.get(action, [])
    probe = ["act", action if operands else "click", *operands, *flags(search), "--nth", "999"]
    for _ in range(20):
        answer = run(*probe, "--timeout", "0.01")
        if "only" in answer["reason"]:
            return str(answer["candidates"][0]["ref"])
    raise RuntimeError(f"No {target}: {answer}")


def flags(options: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def take(run: Run, move: Move, goal: str) -> Answer:
    options = dict(move.options)
    narrowing: dict[str, Any] = {
        name: options.pop(name) for name in ("role", "row") if name in options
    }
    if move.target:
        options["ref"] = ref_of(run, move.target, narrowing, move.action)
    if destination := options.pop("to", None):
        options["to_ref"] = ref_of(run, destination, {}, move.action)
    answer = run("act", move.action, "--goal", goal, *flags(options))
    # The task before may have left text in a form.
    return run("act", "accept", "--goal", goal) if "[beforeunload]" in answer else answer


def record(skfiy: Skfiy, site: Site, journey: Journey) -> str:
    """Takes each task as a goal, with no conditions and the default timeout. Returns the run."""
    assert journey.app.sign_in
    tasks = {f"g{n}": task for n, task in enumerate([journey.app.sign_in, *journey.tasks], 1)}
    goals = [f"--goal={id}={task.name}" for id, task in tasks.items()]
    with skfiy.begin(f"{site.url}{tasks['g1'].start}", *goals) as run:
        for id, task in tasks.items():
            path = task.start(site) if callable(task.start) else task.start
            opening = [] if id == "g1" else [Move("navigate", None, None, options={"url": path})]
            for move in [*opening, *task.moves]:
                answer = take(run, move, id)
                print(f"  {answer.status} {move} {answer.get('reason', '')}", file=sys.stderr)
            if answer.status == "UNSETTLED":
                run("check", "--goal", id, "--expect", "matches=.", "--timeout", "60")
            if (verdict := run("verdict", id, "pass")).status != "ok":
                raise RuntimeError(f"The run itself did not pass: {verdict}")
        return str(run.id)


def copy_database(source: Path, destination: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(destination, 60)) as new:
        old.backup(new)


def measure(name: str, times: int, folder: Path, home: Path) -> bool:
    journey, fresh = JOURNEYS[name], folder / "fresh.db"
    for path, text in {**journey.files, journey.script: ""}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    with journey.app.serve(folder) as site:
        copy_database(site.data, fresh)
        skfiy = Skfiy(home, folder, {"SKFIY_PASSWORD": site.password})
        exported = skfiy("export", record(skfiy, site, journey), "--output=it.yaml", "--open-gates")
        recorded = journey.witness(site)
        print(f"{name}: {exported['steps']} steps in {folder / 'it.yaml'}", flush=True)

        def play() -> tuple[bool, list[dict[str, Any]]]:
            """Returns whether the test passed, and the steps that did not."""
            copy_database(fresh, site.data)
            result = json.loads(skfiy.start("run it.yaml --json").communicate()[0])
            steps = [step for goal in result["scenarios"][0]["goals"] for step in goal["steps"]]
            return result["passed"], [step for step in steps if step["status"] != step["wanted"]]

        passes = 0
        for _ in range(times):
            has_passed, failed = play()
            is_stored = journey.witness(site) == recorded
            passes += int(has_passed and is_stored)
            print(f"{name}: passed {has_passed}, same data {is_stored} {failed or ''}", flush=True)
        (folder / journey.script).write_text(BREAK.format(journey.broken, SWALLOW))
        has_passed, failed = play()
    is_caught = not has_passed and [each["title"] for each in failed[:1]] == [
        f'click "{journey.broken_move}"'
    ]
    print(f"{name}: {passes} of {times} passed. Broken, it failed at {failed}", flush=True)
    return exported["steps"] >= MIN_STEPS and passes == times and is_caught


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/exports", description=__doc__)
    parser.add_argument("--app", choices=JOURNEYS, action="append", help="default both")
    parser.add_argument("--times", type=int, default=5, help="how often to play the test")
    options, results = parser.parse_args(), []
    for name in options.app or JOURNEYS:
        with temporary_home() as home, tempfile.TemporaryDirectory() as folder:
            results.append(measure(name, options.times, Path(folder), Path(home)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
