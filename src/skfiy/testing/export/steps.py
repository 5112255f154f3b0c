"""From the steps on record to commands that another run can take."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from skfiy.core.request import MAX_CONDITIONS
from skfiy.evidence.detection import PRIVATE_KEY
from skfiy.evidence.redaction import replace_markers
from skfiy.evidence.secret_matching import GENERIC_LABEL
from skfiy.model.actions import FILE_ACTIONS
from skfiy.model.commands import Act, Check, StepCommand
from skfiy.model.elements import Box, Element
from skfiy.model.entries import StepEntry
from skfiy.model.steps import Status
from skfiy.testing.export.expectations import infer_conditions, routine_paths
from skfiy.testing.export.stable_text import IN_NAMES, StableText
from skfiy.testing.export.stored_run import Source, cannot_repeat
from skfiy.testing.scenario import MAX_CONDITION

LONGEST_NAME = 200
# Anywhere on these is as good as anywhere else, which is not so for a canvas or a slider.
WHOLE = ("button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "option", "textbox")
NO_ROLE = ("text", "generic", "paragraph")


def aim_at(
    entry: StepEntry, asked: StepCommand, steady: StableText, has_scrolled: bool
) -> dict[str, Any]:
    """The fields of a command that reach its target. Empty if nothing does."""
    element = entry.answer.target or Element(asked.role or "", asked.name or "")
    role = None if element.role in NO_ROLE else element.role or None
    if asked.at and not (element.role in WHOLE and element.name):
        return {"at": _unscaled(asked.at, entry.scale)}
    name = _name(asked.name, steady, is_given=True) or _name(element.name, steady)
    # A name that found its target alone needs no row.
    row = _name(asked.row, steady, is_given=True)
    if not row and (asked.within or asked.row or not asked.name):
        row = _row(element.row, steady)
    if name or (row and role):
        return {"name": name, "role": role, "row": row}
    # The box of a target that was scrolled to says nothing of where it is before that.
    return {"at": _middle(entry.target_box)} if entry.target_box and not has_scrolled else {}


def destination_of(entry: StepEntry, steady: StableText) -> dict[str, Any]:
    assert entry.act
    if entry.act.to_at:
        return {"to_at": _unscaled(entry.act.to_at, entry.scale)}
    name = _name(entry.act.to_name, steady, is_given=True)
    name = name or _name(entry.destination.name if entry.destination else None, steady)
    return {"to_name": name} if name else {}


def _name(text: str | None, steady: StableText, *, is_given: bool = False) -> str | None:
    if not text:
        return None
    is_plain = is_given or (len(text) <= LONGEST_NAME and not IN_NAMES.search(text))
    if is_plain and not steady.secret_in(text):
        return text
    # A run reads [username] in a name as its own username.
    whole = text if is_plain and steady.secrets_in(text) == ["username"] else None
    return next(iter(steady.phrases(text, IN_NAMES)), whole)


def _row(text: str, steady: StableText) -> str | None:
    """A row that the run made has numbers of its own next time, beside the same words."""
    typed = steady.typed_in(text)
    if typed and any(character.isdigit() for character in text.replace(typed, "")):
        return typed
    return _name(text, steady)


def _unscaled(point: str, scale: float) -> str:
    return ",".join(f"{round(float(part) / scale, 1):g}" for part in point.split(","))


def _middle(box: Box) -> str:
    return f"{round(box.x + box.width / 2)},{round(box.y + box.height / 2)}"


TAKEN = (Status.OBSERVED, Status.UNEXPECTED, Status.NO_EFFECT, Status.UNPROVEN, Status.UNSETTLED)
"""After any other status, the app is as it was."""
USE_A_SECRET = "Take the steps again, and give it with --secret in a step of its own."
_OF_ONE_RUN = dict.fromkeys(("run", "goal", "ref", "name", "role", "row", "within", "at"))
_OF_ONE_ACT = dict.fromkeys(("to_ref", "to_name", "to_at", "gate", "approval", "wait_approval"))


@dataclass
class Retake:
    entry: StepEntry
    command: Act | Check
    """It opens no gate, and names no goal."""
    wanted: Status
    caveats: list[str] = field(default_factory=list)

    @property
    def number(self) -> int:
        return self.entry.answer.step

    @property
    def verb(self) -> str:
        return self.command.action if isinstance(self.command, Act) else "check"


def retakes_of(source: Source, base: Path) -> list[Retake]:
    """Their paths start from `base`."""
    maker, retakes = _Maker(source, base, routine_paths(source.steps), source.began.url), []
    for entry in source.steps:
        if entry.answer.status in TAKEN:
            retakes += maker.retake(entry)
        maker.url = entry.url
    if not retakes:
        message = f"Run {source.record.run_id} took no step that reached its app."
        raise cannot_repeat(message, "`skfiy runs` lists the runs.")
    return retakes


@dataclass
class _Maker:
    source: Source
    base: Path
    routine: set[str]
    url: str
    """Before the step in hand."""
    undoable: list[str] = field(default_factory=list)

    def retake(self, entry: StepEntry) -> list[Retake]:
        asked = entry.act or entry.check
        assert asked
        retake = Retake(entry, replace(asked, **_OF_ONE_RUN), entry.answer.status)
        if entry.answer.action not in FILE_ACTIONS and any(
            (asked.ref, asked.name, asked.at, asked.row)
        ):
            self._aim(retake, asked)
        ends_line = False
        if entry.act:
            assert isinstance(retake.command, Act)
            retake.command = act = replace(retake.command, **_OF_ONE_ACT)
            ends_line = self._refer_to_secret(retake, act)
            self._operands(retake, act, entry.act)
        self._expect(retake, asked)
        if not ends_line:
            return [retake] if entry.act or retake.command.expect else []
        # A secret holds no Enter, so that takes a step of its own, and has the effect.
        enter = Act(action="press", key="Enter", timeout=asked.timeout)
        enter.expect, retake.command.expect = retake.command.expect, ()
        last, retake.wanted = Retake(entry, enter, retake.wanted), Status.OBSERVED
        return [retake, last]

    def _aim(self, retake: Retake, asked: Act | Check) -> None:
        has_scrolled = retake.number in self.source.scrolled
        if not (fields := aim_at(retake.entry, asked, self.source.steady, has_scrolled)):
            message = f"The target of step {retake.number} has no name, row or place that lasts."
            raise cannot_repeat(message, "Give it an accessible name, and take the steps again.")
        retake.command = replace(retake.command, **fields)
        if "at" in fields:
            retake.caveats.append("aims at a pixel, so a change of layout breaks it")
            element = retake.entry.answer.target
            retake.command.target_name = asked.target_name or (element.role if element else None)

    def _refer_to_secret(self, retake: Retake, act: Act) -> bool:
        """Says whether an Enter followed it."""
        typed = act.text or ""
        labels = self.source.steady.secrets_in(act.text or act.url)
        if not labels or {PRIVATE_KEY, GENERIC_LABEL} & set(labels):
            return False
        names = {label: self.source.secret_name(label) for label in labels}
        act.secret = ",".join(dict.fromkeys(names.values()))
        variables = " and ".join(map(self.source.variable_of, act.secret.split(",")))
        ends_line = act.action == "type" and typed.endswith("\n")
        if act.action != "run" and typed.removesuffix("\n" * ends_line) == f"[{labels[0]}]":
            retake.caveats.append(f"typed text that was redacted, and now types {variables}")
            act.text = None
            return ends_line
        act.text, act.url = (
            text and replace_markers(text, lambda label: f"[{names.get(label, label)}]")
            for text in (act.text, act.url)
        )
        retake.caveats.append(f"sent something that was redacted, and takes it from {variables}")
        return False

    def _operands(self, retake: Retake, act: Act, asked: Act) -> None:
        source, number = self.source, retake.number
        if act.action == "drag":
            fields: dict[str, Any] = destination_of(retake.entry, source.steady)
            if not fields:
                message = f"Step {number} drags to something that has no name."
                raise cannot_repeat(message, "Take the steps again, with --to-name or --to-at.")
            retake.command = act = replace(act, **fields)
        if act.action == "upload":
            act.file = tuple(source.path(name, self.base) for name in act.file)
        if act.url:
            act.url = _from_origin(act.url, self.url)
        if plan := retake.entry.answer.plan:
            self._follow_undo(number, asked, plan.undo_id)
        sent = () if act.secret else (act.text, act.url)
        for text in (*sent, act.key, act.to, act.target_name, *act.file):
            if label := source.steady.secret_in(text):
                message = f"What step {number} sent holds a redacted {label}, so it is not known."
                raise cannot_repeat(message, USE_A_SECRET)
        source.steady.note_typed([act.text] if act.text and act.action != "run" else [])

    def _follow_undo(self, number: int, asked: Act, id: str | None) -> None:
        """Ids differ from run to run, so only an undo of the latest change can be repeated."""
        if asked.action != "undo":
            self.undoable += filter(None, [id])
            return
        latest = self.undoable.pop() if self.undoable else None
        if latest is None or asked.ref not in (None, latest):
            message = f"Step {number} undoes something other than its own run's latest change."
            raise cannot_repeat(message, "Take the steps again in one run, without that undo.")

    def _expect(self, retake: Retake, asked: Act | Check) -> None:
        entry, steady = retake.entry, self.source.steady
        conditions = [kept for each in asked.expect if (kept := usable(each, self.source))]
        if conditions != list(asked.expect):
            retake.caveats.append(
                "has a condition that was cut or dropped, as redacted or too long"
            )
        if entry.act and entry.answer.status is Status.OBSERVED:
            kinds = {condition.partition("=")[0] for condition in conditions}
            # The caller's own words for the result are better than a guess at them.
            kinds |= {"text", "no-text"} if kinds & {"text", "no-text"} else set()
            seen = infer_conditions(entry, self.url, steady, self.routine)
            seen = [each for each in seen if each.partition("=")[0] not in kinds]
            if not (asked.ref or asked.name or asked.at or asked.row):
                seen = [each for each in seen if each not in ("checked", "unchecked")]
            # It is implied only while there is no other condition.
            if (
                seen
                and not conditions
                and any(c.condition == "value" for c in entry.answer.conditions)
            ):
                conditions = ["value"]
            conditions += [each for each in seen if len(each) <= MAX_CONDITION]
        retake.command.expect = tuple(dict.fromkeys(conditions))[:MAX_CONDITIONS]


def usable(condition: str, source: Source) -> str | None:
    """A part of a text or an address still shows something. A part of a value does not."""
    kind, equals, operand = condition.partition("=")
    if not source.steady.secret_in(operand) and len(condition) <= MAX_CONDITION:
        return condition
    if kind.strip() == "failure" and not re.search(
        r"\w", "".join(source.steady.unredacted(operand))
    ):
        return "failure"
    part = max(source.steady.unredacted(operand), key=len).strip()
    is_telling = kind.strip() in ("text", "url", "title", "request", "failure") and re.search(
        r"\w", part
    )
    return f"{kind}{equals}{part}"[:MAX_CONDITION] if is_telling else None


def _from_origin(url: str, current: str) -> str:
    """So that the test follows its target to another host or port."""
    parts = urlsplit(current)
    origin = f"{parts.scheme}://{parts.netloc}"
    rest = url.removeprefix(origin)
    is_path = parts.netloc and url.startswith(f"{origin}/") and not rest.startswith("//")
    return rest if is_path else url
