"""Writes a run's folder as a real run would, without a browser."""

import io
from hashlib import sha256
from pathlib import Path

from PIL import Image

from skfiy.evidence.journal import Journal
from skfiy.evidence.reports import write_reports
from skfiy.model.commands import Act, Begin, Check
from skfiy.model.elements import Element
from skfiy.model.entries import (
    BeginEntry,
    EndEntry,
    Goal,
    ScreenshotEntry,
    SendEntry,
    StepEntry,
    VerdictEntry,
)
from skfiy.model.steps import ConditionResult, Finding, Status, Step

[FORMAT_1] = Path(__file__).with_name("format1").glob("2*")
SAVE = Goal("g1", "Save the profile")
DEAD = Finding("dead_control", 'button "Save" ignores click')
ESCAPE = {"action": "press", "key": "Escape", "name": None}


def stepped(number, status, name="Save", *, goal="g1", act=None, expect=None, more=None, **answer):
    act = Act(**{"action": "click", "name": name, **(act or {})})
    step = Step(
        status=Status(status),
        step=number,
        action=act.action,
        target=Element("button", name, ref=f"e{number}"),
        conditions=[ConditionResult(*result) for result in (expect or {}).items()],
        **answer,
    )
    return StepEntry(answer=step, act=act, goal=goal, **(more or {}))


def checked(number, status="OBSERVED", *, goal="g1", expect=None, **more):
    results = [ConditionResult(*result) for result in (expect or {"text=Profile": True}).items()]
    step = Step(status=Status(status), step=number, action="check", conditions=results)
    return StepEntry(
        answer=step,
        check=Check(expect=tuple(each.condition for each in results)),
        goal=goal,
        **more,
    )


def jpeg(colour, size=(64, 36)):
    data = io.BytesIO()
    Image.new("RGB", size, colour).save(data, "JPEG")
    return data.getvalue()


class Run:
    def __init__(self, folder, goals=(SAVE,), url="http://localhost:3000/", mode="default"):
        folder.mkdir(parents=True)
        self.folder, self.journal, self.steps = folder, Journal(folder), 0
        self.path = folder / "journal.jsonl"
        self.add(
            BeginEntry(
                run_id=folder.name,
                version="0.1.0",
                url=url,
                owner="yours",
                mode=mode,
                goals=list(goals),
                command=Begin(target=url),
                directory="/app",
                front="cli",
                has_credentials=False,
            )
        )

    def add(self, entry):
        self.journal.append(entry)
        return self

    def send(self, goal="g1"):
        self.steps += 1
        return self.add(SendEntry(step=self.steps, action="click", target="button", goal=goal))

    def step(self, status="OBSERVED", name="Save", *, goal="g1", **details):
        return self.send(goal).add(stepped(self.steps, status, name, goal=goal, **details))

    def check(self, status="OBSERVED", **details):
        self.steps += 1
        return self.add(checked(self.steps, status, **details))

    def picture(self, data, moment="after", viewport=(1280, 720)):
        name = f"{self.steps}-{moment}.jpg"
        (self.folder / name).write_bytes(data)
        hash = sha256(data).hexdigest()
        return self.add(
            ScreenshotEntry(
                step=self.steps, moment=moment, file=name, sha256=hash, viewport=viewport
            )
        )

    def judge(self, outcome="pass", summary="It works", goal="g1", **proof):
        return self.add(VerdictEntry(goal=goal, outcome=outcome, summary=summary, **proof))

    def end(self, **details):
        self.add(EndEntry(**{"reason": "asked", **details}))
        self.finished = write_reports(self.folder)
        return self

    def read(self, name):
        return (self.folder / name).read_text()
