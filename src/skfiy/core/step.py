"""One step, from the caller's request to the journal. Every input takes this path.

    aim → gate → arm → send → settle → report → journal

The methods of `StepRunner` stand in that order. A check skips the stages from gate to settle.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from skfiy.core.answer import (
    StepDraft,
    dead_control_finding,
    describe_unmet_conditions,
    is_dead_control,
    trim_answer,
)
from skfiy.core.artifacts import DownloadStore
from skfiy.core.conditions import ConditionContext, evaluate, unmet_conditions
from skfiy.core.gate import Gate, GateClosed
from skfiy.core.goals import Goals, UnprovenSteps
from skfiy.core.held_requests import ACCEPT, HeldRequests
from skfiy.core.journal import RedactingJournal, injection_findings
from skfiy.core.listener import StepListener
from skfiy.core.observer import GRACE_SECONDS, Observer, app_timeout
from skfiy.core.passwords import SecretInputs
from skfiy.core.probes import Probes
from skfiy.core.request import MAX_TYPED, StepRequest
from skfiy.core.settling import POLL_SECONDS, Settlement, Settler
from skfiy.core.stop import PendingStep, Stopped, stoppable
from skfiy.core.surface import (
    Aim,
    HasFields,
    HasSelectors,
    InputNotSent,
    StepProgress,
    StepRefused,
    StepWatcher,
    Surface,
    Target,
    interception_of,
    resume_after_approval,
)
from skfiy.core.ticking import answer_if_already_so
from skfiy.host.load import load_factor
from skfiy.model.commands import SLOW_KINDS, Act, Check, Condition, Eval, Mock, command_lines
from skfiy.model.entries import GateOverride, SendEntry, StepEntry
from skfiy.model.errors import Fault, Refused, SkfiyError
from skfiy.model.fixes import Call, Fix
from skfiy.model.intents import Locator, TargetQuery
from skfiy.model.steps import Status, Step, TerminalOutcome, json_text

SECONDS_PER_KEY = 0.05
READ_FROM_TARGET = ("value", "checked", "unchecked", "contains", "matches")
SHOWN_BY_OBSERVATION = ("appeared", "changed", "order", "look", "more")
"""The kinds of change that an answer leaves out when it includes the whole new page."""


@dataclass(kw_only=True)
class StepRunner:
    """Runs the steps of one run. The run makes sure that only one is under way at a time."""

    surface: Surface
    journal: RedactingJournal
    gate: Gate
    held_requests: HeldRequests
    secret_inputs: SecretInputs
    observer: Observer
    downloads: DownloadStore
    goals: Goals
    listeners: Sequence[StepListener]
    goal_directory: Path
    """Where the commands of the goals' conditions run: the directory of `begin`."""
    budget: int | None
    """How many more inputs may be sent, if there is a limit."""
    latest: tuple[StepWatcher, ConditionContext]
    """The watcher and context of the last input, or of the app's start. A check continues them."""
    count: int = 0
    scale: float = 1
    """The scale of the latest screenshot that the caller was given."""
    last_terminal: TerminalOutcome | None = None

    def __post_init__(self) -> None:
        self._unproven = UnprovenSteps(self.observer)
        # A dialog that opens while a page loads keeps the caller from seeing that page.
        self._is_page_unseen = self.surface.dialog is not None

    async def run(
        self,
        command: Act | Check,
        pending: PendingStep,
        probes: Probes,
        work: Callable[[StepDraft], Awaitable[None]],
    ) -> Step:
        """Runs `work`, which is `act` or `check`, and journals the step however that ends."""
        action = command.action if isinstance(command, Act) else "check"
        step = Step(status=Status.STOPPED, step=self.count + 1, action=action)
        draft, url = StepDraft(command, step, pending, probes), self.surface.url
        try:
            async with stoppable(pending):
                for goal in self.goals.started_by(command):
                    await self._gate_commands(goal.goal.done_when, self.goal_directory, draft)
                await self.goals.before(command, probes.for_goal(self.goal_directory))
                await work(draft)
        except StepRefused as refusal:
            draft.refuse(self.journal.redact(refusal))
        except Stopped:
            draft.stop()
        except BaseException as error:
            if draft.is_sent or isinstance(error, asyncio.CancelledError):
                draft.halt(error.message if isinstance(error, Fault) else "it was interrupted")
                with suppress(Fault):
                    self._journal_step(draft, url)
            if draft.is_sent and isinstance(error, SkfiyError):
                sent = f"The input of step {step.step} was sent, and may have taken effect."
                raise Fault(error.code, f"{error.message} {sent}", error.fix) from error
            raise
        answer, entry = self._journal_step(draft, url)
        await self._unproven.update(entry)
        return answer

    async def _gate_commands(
        self, conditions: Iterable[str], directory: Path, draft: StepDraft
    ) -> None:
        """Passes each `command=` through the gate, before anything of the step has run."""
        command = draft.command
        for line in command_lines(conditions):
            try:
                override = self.gate.admit_command(command, line, directory)
            except GateClosed as closed:
                if not (isinstance(command, Act) and command.wait_approval):
                    raise
                await self.gate.wait(closed, command.wait_approval)
                approved = structs.replace(command, approval=closed.approval_id)
                override = self.gate.admit_command(approved, line, directory)
            draft.override = override or draft.override

    async def act(self, request: StepRequest, draft: StepDraft) -> None:
        """Performs an action. With `--wait-approval`, a closed gate waits for a person."""
        for listener in self.listeners:
            await listener.before_action(request)
        await self.held_requests.drop_unless_answered(request, self.latest[0], draft)
        if self.budget == 0:
            fix = "Give the goals their verdicts, and end the run."
            raise StepRefused(Status.BUDGET_EXHAUSTED, "the run has used up its actions", fix)
        await self._gate_commands(request.command.expect, draft.probes.caller.directory, draft)
        wait_seconds = request.command.wait_approval
        try:
            await self._attempt_until_reachable(request, draft)
        except GateClosed as closed:
            if not wait_seconds:
                raise
            with self.gate.expiring_on_error(closed):
                for listener in self.listeners:
                    await listener.before_approval(request, draft)
            await self.gate.wait(closed, wait_seconds)
            approved = structs.replace(request.command, approval=closed.approval_id)
            await self._attempt_until_reachable(replace(request, command=approved), draft)
        if wait_seconds and draft.answer.approval_id:
            await self._send_held_requests(request, draft, draft.answer.approval_id, wait_seconds)

    async def _attempt_until_reachable(self, request: StepRequest, draft: StepDraft) -> None:
        """Retries the action until its target is reachable. A sent input is never repeated."""
        if request.command.approval and self.gate.has_person_decided(request):
            await resume_after_approval(self.surface)
        deadline = time.monotonic()
        if request.is_patient:
            deadline += request.timeout * load_factor()
        while True:
            try:
                return await self._attempt(request, draft)
            except StepRefused as refusal:
                if draft.is_sent or not refusal.may_pass or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(POLL_SECONDS)

    async def _attempt(self, request: StepRequest, draft: StepDraft) -> None:
        if await self._is_already_so(request, draft):
            return
        aim = await self._aim(request, draft)
        # Aiming may have brought up a control that could not be read before.
        if await self._is_already_so(request, draft):
            return
        override = self._gate(request, aim, draft)
        unmet: set[str] = set()
        if slow := [each for each in request.conditions if each.kind in SLOW_KINDS]:
            before = ConditionContext(self.surface.url, probes=draft.probes)
            unmet.update(await unmet_conditions(slow, before, self.surface))
            draft.probes.forget()
            # Conditions such as `stored=` take long enough for the page to change.
            aim = await self._aim(request, draft)
            override = self._gate(request, aim, draft)
        watcher, context = await self._arm(request, aim, draft)
        context.false_at_start.update(unmet)
        with closing(watcher):
            async with _step_timeout(request, context.extra_seconds(request.conditions)):
                await context.note_false_at_start(request.conditions, self.surface)
            self._journal_input(draft, override)
            self.held_requests.before_input(request, aim.triggers.url, override)
            draft.context, self.latest = context, (watcher, context)
            draft.answer.rung = aim.rung
            try:
                settlement = await self._send_and_settle(request, aim, draft)
            except InputNotSent:
                self._refund_budget(draft)
                raise
        if settlement.status is Status.NO_EFFECT and is_dead_control(request.intent, aim.target):
            assert aim.target
            target = self.journal.redact(aim.target.element)
            draft.answer.findings.insert(0, dead_control_finding(request.intent.action, target))
        await self._report_new_view(draft, settlement)
        await self.held_requests.after_step(draft)

    async def _is_already_so(self, request: StepRequest, draft: StepDraft) -> bool:
        async with _step_timeout(request, draft.probes.extra_seconds(request.conditions)):
            if not await answer_if_already_so(self.surface, request, draft):
                return False
            assert draft.context
            intent = request.intent
            draft.locators = await self._locators(
                intent.target, draft.context.target, intent.action
            )
            return True

    async def _aim(self, request: StepRequest, draft: StepDraft) -> Aim:
        async with _step_timeout(request):
            aim = await self.surface.aim(request.intent, self._before_screen_changes)
            intent = request.intent
            draft.locators = await self._locators(intent.target, aim.target, intent.action)
            draft.destination_locators = await self._locators(
                intent.destination, aim.destination, intent.action, may_use_role=False
            )
        draft.answer.target = aim.target.element if aim.target else None
        draft.target_box, draft.answer.plan = aim.box, aim.plan
        draft.destination = aim.destination.element if aim.destination else None
        for listener in self.listeners:
            listener.after_aim(request, aim, draft)
        return aim

    async def _locators(
        self,
        query: TargetQuery | None,
        target: Target | None,
        action: str | None,
        may_use_role: bool = True,
    ) -> list[Locator]:
        """Finds other ways to a target that was given in a way which no other run can repeat."""
        is_lasting = not (query and (query.ref or query.at or query.within))
        if is_lasting or not target or not isinstance(self.surface, HasSelectors):
            return []
        return await self.surface.locators(target, action, may_use_role)

    async def _before_screen_changes(self) -> None:
        for listener in self.listeners:
            await listener.before_screen_changes()

    def _gate(self, request: StepRequest, aim: Aim, draft: StepDraft) -> GateOverride | None:
        url = request.intent.url or aim.triggers.url
        if concern := self.secret_inputs.why_gated(request.command, url):
            concern = ", and ".join(filter(None, [request.concern, concern]))
            request = replace(request, concern=concern)
        self.journal.apply_new_secrets()  # Aiming may have learned one, which no approval may show.
        override = self.gate.admit(request, aim)
        draft.answer.allowed_by = self.gate.allowing_rule or None
        return override

    async def _arm(
        self, request: StepRequest, aim: Aim, draft: StepDraft
    ) -> tuple[StepWatcher, ConditionContext]:
        for listener in self.listeners:
            await listener.before_arm(request, aim, draft)
        async with _step_timeout(request):
            context = await ConditionContext.start(self.surface, request.conditions, draft.probes)
            context.query = request.intent.target
            context.intent, context.target = request.intent, aim.target
            return await self.surface.arm(request.intent, aim), context

    def _journal_input(self, draft: StepDraft, override: GateOverride | None) -> None:
        """Records the input before it is sent. An input that cannot be recorded is not sent."""
        draft.pending.check()
        answer = draft.answer
        target = str(self.journal.redact(answer.target) or "")
        entry = SendEntry(step=answer.step, action=answer.action, target=target)
        entry.goal = draft.command.goal
        if override:
            self.gate.use_override(override)
        try:
            self.journal.write(entry, keep_on_failure=False)
        except Fault as fault:
            raise Fault(fault.code, f"{fault.message} No input was sent.", fault.fix) from fault
        draft.is_sent, draft.override = True, override or draft.override
        if self.budget:
            self.budget -= 1

    def _refund_budget(self, draft: StepDraft) -> None:
        draft.is_sent, draft.answer.rung = False, None
        if self.budget is not None:
            self.budget += 1

    async def _send_and_settle(
        self, request: StepRequest, aim: Aim, draft: StepDraft
    ) -> Settlement:
        watcher, context = self.latest
        if await self._send(request, aim):
            settler = Settler(self.surface, watcher, context, request.conditions)
            settlement = await settler.settle(request.timeout)
        else:
            settlement = Settlement(Status.UNSETTLED, StepProgress(is_silent=True))
        if settlement.progress.has_missed:
            reason = "it moved from under the pointer, and the press was kept from the app"
            fix = "Wait until it keeps still."
            raise InputNotSent(Status.NOT_VISIBLE, reason, fix, may_pass=True)
        draft.settle(settlement)
        await self._report_side_effects(draft, watcher, context)
        return settlement

    async def _send(self, request: StepRequest, aim: Aim) -> bool:
        """Sends the input once. Returns False if the app did not take it in time."""
        intent, seconds = request.intent, request.timeout
        if intent.action == "type" or aim.rung:
            seconds += SECONDS_PER_KEY * min(len(intent.text or ""), MAX_TYPED)
        seconds += intent.hold or 0
        if intent.spec.is_multi_input:
            seconds += GRACE_SECONDS
        intent = replace(intent, may_choose=partial(self.gate.may_choose, intent.text or ""))
        try:
            async with asyncio.timeout(seconds * load_factor()):
                await self.surface.send(intent, aim)
        except TimeoutError:
            return False
        for listener in self.listeners:
            listener.after_send(request)
        return True

    async def _report_side_effects(
        self, draft: StepDraft, watcher: StepWatcher, context: ConditionContext
    ) -> None:
        answer, effects = draft.answer, watcher.side_effects()
        context.note_side_effects(effects)
        answer.changes += await self.downloads.keep(effects.downloads)
        answer.requests, draft.script_value = effects.requests, effects.script_value
        answer.findings += effects.findings
        for listener in self.listeners:
            listener.after_effects(draft)
        await self._report_terminal(draft, watcher)

    async def _report_terminal(self, draft: StepDraft, watcher: StepWatcher) -> None:
        if read := watcher.side_effects().read_terminal:
            outcome = draft.answer.terminal = await read()
            draft.answer.findings += injection_findings([self.journal.redact(outcome.output)])

    async def _report_new_view(self, draft: StepDraft, settlement: Settlement) -> None:
        """Adds an observation to the answer if the step brought up a page, tab or dialog."""
        answer, progress = draft.answer, settlement.progress
        changes = self.journal.redact(answer.changes)
        texts = [f"{c.element.name if c.element else ''} {c.text}" for c in changes]
        injections = injection_findings(texts)
        dialogs = [c.element.ref for c in changes if c.kind == "dialog" and c.element]
        is_whole = progress.is_new_view or progress.is_new_route or self._is_page_unseen
        is_new_page = self._is_page_unseen or any(c.kind in ("page", "tab") for c in changes)
        self._is_page_unseen = is_new_page and self.surface.dialog is not None
        # The step has its status, whatever has happened to the app since.
        with suppress(Fault, Refused, StepRefused):
            if settlement.status is not Status.UNSETTLED:
                for listener in self.listeners:
                    await listener.after_settle()
            if (is_whole or dialogs) and (progress.is_blocked or not progress.is_silent):
                within = None if is_whole else dialogs[0]
                answer.observation, found = await self.observer.observe(within=within)
                injections = found or injections
        if answer.observation and is_whole:
            answer.changes = [c for c in answer.changes if c.kind not in SHOWN_BY_OBSERVATION]
        answer.findings += injections

    def _journal_step(self, draft: StepDraft, url_before: str) -> tuple[Step, StepEntry]:
        """Returns the redacted answer, and the journal entry with its answer unredacted."""
        command, raw = draft.command, draft.answer
        if isinstance(command, Act) and command.action == "accept" and not draft.is_sent:
            # It may be a password, which is known as one only once a sign-in is about to get it.
            command = structs.replace(command, text=None)
        self.count, self.last_terminal = raw.step, raw.terminal or self.last_terminal
        if interception := interception_of(self.surface):
            raw.mocks = interception.mocks.take_met()
        raw.findings = self.journal.summarize(raw.findings)
        raw.elapsed_ms = round((time.monotonic() - draft.started) * 1000)
        answer = self.journal.redact(structs.replace(raw))
        trim_answer(answer)
        entry = StepEntry(
            # An observation could contain text that is only later typed into a password field.
            answer=structs.replace(answer, observation=None),
            act=command if isinstance(command, Act) else None,
            check=command if isinstance(command, Check) and not draft.aside else None,
            script=draft.aside if isinstance(draft.aside, Eval) else None,
            mock=draft.aside if isinstance(draft.aside, Mock) else None,
            goal=command.goal,
            url=self.surface.url,
            url_before=url_before,
            was_already_so=draft.was_already_so,
            passage=draft.override,
            target_box=draft.target_box,
            change_boxes=draft.change_boxes,
            destination=draft.destination,
            locators=draft.locators,
            destination_locators=draft.destination_locators,
            scale=self.scale,
        )
        if answer.has_value:  # As text, all of it is redacted again when a secret is learned.
            entry.answer.value = json_text(answer.value)
        # Conditions are compared with what the app showed, so they need the unredacted answer.
        unredacted = structs.replace(entry, answer=raw)
        entry.proves = self._unproven.proved_by(unredacted)
        self.goals.add(entry, draft.context)
        for listener in self.listeners:
            listener.before_journal(draft)
        try:
            self.journal.write(entry)
        except Fault as fault:
            message = f"Step {raw.step} was {raw.status}, but is not yet on record: {fault.message}"
            raise Fault(fault.code, message, fault.fix) from fault
        return answer, unredacted

    async def _send_held_requests(
        self, request: StepRequest, draft: StepDraft, approval_id: str, seconds: float
    ) -> None:
        """Waits for a person to approve the held requests, then continues as `accept` would."""
        assert draft.context
        command = Act(action="accept", approval=approval_id, timeout=request.timeout)
        accept = StepRequest(command, ACCEPT.intent, request.conditions)
        try:
            await self.gate.wait(
                GateClosed(Status.UNSETTLED, "", "", approval_id=approval_id), seconds
            )
            await resume_after_approval(self.surface)
            async with _step_timeout(accept):
                aim = await self.surface.aim(accept.intent, self._before_screen_changes)
                override = self.gate.admit(accept, aim)
                watcher = await self.surface.arm(accept.intent, aim)
        except StepRefused as refusal:
            if refusal.status is not Status.DENIED:
                return await self.held_requests.after_step(draft)
            self.held_requests.drop()
            draft.answer.approval_id = None
            reason = f"its request was dropped: {self.journal.redact(refusal.reason)}"
            return draft.conclude(Status.UNSETTLED, reason, refusal.fix)
        assert override
        with closing(watcher):
            draft.pending.check()
            self.gate.use_override(override)
            draft.override, draft.answer.approval_id = override, None
            draft.answer.findings, draft.answer.observation = [], None
            self.held_requests.before_input(accept, aim.triggers.url, override)
            self.latest = watcher, draft.context
            settlement = await self._send_and_settle(accept, aim, draft)
        await self._report_new_view(draft, settlement)
        return await self.held_requests.after_step(draft)

    async def check(
        self,
        query: TargetQuery | None,
        conditions: list[Condition],
        timeout: float,
        draft: StepDraft,
    ) -> None:
        """Waits until the conditions hold or the timeout passes. Sends no input."""
        await self._gate_commands(map(str, conditions), draft.probes.caller.directory, draft)
        watcher, latest = self.latest
        context = draft.context = replace(latest, kinds=set(latest.kinds), glimpsed=[])
        context.query, context.probes = query, draft.probes
        # To count them, no match is needed, and several are no mistake.
        kinds = {each.kind for each in conditions}
        needs_target = "count" not in kinds or not kinds.isdisjoint(READ_FROM_TARGET)
        reported = list(latest.faults)
        deadline = time.monotonic() + timeout * load_factor()
        while True:
            try:
                async with app_timeout(timeout + GRACE_SECONDS + context.extra_seconds(conditions)):
                    if query and needs_target:
                        context.target = await self._locate(query)
                        draft.answer.target = context.target.element
                        draft.locators = await self._locators(query, context.target, None)
                    context.note_side_effects(watcher.side_effects())
                    results = await evaluate(conditions, context, self.surface, may_raise=True)
                is_over = time.monotonic() >= deadline or bool(self.held_requests.held)
                if all(result.holds for result in results) or is_over:
                    break
            except StepRefused as refusal:
                if not refusal.may_pass or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(POLL_SECONDS)
        draft.answer.conditions = results
        draft.answer.changes = await self.downloads.keep(watcher.side_effects().downloads)
        draft.answer.findings += [fault for fault in context.faults if fault not in reported]
        latest.faults = context.faults
        await self._report_terminal(draft, watcher)
        if all(result.holds for result in results):
            draft.conclude(Status.OBSERVED)
        else:
            fix = Fix("Run {} to see what is there.", Call("observe"))
            draft.conclude(Status.UNEXPECTED, describe_unmet_conditions(results), fix)
        await self.held_requests.after_step(draft)

    async def _locate(self, query: TargetQuery) -> Target:
        if not isinstance(self.surface, HasFields):
            fix = "Leave the target out, and expect text=T or no-text=T."
            raise StepRefused(Status.NOT_FOUND, "there are no elements to aim at", fix)
        return await self.surface.locate(query)


def _step_timeout(request: StepRequest, extra: float = 0) -> AbstractAsyncContextManager[None]:
    return app_timeout(request.timeout + GRACE_SECONDS + extra)
