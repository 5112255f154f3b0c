"""An open run. It does one thing at a time, and journals each answer before giving it."""

import asyncio
import dataclasses
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from msgspec.structs import replace

from skfiy.core.answer import Draft, trim
from skfiy.core.baseline import Baseline
from skfiy.core.camera import NO_ANSWER, Camera
from skfiy.core.conditions import Episode
from skfiy.core.doubts import Doubts
from skfiy.core.downloads import Keeper
from skfiy.core.gate import Gate
from skfiy.core.goals import Goals
from skfiy.core.held_requests import HeldRequests
from skfiy.core.judge import wait_for_calm
from skfiy.core.loop import Loop
from skfiy.core.observer import Observer, answering
from skfiy.core.scribe import Scribe
from skfiy.core.secret_inputs import SecretInputs
from skfiy.core.sign_in import SignIn, is_password_step
from skfiy.core.stop import Hold, Pending, Stopped, haltable
from skfiy.core.surface import Hints, Interception, Refusal, Surface, View, interception_of
from skfiy.core.target import passwords_in
from skfiy.core.wishes import check_surface, make_wish, target_of, validate
from skfiy.evidence.journal import Journal
from skfiy.evidence.redaction import Secrets
from skfiy.model.answers import Begun, GoalResult, Inspected, Observed
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Check, Inspect, Note, Observe, Verdict
from skfiy.model.elements import Element
from skfiy.model.entries import Began, Judged, Noted, Stepped, Surveyed
from skfiy.model.errors import BadInput, Fault, Refused, SkfiyError
from skfiy.model.steps import Finding, Status, Step
from skfiy.model.surveys import Survey
from skfiy.model.turns import Turn
from skfiy.policy.credentials import Credentials

START_SECONDS = 5
"""How long an app that is still loading is waited for."""

Work = Callable[[Draft], Awaitable[None]]


class Run:
    def __init__(
        self,
        began: Began,
        directory: Path,
        journal: Journal,
        surface: Surface,
        credentials: Credentials,
        secrets: Secrets,
        gate: Gate,
        hold: Hold,
    ) -> None:
        self.began, self.directory, self.secrets = began, directory, secrets
        self.last_used = time.monotonic()
        self.hold = hold
        self.is_left_over = False
        """It was begun for one command, which outlasted its answer."""
        self.last_turn: Turn | None = None
        self._surface, self._credentials = surface, credentials
        self._scribe = Scribe(journal, secrets, surface)
        self._camera = Camera(directory, surface, self._scribe)
        self._keeper = Keeper(directory, self._scribe, copies=began.surface == "chrome")
        self._observer = Observer(surface, self._scribe)
        self._gate, self._doubts = gate, Doubts(self._observer)
        self._held_requests = HeldRequests(surface, gate, self._scribe)
        hold.on_stop = self._held_requests.drop
        self._goals = Goals(began.goals, surface, began.mode == "strict")
        self._lock = asyncio.Lock()
        self._is_over = False
        self._steps = 0
        self._scale = 1.0
        """Of the latest screenshot that the caller was given."""

    @property
    def url(self) -> str:
        """Where it is now. It is not redacted."""
        return self._surface.url

    @property
    def stops(self) -> int:
        """How often it was stopped. Whoever plays a series of steps watches this."""
        return self.hold.stops

    @property
    def steps(self) -> Sequence[Stepped]:
        """As the rule for a pass reads them. A run without goals keeps none."""
        return self._goals.steps

    @property
    def interception(self) -> Interception | None:
        """For a flow that withholds writes. Nothing from it is redacted."""
        return interception_of(self._surface)

    def admit_app(self) -> None:
        """A person has allowed the app that it begins in, so the gate does not ask again."""
        self._gate.admit_app()

    async def open(self, url: str) -> Begun:
        surface, scribe = self._surface, self._scribe
        with closing(await surface.load(url)) as watch:
            await wait_for_calm(watch, START_SECONDS)
        episode = Episode(surface.url)
        episode.note_traces(watch.traces())
        self._inputs = SecretInputs(self._credentials, scribe, self.began, surface.url)
        self._loop = Loop(
            surface,
            scribe,
            self._gate,
            self._held_requests,
            SignIn(surface),
            self._camera,
            self._observer,
            self._keeper,
            self.began.command.budget,
            (watch, episode),
            self._inputs,
        )
        observation, findings = await self._observer.look()
        findings = self._note_all([*episode.faults, *findings])
        self._camera.take_soon(0)
        return Begun(self.began.run_id, str(self.directory), observation, findings)

    async def observe(self, command: Observe) -> Observed:
        async with self._turn():
            try:
                observation, findings = await self._observer.look(
                    command.find, command.within, command.full
                )
            except Refusal as refusal:
                reason = self._scribe.redact(refusal.reason)
                raise Refused("stale_ref", f"{reason}.", "Observe without --within.") from None
            findings = self._note_all(findings)
            if command.screenshot:
                shot = await self._camera.take(self._steps, "observed")
                if shot.path:
                    observation.screenshot = str(shot.path)
                    observation.scale = self._scale = shot.scale
                else:
                    observation.withheld = self._scribe.redact(shot.withheld)
            return Observed(observation, findings)

    async def scan(self, is_hinted: Callable[[Element], bool]) -> tuple[View, dict[str, Hints]]:
        """For a flow that finds its own way. It is not redacted, and must not be handed out."""
        async with self._turn(overlaps_picture=True):
            return await self._observer.scan(is_hinted)

    async def baseline(self) -> Baseline:
        async with self._turn(overlaps_picture=True):
            return Baseline(await self._observer.read())

    async def inspect(self, command: Inspect) -> Inspected:
        self.last_used = time.monotonic()
        async with answering():
            return self._scribe.redact(await self._surface.inspect(command)).bounded()

    async def act(
        self, command: Act, caller: Caller, is_patient: bool = True, concern: str = ""
    ) -> Step:
        for password in passwords_in(command.url):
            self._scribe.learn(password, "password")
        check_surface(command.action, self.began.surface)
        validate(command)
        resolved = self._inputs.resolve(command, caller, self._surface.url)

        async def work(draft: Draft) -> None:
            wish = make_wish(resolved, resolved.text, caller, self._surface.url, self._scale)
            if is_password_step(wish):
                async with answering():
                    await self._loop.sign_in.check_limit()
            wish = dataclasses.replace(wish, is_patient=is_patient, concern=concern)
            await self._loop.act(wish, draft)

        return await self._step(command, command.action, work)

    def vet(self, command: Act | Check, caller: Caller) -> None:
        """Raises what is wrong with a step that is yet to come, as far as it shows already."""
        validate(command)
        if command.goal:
            self._goals[command.goal]
        if isinstance(command, Act):
            check_surface(command.action, self.began.surface)
            make_wish(command, None, caller, self.began.url, scale=1)
            self._inputs.values(command, caller)

    async def check(self, command: Check) -> Step:
        resolved = self._inputs.with_username(command)
        conditions, query = validate(resolved), target_of(resolved, self._scale)
        return await self._step(command, "check", lambda d: self._loop.check(query, conditions, d))

    async def take(self, command: Act | Check, caller: Caller) -> Step:
        return await (
            self.check(command) if isinstance(command, Check) else self.act(command, caller)
        )

    async def weigh(self, command: Verdict) -> Judged:
        """What a verdict would rest on, without giving it. It is not redacted."""
        async with self._turn():
            return await self._goals.judge(command)

    async def verdict(self, command: Verdict) -> GoalResult:
        async with self._turn():
            verdict = await self._goals.judge(command)
            self._scribe.write(verdict, keep_on_failure=False)
        return self._scribe.redact(self._goals.conclude(verdict))

    async def note(self, command: Note) -> Finding:
        pursuit = self._goals[command.goal] if command.goal else None
        finding = Finding(command.kind, command.summary)
        async with self._turn():
            entry = Noted(finding=finding, goal=command.goal, by="caller")
            self._scribe.write(entry, keep_on_failure=False)
        if pursuit:
            pursuit.findings.append((finding, None))
        return self._scribe.redact(finding)

    def conclude(self, survey: Survey) -> None:
        if not self._is_over:
            self._scribe.write(Surveyed(survey=survey))

    async def finish(self) -> None:
        self._is_over = True
        self.hold.stop()
        async with self._lock:
            await self._camera.finish()
            await self._held_requests.close()
            with suppress(Fault):  # The journal keeps what a full disk refuses.
                self._note_all([])

    async def redact_stored(self) -> None:
        """After the clean-up, which reads the last of the logs and may find secrets in them."""
        self._scribe.catch_up()
        await self._keeper.remove_revealing()

    @asynccontextmanager
    async def _turn(self, overlaps_picture: bool = False) -> AsyncIterator[None]:
        async with self._lock:
            if self._is_over:
                raise BadInput("run_ended", f"Run {self.began.run_id} has ended.", "Begin another.")
            self.last_used = time.monotonic()
            try:
                if not overlaps_picture:
                    await self._camera.finish()
                yield
            finally:
                self.last_used = time.monotonic()

    async def _step(self, command: Act | Check, action: str, work: Work) -> Step:
        if command.goal:
            self._goals[command.goal]
        with self.hold.pending(isinstance(command, Act)) as pending:
            return await self._step_in_turn(command, action, work, pending)

    async def _step_in_turn(
        self, command: Act | Check, action: str, work: Work, pending: Pending
    ) -> Step:
        async with self._turn(overlaps_picture=True):
            step = Step(status=Status.STOPPED, step=self._steps + 1, action=action)
            draft, url = Draft(command, step, pending), self._surface.url
            try:
                async with haltable(pending):
                    await self._goals.before(command)
                    await work(draft)
            except Refusal as refusal:
                draft.refuse(self._scribe.redact(refusal))
            except Stopped:
                draft.stop()
            except BaseException as error:
                if draft.is_sent or isinstance(error, asyncio.CancelledError):
                    draft.halt(error.message if isinstance(error, Fault) else "it was interrupted")
                    with suppress(Fault):
                        self._record(draft, url)
                if draft.is_sent and isinstance(error, SkfiyError):
                    sent = f"The input of step {step.step} was sent, and may have taken effect."
                    raise Fault(error.code, f"{error.message} {sent}", error.fix) from error
                raise
            answer, entry = self._record(draft, url)
            await self._doubts.look_after(entry)
            return answer

    def _record(self, draft: Draft, url_before: str) -> tuple[Step, Stepped]:
        command, raw, scribe = draft.command, draft.answer, self._scribe
        self._steps, self.last_turn = raw.step, raw.terminal or self.last_turn
        raw.findings = scribe.digest(raw.findings)
        raw.elapsed_ms = round((time.monotonic() - draft.started) * 1000)
        answer = scribe.redact(replace(raw))
        trim(answer)
        entry = Stepped(
            # A tree could hold what is only later typed into a password field.
            answer=replace(answer, observation=None),
            act=command if isinstance(command, Act) else None,
            check=command if isinstance(command, Check) else None,
            goal=command.goal,
            url=self._surface.url,
            url_before=url_before,
            passage=draft.passage,
            target_box=draft.target_box,
            change_boxes=draft.change_boxes,
            destination=draft.destination,
            scale=self._scale,
        )
        # Conditions are compared with what the app showed, which is not redacted.
        entry.proves = self._doubts.proved_by(unredacted := replace(entry, answer=raw))
        self._goals.add(entry, draft.episode)
        is_secret = isinstance(command, Act) and command.secret and not command.url
        withheld = "the step entered a secret" if is_secret else ""
        self._camera.take_soon(raw.step, withheld or NO_ANSWER * draft.is_silent)
        try:
            scribe.write(entry)
        except Fault as fault:
            message = f"Step {raw.step} was {raw.status}, but is not yet on record: {fault.message}"
            raise Fault(fault.code, message, fault.fix) from fault
        return answer, unredacted

    def _note_all(self, findings: list[Finding]) -> list[Finding]:
        """Records these, and those that no step caused."""
        findings = self._scribe.digest([*findings, *self._surface.take_findings()])
        for finding in findings:
            self._scribe.write(Noted(finding=finding))
        return findings
