"""The one path of every input: aim, gate, arm, send, settle and judge."""

import asyncio
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from skfiy.core.answer import Draft, dead_control, is_dead_control, unmet
from skfiy.core.camera import Camera
from skfiy.core.conditions import Episode, evaluate
from skfiy.core.downloads import Keeper
from skfiy.core.gate import Gate, Held
from skfiy.core.held_requests import ACCEPT, HeldRequests
from skfiy.core.judge import PATIENCE, Judge, Ruling
from skfiy.core.observer import Observer, answering
from skfiy.core.passwords import PasswordEntry
from skfiy.core.scribe import Scribe, injections_in
from skfiy.core.secret_inputs import SecretInputs
from skfiy.core.sign_in import SignIn
from skfiy.core.surface import Aim, Progress, Refusal, Surface, Unsent, Watch, hand_back
from skfiy.core.wishes import MAX_TYPED, Wish
from skfiy.host.load import slowness
from skfiy.model.commands import Act
from skfiy.model.conditions import Condition
from skfiy.model.entries import Passage, Sending
from skfiy.model.errors import Fault, Refused
from skfiy.model.intents import Query
from skfiy.model.steps import Status

GRACE_SECONDS = 4
"""What a slow app gets beyond a step's limit, to answer a question that is under way."""
SECONDS_A_KEY = 0.05
QUICK = ("click", "fill", "type", "press")
"""The actions that are often over within a frame."""


@dataclass
class Loop:
    surface: Surface
    scribe: Scribe
    gate: Gate
    held_requests: HeldRequests
    sign_in: SignIn
    camera: Camera
    observer: Observer
    keeper: Keeper
    budget: int | None
    latest: tuple[Watch, Episode]
    """Of the last input, or of the app's start. A check goes on from there."""
    secret_inputs: SecretInputs
    is_page_unseen: bool = False
    """A dialog opened as the page loaded, so the caller has yet to be shown the page."""

    def __post_init__(self) -> None:
        self.is_page_unseen = self.surface.dialog is not None
        self._passwords = PasswordEntry(self.scribe)

    async def act(self, wish: Wish, draft: Draft) -> None:
        await self.held_requests.drop_for(wish, self.latest[0], draft)
        if self.budget == 0:
            fix = "Give the goals their verdicts, and end the run."
            raise Refusal(Status.BUDGET_EXHAUSTED, "the run has used up its actions", fix)
        try:
            await self._persist(wish, draft)
        except Held as held:
            if not wish.command.wait_approval:
                raise
            if not wish.command.secret:  # For whoever decides.
                await self.camera.take(draft.answer.step, "before")
            await self.gate.wait(held, wish.command.wait_approval)
            command = msgspec.structs.replace(wish.command, approval=held.approval_id)
            await self._persist(replace(wish, command=command), draft)
        if (seconds := wish.command.wait_approval) and (id := draft.answer.approval_id):
            await self._send_held_once_approved(wish, draft, id, seconds)

    async def _persist(self, wish: Wish, draft: Draft) -> None:
        """Tries again while the target may yet come within reach, and the app has had no input."""
        if wish.command.approval and self.gate.has_person_decided(wish):
            await hand_back(self.surface)
        deadline = time.monotonic() + (wish.command.timeout * slowness() if wish.is_patient else 0)
        while True:
            try:
                return await self._try(wish, draft)
            except Refusal as refusal:
                if draft.is_sent or not refusal.may_pass or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(PATIENCE)

    async def _try(self, wish: Wish, draft: Draft) -> None:
        intent, limit = wish.intent, wish.command.timeout
        async with answering(limit + GRACE_SECONDS):
            aim = await self.surface.aim(intent, self.camera.finish)
        draft.answer.target = aim.target.element if aim.target else None
        draft.target_box, draft.answer.plan = aim.box, aim.plan
        draft.destination = aim.destination.element if aim.destination else None
        self._passwords.before_input(wish, aim, draft)
        if stray := self.secret_inputs.why_gated(wish.command, intent.url or aim.triggers.url):
            wish = replace(wish, concern=", and ".join(filter(None, [wish.concern, stray])))
        passage = self.gate.admit(wish, aim)
        draft.answer.allowed_by = self.gate.allowing_rule or None
        await self.camera.finish()
        if aim.has_scrolled and not wish.command.secret:
            await self.camera.take(draft.answer.step, "before")
        async with answering(limit + GRACE_SECONDS):
            await self.sign_in.before_input(wish, aim)
            episode = await Episode.start(self.surface, wish.conditions)
            episode.intent, episode.target = intent, aim.target
            watch = await self.surface.arm(intent, aim)
        with closing(watch):
            async with answering(limit + GRACE_SECONDS):
                await episode.note_start(wish.conditions, self.surface)
            self._commit(draft, passage)
            self.held_requests.before_input(wish, aim.triggers.url, passage)
            draft.episode, self.latest = episode, (watch, episode)
            draft.answer.rung = aim.rung
            try:
                ruling = await self._send(wish, aim, watch, episode)
            except Unsent:
                self._take_back(draft)
                raise
            draft.rule(ruling)
            await self._add_traces(draft, watch, episode)
        if ruling.status is Status.NO_EFFECT and is_dead_control(intent, aim.target):
            assert aim.target
            target = self.scribe.redact(aim.target.element)
            draft.answer.findings.insert(0, dead_control(intent.action, target))
        await self._look_again(draft, ruling)
        await self.held_requests.after_step(draft)

    async def _send_held_once_approved(
        self, wish: Wish, draft: Draft, id: str, seconds: float
    ) -> None:
        """The step goes on, as if `accept` had followed it."""
        assert draft.episode
        limit = wish.command.timeout
        accept = Wish(
            Act(action="accept", approval=id, timeout=limit), ACCEPT.intent, wish.conditions
        )
        try:
            await self.gate.wait(Held(Status.UNSETTLED, "", "", approval_id=id), seconds)
            await hand_back(self.surface)
            async with answering(limit + GRACE_SECONDS):
                aim = await self.surface.aim(accept.intent, self.camera.finish)
                passage = self.gate.admit(accept, aim)
                watch = await self.surface.arm(accept.intent, aim)
        except Refusal as refusal:
            if refusal.status is not Status.DENIED:
                return await self.held_requests.after_step(draft)
            self.held_requests.drop()
            draft.answer.approval_id = None
            reason = f"its request was dropped: {self.scribe.redact(refusal.reason)}"
            return draft.conclude(Status.UNSETTLED, reason, refusal.fix)
        assert passage
        with closing(watch):
            draft.pending.check()
            self.gate.pass_through(passage)
            draft.passage, draft.answer.approval_id = passage, None
            draft.answer.findings, draft.answer.observation = [], None
            self.held_requests.before_input(accept, aim.triggers.url, passage)
            self.latest = watch, draft.episode
            draft.rule(ruling := await self._send(accept, aim, watch, draft.episode))
            await self._add_traces(draft, watch, draft.episode)
        await self._look_again(draft, ruling)
        return await self.held_requests.after_step(draft)

    def _commit(self, draft: Draft, passage: Passage | None) -> None:
        """An input that cannot be recorded is not sent."""
        draft.pending.check()
        answer = draft.answer
        target = str(self.scribe.redact(answer.target) or "")
        entry = Sending(step=answer.step, action=answer.action, target=target)
        entry.goal = draft.command.goal
        if passage:
            self.gate.pass_through(passage)
        try:
            self.scribe.write(entry, keep_on_failure=False)
        except Fault as fault:
            raise Fault(fault.code, f"{fault.message} No input was sent.", fault.fix) from fault
        draft.is_sent, draft.passage = True, passage
        if self.budget:
            self.budget -= 1

    def _take_back(self, draft: Draft) -> None:
        draft.is_sent, draft.answer.rung = False, None
        if self.budget is not None:
            self.budget += 1

    async def _send(self, wish: Wish, aim: Aim, watch: Watch, episode: Episode) -> Ruling:
        intent, limit = wish.intent, wish.command.timeout
        is_typed = intent.action == "type" or aim.rung is not None
        typing = SECONDS_A_KEY * min(len(intent.text or ""), MAX_TYPED) * is_typed
        # Choosing from a list or a file chooser is several inputs, with waits between.
        allowance = limit + typing + GRACE_SECONDS * (intent.action in ("select", "upload", "drag"))
        intent = replace(intent, may_choose=partial(self.gate.may_choose, intent.text or ""))
        try:
            async with asyncio.timeout(allowance * slowness()):
                await self.surface.send(intent, aim)
        except TimeoutError:
            return Ruling(Status.UNSETTLED, Progress(is_silent=True))
        if intent.action in QUICK and not wish.command.secret:
            self.camera.start_early()
        ruling = await Judge(self.surface, watch, episode, wish.conditions).settle(limit)
        if ruling.progress.has_missed:
            reason = "it moved from under the pointer, and the press was kept from the app"
            raise Unsent(Status.NOT_VISIBLE, reason, "Wait until it keeps still.", may_pass=True)
        return ruling

    async def _add_traces(self, draft: Draft, watch: Watch, episode: Episode) -> None:
        answer, traces = draft.answer, watch.traces()
        episode.note_traces(traces)
        answer.changes += await self.keeper.keep(traces.downloads)
        answer.requests = traces.requests
        answer.findings += traces.findings
        await self._add_turn(draft, watch)

    async def _add_turn(self, draft: Draft, watch: Watch) -> None:
        if read := watch.traces().turn:
            turn = draft.answer.terminal = await read()
            draft.answer.findings += injections_in([self.scribe.redact(turn.output)])

    async def _look_again(self, draft: Draft, ruling: Ruling) -> None:
        """A new page, tab or dialog comes with its observation."""
        answer, progress = draft.answer, ruling.progress
        changes = self.scribe.redact(answer.changes)
        texts = [f"{c.element.name if c.element else ''} {c.text}" for c in changes]
        found = injections_in(texts)
        dialogs = [c.element.ref for c in changes if c.kind == "dialog" and c.element]
        is_whole = progress.is_new_view or progress.is_new_route or self.is_page_unseen
        is_new_page = self.is_page_unseen or any(c.kind in ("page", "tab") for c in changes)
        self.is_page_unseen = is_new_page and self.surface.dialog is not None
        # The step has its status, whatever has become of the app since.
        with suppress(Fault, Refused, Refusal):
            if ruling.status is not Status.UNSETTLED:
                async with answering():
                    await self.sign_in.review()
            if (is_whole or dialogs) and (progress.is_blocked or not progress.is_silent):
                within = None if is_whole else dialogs[0]
                answer.observation, seen = await self.observer.look(within=within)
                found = seen or found
        if answer.observation and is_whole:
            told_anyway = ("appeared", "changed", "order", "look", "more")
            answer.changes = [c for c in answer.changes if c.kind not in told_anyway]
        answer.findings += found

    async def check(self, query: Query | None, conditions: list[Condition], draft: Draft) -> None:
        watch, latest = self.latest
        episode = draft.episode = replace(latest, kinds=set(latest.kinds), glimpsed=[])
        told, limit = list(latest.faults), draft.command.timeout
        deadline = time.monotonic() + limit * slowness()
        while True:
            try:
                async with answering(limit + GRACE_SECONDS):
                    if query:
                        episode.target = await self.surface.locate(query)
                        draft.answer.target = episode.target.element
                    episode.note_traces(watch.traces())
                    results = await evaluate(conditions, episode, self.surface)
                is_over = time.monotonic() >= deadline or bool(self.held_requests.held)
                if all(result.holds for result in results) or is_over:
                    break
            except Refusal as refusal:
                if not refusal.may_pass or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(PATIENCE)
        draft.answer.conditions = results
        draft.answer.changes = await self.keeper.keep(watch.traces().downloads)
        draft.answer.findings += [fault for fault in episode.faults if fault not in told]
        latest.faults = episode.faults
        await self._add_turn(draft, watch)
        if all(result.holds for result in results):
            draft.conclude(Status.OBSERVED)
        else:
            fix = "Run `skfiy observe` to see what is there."
            draft.conclude(Status.UNEXPECTED, unmet(results), fix)
        await self.held_requests.after_step(draft)
