"""Optuna Dashboard, in React and MUI, which polls its server. The witness is its SQLite file."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import from_pypi, server
from benchmarks.truth.tour import App, At, Site, Task, Write, click, fill, select, sql
from tests.support.site import free_port

STORAGE = "sqlite:///studies.db"
SEED = f"""
import optuna

for name in ("learning-rate", "batch-size", "dropout"):
    sampler = optuna.samplers.RandomSampler(seed=1)
    study = optuna.create_study(study_name=name, storage="{STORAGE}", sampler=sampler)
    study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=4)
    study.ask()
"""


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    # 0.21.0 reports a failure for every write that is answered with a 204.
    programs = from_pypi("optuna-dashboard", "optuna-dashboard==0.20.0", "optuna==4.6.0")
    subprocess.run([programs / "python", "-c", SEED], cwd=folder, check=True, capture_output=True)
    port = free_port()
    command = [str(programs / "optuna-dashboard"), STORAGE, "--host=127.0.0.1", f"--port={port}"]
    with server(command, port, folder) as url:
        yield Site(url, folder / "studies.db")


STUDIES = sql("select study_name from studies")
NOTES = sql("select key, value_json from study_system_attributes")
STATES = sql("select state from trials")
CARDS, DIALOG = "main h5", "[role=dialog]"
TASKS = [
    Task(
        "Find a study",
        "/dashboard",
        [
            select("Sort descending", "Sort ascending", CARDS, swallow=None),
            fill("Search study", "learning", CARDS),
            click("1. learning-rate", "header"),
            click("Datetime start", "input[type=radio]"),
            click("Log y scale", "input[type=checkbox]"),
            click("Trials (List)", "main h5", role="link"),
            click("Settings", "h4,h5", role="button"),
        ],
    ),
    Task(
        "Create a study",
        "/dashboard",
        [
            click("Create", DIALOG),
            fill("Study name", "momentum", role="textbox"),
            click(
                At(".MuiDialogActions-root > :last-child"),
                STUDIES,
                write=Write("POST .*/api/studies "),
            ),
        ],
    ),
    Task(
        "Think better of a study",
        "/dashboard",
        [
            click("Create", DIALOG),
            click("Minimize", "[role=listbox]", "press", role="combobox"),
            click("Maximize", "[role=combobox]", role="option"),
            click("Add", DIALOG),
            click("Cancel", DIALOG),
        ],
    ),
    Task(
        "Rename a study",
        "/dashboard",
        [
            click("rename study", DIALOG, row="batch-size"),
            fill(At(f"{DIALOG} input"), "batch-count"),
            click("Rename", STUDIES, role="button", write=Write("POST .*/rename")),
        ],
    ),
    Task(
        "Delete a study",
        "/dashboard",
        [
            click("delete study", DIALOG, row="dropout", gate="requested"),
            click("Yes", STUDIES, write=Write("DELETE .*/api/studies/"), gate="requested"),
        ],
    ),
    Task(
        "Write a note",
        "/dashboard/studies/1/note",
        [
            click(At("main button"), "textarea"),
            fill(At("main textarea"), "Try a wider range"),
            click("Save", NOTES, write=Write("PUT .*/note")),
        ],
    ),
    Task(
        "Sift the trials",
        "/dashboard/studies/1/trials",
        [
            click("Trial 2 Complete", "main h4,main h5"),
            click("Filter", "[role=menu]"),
            click("Complete (4)", "main li", role="menuitem"),
        ],
    ),
    Task(
        "Fail a trial",
        "/dashboard/studies/1/trials?numbers=4",
        [click("Fail Trial", STATES, write=Write("POST .*/tell"))],
    ),
]
APP = App(serve, TASKS)
