"""A task, another agent's run, and a notice, as the bubble shows them."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from skfiy.companion.pet.moods import LOOKS
from skfiy.companion.pet.parts import Column, Row, Text, button, label
from skfiy.model.activity import SENDING, AgentTask, LiveRun, StepSummary
from skfiy.model.elements import shorten
from skfiy.model.steps import Status

SHOWN_STEPS = 6
SHOWN_CHARACTERS = 8000
FRONTS = {"cli": "The command line", "mcp": "An agent", "python": "A Python program"}
RUN_WORDS = {"idle": "Ended", "running": "Under way", "answered": "Only looked"}
UNDECIDED = {SENDING: "busy", Status.UNPROVEN: "caution", Status.UNSETTLED: "caution"}
STEP_TONES = {0: "good", 1: "bad", 3: "caution"}


class Notice(NamedTuple):
    title: str
    text: str = ""
    actions: tuple[tuple[str, Callable[[], object]], ...] = ()


def card_for(thing: AgentTask | LiveRun | Notice) -> QWidget:
    if isinstance(thing, AgentTask):
        return _task(thing)
    return _run(thing) if isinstance(thing, LiveRun) else _notice(thing)


def _task(task: AgentTask) -> QWidget:
    look = LOOKS[task.status]
    status = label("Stopped" if task.status == "idle" else look.words, "status", look.tone)
    return Column(
        Column(Text(task.request), look="asked"),
        *(_step(step) for run in task.runs for step in run.steps[-SHOWN_STEPS:]),
        Row(status, None, *(_report(run.report) for run in task.runs if run.report)),
        Text(shorten(task.message, SHOWN_CHARACTERS)) if task.message else None,
    )


def _run(run: LiveRun) -> QWidget:
    status = run.status
    words = RUN_WORDS.get(status, LOOKS[status].words)
    who = FRONTS.get(run.front.partition("-")[0], "A program")
    return Column(
        Text(f"{who} on {run.url}", "small"),
        *map(_step, run.steps[-SHOWN_STEPS:]),
        Row(
            label(words, "status", LOOKS[status].tone),
            None,
            *map(_report, filter(None, [run.report])),
        ),
        look="well",
    )


def _notice(notice: Notice) -> QWidget:
    buttons = [button(words, act) for words, act in notice.actions]
    return Column(
        Text(notice.title, "title"),
        Text(notice.text) if notice.text else None,
        Row(None, *buttons) if buttons else None,
        look="well",
    )


def _step(step: StepSummary) -> QWidget:
    tone = UNDECIDED.get(step.status) or STEP_TONES[Status(step.status).exit_code]
    status = label(step.status, "status", tone)
    status.setAlignment(Qt.AlignmentFlag.AlignTop)
    return Row(status, Text(step.text, "small"))


def _report(path: str) -> QWidget:
    return button("Report", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path)), "link")
