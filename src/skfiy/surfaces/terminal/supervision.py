"""`skfiy supervise`: reports the state of each pane in a tmux session, and changes nothing."""

import asyncio
import os
import re
import subprocess
import time
from collections import deque
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from skfiy.core.journal import injection_findings
from skfiy.evidence.redaction import Secrets
from skfiy.evidence.reports.wording import duration
from skfiy.host.desktop.notify import notify
from skfiy.host.environment import find_program
from skfiy.model.caller import Caller
from skfiy.model.elements import quote, shorten
from skfiy.model.errors import BadInput, Fault
from skfiy.model.fixes import Fix, Flag
from skfiy.surfaces.terminal.commands import (
    PaneReport,
    PaneState,
    StateChange,
    Supervise,
    SupervisionReport,
)
from skfiy.surfaces.terminal.output import add_environment_secrets, join_wrapped_secrets, redact

ReadOnlyCommand = Literal["has-session", "list-windows", "list-panes", "capture-pane"]

TMUX_SECONDS = 10
MAX_PANES = 200
SCROLLBACK_ROWS = 20
"""How many rows of scrollback are read too, since a dead pane's last lines may be there."""
TTY_CLOCK_STEP = 8
"""Linux updates a terminal's modification time in steps of this many seconds."""
_WINDOW_FORMAT = "#{session_id} #{window_id} #{window_activity} #{session_name}:#{window_name}"
_PANE_FORMAT = (
    "#{window_id}|#{pane_id}|#{window_index}.#{pane_index}|#{pane_dead}|#{pane_dead_status}"
    "|#{pane_width}|#{pane_tty}|#{pane_current_command}"
)

_ABSENCE_ERRORS = ("can't find", "no server", "No such file", "server exited", "no current")
TAIL_LINES = 15
SHOWN_LINES = 6
RECENT_LINES = 3
"""A running program has failed only if an error is in this many last lines."""

_SHELL = re.compile(r"-?(ba|z|da|k|t?c|fi)?sh|nu")
_PROMPT = re.compile(r"(?:(?<!\d)%|[$#>❯»λ])$|^➜ ")
_COMMAND_LINE = re.compile(r"^(?:\S*[@:~/]\S*|\[.*\]|\w+-[\d.]+|\S+ )?[$#%❯] \S|^\w+[#%] \S|^➜ ")
_FRAME = re.compile(r"^[\s│┃|╭╮╰╯─━═┌┐└┘]+|[\s│┃|╭╮╰╯─━═┌┐└┘]+$")
_YES_OR_NO = re.compile(
    r"(?i)(?:[\[(]\s*y(?:es)?\s*[/,]\s*no?\b[^\])]*\]?[\])]|\by/n\b|only 'yes' will be accepted.*"
    r"|(?:proceed|continue|approve|allow|confirm|overwrite|are you sure)\b.*\?"
    r"|(?:waiting for|awaiting|needs|requires) (?:your )?(?:approval|confirmation).*"
    r"|approval (?:required|needed).*|(?:是否|确认|批准).*[?？])[\s:?>]*$"
)
_QUESTION = re.compile(r"(?i)\b(?:do you want|would you like|allow|approve|proceed|trust)\b.*\?")
_YES_CHOICE = re.compile(r"(?i)^[^\w]{0,3}(?:\d[.)] *)?(?:yes|allow|approve)\b")
_MENU = re.compile(r"(?i)^[^\w]{0,3}(?:\d[.)] |(?:no|deny|cancel)\b)|\b(?:esc|enter) to\b")
_INPUT_PROMPT = re.compile(
    r"(?i)(?:[?？]|(?:password|passphrase|name|enter|input|choose|select|code|e-?mail|token)\b.*[:：]"
    r"|^(?:>>>|>|❯|›|\(Pdb\)|\(END\)|--More--.*|In \[\d+\]:|\w+=?[>#])|\? for shortcuts.*"
    r"|(?:press|hit) (?:any key|enter|return)\b.*|waiting for (?:user )?input.*)$"
)
_BUSY = re.compile(r"(?i)\b(?:esc|ctrl\+c) to interrupt\b")
_ERROR = re.compile(
    r"Traceback \(most recent|^[\w.]*(?:Error|Exception)\b(?::|$)|\b(?:ERROR|FATAL|FAILED|FAIL)\b"
    r"|npm ERR!|^make.*\*\*\*|panicked at|^panic:|^Killed$|^Aborted\b"
    r"|(?i:\b(?:error|fatal)(?:\[\w+\]| TS\d+)?:|segmentation fault|command not found"
    r"|permission denied|no such file or directory|out of memory|\b[1-9]\d* (?:failed|errors?)\b"
    r"|(?:build|command|tests?|job) failed|exit(?:ed with)? (?:code|status):? [1-9])"
)
_ALL_CLEAR = re.compile(r"(?i)\b(?:retrying|will retry|recovered)\b|\b(?:errors?|failed)[:=] ?0\b")
_SUCCESS = re.compile(r"(?i)\b(?:succeeded|success(?:ful(?:ly)?)?|\d+ passed|ok)\b")

ADVICE: dict[PaneState, str] = {
    "waiting_approval": "Have the user read the request, and answer it in that pane.",
    "failed": "Read the error, and fix its cause before the command is run again.",
    "dead": "Read its last lines. If it is still needed, start it again.",
    "stalled": "See whether it waits for a network, a lock or input before it is restarted.",
    "waiting_input": "Have the user give it what it waits for, or its next task.",
    "working": "Leave it alone.",
}
"""What to do about each state, the most urgent state first."""

MAX_CHANGES = 50
MAX_FAILURES = 5
"""A watch gives up when this many reads in a row have failed."""


@dataclass(frozen=True)
class PaneSnapshot:
    """A tmux pane's properties and rows of text, before they are redacted."""

    id: str
    place: str
    window: str
    command: str
    is_dead: bool
    code: int | None
    width: int
    quiet_seconds: float
    rows: list[str]


class PaneDiagnosis(NamedTuple):
    """A pane's state, with the reason for it and the lines that show it."""

    state: PaneState
    reason: str
    lines: list[str]


async def supervise(command: Supervise, caller: Caller) -> SupervisionReport:
    """Reports the state of a tmux session's panes once, or watches them for changes."""
    if command.timeout and not command.watch:
        fix = Fix("Add {}, or leave it out.", Flag("watch"))
        raise BadInput("usage", Fix("{} ends a watch.", Flag("timeout")), fix)
    supervisor = Supervisor(command, caller)
    if not (panes := await supervisor.read()):
        raise supervisor.reader.missing_error()
    if command.watch:
        panes = await supervisor.watch(panes)
    worst = min(panes, key=lambda pane: list(ADVICE).index(pane.state))
    return SupervisionReport(
        session=command.session,
        state=worst.state,
        recommendation=worst.recommendation,
        panes=panes,
        findings=injection_findings([line for pane in panes for line in pane.lines]),
        changes=list(supervisor.changes),
    )


class Supervisor:
    """Diagnoses the panes of a session, and watches them in a bounded amount of memory."""

    def __init__(self, command: Supervise, caller: Caller) -> None:
        self._command, self._caller = command, caller
        self.reader = PaneReader(command.session, caller)
        self.changes: deque[StateChange] = deque(maxlen=MAX_CHANGES)
        self._secrets = Secrets.of_caller(caller)
        add_environment_secrets(caller.env, self._secrets)

    async def read(self) -> list[PaneReport]:
        return [self._report_pane(pane) for pane in await self.reader.read()]

    async def watch(self, panes: list[PaneReport]) -> list[PaneReport]:
        """Reports changes of state until the session ends or the time is up.

        A model sees no progress messages, so its watch returns at the first change.
        """
        command, failures = self._command, 0
        deadline = time.monotonic() + (command.timeout or float("inf"))
        reported: dict[str, PaneState] = {pane.id: pane.state for pane in panes}
        for pane in panes:
            self._show_progress(pane)
        while (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(command.interval, left))
            try:
                fresh, failures = await self.read(), 0
            except Fault:
                if (failures := failures + 1) >= MAX_FAILURES:
                    raise
                continue
            before, open_ids = {pane.id: pane.state for pane in panes}, {pane.id for pane in fresh}
            gone = [_closed_pane_report(pane) for pane in panes if pane.id not in open_ids]
            # A state must last for two reads, or every error that scrolls by would count.
            for pane in (*(each for each in fresh if before.get(each.id) == each.state), *gone):
                if reported.get(pane.id) != pane.state:
                    await self._announce_change(pane, reported.get(pane.id))
                    reported[pane.id] = pane.state
            reported, panes = {id: state for id, state in reported.items() if id in open_ids}, fresh
            if not fresh or (self.changes and self._caller.is_model):
                return [*fresh, *gone]
        return panes

    async def _announce_change(self, pane: PaneReport, was: PaneState | None) -> None:
        self.changes.append(StateChange(round(time.time(), 3), pane.id, was, pane.state))
        self._show_progress(pane)
        await notify("skfiy", f"{self._command.session}: {pane.headline}", self._caller.env)

    def _show_progress(self, pane: PaneReport) -> None:
        self._caller.progress(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {pane}")

    def _report_pane(self, pane: PaneSnapshot) -> PaneReport:
        text = "\n".join(join_wrapped_secrets(pane.rows, pane.width, self._secrets)).rstrip()
        rows = redact(text, self._secrets, is_open=not pane.is_dead).split("\n")
        if pane.is_dead:
            ending = "has ended" if pane.code is None else f"exited with code {pane.code}"
            last_lines = last_text_lines(rows)[-SHOWN_LINES:]
            found = PaneDiagnosis("dead", f"its program {ending}", last_lines)
        else:
            found = diagnose(pane.command, rows, pane.quiet_seconds, self._command.stall_after)
        return PaneReport(
            id=pane.id,
            place=pane.place,
            window=redact(pane.window, self._secrets),
            command=redact(pane.command, self._secrets),
            state=found.state,
            reason=found.reason,
            lines=[shorten(line) for line in found.lines],
            recommendation=ADVICE[found.state],
            quiet_seconds=int(pane.quiet_seconds),
            code=pane.code,
        )


class PaneReader:
    """Reads a session's panes, using only tmux commands that change nothing."""

    def __init__(self, session: str, caller: Caller) -> None:
        self._session, self._tmux = session, find_program("tmux", caller.env)
        # In any other locale, tmux replaces what is not ASCII in names.
        self._env = {**caller.env, "LC_ALL": "C.UTF-8"}
        self._directory = caller.directory

    async def read(self) -> list[PaneSnapshot]:
        """Returns the session's panes, or none if there is no such session."""
        # Without the =, tmux would take any session whose name starts like this one.
        target = f"={self._session}:"
        if await self._ask_tmux("has-session", "-t", target) is None:
            return []
        windows, session_id = {}, ""
        for line in await self._ask_tmux("list-windows", "-t", target, "-F", _WINDOW_FORMAT) or ():
            if len(fields := line.split(" ", 3)) == 4:
                name, _, window = fields[3].partition(":")
                if name == self._session:  # tmux also takes an id, such as $0, for a name.
                    session_id, windows[fields[1]] = fields[0], (window, int(fields[2]))
        if not windows:
            return []
        listed = (
            await self._ask_tmux("list-panes", "-s", "-t", session_id, "-F", _PANE_FORMAT) or []
        )
        if len(listed) > MAX_PANES:
            message = f"The session has {len(listed)} panes, and the limit is {MAX_PANES}."
            raise BadInput("too_many_panes", message, "Split it into several sessions.")
        panes = [await self._read_pane(line.split("|", 7), windows) for line in listed]
        return [pane for pane in panes if pane]

    def missing_error(self) -> Fault:
        fix = "Give its exact name, as `tmux list-sessions` shows it."
        return Fault("session_missing", f"tmux has no session {quote(self._session)}.", fix)

    async def _read_pane(
        self, fields: list[str], windows: dict[str, tuple[str, int]]
    ) -> PaneSnapshot | None:
        """Reads one pane. Returns None if it opened or closed while the session was read."""
        if len(fields) != 8 or fields[0] not in windows:
            return None
        window_id, id, place, dead, code, width, tty, command = fields
        rows = await self._ask_tmux(
            "capture-pane", "-p", "-J", "-S", f"-{SCROLLBACK_ROWS}", "-t", id
        )
        if rows is None:
            return None
        window, active_at = windows[window_id]
        # tmux knows only when the window last had output, which a busy neighbour keeps fresh.
        quiet = max(time.time() - min(active_at + 1, _last_write_time(tty)), 0)
        status, is_dead = int(code) if code else None, dead == "1"
        return PaneSnapshot(id, place, window, command, is_dead, status, int(width), quiet, rows)

    async def _ask_tmux(self, command: ReadOnlyCommand, *words: str) -> list[str] | None:
        try:
            done = await asyncio.to_thread(
                subprocess.run,
                [self._tmux, command, *words],
                env=self._env,
                cwd=self._directory if self._directory.is_dir() else "/",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TMUX_SECONDS,
            )
        except subprocess.TimeoutExpired:
            message = f"tmux gave no answer in {TMUX_SECONDS} s."
            fix = "See whether its server is stopped or overloaded."
            raise Fault("tmux_unresponsive", message, fix) from None
        stderr = done.stderr.decode(errors="replace").strip()
        if done.returncode and not any(words in stderr for words in _ABSENCE_ERRORS):
            message = f"tmux {command} failed: {stderr}"
            raise Fault("tmux_failed", message, "Try `tmux list-sessions`.")
        return None if done.returncode else done.stdout.decode(errors="replace").split("\n")[:-1]


def diagnose(command: str, rows: list[str], quiet: float, stall_after: float) -> PaneDiagnosis:
    """Infers a live pane's state from its rows. It has printed nothing for `quiet` seconds."""
    lines = last_text_lines(rows)
    last = lines[-1] if lines else ""
    if _SHELL.fullmatch(command) and _PROMPT.search(last):
        if errors := _unresolved_errors(_last_command_output(lines[:-1])):
            return PaneDiagnosis("failed", "its last command ended in an error", errors)
        return PaneDiagnosis("waiting_input", "the shell is at its prompt", lines[-RECENT_LINES:])
    if request := _unanswered_question(lines):
        return PaneDiagnosis("waiting_approval", "it asks for a yes or a no", request)
    if not any(map(_BUSY.search, lines[-SHOWN_LINES:])):
        if _INPUT_PROMPT.search(last):
            return PaneDiagnosis("waiting_input", "it shows a prompt", lines[-RECENT_LINES:])
        if _unresolved_errors(lines[-RECENT_LINES:]):
            return PaneDiagnosis("failed", "its last output is an error", _unresolved_errors(lines))
    if quiet >= stall_after:
        return PaneDiagnosis("stalled", f"no output for {duration(quiet)}", lines[-RECENT_LINES:])
    reason = "it runs, and asks for nothing"
    if quiet > 10:
        reason = f"no output for {duration(quiet)}, which is not yet long"
    return PaneDiagnosis("working", reason, lines[-RECENT_LINES:])


def _last_write_time(tty: str) -> float:
    try:
        return os.stat(tty).st_mtime + TTY_CLOCK_STEP
    except OSError:
        return time.time()


def last_text_lines(rows: list[str]) -> list[str]:
    """Returns the last lines that have text, without the frames that agents draw around them."""
    lines = (_FRAME.sub("", " ".join(row[:1000].split())) for row in rows)
    return [line for line in lines if line][-TAIL_LINES:]


def _last_command_output(lines: list[str]) -> list[str]:
    starts = [n for n, line in enumerate(lines) if _COMMAND_LINE.search(line)]
    return lines[starts[-1] + 1 :] if starts else lines


def _unresolved_errors(lines: list[str]) -> list[str]:
    """Returns the error lines that no later line of success or recovery cancels."""
    errors: list[str] = []
    for line in lines:
        if _ERROR.search(line) and not _ALL_CLEAR.search(line):
            errors.append(line)
        elif _ALL_CLEAR.search(line) or _SUCCESS.search(line):
            errors = []
    return errors[-SHOWN_LINES:]


def _unanswered_question(lines: list[str]) -> list[str]:
    """Returns the lines of an unanswered question, which only its choices follow."""
    if lines and _YES_OR_NO.search(lines[-1]):
        return lines[-RECENT_LINES:]
    asked = [n for n, line in enumerate(lines) if _QUESTION.search(line)]
    menu = lines[asked[-1] :] if asked else []
    is_open = any(map(_YES_CHOICE.search, menu[1:])) and _MENU.search(menu[-1])
    return lines[max(asked[-1] - 2, 0) :][: 2 * SHOWN_LINES] if is_open else []


def _closed_pane_report(pane: PaneReport) -> PaneReport:
    return replace(pane, state="dead", reason="it has closed", recommendation=ADVICE["dead"])
