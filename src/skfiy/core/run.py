"""An open run. It does one thing at a time, and journals each answer before returning it."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from skfiy.core.activity import AGENT
from skfiy.core.answer import StepDraft
from skfiy.core.artifacts import DownloadStore, ScreenshotRecorder
from skfiy.core.conditions import ConditionContext
from skfiy.core.descriptor import descriptor_of
from skfiy.core.gate import Gate
from skfiy.core.goals import Baseline, Goals
from skfiy.core.held_requests import HeldRequests
from skfiy.core.journal import RedactingJournal
from skfiy.core.mocks import set_mock, validate_mock
from skfiy.core.observer import AXE_SECONDS, READ_SECONDS, Observer, app_timeout
from skfiy.core.passwords import PasswordEntry, SecretInputs, SignInLimit
from skfiy.core.plan import passwords_in
from skfiy.core.probes import Probes
from skfiy.core.request import StepRequest, parse_action, target_of, validate
from skfiy.core.scripts import Scripts
from skfiy.core.settling import wait_until_idle
from skfiy.core.step import StepRunner
from skfiy.core.stop import StopState
from skfiy.core.surface import (
    HasElements,
    HasFullPage,
    HasHistory,
    HasScripts,
    HasSelectors,
    HasStartUp,
    IdleWatcher,
    Interception,
    MarkupHints,
    StepRefused,
    StepWatcher,
    Surface,
    View,
    interception_of,
)
from skfiy.evidence.journal import Journal
from skfiy.evidence.redaction import Secrets, replace_markers
from skfiy.model.answers import BeginResult, GoalResult, InspectResult, ObserveResult
from skfiy.model.caller import Caller
from skfiy.model.commands import (
    DEFAULT_TIMEOUT,
    Act,
    AnyStepCommand,
    Check,
    Condition,
    Eval,
    Inspect,
    Mock,
    Note,
    Observe,
    Verdict,
)
from skfiy.model.elements import Element
from skfiy.model.entries import BeginEntry, NoteEntry, StepEntry, SweepEntry, VerdictEntry
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Intent
from skfiy.model.steps import Finding, Step, TerminalOutcome
from skfiy.model.sweeps import SweepSummary
from skfiy.policy.credentials import Credentials

START_SECONDS = 5
"""How long `begin` waits for an app that is still loading."""


class Run:
    def __init__(
        self,
        began: BeginEntry,
        directory: Path,
        journal: Journal,
        surface: Surface,
        credentials: Credentials,
        secrets: Secrets,
        gate: Gate,
        stop_state: StopState,
    ) -> None:
        self.began, self.directory, self.secrets = began, directory, secrets
        self.descriptor = descriptor_of(began.surface)
        self.last_used = time.monotonic()
        self.is_left_over = False
        """The run was begun for a single command, which was still running when it answered."""
        self._surface, self._credentials = surface, credentials
        self._gate, self._stop_state = gate, stop_state
        self._journal = RedactingJournal(journal, secrets, surface)
        self._screenshots = ScreenshotRecorder(directory, surface, self._journal)
        self._downloads = DownloadStore(directory, self._journal, self.descriptor.is_users_browser)
        self._observer = Observer(surface, self._journal)
        self._held_requests = HeldRequests(surface, gate, self._journal)
        stop_state.on_stop = self._held_requests.drop
        self._goals = Goals(began.goals, surface, began.mode == "strict")
        self._scripts = Scripts(surface, gate, self._journal)
        self._lock = asyncio.Lock()
        self._is_over = False
        if isinstance(surface, HasSelectors):
            surface.hide_from_selectors(self._mask)

    @property
    def url(self) -> str:
        """The current URL, not redacted."""
        return self._surface.url

    @property
    def stops(self) -> int:
        """How many times the run was stopped. `StepPlayer` ends when this number rises."""
        return self._stop_state.stops

    @property
    def steps(self) -> Sequence[StepEntry]:
        """The steps that a verdict is judged by. A run without goals keeps none."""
        return self._goals.steps

    @property
    def last_terminal(self) -> TerminalOutcome | None:
        """The state of the terminal after the latest step that reported one."""
        return self._runner.last_terminal

    @property
    def interception(self) -> Interception | None:
        """Lets the sweep block the app's writes. What it returns is not redacted."""
        return interception_of(self._surface)

    def admit_app(self) -> None:
        """Records that a person has allowed the run's app, so that the gate does not ask again."""
        self._gate.admit_app()

    async def open(self, url: str) -> BeginResult:
        """Loads the target, and returns its first observation."""
        surface, journal = self._surface, self._journal
        goals = self.began.goals
        self._require_readable(
            (each for goal in goals for each in goal.done_when), self.began.front
        )
        watcher: StepWatcher = IdleWatcher()
        if isinstance(surface, HasStartUp):
            with closing(await surface.load(url)) as watcher:
                await wait_until_idle(watcher, START_SECONDS)
        context = ConditionContext(surface.url)
        context.note_side_effects(watcher.side_effects())
        self._secret_inputs = SecretInputs(self._credentials, journal, self.began, surface.url)
        self._runner = StepRunner(
            surface=surface,
            journal=journal,
            gate=self._gate,
            held_requests=self._held_requests,
            secret_inputs=self._secret_inputs,
            observer=self._observer,
            downloads=self._downloads,
            goals=self._goals,
            listeners=(
                self._scripts,
                PasswordEntry(journal),
                self._screenshots,
                SignInLimit(surface),
            ),
            goal_directory=Path(self.began.directory),
            budget=self.began.command.budget,
            latest=(watcher, context),
        )
        observation, findings = await self._observer.observe()
        findings = self._record_findings([*context.faults, *findings])
        self._screenshots.take_in_background(0)
        return BeginResult(self.began.run_id, str(self.directory), observation, findings)

    async def act(
        self, command: Act, caller: Caller, is_patient: bool = True, concern: str = ""
    ) -> Step:
        """Performs one action. `StepRequest` explains `is_patient` and `concern`."""
        for password in passwords_in(command.url):
            self._journal.learn(password, "password")
        self._require_supported(command.action)
        conditions = validate(self._secret_inputs.with_username(command))
        self._require_findable(command, caller)
        resolved = self._secret_inputs.resolve(command, caller, self._surface.url)
        resolved = replace(resolved, timeout=self._timeout_of(command))

        async def work(draft: StepDraft) -> None:
            intent = self._parse(resolved, caller, self._surface.url, self._runner.scale)
            request = StepRequest(resolved, intent, conditions, is_patient, concern)
            await self._runner.act(request, draft)

        return await self._step(command, caller, work)

    async def check(self, command: Check, caller: Caller) -> Step:
        resolved = self._secret_inputs.with_username(command)
        conditions, query = validate(resolved), target_of(resolved, self._runner.scale)
        self._require_findable(command, caller)
        work = partial(self._runner.check, query, conditions, self._timeout_of(command))
        return await self._step(command, caller, work)

    async def take_aside(self, command: Eval | Mock, caller: Caller) -> Step:
        """Runs a script that only reads, or sets a mock. Neither is an input or serves a goal."""
        self.validate(command, caller)

        async def work(draft: StepDraft) -> None:
            draft.aside, draft.answer.action = command, command.verb
            if isinstance(command, Mock):
                await set_mock(command, caller, self._surface, self._gate, draft)
            else:
                await self._scripts.read(command, self._timeout_of(command), draft)

        return await self._step(Check(), caller, work)

    async def take(self, command: AnyStepCommand, caller: Caller) -> Step:
        """Takes a step of any kind."""
        if isinstance(command, Eval | Mock):
            return await self.take_aside(command, caller)
        if isinstance(command, Check):
            return await self.check(command, caller)
        return await self.act(command, caller)

    def validate(self, command: AnyStepCommand, caller: Caller) -> None:
        """Checks a step's arguments, goal and secrets, without taking the step."""
        if isinstance(command, Eval | Mock):
            if not isinstance(self._surface, HasScripts):
                message = f"{self.descriptor.noun} takes no {command.verb}."
                raise BadInput("usage", message, "Only a web page or an Electron app does.")
            if isinstance(command, Mock):
                validate_mock(command)
            return
        validate(command)
        self._require_findable(command, caller)
        self._goals.require(command.goal)
        if isinstance(command, Act):
            self._require_supported(command.action)
            self._parse(command, caller, self.began.url, scale=1)
            self._secret_inputs.values(command, caller)

    async def observe(self, command: Observe) -> ObserveResult:
        if command.full_page and not isinstance(self._surface, HasFullPage):
            message = Fix("{} has no {} screenshot.", self.descriptor.noun, Flag("full_page"))
            raise BadInput("usage", message, "Scroll, and take several.")
        async with self._exclusive():
            try:
                observation, findings = await self._observer.observe(
                    command.find, command.within, command.full, command.links
                )
            except StepRefused as refusal:
                reason = self._journal.redact(refusal.reason)
                fix = Fix("Observe without {}.", Flag("within"))
                raise Refused("stale_ref", f"{reason}.", fix) from None
            findings = self._record_findings(findings)
            if command.screenshot or command.full_page:
                if command.full_page:  # Its pixels are not those that `--at` names.
                    shot = await self._screenshots.take_full_page(self._runner.count)
                elif (shot := await self._screenshots.take(self._runner.count, "observed")).path:
                    self._runner.scale = shot.scale
                if shot.path:
                    observation.screenshot, observation.scale = str(shot.path), shot.scale
                else:
                    observation.withheld = self._journal.redact(shot.withheld)
            return ObserveResult(observation, findings)

    async def scan(
        self, is_hinted: Callable[[Element], bool]
    ) -> tuple[View, dict[str, MarkupHints]]:
        """Reads the whole app for the sweep. The result is not redacted, so must not be shown."""
        async with self._exclusive(awaits_screenshot=False):
            return await self._observer.scan(is_hinted)

    async def baseline(self) -> Baseline:
        """Reads the app, to tell later which conditions were false at this moment."""
        async with self._exclusive(awaits_screenshot=False):
            return Baseline(await self._observer.read())

    async def inspect(self, command: Inspect) -> InspectResult:
        self.last_used = time.monotonic()
        is_axe = command.what == "accessibility"
        is_supported = isinstance(self._surface, HasScripts) or not is_axe
        if not (isinstance(self._surface, HasHistory) and is_supported):
            message = f"{self.descriptor.noun} has no {command.what} to list."
            fix = Fix("{} shows all that it has.", Call("observe", full=True))
            raise BadInput("usage", message, fix)
        # axe-core keeps the page busy, which a step under way would take for the app's doing.
        lock = self._exclusive() if is_axe else nullcontext()
        try:
            async with lock, app_timeout(AXE_SECONDS if is_axe else READ_SECONDS):
                return self._journal.redact(await self._surface.inspect(command)).bounded()
        except StepRefused as refusal:
            raise Refused("page_covered", f"{refusal.reason.capitalize()}.", refusal.fix) from None

    async def preview_verdict(self, command: Verdict) -> VerdictEntry:
        """Checks a verdict as `verdict` does, without recording it. It is not redacted."""
        async with self._exclusive():
            return await self._goals.judge(command)

    async def verdict(self, command: Verdict) -> GoalResult:
        async with self._exclusive():
            verdict = await self._goals.judge(command)
            self._journal.write(verdict, keep_on_failure=False)
        return self._journal.redact(self._goals.conclude(verdict))

    async def note(self, command: Note) -> Finding:
        goal = self._goals.require(command.goal)
        finding = Finding(command.kind, command.summary)
        async with self._exclusive():
            entry = NoteEntry(finding=finding, goal=command.goal, by="caller")
            self._journal.write(entry, keep_on_failure=False)
        if goal:
            goal.findings.append((finding, None))
        return self._journal.redact(finding)

    def record_sweep(self, summary: SweepSummary) -> None:
        if not self._is_over:
            self._journal.write(SweepEntry(survey=summary))

    async def finish(self) -> None:
        """Stops the step under way, and writes the last screenshot and findings."""
        self._is_over = True
        self._stop_state.stop()
        async with self._lock:
            await self._screenshots.finish()
            await self._held_requests.close()
            with suppress(Fault):  # After a failed write, the journal retries with its next entry.
                self._record_findings([])

    async def redact_stored(self) -> None:
        """Removes from the journal and downloads the secrets that the cleanup found in logs."""
        self._journal.apply_new_secrets()
        await self._downloads.remove_files_with_secrets()

    def _timeout_of(self, command: Act | Check | Eval) -> float:
        return command.timeout or self.began.command.timeout or DEFAULT_TIMEOUT

    def _require_supported(self, action: str) -> None:
        if action not in self._surface.actions:
            message = f"{self.descriptor.noun} takes no {action}."
            raise BadInput("usage", message, self.descriptor.input_hint)

    def _require_findable(self, command: Act | Check, caller: Caller) -> None:
        """Refuses a kind of target or of condition that the surface does not have."""
        for name in ("test_id", "selector", "to_test_id", "to_selector"):
            if getattr(command, name, None) and not isinstance(self._surface, HasSelectors):
                message = Fix(
                    "{} takes no {}, which is for a page.", self.descriptor.noun, Flag(name)
                )
                raise BadInput("usage", message, Fix("Use {}.", Flag("name")))
        self._require_readable(command.expect, caller.front)

    def _require_readable(self, conditions: Iterable[str], front: str) -> None:
        for kind in (Condition.parse(each).kind for each in conditions):
            needs_elements = kind in ("contains", "matches", "count")
            if needs_elements and not isinstance(self._surface, HasElements):
                message = f"{self.descriptor.noun} has no elements to read for {kind}=."
                raise BadInput("bad_condition", message, "Use text=T or command=LINE.")
            if kind == "stored" and not self.descriptor.is_own_browser:
                message = "stored= needs a page in a browser that skfiy starts."
                raise BadInput("bad_condition", message, "Use command=LINE, or reload and check.")
            # The user agreed to a plan, and a command would reach outside it.
            if kind == "command" and front == AGENT:
                raise BadInput("bad_condition", "The agent may not use command=.", "Use another.")

    def _mask(self, text: str) -> str:
        """Puts a NUL for each secret but the username, which many addresses contain."""
        secrets = self.secrets
        shown = secrets.restore_username(secrets.redact(text))
        return replace_markers(shown, lambda label: "\0" if secrets.has_label(label) else None)

    def _parse(self, command: Act, caller: Caller, url: str, scale: float) -> Intent:
        if self.descriptor.parse_action:
            return self.descriptor.parse_action(command, caller)
        return parse_action(command, caller, url, scale)

    async def _step(
        self, command: Act | Check, caller: Caller, work: Callable[[StepDraft], Awaitable[None]]
    ) -> Step:
        self._goals.require(command.goal)
        probes = Probes(
            *(self._surface, self._journal, self._gate, self._stop_state, self.directory),
            *(self._credentials.prefix, caller, self._timeout_of(command)),
        )
        with self._stop_state.pending(isinstance(command, Act)) as pending:
            async with self._exclusive(awaits_screenshot=False):
                return await self._runner.run(command, pending, probes, work)

    @asynccontextmanager
    async def _exclusive(self, awaits_screenshot: bool = True) -> AsyncIterator[None]:
        """Locks the run for one operation, and raises if the run has ended."""
        async with self._lock:
            if self._is_over:
                raise BadInput("run_ended", f"Run {self.began.run_id} has ended.", "Begin another.")
            self.last_used = time.monotonic()
            try:
                if awaits_screenshot:
                    await self._screenshots.finish()
                yield
            finally:
                self.last_used = time.monotonic()

    def _record_findings(self, findings: list[Finding]) -> list[Finding]:
        """Journals these findings, together with the surface's findings that no step caused."""
        if isinstance(self._surface, HasHistory):
            findings = [*findings, *self._surface.take_findings()]
        findings = self._journal.summarize(findings)
        for finding in findings:
            self._journal.write(NoteEntry(finding=finding))
        return findings
