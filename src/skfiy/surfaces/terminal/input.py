"""Works out which program would receive some keys, and what command they would run."""

import re
from dataclasses import dataclass, replace

from skfiy.core.surface import StepRefused
from skfiy.model.fixes import Call, Fix
from skfiy.model.steps import Status
from skfiy.policy.consoles import is_harmless_input
from skfiy.surfaces.terminal.foreground import Foreground, reader_kind
from skfiy.surfaces.terminal.line import CANCEL, LINE_EDITED, InputLine, KeyResult
from skfiy.surfaces.terminal.session import REPLY_SECONDS, ShellSession

PASTE = "\x1b[200~{}\x1b[201~"
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_EDITOR_ESCAPE = re.compile(r":(?:sil\w* |[%.,$'<>\d]*(?:r|read|w )?) *! *(\S.*)|:ter\w* +(\S.*)")
_PAGER_ESCAPE = re.compile(r"(?:!|\|.) *(\S.*)")
_SIGNALS = re.compile("[\x00\x03\x04\x1a\x1c]")
MAX_TYPED_LINES = 10
"""In a longer text, only the last Enter is sent apart."""
PAGERS = ("less", "more", "most", "man")


@dataclass(frozen=True)
class PendingKeys:
    """Keys whose effect has been predicted, and that have not been sent yet."""

    keys: str
    typed: KeyResult
    phase_count: int
    """The transcript's `phase_count`. The prediction is void once that changes."""
    foreground: Foreground | None = None
    """The program that would receive the keys, or None at the shell's own prompt."""
    rest: str = ""
    """The keys after the last Enter, which are held back until the next prompt."""


class InputTracker:
    """Tracks the line that is being typed, from one step to the next."""

    def __init__(self, session: ShellSession) -> None:
        self._session, self._transcript = session, session.transcript
        self._line, self._phase_count, self._group = InputLine(), -1, 0
        self._submitted = ""
        self._is_after_text = False

    @property
    def line(self) -> InputLine:
        transcript = self._transcript
        if transcript.phase_count != self._phase_count:
            self._phase_count, self._group = transcript.phase_count, 0
            # What followed the Enter goes to the command, which may be another shell.
            rest = self._line if self._submitted and transcript.phase == "running" else InputLine()
            self._line = replace(rest, is_literal=self._session.is_at_prompt)
            if transcript.phase == "continued":
                doubt = "" if self._submitted else "someone else began this command"
                self._line = replace(self._line, earlier=f"{self._submitted}\n", doubt=doubt)
            self._submitted = ""
        return self._line

    async def send(self, pending: PendingKeys) -> None:
        """Sends the keys. A program that takes single keys gets each Enter apart from the text."""
        session, job = self._session, self._transcript.open_job
        self._record_sent(pending)
        if not (job and pending.foreground and pending.foreground.is_raw):
            await session.send(pending.keys)
            return
        line = self._line
        # A step that ends early leaves the program with only a part of the keys.
        self._line = replace(line, doubt="the last keys may not all have been sent")
        for number, piece in enumerate(_split_at_enters(pending.keys)):
            if number > 0 or (self._is_after_text and piece == "\r"):
                await session.pause_between_keys()
            if self._transcript.phase_count != pending.phase_count:
                job.dropped_keys = True
                return
            await session.send(piece)
            self._is_after_text = piece[-1].isprintable()
        self._line = line

    async def prepare_command(self, command: str) -> PendingKeys:
        """Prepares a command as one paste, so that its tabs and newlines do not act as keys."""
        if self._transcript.phase != "prompt":
            is_waiting_for_input = await self._session.is_waiting_for_input()
            reason = "waits for input" if is_waiting_for_input else "is still running"
            raise _busy_refusal(f"the last command {reason}", may_pass=not is_waiting_for_input)
        if (await self.sync_line()).text or self.line.has_prefix:
            raise _busy_refusal("the prompt holds a line that is not finished", may_pass=False)
        typed = KeyResult(InputLine(), command, "", submits=True, is_harmless=False)
        return PendingKeys(f"{PASTE.format(command)}\r", typed, self._phase_count)

    async def predict(self, keys: str) -> PendingKeys:
        """Prepares keys for the shell's prompt, or else for the program that is running."""
        if self._session.is_at_prompt:
            return await self._predict_at_prompt(keys)
        return await self._predict_at_program(keys)

    def _record_sent(self, pending: PendingKeys) -> None:
        self._line = pending.typed.line
        self._group = pending.foreground.group if pending.foreground else 0
        if pending.foreground and (job := self._transcript.open_job):
            if pending.typed.submits and not pending.foreground.is_echo_off:
                job.echoes.append((len(job.raw), pending.keys))
        elif pending.typed.submits:
            self._submitted = pending.typed.command
            self._transcript.expect_command(pending.typed.command)

    async def _predict_at_prompt(self, keys: str) -> PendingKeys:
        if not self.line.type(keys).is_harmless:
            await self.sync_line()
        line = self.line
        lines, enter, rest = keys.rpartition("\r")
        if not enter or CONTROLS.search(keys.replace("\r", "")) or "\t" in keys or line.has_prefix:
            return PendingKeys(keys, line.type(keys), self._phase_count)
        if "\r" in lines:  # Unless they are pasted, the later lines are dropped as type-ahead.
            lines = lines.replace("\r", "\n")
            typed = replace(line, before=line.before + lines).type(enter)
            return PendingKeys(PASTE.format(lines) + enter, typed, self._phase_count, rest=rest)
        return PendingKeys(lines + enter, line.type(lines + enter), self._phase_count, rest=rest)

    async def sync_line(self) -> InputLine:
        """Asks the shell's line editor for the real line, which a person may have changed."""
        line = self.line
        if line.has_prefix:  # The request would be taken as the rest of that key.
            return line
        if not (reported := await self._session.read_line()):
            reason = f"the shell did not report its line in {REPLY_SECONDS} s"
            raise _busy_refusal(reason, may_pass=True)
        text, cursor = reported
        doubt = "" if line.doubt == LINE_EDITED else line.doubt
        self._line = replace(self.line, before=text[:cursor], after=text[cursor:], doubt=doubt)
        return self._line

    async def _predict_at_program(self, keys: str) -> PendingKeys:
        line, phase_count = self.line, self._phase_count
        if not (foreground := self._session.foreground()):
            raise _busy_refusal("the command is just ending", may_pass=True)
        if line.text and self._group not in (0, foreground.group):
            line = replace(line, doubt="the line was begun in another program")
        typed = line.type(keys)
        is_password = foreground.is_echo_off and keys.count("\r") <= 1 and not line.text.count("\n")
        if foreground.reader == "shell" or (foreground.reader == "relay" and not is_password):
            return PendingKeys(keys, typed, phase_count, foreground)
        takes_input = foreground.is_raw or foreground.is_echo_off
        is_unread = not (takes_input or foreground.is_reading or foreground.may_poll)
        is_ahead = is_unread or ("\r" in keys.rstrip("\r") and self._may_start_a_shell())
        # Keys such as ctrl+c could also end the shell's dropping of what is left.
        if (is_ahead or _SIGNALS.search(keys)) and typed.submits:
            return PendingKeys(keys, typed, phase_count, foreground)
        is_code = foreground.reader == "interpreter" and not foreground.is_echo_off
        predict = _predict_as_code if is_code else _predict_as_data
        return PendingKeys(keys, predict(line, keys, foreground), phase_count, foreground)

    def _may_start_a_shell(self) -> bool:
        """Tells whether the command may start another shell, which would run unread lines."""
        words = re.findall(r"[\w./-]+", job.command if (job := self._transcript.job) else "")
        return any(reader_kind([word]) in ("shell", "relay") for word in words)


def _split_at_enters(keys: str) -> list[str]:
    """Splits keys so that each Enter is a piece of its own. Escape before Enter is alt+Enter."""
    enter = "(?<!\x1b)(\r)" if keys.count("\r") <= MAX_TYPED_LINES else r"(\r)\Z"
    return [piece for piece in re.split(enter, keys) if piece]


def _predict_as_data(line: InputLine, keys: str, foreground: Foreground) -> KeyResult:
    """Predicts keys that a program reads as data. Only a shell escape in them is a command."""
    *entered, last = (line.before + keys).replace("\n", "\r").split("\r")
    entered = [_text_since_escape(each) for each in entered]
    escape = _PAGER_ESCAPE if foreground.name in PAGERS else _EDITOR_ESCAPE
    escapes = [found for each in entered if foreground.is_raw and (found := escape.search(each))]
    command = "\n".join(found[1] or found[2] for found in escapes)
    remaining = InputLine(_text_since_escape(last))
    return KeyResult(remaining, command, "", bool(entered), is_harmless=False)


def _predict_as_code(line: InputLine, keys: str, foreground: Foreground) -> KeyResult:
    """Predicts keys that an interpreter reads. A recalled or edited line may be any code."""
    typed = replace(line, earlier="", is_literal=True).type(keys)
    lines = typed.command.split("\n")
    is_plain = not typed.concern and all(is_harmless_input(foreground.name, each) for each in lines)
    concern = "" if is_plain else f"{foreground.name} would run this line as code"
    return KeyResult(typed.line, "", concern, typed.submits, is_harmless=False)


def _text_since_escape(keys: str) -> str:
    """Returns the text since the last Escape or ctrl+c, which abandon an editor's command line."""
    return InputLine().type(re.split(f"\x1b(?![\\[O])|{CANCEL}", keys)[-1]).line.before


def _busy_refusal(reason: str, may_pass: bool) -> StepRefused:
    interrupt = Call("act", "press", key="ctrl+c")
    fix = Fix("Answer it with {}, or end it with {}.", Call("act", "type"), interrupt)
    return StepRefused(Status.NOT_ENABLED, reason, fix, may_pass=may_pass)
