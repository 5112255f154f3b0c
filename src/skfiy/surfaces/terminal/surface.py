"""A shell in tmux, as the guard sees it."""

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
from skfiy.model.steps import Status
from skfiy.surfaces.terminal.follower import CONTROLS, Follower, Stroke
from skfiy.surfaces.terminal.keys import sequence_of
from skfiy.surfaces.terminal.output import Outputs, holds
from skfiy.surfaces.terminal.session import ASK_SECONDS, Session
from skfiy.surfaces.terminal.text import learn_environment, plain
from skfiy.surfaces.terminal.transcript import Job
from skfiy.surfaces.terminal.watch import TerminalWatch

INTERRUPTS = ("\x03", "\x1a", "\x1c")
SCREENFUL = 100_000
"""Bytes. A view that may be larger also has what has scrolled away."""


async def open_shell(
    env: Mapping[str, str], secrets: Secrets, caller: Caller, cleanup: Cleanup
) -> tuple[Session, Outputs]:
    learn_environment(caller.env, secrets)
    session, outputs = Session(secrets), Outputs(cleanup.directory, secrets)

    async def catch_up() -> None:
        outputs.catch_up()

    cleanup.add("the redaction of the kept output", catch_up)
    await session.start(env, caller, cleanup)
    return session, outputs


class TerminalSurface(Surface, HasStartUp, HasFields):
    actions = actions_of(InputKind.COMMAND, InputKind.KEYS)

    def __init__(self, session: Session, outputs: Outputs) -> None:
        self.session, self._transcript, self._outputs = session, session.transcript, outputs
        self._follower = Follower(session)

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
            return holds("\n".join(await self.session.tmux.capture()), text)
        transcript = self._transcript
        job, is_at_prompt = transcript.job or Job(""), transcript.phase == "prompt"
        if await self._outputs.has_printed(job, text, plain(transcript.chatter) * is_at_prompt):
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
            self._follower.note_sent(Stroke(stroke.rest, line.type(stroke.rest), transcript.turns))
            await session.send(stroke.rest)

    async def _follow(self, intent: Intent) -> Stroke:
        session, text = self.session, intent.text or ""
        await session.until(lambda: self._transcript.phase != "between", ASK_SECONDS)
        pane = await session.pane()
        if session.has_exited or self._transcript.phase == "between":
            reason = "the shell has exited" if session.has_exited else "the shell gives no prompt"
            raise StepRefused(Status.NOT_ENABLED, reason, "End the run, and begin another.")
        if intent.action == "run":
            return await self._follower.whole_command(text.strip("\n"))
        if intent.chord:
            keys = sequence_of(intent.chord, pane.has_application_arrows)
        else:
            keys = text.replace("\n", "\r")
        follow = self._follower.at_prompt if session.is_at_prompt else self._follower.at_program
        return await follow(keys)

    async def _watch(self) -> TerminalWatch:
        watch = TerminalWatch(self.session, self._outputs)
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
