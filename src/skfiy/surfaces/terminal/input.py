"""Works out who would get some keys, and the command that they would run."""

import re
from dataclasses import dataclass, replace

from skfiy.core.surface import StepRefused
from skfiy.model.steps import Status
from skfiy.policy.consoles import is_harmless_input
from skfiy.surfaces.terminal.foreground import Foreground, reader_of
from skfiy.surfaces.terminal.line import CANCEL, EDITED, InputLine, KeyResult
from skfiy.surfaces.terminal.session import ASK_SECONDS, ShellSession

PASTE = "\x1b[200~{}\x1b[201~"
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_IN_AN_EDITOR = re.compile(r":(?:sil\w* |[%.,$'<>\d]*(?:r|read|w )?) *! *(\S.*)|:ter\w* +(\S.*)")
_IN_A_PAGER = re.compile(r"(?:!|\|.) *(\S.*)")
_SIGNALS = re.compile("[\x00\x03\x04\x1a\x1c]")
PAGERS = ("less", "more", "most", "man")


@dataclass(frozen=True)
class PendingKeys:
    """Keys that have been followed, and not yet sent."""

    keys: str
    typed: KeyResult
    turns: int
    """It holds only while the shell's phase is the same."""
    front: Foreground | None = None
    """None at the shell's own prompt."""
    rest: str = ""
    """What follows the last Enter there, and is typed at the next prompt."""


class InputTracker:
    """Keeps the line that is being typed, from one step to the next."""

    def __init__(self, session: ShellSession) -> None:
        self._session, self._transcript = session, session.transcript
        self._line, self._turns, self._group = InputLine(), -1, 0
        self._submitted = ""

    @property
    def line(self) -> InputLine:
        transcript = self._transcript
        if transcript.turns != self._turns:
            self._turns, self._group = transcript.turns, 0
            # What followed the Enter goes to the command, which may be another shell.
            rest = self._line if self._submitted and transcript.phase == "running" else InputLine()
            self._line = replace(rest, is_literal=self._session.is_at_prompt)
            if transcript.phase == "continued":
                doubt = "" if self._submitted else "someone else began this command"
                self._line = replace(self._line, earlier=f"{self._submitted}\n", doubt=doubt)
            self._submitted = ""
        return self._line

    def note_sent(self, stroke: PendingKeys) -> None:
        self._line = stroke.typed.line
        self._group = stroke.front.group if stroke.front else 0
        if stroke.front and (job := self._transcript.open_job):
            if stroke.typed.submits and not stroke.front.is_hiding:
                job.echoes.append((len(job.raw), stroke.keys))
        elif stroke.typed.submits:
            self._submitted = stroke.typed.command
            self._transcript.expect(stroke.typed.command)

    async def whole_command(self, command: str) -> PendingKeys:
        """As one paste, in which a tab is a tab, and no line can become another's input."""
        if self._transcript.phase != "prompt":
            is_waiting = await self._session.is_waiting()
            reason = "waits for input" if is_waiting else "is still running"
            raise _busy(f"the last command {reason}", may_pass=not is_waiting)
        if (await self.true_line()).text or self.line.has_prefix:
            raise _busy("the prompt holds a line that is not finished", may_pass=False)
        typed = KeyResult(InputLine(), command, "", submits=True, is_harmless=False)
        return PendingKeys(f"{PASTE.format(command)}\r", typed, self._turns)

    async def at_prompt(self, keys: str) -> PendingKeys:
        if not self.line.type(keys).is_harmless:
            await self.true_line()
        line = self.line
        lines, enter, rest = keys.rpartition("\r")
        if not enter or CONTROLS.search(keys.replace("\r", "")) or "\t" in keys or line.has_prefix:
            return PendingKeys(keys, line.type(keys), self._turns)
        if "\r" in lines:  # Typed, the later lines would be dropped as typed ahead.
            lines = lines.replace("\r", "\n")
            typed = replace(line, before=line.before + lines).type(enter)
            return PendingKeys(PASTE.format(lines) + enter, typed, self._turns, rest=rest)
        return PendingKeys(lines + enter, line.type(lines + enter), self._turns, rest=rest)

    async def true_line(self) -> InputLine:
        """As the line editor has it, whatever keys or person brought it there."""
        line = self.line
        if line.has_prefix:  # The question would be taken as the rest of that key.
            return line
        if not (reported := await self._session.read_line()):
            raise _busy(f"the shell did not tell its line in {ASK_SECONDS} s", may_pass=True)
        text, cursor = reported
        doubt = "" if line.doubt == EDITED else line.doubt
        self._line = replace(self.line, before=text[:cursor], after=text[cursor:], doubt=doubt)
        return self._line

    async def at_program(self, keys: str) -> PendingKeys:
        line, turns = self.line, self._turns
        if not (front := self._session.front()):
            raise _busy("the command is just ending", may_pass=True)
        if line.text and self._group not in (0, front.group):
            line = replace(line, doubt="the line was begun in another program")
        typed = line.type(keys)
        is_password = front.is_hiding and keys.count("\r") <= 1 and not line.text.count("\n")
        if front.reader == "shell" or (front.reader == "relay" and not is_password):
            return PendingKeys(keys, typed, turns, front)
        is_unread = not (front.is_raw or front.is_hiding or front.is_reading or front.may_poll)
        is_ahead = is_unread or ("\r" in keys.rstrip("\r") and self._may_start_a_shell())
        # Keys such as ctrl+c could also end the shell's dropping of what is left.
        if (is_ahead or _SIGNALS.search(keys)) and typed.submits:
            return PendingKeys(keys, typed, turns, front)
        is_code = front.reader == "interpreter" and not front.is_hiding
        return PendingKeys(
            keys, (_as_code if is_code else _as_data)(line, keys, front), turns, front
        )

    def _may_start_a_shell(self) -> bool:
        """Only the run's own shell drops the lines that a program leaves unread."""
        words = re.findall(r"[\w./-]+", job.command if (job := self._transcript.job) else "")
        return any(reader_of([word]) in ("shell", "relay") for word in words)


def _as_data(line: InputLine, keys: str, front: Foreground) -> KeyResult:
    """A program takes these keys, and the shell drops what that leaves unread."""
    *entered, last = (line.before + keys).replace("\n", "\r").split("\r")
    entered = [_since_escape(each) for each in entered]
    escape = _IN_A_PAGER if front.name in PAGERS else _IN_AN_EDITOR
    escapes = [found for each in entered if front.is_raw and (found := escape.search(each))]
    command = "\n".join(found[1] or found[2] for found in escapes)
    return KeyResult(InputLine(_since_escape(last)), command, "", bool(entered), is_harmless=False)


def _as_code(line: InputLine, keys: str, front: Foreground) -> KeyResult:
    """An interpreter takes these keys. A line that was recalled or edited may be any code."""
    typed = replace(line, earlier="", is_literal=True).type(keys)
    lines = typed.command.split("\n")
    is_plain = not typed.concern and all(is_harmless_input(front.name, each) for each in lines)
    concern = "" if is_plain else f"{front.name} would run this line as code"
    return KeyResult(typed.line, "", concern, typed.submits, is_harmless=False)


def _since_escape(keys: str) -> str:
    """Escape and ctrl+c abandon an editor's command line."""
    return InputLine().type(re.split(f"\x1b(?![\\[O])|{CANCEL}", keys)[-1]).line.before


def _busy(reason: str, may_pass: bool) -> StepRefused:
    fix = "Answer it with `skfiy act type`, or end it with `skfiy act press --key ctrl+c`."
    return StepRefused(Status.NOT_ENABLED, reason, fix, may_pass=may_pass)
