"""A shell in tmux, as the guard sees it."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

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
from skfiy.host.cleanup import Cleanup
from skfiy.model.actions import InputKind, actions_of
from skfiy.model.caller import Caller
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent, TargetQuery
from skfiy.model.steps import Change, Finding, Status, TerminalOutcome, TerminalState
from skfiy.surfaces.terminal.input import CONTROLS, InputTracker, PendingKeys
from skfiy.surfaces.terminal.line import key_sequence
from skfiy.surfaces.terminal.output import (
    OutputStore,
    ShellCommand,
    add_environment_secrets,
    contains_text,
    plain_text,
    printed,
)
from skfiy.surfaces.terminal.session import ASK_SECONDS, RAW_QUIET, ShellSession

DROPPED = "the command ended without reading all that was typed, and the rest was dropped"
INCOMPLETE = "the command is not complete, and the shell waits for the rest of it"
# What moves the cursor up, or to a given place, is a picture and no longer a stream of text.
_DRAWS = re.compile(rb"\x1b\[[\d;]*[AH]")
_FILLER = re.compile(r"^(~?\n)\1{4,}", re.MULTILINE)
RECENT = 20_000


class TerminalWatcher:
    def __init__(self, session: ShellSession, outputs: OutputStore) -> None:
        self._session, self._outputs, self._transcript = session, outputs, session.transcript
        self._turns = self._transcript.turns
        self._earlier = self._transcript.job if not self._transcript.open_job else None
        self._offset = len(job.raw) if (job := self._transcript.open_job) else 0
        self._picture: tuple[str, list[str]] = "", []
        self._is_waiting = self._is_closed = self._has_told_code = False
        self.is_idle = False
        """No keys go with it."""
        self.submits = False
        """The keys end a line, so their echo is no effect."""
        self.is_whole = False
        """The keys are meant as a complete command."""
        self.interrupts = False
        """The keys are meant to end the command, which then has not failed."""
        self.is_hidden = False
        """The keys go to a password prompt, which shows nothing."""

    @property
    def _job(self) -> ShellCommand | None:
        job = self._transcript.job
        return None if job is self._earlier else job

    async def take_baseline(self) -> None:
        self._picture = await self._look()
        self._was_at_prompt = self._session.is_at_prompt

    async def progress(self, patience: float) -> StepProgress:
        session, progress = self._session, StepProgress()
        if self.is_idle:
            return progress
        await session.wait(patience)
        if not self._has_ended():
            await session.pane()
        job = self._job
        if job and job.code is not None:
            progress.changes = [_change(f"ended with exit code {job.code}")]
            progress.is_blocked = self._has_told_code = True  # No waiting adds to its output.
            if job.dropped_keys:
                progress.failure = DROPPED
            progress.has_exited = not self.interrupts
        elif session.has_exited:
            progress.changes, progress.is_blocked = [_change("the shell exited")], True
        elif self._awaits_shell() or not await session.is_waiting():
            progress.work = ["the command" if job else "the shell"]
        elif self._has_ended():
            return await self.progress(0)
        elif await self._has_effect():
            progress.changes = [_change("waits for input" if job else "the line changed")]
            if self.is_whole and self._transcript.phase == "continued":
                progress.failure = INCOMPLETE
        self._is_waiting = not progress.work
        return progress

    def traces(self) -> SideEffects:
        job = self._job
        code = job.code if job else None
        findings = []
        if job and code and not self._has_told_code and not self.interrupts:
            summary = f"The command ended with exit code {code}: {job.command}"
            findings.append(Finding("console", summary))
        return SideEffects([], [], findings, [], code, self._turn)

    def close(self) -> None:
        self._is_closed = True

    def _has_ended(self) -> bool:
        return self._job is not None and self._job.code is not None

    def _awaits_shell(self) -> bool:
        """An Enter at the prompt always leads to another phase."""
        return self.submits and self._was_at_prompt and self._transcript.turns == self._turns

    async def _look(self) -> tuple[str, list[str]]:
        return (await self._session.pane()).cursor, await self._session.tmux.capture("-e")

    async def _has_effect(self) -> bool:
        job = self._job
        if self._transcript.turns != self._turns or self.is_hidden:
            return True
        if job and self.submits and not (await self._session.pane()).is_full_screen:
            return bool(printed(job, self._offset).strip())
        return await self._look() != self._picture

    async def _state(self) -> TerminalState:
        session = self._session
        if self._is_closed and not self._has_ended():
            await session.until(self._has_ended, RAW_QUIET)
            self._is_waiting = await session.is_waiting()
        if self._has_ended() or session.has_exited:
            return "finished"
        if not self._job:
            return "ready"
        return "waiting" if self._is_waiting else "running"

    async def _turn(self) -> TerminalOutcome:
        session = self._session
        turn, job = TerminalOutcome(state=await self._state()), self._job
        is_drawn = (await session.pane()).is_full_screen or not (job and job.has_started)
        if job:
            turn.command, turn.code = job.command, job.code
            is_drawn = job.code is None and (is_drawn or bool(_DRAWS.search(job.raw[-RECENT:])))
        if job and not is_drawn:
            turn.output, file = self._outputs.news(job)
            turn.file = str(file) if file else None
        else:
            lines = await session.screen()
            if session.is_at_prompt:  # What stood above it has been told.
                old = {plain_text(row.encode()).rstrip() for row in self._picture[1]}
                lines = [line for line in lines if line not in old] or lines[-1:]
            turn.output = _FILLER.sub(r"\1\1⋮\n", "\n".join(lines).lstrip("\n"))
            turn.is_screen = True
        if turn.state == "finished":
            turn.jobs = session.count_jobs()
        if turn.state != "finished" or turn.jobs:
            session.tmux.program.track()
        return turn


def _change(text: str) -> Change:
    return Change("changed", Element("terminal"), text)


INTERRUPTS = ("\x03", "\x1a", "\x1c")
SCREENFUL = 100_000
"""Bytes. A view that may be larger also has what has scrolled away."""


async def open_shell(
    env: Mapping[str, str], secrets: Secrets, caller: Caller, cleanup: Cleanup
) -> tuple[ShellSession, OutputStore]:
    add_environment_secrets(caller.env, secrets)
    session, outputs = ShellSession(secrets), OutputStore(cleanup.directory, secrets)

    async def catch_up() -> None:
        outputs.catch_up()

    cleanup.add("the redaction of the kept output", catch_up)
    await session.start(env, caller, cleanup)
    return session, outputs


class TerminalSurface(Surface, HasStartUp, HasFields):
    actions = actions_of(InputKind.COMMAND, InputKind.KEYS)

    def __init__(self, session: ShellSession, outputs: OutputStore) -> None:
        self.session, self._transcript, self._outputs = session, session.transcript, outputs
        self._follower = InputTracker(session)

    @property
    def url(self) -> str:
        return Path("/", self._transcript.directory).as_uri()

    async def load(self, url: str) -> StepWatcher:
        watch = await self._watch()
        watch.is_idle = True
        return watch

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        if within:
            raise _no_elements()
        session = self.session
        rows = await session.screen(history=bool(find) or size > SCREENFUL)
        if find:
            rows = [row for row in rows if find.casefold() in row.casefold()]
        rows = [row for row in rows if row]
        head = Element("terminal", await self.title(), states=(await self._state(),))
        lines = [ViewLine(Element("text", row), 1, len(rows) - n) for n, row in enumerate(rows)]
        if not find:
            lines = [
                ViewLine(Element("attach", session.tmux.attach), 0, 0),
                ViewLine(head, 0, 0),
                *lines,
            ]
        return View(self.url, head.name, lines)

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        raise ScreenshotWithheld("a terminal is kept as text")

    async def title(self) -> str:
        front = None if self.session.is_at_prompt else self.session.front()
        return front.name if front else self.session.name

    async def shows(self, text: str) -> bool:
        """Only the latest command's output counts: neither an older one's, nor its own echo."""
        if (await self.session.pane()).is_full_screen:
            return contains_text("\n".join(await self.session.tmux.capture()), text)
        transcript = self._transcript
        job, is_at_prompt = transcript.job or ShellCommand(""), transcript.phase == "prompt"
        if await self._outputs.has_printed(
            job, text, plain_text(transcript.chatter) * is_at_prompt
        ):
            return True
        if job.has_lost or (is_at_prompt and transcript.has_lost_chatter):
            reason = "there was more output than skfiy can search; send it to a file, and use grep"
            raise StepRefused(Status.UNEXPECTED, reason, "")
        return False

    async def locate(self, query: TargetQuery) -> Target:
        raise _no_elements()

    async def field(self, target: Target) -> FieldState | None:
        line = (
            await self._follower.true_line() if self.session.is_at_prompt else self._follower.line
        )
        return FieldState([line.before + line.after], None, target.is_password)

    async def text_fields(self) -> list[Target]:
        front = None if self.session.is_at_prompt else self.session.front()
        return [self._password_prompt()] if front and self.session.asks_for_password(front) else []

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        if intent.target:
            raise _no_elements()
        self.session.note_typed(intent.text or "")
        stroke = self._stroke = await self._follow(intent)
        typed, front = stroke.typed, stroke.front
        target = None
        if front and self.session.asks_for_password(front):
            target = self._password_prompt()
        elif intent.action != "run":
            name = front.name if front else self.session.name
            target = Target(Element("terminal", name), False, False, takes_text=True)
        return Aim(Triggers(self.url, command=typed.command, concern=typed.concern), target)

    async def arm(self, intent: Intent, aim: Aim) -> StepWatcher:
        if intent.action == "run" and CONTROLS.search(intent.text or ""):
            message = "The command holds a control character, which a terminal would take as a key."
            raise BadInput("usage", message, r"Spell it out, as in $'\e'.")
        watch, stroke = await self._watch(), self._stroke
        watch.submits, watch.interrupts = stroke.typed.submits, stroke.keys in INTERRUPTS
        watch.is_whole = intent.action == "run"
        watch.is_hidden = bool(aim.target and aim.target.is_password and not watch.submits)
        # Nothing is awaited between this and the sending.
        if self._transcript.turns != stroke.turns:
            reason = "the shell moved on while the keys were being judged"
            raise StepRefused(Status.NOT_ENABLED, reason, "Observe, and try again.", may_pass=True)
        return watch

    async def send(self, intent: Intent, aim: Aim) -> None:
        stroke, session, transcript = self._stroke, self.session, self._transcript
        self._follower.note_sent(stroke)
        await session.send(stroke.keys)
        if stroke.rest:
            await session.until(
                lambda: session.is_at_prompt and transcript.turns != stroke.turns, ASK_SECONDS
            )
            line = self._follower.line
            self._follower.note_sent(
                PendingKeys(stroke.rest, line.type(stroke.rest), transcript.turns)
            )
            await session.send(stroke.rest)

    async def _follow(self, intent: Intent) -> PendingKeys:
        session, text = self.session, intent.text or ""
        await session.until(lambda: self._transcript.phase != "between", ASK_SECONDS)
        pane = await session.pane()
        if session.has_exited or self._transcript.phase == "between":
            reason = "the shell has exited" if session.has_exited else "the shell gives no prompt"
            raise StepRefused(Status.NOT_ENABLED, reason, "End the run, and begin another.")
        if intent.action == "run":
            return await self._follower.whole_command(text.strip("\n"))
        if intent.chord:
            keys = key_sequence(intent.chord, pane.has_application_arrows)
        else:
            keys = text.replace("\n", "\r")
        follow = self._follower.at_prompt if session.is_at_prompt else self._follower.at_program
        return await follow(keys)

    async def _watch(self) -> TerminalWatcher:
        watch = TerminalWatcher(self.session, self._outputs)
        await watch.take_baseline()
        return watch

    async def _state(self) -> str:
        if self.session.has_exited:
            return "exited"
        if self._transcript.phase == "prompt":
            return "ready"
        return "waiting" if await self.session.is_waiting() else "running"

    def _password_prompt(self) -> Target:
        return Target(Element("textbox", self.session.last_line().strip()), False, True, True)


def _no_elements() -> BadInput:
    return BadInput("usage", "A terminal has no elements to aim at.", "Leave the target out.")
