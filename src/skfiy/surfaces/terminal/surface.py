"""The terminal surface, and the watcher that follows an input until its command ends or waits."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar

from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    FieldState,
    HasFields,
    HasStartUp,
    Screenshot,
    ScreenshotWithheld,
    SideEffects,
    StepProgress,
    StepRefused,
    StepWatcher,
    Surface,
    Target,
    Triggers,
    View,
    ViewLine,
)
from skfiy.evidence.redaction import Secrets
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent, TargetQuery
from skfiy.model.steps import Change, Finding, Status, TerminalOutcome, TerminalState
from skfiy.surfaces.terminal.input import CONTROLS, InputTracker, PendingKeys
from skfiy.surfaces.terminal.line import key_sequence
from skfiy.surfaces.terminal.output import (
    OutputStore,
    add_environment_secrets,
    contains_text,
    plain_text,
)
from skfiy.surfaces.terminal.screen import changed_rows, whole_screen
from skfiy.surfaces.terminal.session import RAW_QUIET, REPLY_SECONDS, PaneStatus, ShellSession
from skfiy.surfaces.terminal.transcript import ShellJob

KEYS_DROPPED = "the command ended without reading all that was typed, and the rest was dropped"
COMMAND_INCOMPLETE = "the command is not complete, and the shell waits for the rest of it"
# Output that moves the cursor up or to a position is drawing a screen, and not streaming text.
_CURSOR_MOVE = re.compile(rb"\x1b\[[\d;]*[AH]")
RECENT_BYTES = 20_000

INTERRUPTS = ("\x03", "\x1a", "\x1c")
MAX_SCREEN_BYTES = 100_000
"""A view that may be larger than this many bytes includes the scrollback."""


class TerminalSurface(Surface, HasStartUp, HasFields):
    """A shell in tmux. The gate judges the command that an input would run."""

    def __init__(self, session: ShellSession, outputs: OutputStore) -> None:
        self.session, self._transcript, self._outputs = session, session.transcript, outputs
        self._input = InputTracker(session)

    @property
    def url(self) -> str:
        return Path("/", self._transcript.directory).as_uri()

    async def load(self, url: str) -> StepWatcher:
        watcher = await self._new_watcher()
        watcher.is_idle = True
        return watcher

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        if within:
            raise _no_elements_error()
        session = self.session
        has_history = bool(find) or size > MAX_SCREEN_BYTES
        rows = await session.with_highlights(await session.screen(has_history))
        if not has_history:
            session.reported_screen = rows
        if find:
            rows = [row for row in rows if find.casefold() in row.casefold()]
        rows = [row for row in rows if row]
        head = Element("terminal", await self.title(), states=(await self._terminal_state(),))
        lines = [ViewLine(Element("text", row), 1, len(rows) - n) for n, row in enumerate(rows)]
        if not find:
            attach = Element("attach", session.tmux.attach)
            lines = [ViewLine(attach, 0, 0), ViewLine(head, 0, 0), *lines]
        return View(self.url, head.name, lines)

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        raise ScreenshotWithheld("a terminal is kept as text")

    async def title(self) -> str:
        foreground = None if self.session.is_at_prompt else self.session.foreground()
        return foreground.name if foreground else self.session.name

    async def shows(self, text: str) -> bool:
        """Searches the latest command's output, but not older output or the command's echo."""
        if (await self.session.pane()).is_full_screen:
            return contains_text("\n".join(await self.session.tmux.capture()), text)
        transcript = self._transcript
        job, is_at_prompt = transcript.job or ShellJob(""), transcript.phase == "prompt"
        after = plain_text(transcript.prompt_output) if is_at_prompt else ""
        if await self._outputs.has_printed(job, text, after):
            return True
        if job.has_lost_output or (is_at_prompt and transcript.has_lost_prompt_output):
            reason = "there was more output than skfiy can search; send it to a file, and use grep"
            raise StepRefused(Status.UNEXPECTED, reason, "")
        return False

    async def locate(self, query: TargetQuery) -> Target:
        raise _no_elements_error()

    async def field(self, target: Target) -> FieldState | None:
        line = await self._input.sync_line() if self.session.is_at_prompt else self._input.line
        return FieldState([line.before + line.after], None, target.is_password)

    async def text_fields(self) -> list[Target]:
        foreground = None if self.session.is_at_prompt else self.session.foreground()
        if foreground and self.session.asks_for_password(foreground):
            return [self._password_prompt()]
        return []

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        if intent.target:
            raise _no_elements_error()
        self.session.scan_for_secrets(intent.text or "")
        pending = self._pending = await self._prepare_keys(intent)
        typed, foreground = pending.typed, pending.foreground
        target = None
        if foreground and self.session.asks_for_password(foreground):
            target = self._password_prompt()
        elif intent.action != "run":
            name = foreground.name if foreground else self.session.name
            target = Target(Element("terminal", name), False, False, takes_text=True)
        return Aim(Triggers(self.url, command=typed.command, concern=typed.concern), target)

    async def arm(self, intent: Intent, aim: Aim) -> StepWatcher:
        if intent.action == "run" and CONTROLS.search(intent.text or ""):
            message = (
                "The command contains a control character, which a terminal would take as a key."
            )
            raise BadInput("usage", message, r"Spell it out, as in $'\e'.")
        watcher, pending = await self._new_watcher(), self._pending
        watcher.submits, watcher.interrupts = pending.typed.submits, pending.keys in INTERRUPTS
        watcher.is_whole_command = intent.action == "run"
        watcher.is_hidden = bool(aim.target and aim.target.is_password and not watcher.submits)
        # Nothing is awaited between this and the sending.
        if self._transcript.phase_count != pending.phase_count:
            reason = "the shell moved on while the keys were being judged"
            raise StepRefused(Status.NOT_ENABLED, reason, "Observe, and try again.", may_pass=True)
        return watcher

    async def send(self, intent: Intent, aim: Aim) -> None:
        pending, session, transcript = self._pending, self.session, self._transcript
        await self._input.send(pending)
        if pending.rest:
            await session.wait_until(
                lambda: session.is_at_prompt and transcript.phase_count != pending.phase_count,
                REPLY_SECONDS,
            )
            typed = self._input.line.type(pending.rest)
            await self._input.send(PendingKeys(pending.rest, typed, transcript.phase_count))

    async def _prepare_keys(self, intent: Intent) -> PendingKeys:
        """Converts an action to terminal keys, and predicts the command that they would run."""
        if intent.action not in self._PREPARERS:
            message = f"A terminal cannot take the action {intent.action!r}."
            raise BadInput("usage", message, f"Use: {', '.join(self.actions)}.")
        session = self.session
        await session.wait_until(lambda: self._transcript.phase != "between", REPLY_SECONDS)
        pane = await session.pane()
        if session.has_exited or self._transcript.phase == "between":
            reason = "the shell has exited" if session.has_exited else "the shell gives no prompt"
            raise StepRefused(Status.NOT_ENABLED, reason, "End the run, and begin another.")
        return await self._PREPARERS[intent.action](self, intent, pane)

    async def _prepare_command(self, intent: Intent, pane: PaneStatus) -> PendingKeys:
        return await self._input.prepare_command((intent.text or "").strip("\n"))

    async def _prepare_text(self, intent: Intent, pane: PaneStatus) -> PendingKeys:
        return await self._input.predict((intent.text or "").replace("\n", "\r"))

    async def _prepare_chord(self, intent: Intent, pane: PaneStatus) -> PendingKeys:
        assert intent.chord
        return await self._input.predict(key_sequence(intent.chord, pane.has_application_arrows))

    _PREPARERS: ClassVar = {
        "type": _prepare_text,
        "press": _prepare_chord,
        "hotkey": _prepare_chord,
        "run": _prepare_command,
    }
    actions = tuple(_PREPARERS)

    async def _new_watcher(self) -> "TerminalWatcher":
        watcher = TerminalWatcher(self.session, self._outputs)
        await watcher.take_baseline()
        return watcher

    async def _terminal_state(self) -> str:
        if self.session.has_exited:
            return "exited"
        if self._transcript.phase == "prompt":
            return "ready"
        return "waiting" if await self.session.is_waiting_for_input() else "running"

    def _password_prompt(self) -> Target:
        return Target(Element("textbox", self.session.last_line().strip()), False, True, True)


class TerminalWatcher:
    """Watches a terminal after one input, until its command ends or waits for more input."""

    def __init__(self, session: ShellSession, outputs: OutputStore) -> None:
        self._session, self._outputs, self._transcript = session, outputs, session.transcript
        self._phase_count = self._transcript.phase_count
        self._previous_job = self._transcript.job if not self._transcript.open_job else None
        self._offset = len(job.raw) if (job := self._transcript.open_job) else 0
        self._baseline: tuple[tuple[int, int], list[str]] = (0, 0), []
        self._is_waiting_for_input = self._is_closed = self._has_reported_code = False
        self.is_idle = False
        """The step sends no keys, so there is nothing to wait for."""
        self.submits = False
        """The keys end a line, so their echo does not count as an effect."""
        self.is_whole_command = False
        """The keys are meant as a complete command."""
        self.interrupts = False
        """The keys are meant to end the command, which then has not failed."""
        self.is_hidden = False
        """The keys go to a password prompt, which shows nothing."""

    @property
    def _job(self) -> ShellJob | None:
        job = self._transcript.job
        return None if job is self._previous_job else job

    async def take_baseline(self) -> None:
        self._baseline = await self._read_cursor_and_rows()
        self._was_at_prompt = self._session.is_at_prompt

    async def progress(self, patience: float) -> StepProgress:
        session, progress = self._session, StepProgress()
        if self.is_idle:
            return progress
        await session.wait(patience)
        if not self._has_job_ended():
            await session.pane()
        job = self._job
        if job and job.code is not None:
            progress.changes = [_terminal_change(f"ended with exit code {job.code}")]
            progress.is_blocked = self._has_reported_code = True  # No more output can come.
            if job.dropped_keys:
                progress.failure = KEYS_DROPPED
            progress.has_exited = not self.interrupts
        elif session.has_exited:
            progress.changes, progress.is_blocked = [_terminal_change("the shell exited")], True
        elif self._is_enter_unhandled() or not await session.is_waiting_for_input():
            progress.work = ["the command" if job else "the shell"]
        elif self._has_job_ended():
            return await self.progress(0)
        elif await self._has_effect():
            progress.changes = [_terminal_change("waits for input" if job else "the line changed")]
            if self.is_whole_command and self._transcript.phase == "continued":
                progress.failure = COMMAND_INCOMPLETE
        self._is_waiting_for_input = not progress.work
        return progress

    def side_effects(self) -> SideEffects:
        job = self._job
        code = job.code if job else None
        findings = []
        if job and code and not self._has_reported_code and not self.interrupts:
            summary = f"The command ended with exit code {code}: {job.command}"
            findings.append(Finding("console", summary))
        return SideEffects([], [], findings, [], code, self._build_outcome)

    def close(self) -> None:
        self._is_closed = True

    def _has_job_ended(self) -> bool:
        return self._job is not None and self._job.code is not None

    def _is_enter_unhandled(self) -> bool:
        """Tells whether the shell has yet to react to an Enter at its prompt."""
        is_same_phase = self._transcript.phase_count == self._phase_count
        return self.submits and self._was_at_prompt and is_same_phase

    async def _read_cursor_and_rows(self) -> tuple[tuple[int, int], list[str]]:
        pane = await self._session.pane()
        return (pane.row, pane.column), await self._session.tmux.capture("-e")

    async def _has_effect(self) -> bool:
        job = self._job
        if self._transcript.phase_count != self._phase_count or self.is_hidden:
            return True
        if job and self.submits and not (await self._session.pane()).is_full_screen:
            return bool((await self._outputs.printed_text(job, self._offset)).strip())
        return await self._read_cursor_and_rows() != self._baseline

    async def _terminal_state(self) -> TerminalState:
        session = self._session
        if self._is_closed and not self._has_job_ended():
            await session.wait_until(self._has_job_ended, RAW_QUIET)
            self._is_waiting_for_input = await session.is_waiting_for_input()
        if self._has_job_ended() or session.has_exited:
            return "finished"
        if not self._job:
            return "ready"
        return "waiting" if self._is_waiting_for_input else "running"

    async def _build_outcome(self) -> TerminalOutcome:
        session = self._session
        outcome, job = TerminalOutcome(state=await self._terminal_state()), self._job
        is_drawn = (await session.pane()).is_full_screen or not (job and job.has_started)
        if job:
            outcome.command, outcome.code = job.command, job.code
            moves_cursor = bool(_CURSOR_MOVE.search(job.raw[-RECENT_BYTES:]))
            is_drawn = job.code is None and (is_drawn or moves_cursor)
        if job and not is_drawn:
            output, file = await self._outputs.take_new_output(job)
            lines = output.split("\n")
            if outcome.state == "waiting" and (program := session.foreground()) and program.is_raw:
                lines = await session.with_highlights(lines)
            outcome.output, outcome.file = "\n".join(lines), str(file) if file else None
            session.reported_screen = []
        else:
            await self._describe_screen(outcome)
        if outcome.state == "finished":
            outcome.jobs = session.count_jobs()
        if outcome.state != "finished" or outcome.jobs:
            session.tmux.program.track()
        return outcome

    async def _describe_screen(self, outcome: TerminalOutcome) -> None:
        """Gives the screen, or only its changed rows if the caller has seen the rest."""
        session = self._session
        lines = await session.with_highlights(await session.screen())
        if session.is_at_prompt:  # The rows above the prompt have been reported already.
            old = {plain_text(row.encode()).rstrip() for row in self._baseline[1]}
            lines = [line for line in lines if line not in old] or lines[-1:]
        outcome.output, outcome.is_screen = whole_screen(lines), True
        reported, session.reported_screen = session.reported_screen, lines
        if session.is_at_prompt:
            return
        pane = await session.pane()
        outcome.cursor = pane.row, pane.column
        changes = changed_rows(reported, lines)
        if reported and not self._was_at_prompt and len(changes) < len(outcome.output):
            outcome.output, outcome.only_changed_rows = changes, True


def _terminal_change(text: str) -> Change:
    return Change("changed", Element("terminal"), text)


async def open_shell(
    env: Mapping[str, str], secrets: Secrets, caller: Caller, cleanup: Cleanup
) -> tuple[ShellSession, OutputStore]:
    """Starts a run's shell, and the store of its output."""
    add_environment_secrets(caller.env, secrets)
    session = ShellSession(secrets)
    outputs = OutputStore(cleanup.directory, secrets, lambda data: session.tmux.render(data))

    async def redact_saved() -> None:
        outputs.redact_saved()

    cleanup.add("the redaction of the kept output", redact_saved)
    await session.start(env, caller, cleanup)
    return session, outputs


def _no_elements_error() -> BadInput:
    return BadInput("usage", "A terminal has no elements to aim at.", "Leave the target out.")
