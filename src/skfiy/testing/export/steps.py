"""Converts a stored run's steps into commands that another run can take."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from skfiy.core.request import MAX_CONDITIONS
from skfiy.evidence.detection import PRIVATE_KEY
from skfiy.evidence.redaction import replace_markers
from skfiy.evidence.secret_matching import GENERIC_LABEL
from skfiy.model.actions import FILE_ACTIONS, InputKind, Operand, spec_of
from skfiy.model.commands import Act, Check, Eval, Mock
from skfiy.model.entries import StepEntry
from skfiy.model.steps import Status
from skfiy.testing.export.expectations import (
    StableText,
    infer_conditions,
    routine_paths,
)
from skfiy.testing.export.stored_run import StoredRun, not_repeatable_error
from skfiy.testing.export.targets import destination_fields, target_fields
from skfiy.testing.scenario import MAX_CONDITION

TAKEN = (Status.OBSERVED, Status.UNEXPECTED, Status.NO_EFFECT, Status.UNPROVEN, Status.UNSETTLED)
"""A step with any other status left the app unchanged."""
SUBSTRING_CONDITIONS = ("text", "url", "title", "request", "failure", "contains", "stored")
# These fields are cleared, since they mean something only in the original run.
_STEP_FIELDS = dict.fromkeys(
    ("run", "goal", "gate", "approval", "role", "row", "within", "nth", *Operand.TARGET.value)
)
_ACT_FIELDS = dict.fromkeys(("wait_approval", "to_row", "to_nth", *Operand.DESTINATION.value))


@dataclass
class ScriptStep:
    """A stored step, and the command that repeats it."""

    entry: StepEntry
    command: Act | Check
    """The command opens no gate and names no goal, until an export or a replay adds those."""
    wanted: Status
    """The status with which the repeated step passes."""
    allowed: tuple[Status, ...] = ()
    """Other statuses with which it passes, since they depend on the machine's speed."""
    caveats: list[str] = field(default_factory=list)
    """Warnings about the step. Each completes a sentence that starts with "Step N"."""
    before: list[Eval | Mock] = field(default_factory=list)
    """The mocks, and the scripts that only read, which come just before the step."""
    after: list[Eval | Mock] = field(default_factory=list)

    @property
    def number(self) -> int:
        return self.entry.answer.step

    @property
    def verb(self) -> str:
        return self.command.action if isinstance(self.command, Act) else "check"

    @property
    def caveat_sentences(self) -> list[str]:
        return [f"Step {self.number} {caveat}." for caveat in self.caveats]


def build_script_steps(stored: StoredRun, base: Path) -> list[ScriptStep]:
    """Converts the steps that reached the app. Their paths are relative to `base`."""
    converter = _StepConverter(stored, base, routine_paths(stored.steps), stored.began.url)
    steps = []
    for entry in stored.steps:
        if entry.answer.status in TAKEN and (entry.act or entry.check):
            steps += converter.convert(entry)
        converter.url = entry.url
    if not steps:
        message = f"Run {stored.record.run_id} took no step that reached its app."
        raise not_repeatable_error(message, "`skfiy runs` lists the runs.")
    return steps


def rebased_condition(condition: str, stored: StoredRun, base: Path) -> str:
    """Makes the line of a `command=` run in the run's directory, from a test that is in `base`."""
    kind, _, line = condition.partition("=")
    if kind.strip() != "command" or base == stored.directory:
        return condition
    return f"command=cd {shlex.quote(stored.rebase('.', base, prefix='./'))} && {line}"


def repeatable_condition(condition: str, stable: StableText) -> str | None:
    """Cuts a redacted or overlong condition down to a part that can be checked, if it has one."""
    kind, equals, operand = condition.partition("=")
    if not stable.secret_in(operand) and len(condition) <= MAX_CONDITION:
        return condition
    if kind.strip() in ("matches", "command"):
        # A run reads [username] in a condition as its own username.
        is_whole = stable.secrets_in(operand) == ["username"] and len(condition) <= MAX_CONDITION
        return condition if is_whole else None
    parts = stable.unredacted(operand)
    if kind.strip() == "failure" and not re.search(r"\w", "".join(parts)):
        return "failure"
    longest = max(parts, key=len).strip()
    if kind.strip() in SUBSTRING_CONDITIONS and re.search(r"\w", longest):
        return f"{kind}{equals}{longest}"[:MAX_CONDITION]
    return None


@dataclass
class _StepConverter:
    stored: StoredRun
    base: Path
    routine: set[str]
    url: str
    """The page's address before the step that is being converted."""
    undo_ids: list[str] = field(default_factory=list)

    def convert(self, entry: StepEntry) -> list[ScriptStep]:
        original = entry.act or entry.check
        assert original
        step = ScriptStep(entry, replace(original, **_STEP_FIELDS), entry.answer.status)
        if original.has_target and entry.answer.action not in FILE_ACTIONS:
            self._set_target(step, original)
        ends_with_enter = False
        if entry.act:
            assert isinstance(step.command, Act)
            step.command = act = replace(step.command, **_ACT_FIELDS)
            ends_with_enter = self._set_secrets(step, act)
            self._set_operands(step, act, entry.act)
        self._set_conditions(step, original)
        # A step whose DELETE was held must be so again, since `accept` or `dismiss` follows it.
        if step.wanted is Status.UNSETTLED and not any(r.held for r in entry.answer.requests):
            step.wanted, step.allowed = Status.OBSERVED, (Status.UNSETTLED, Status.UNPROVEN)
        if not ends_with_enter:
            return [step] if entry.act or step.command.expect else []
        # A secret cannot contain Enter, so the key gets its own step, which takes the conditions.
        enter = Act(
            action="press", key="Enter", timeout=original.timeout, expect=step.command.expect
        )
        enter_step = ScriptStep(entry, enter, step.wanted, step.allowed)
        step.command.expect, step.wanted, step.allowed = (), Status.OBSERVED, ()
        return [step, enter_step]

    def _set_target(self, step: ScriptStep, original: Act | Check) -> None:
        has_scrolled = step.number in self.stored.scrolled
        fields = target_fields(step.entry, original, self.stored.stable, has_scrolled)
        if not fields:
            message = f"The target of step {step.number} has no name, row or place that lasts."
            fix = "Give it an accessible name, and take the steps again."
            raise not_repeatable_error(message, fix)
        step.command = replace(step.command, **fields)
        if "nth" in fields and not original.nth:
            step.caveats.append("picks its target by place among equals; a test id would be safer")
        if "at" in fields:
            step.caveats.append("aims at a pixel, so a change of layout breaks it")
            element = step.entry.answer.target
            step.command.target_name = original.target_name or (element.role if element else None)

    def _set_secrets(self, step: ScriptStep, act: Act) -> bool:
        """Replaces redacted text with `--secret`. Returns whether an Enter was dropped with it."""
        labels = self.stored.stable.secrets_in(act.text or act.url)
        if not labels or {PRIVATE_KEY, GENERIC_LABEL} & set(labels):
            return False
        names = {label: self.stored.secret_name(label) for label in labels}
        act.secret = ",".join(dict.fromkeys(names.values()))
        variables = " and ".join(map(self.stored.variable_of, act.secret.split(",")))
        marker = f"[{labels[0]}]"
        ends_with_enter = act.action == "type" and act.text == f"{marker}\n"
        if ends_with_enter or (act.text == marker and act.action != "run"):
            step.caveats.append(f"typed text that was redacted, and now types {variables}")
            act.text = None
            return ends_with_enter
        act.text, act.url = (
            text and replace_markers(text, lambda label: f"[{names.get(label, label)}]")
            for text in (act.text, act.url)
        )
        step.caveats.append(f"sent something that was redacted, and takes it from {variables}")
        return False

    def _set_operands(self, step: ScriptStep, act: Act, original: Act) -> None:
        stored, number, spec = self.stored, step.number, spec_of(act.action)
        if Operand.DESTINATION in spec.required:
            fields = destination_fields(step.entry, stored.stable)
            if not fields:
                message = f"Step {number} drags to something that has no name."
                fix = "Take the steps again, with --to-name or --to-at."
                raise not_repeatable_error(message, fix)
            step.command = act = replace(act, **fields)
            if act.to_at:
                step.caveats.append("ends at a pixel, so a change of layout breaks it")
        if spec.kind is InputKind.UPLOAD:
            act.file = tuple(stored.rebase(name, self.base) for name in act.file)
        if spec.kind is InputKind.COMMAND:  # The Python API has a default of its own for these.
            act.timeout = act.timeout or stored.began.command.timeout
        if act.to and spec.kind is InputKind.BROWSER:
            act.to = stored.rebase(act.to, self.base)
        if act.url:
            act.url = _relative_url(act.url, self.url)
        if plan := step.entry.answer.plan:
            self._track_undo(number, original, plan.undo_id)
        sent = () if act.secret else (act.text, act.url)
        for text in (*sent, act.key, act.to, act.target_name, *act.file):
            if label := stored.stable.secret_in(text):
                message = f"The input of step {number} has a redacted {label}, so it is not known."
                fix = "Take the steps again, and give it with --secret in a step of its own."
                raise not_repeatable_error(message, fix)
        if act.text and spec.kind is not InputKind.COMMAND:
            stored.stable.add_typed(act.text)

    def _track_undo(self, number: int, original: Act, undo_id: str | None) -> None:
        """Tracks undo ids, and refuses an undo of any but the latest change: ids differ by run."""
        if original.action != "undo":
            if undo_id:
                self.undo_ids.append(undo_id)
            return
        latest = self.undo_ids.pop() if self.undo_ids else None
        if latest is None or original.ref not in (None, latest):
            message = f"Step {number} undoes something other than its own run's latest change."
            fix = "Take the steps again in one run, without that undo."
            raise not_repeatable_error(message, fix)

    def _set_conditions(self, step: ScriptStep, original: Act | Check) -> None:
        entry, stable = step.entry, self.stored.stable
        conditions = [
            kept for each in original.expect if (kept := repeatable_condition(each, stable))
        ]
        if conditions != list(original.expect):
            step.caveats.append("has a condition that was cut or dropped, as redacted or too long")
        if conditions and entry.answer.status is Status.UNSETTLED:
            step.caveats.append("has lost its conditions, which the run never got to check")
            conditions = []
        conditions = [rebased_condition(each, self.stored, self.base) for each in conditions]
        if entry.act and entry.answer.status is Status.OBSERVED:
            inferred = self._infer_extra_conditions(entry, original, conditions)
            # `value` is implied only while a step has no other condition.
            had_value = any(each.condition == "value" for each in entry.answer.conditions)
            if inferred and not conditions and had_value:
                conditions = ["value"]
            conditions += [each for each in inferred if len(each) <= MAX_CONDITION]
        step.command.expect = tuple(dict.fromkeys(conditions))[:MAX_CONDITIONS]

    def _infer_extra_conditions(
        self, entry: StepEntry, original: Act | Check, given: list[str]
    ) -> list[str]:
        """Infers conditions from the step's effects, except of kinds that the caller gave."""
        excluded = {condition.partition("=")[0] for condition in given}
        if excluded & {"text", "no-text", "contains", "matches"}:
            excluded |= {"text", "no-text"}
        if not original.has_target:
            excluded |= {"checked", "unchecked"}
        inferred = infer_conditions(entry, self.url, self.stored.stable, self.routine)
        return [each for each in inferred if each.partition("=")[0] not in excluded]


def _relative_url(url: str, current: str) -> str:
    """Drops the current page's origin, so that the test also works on another host or port."""
    parts = urlsplit(current)
    origin = f"{parts.scheme}://{parts.netloc}"
    rest = url.removeprefix(origin)
    is_path = parts.netloc and url.startswith(f"{origin}/") and not rest.startswith("//")
    return rest if is_path else url
