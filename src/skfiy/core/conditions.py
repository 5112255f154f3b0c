"""Evaluates a caller's conditions against the app.

They are matched before redaction, except `contains` and `matches`, which could spell out a secret.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from unicodedata import normalize
from urllib.parse import unquote

from skfiy.core.probes import EndlessPattern, Probes, Unreadable
from skfiy.core.surface import (
    FieldState,
    HasElements,
    HasFields,
    HasHistory,
    HasScripts,
    SideEffects,
    StepProgress,
    StepRefused,
    Surface,
    Target,
)
from skfiy.model.commands import IMPACTS, Condition, Inspect
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent, TargetQuery
from skfiy.model.steps import ConditionResult, Finding, Request

GONE = "the element is gone"
_OFF_SCREEN_CHANGES = {"url", "title", "clipboard", "download", "saved"}
_STATE_CONDITIONS = (
    *("text", "no-text", "url", "title"),
    *("value", "checked", "unchecked", "contains", "matches", "count"),
)
_SEPARATORS = re.compile(r"[\s\-–./,:()+_$€£¥%]+")


@dataclass
class ConditionContext:
    """What has happened since a step or a goal began, for conditions such as `request=`."""

    url: str
    title: str | None = None
    """The title at the start. It is read only if a condition needs it."""
    intent: Intent | None = None
    target: Target | None = None
    query: TargetQuery | None = None
    """The caller's words for the target. `count` counts what they match."""
    is_about_page: bool = False
    """`contains` and `matches` read the whole app even if there is a target, as for a goal."""
    probes: Probes | None = None
    kinds: set[str] = field(default_factory=set)
    has_focus_moved: bool = False
    glimpsed: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The step's exceptions, and its failed requests as `METHOD URL STATUS`."""
    shows_choice: bool = False
    false_at_start: set[str] = field(default_factory=set)
    """The conditions that were false before the input, and so prove the step by coming true."""
    exit_code: int | None = None

    @classmethod
    async def start(
        cls, surface: Surface, conditions: Sequence[Condition], probes: Probes
    ) -> "ConditionContext":
        needs_title = Condition("title") in conditions and not surface.dialog
        return cls(surface.url, await surface.title() if needs_title else None, probes=probes)

    def extra_seconds(self, conditions: list[Condition]) -> float:
        return self.probes.extra_seconds(conditions) if self.probes else 0

    async def note_false_at_start(self, conditions: Sequence[Condition], surface: Surface) -> None:
        """Records which conditions are false before the input, and so can prove its effect."""
        stated = [
            c
            for c in conditions
            if c.kind in _STATE_CONDITIONS and (c.operand or c.is_about_target)
        ]
        unread = [c for c in conditions if c.kind in ("request", "failure")]
        if not surface.dialog:
            self.false_at_start.update(await unmet_conditions(stated, self, surface, True))
        self.false_at_start.update(map(str, unread))

    def note_progress(self, progress: StepProgress) -> None:
        self.failures = [failure.text for failure in progress.failures]
        self.shows_choice = progress.shows_choice
        self.kinds = {change.kind for change in progress.changes}
        self.has_focus_moved, self.glimpsed = progress.has_focus_moved, progress.glimpsed

    def note_side_effects(self, effects: SideEffects) -> None:
        self.requests, self.faults = [*effects.requests, *effects.assets], effects.findings
        self.exit_code = effects.exit_code
        if effects.downloads:
            self.kinds.add("download")

    def absorb(self, step: "ConditionContext") -> None:
        """Adds a step to a goal's context, except transient text, which cannot prove a goal."""
        self.intent, self.target = step.intent or self.intent, step.target or self.target
        self.query = step.query or self.query
        self.kinds |= step.kinds
        self.has_focus_moved |= step.has_focus_moved
        self.requests += step.requests
        self.faults += step.faults
        self.failures += step.failures
        self.exit_code = step.exit_code


async def evaluate(
    conditions: Sequence[Condition],
    context: ConditionContext,
    surface: Surface,
    may_raise: bool = False,
) -> list[ConditionResult]:
    """With `may_raise`, a pattern that never ends is an error, and not just an unmet condition."""
    return [(await _read(each, context, surface, may_raise))[0] for each in conditions]


async def unmet_conditions(
    conditions: Sequence[Condition],
    context: ConditionContext,
    surface: Surface,
    may_raise: bool = False,
) -> list[str]:
    """Returns the conditions that are known to be false. One that cannot be read is not."""
    readings = [await _read(each, context, surface, may_raise) for each in conditions]
    return [result.condition for result, is_known in readings if is_known and not result.holds]


async def _read(
    condition: Condition, context: ConditionContext, surface: Surface, may_raise: bool
) -> tuple[ConditionResult, bool]:
    """Returns the condition's result, and whether it could be read."""
    try:
        holds, found = await _evaluate_condition(condition, context, surface)
    except Unreadable as refusal:
        if may_raise and isinstance(refusal, EndlessPattern):
            fix = "Simplify the pattern. A repeat inside a repeat, such as (a+)+, can take years."
            raise BadInput("bad_condition", f"For {condition}, {refusal.reason}.", fix) from None
        return ConditionResult(str(condition), False, refusal.reason), False
    except StepRefused as refusal:
        holds, found = False, "a dialog covers the page" if surface.dialog else refusal.reason
    by_ocr = surface.take_ocr_use()
    return ConditionResult(str(condition), holds, "" if holds else found, by_ocr=by_ocr), True


async def _evaluate_condition(
    condition: Condition, context: ConditionContext, surface: Surface
) -> tuple[bool, str]:
    operand = condition.operand
    if condition.kind == "count":
        return await _evaluate_count(int(operand or 0), context, surface)
    if condition.is_about_target:
        return _evaluate_field(condition, context, await _read_field(context, surface))
    match condition.kind:
        case "text":
            return await _has_shown_text(operand or "", context, surface), ""
        case "no-text":
            return not await surface.shows(operand or ""), ""
        case "contains" | "matches":
            return await _evaluate_text(condition, context, surface)
        case "stored" | "command":
            assert context.probes
            return await context.probes.read(condition)
        case "accessible":
            return await _evaluate_accessibility(operand or IMPACTS[-1], surface)
        case "url" if operand:
            return operand in surface.url or operand in unquote(surface.url), surface.url
        case "url":
            return surface.url.removesuffix("#") != context.url.removesuffix("#"), surface.url
        case "title":
            title = await surface.title()
            has_changed = "title" in context.kinds or context.title not in (None, title)
            return operand in title if operand else has_changed, title
        case "dialog":
            return "dialog" in context.kinds or surface.dialog is not None, ""
    return _evaluate_event(condition, context)


async def _evaluate_count(
    wanted: int, context: ConditionContext, surface: Surface
) -> tuple[bool, str]:
    if not (context.query and isinstance(surface, HasElements)):
        return False, "no step has named a target"
    count = await surface.count(context.query)
    return count == wanted, str(count)


async def _evaluate_accessibility(least: str, surface: Surface) -> tuple[bool, str]:
    if not (isinstance(surface, HasScripts) and isinstance(surface, HasHistory)):
        return False, "only a web page can be checked"
    found = await surface.inspect(Inspect(what="accessibility"))
    counted = IMPACTS[: IMPACTS.index(least) + 1]
    rules = [each.rule for each in found.violations or () if each.impact in counted]
    return not rules, ", ".join(rules)


def _evaluate_event(condition: Condition, context: ConditionContext) -> tuple[bool, str]:
    match condition.kind:
        case "request":
            part = condition.operand or ""
            named = [r for r in context.requests if part in f"{r.method} {r.url} {unquote(r.url)}"]
            if failed := [request for request in named if request.failed]:
                return False, f"{failed[0].url}: {failed[0].failure or failed[0].status}"
            return any(request.succeeded for request in named), "no such request succeeded"
        case "failure":
            is_named = any((condition.operand or "") in each for each in context.failures)
            return is_named, "; ".join(context.failures[:3]) or "nothing failed"
        case "clean":
            return not context.faults, "".join(fault.summary for fault in context.faults[:1])
        case "exit" if context.exit_code is None:
            return False, "no command has ended"
        case "exit":
            code = context.exit_code
            return condition.operand is None or int(condition.operand) == code, f"exit code {code}"
        case "focus":
            return context.has_focus_moved, ""
        case "screen":
            return bool(context.kinds - _OFF_SCREEN_CHANGES), ""
    return "download" in context.kinds, ""


async def _has_shown_text(text: str, context: ConditionContext, surface: Surface) -> bool:
    wanted = " ".join(text.split())
    if surface.dialog and wanted in " ".join(surface.dialog.name.split()):
        return True
    # A toast counts after it has gone, unless an error shows that it was too optimistic.
    if not context.faults and any(wanted in glimpse for glimpse in context.glimpsed):
        return True
    return await surface.shows(text)


async def _evaluate_text(
    condition: Condition, context: ConditionContext, surface: Surface
) -> tuple[bool, str]:
    assert context.probes
    assert isinstance(surface, HasElements)
    target = context.target if context.query and not context.is_about_page else None
    text = await surface.text_of(target)
    if text is None and (successor := await _successor(context, surface)):
        text = await surface.text_of(successor)
    if text is None:
        return False, GONE
    journal, operand = context.probes.journal, condition.operand or ""

    def shown(text: str) -> str:
        return journal.secrets.restore_username(journal.redact(normalize("NFC", text)))

    text = shown(text)
    if condition.kind == "contains":
        holds = shown(" ".join(operand.split())) in text
    else:
        holds = await context.probes.search(normalize("NFC", operand), text)
    return holds, (text or "no text") if target else ""


async def _read_field(context: ConditionContext, surface: Surface) -> FieldState | None:
    if not (context.target and isinstance(surface, HasFields)):
        return None
    if field := await surface.field(context.target):
        return field
    successor = await _successor(context, surface)
    return await surface.field(successor) if successor else None


async def _successor(context: ConditionContext, surface: Surface) -> Target | None:
    """Finds a target that has gone, as when a form that was sent comes back as a new page."""
    if not (context.target and isinstance(surface, HasFields)):
        return None
    query, element = context.query, context.target.element
    with suppress(StepRefused):
        if query and (query.test_id or query.selector or query.nth):
            return await surface.locate(query)
        if element.name:
            same_name = await surface.locate(TargetQuery(name=element.name, role=element.role))
            return same_name if same_name.element.name == element.name else None
    return None


def _evaluate_field(
    condition: Condition, context: ConditionContext, field: FieldState | None
) -> tuple[bool, str]:
    is_select = bool(context.intent and context.intent.action == "select")
    if is_select and context.shows_choice and condition == Condition("value"):
        return True, ""
    if not field:
        return False, GONE
    if condition.kind != "value":
        state = {True: "checked", False: "unchecked", None: "no checkbox"}[field.checked]
        return state == condition.kind, state
    if not field.values:
        return False, "it has no value"
    values = [value.replace("\xa0", " ") for value in field.values]
    if is_select and field.is_searching:
        values = values[1:]
    if condition.operand is not None:
        holds = condition.operand.replace("\xa0", " ") in values
    else:
        holds = any(_matches_entered_text(value, context) for value in values)
    shown = next(filter(None, values), "") if is_select else field.values[0]
    return holds, "another value" if field.is_password else shown or "an empty field"


def _matches_entered_text(value: str, context: ConditionContext) -> bool:
    intent, target = context.intent, context.target
    if not intent or not target or intent.text is None:
        return False
    text = intent.text.replace("\xa0", " ").strip()
    if intent.action == "select" or not target.takes_text:
        # An option may be named by some of its words.
        words = rf"(?<!\S){re.escape(' '.join(text.split()))}(?![^\s,])"
        return bool(re.search(words, value, re.IGNORECASE)) if text else not value
    if intent.action == "type" and text and text in value:
        return True
    (given, breaks), (kept, kept_breaks) = _strip_separators(text), _strip_separators(value)
    return given == kept and breaks <= kept_breaks


def _strip_separators(text: str) -> tuple[str, set[int]]:
    """Returns the text without separators, and their positions. An input mask only adds them."""
    *heads, last = _SEPARATORS.split(text)
    joined, breaks = "", set()
    for piece in heads:
        joined += piece
        breaks.add(len(joined))
    return joined + last, breaks
