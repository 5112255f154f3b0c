"""From a pane's last lines to its state. These are signs, as a person would read them."""

import re
from typing import NamedTuple

from skfiy.evidence.reports.wording import duration
from skfiy.surfaces.terminal.supervision.models import PaneState

TAIL = 15
SHOWN = 6
RECENT = 3
"""While a program runs, only so many last lines can show it failed. It got past earlier errors."""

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
_ASKING = re.compile(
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
    "failed": "Read the error, and mend its cause before the command is run again.",
    "dead": "Read its last lines. If it is still needed, start it again.",
    "stalled": "See whether it waits for a network, a lock or input before it is restarted.",
    "waiting_input": "Have the user give it what it waits for, or its next task.",
    "working": "Leave it alone.",
}
"""The most urgent first."""


class Diagnosis(NamedTuple):
    state: PaneState
    reason: str
    lines: list[str]


def diagnose(command: str, rows: list[str], quiet: float, stall_after: float) -> Diagnosis:
    """Of a live pane, in which `command` has printed nothing for `quiet` seconds."""
    lines = tail_of(rows)
    last = lines[-1] if lines else ""
    if _SHELL.fullmatch(command) and _PROMPT.search(last):
        if errors := _errors(_of_last_command(lines[:-1])):
            return Diagnosis("failed", "its last command ended in an error", errors)
        return Diagnosis("waiting_input", "the shell is at its prompt", lines[-RECENT:])
    if request := _request(lines):
        return Diagnosis("waiting_approval", "it asks for a yes or a no", request)
    if not any(map(_BUSY.search, lines[-SHOWN:])):
        if _ASKING.search(last):
            return Diagnosis("waiting_input", "it shows a prompt", lines[-RECENT:])
        if _errors(lines[-RECENT:]):
            return Diagnosis("failed", "its last output is an error", _errors(lines))
    if quiet >= stall_after:
        return Diagnosis("stalled", f"no output for {duration(quiet)}", lines[-RECENT:])
    reason = f"no output for {duration(quiet)}, which is not yet long" if quiet > 10 else ""
    return Diagnosis("working", reason or "it runs, and asks for nothing", lines[-RECENT:])


def tail_of(rows: list[str]) -> list[str]:
    """The last lines that say something, without the frames that agents draw around them."""
    lines = (_FRAME.sub("", " ".join(row[:1000].split())) for row in rows)
    return [line for line in lines if line][-TAIL:]


def _of_last_command(lines: list[str]) -> list[str]:
    starts = [n for n, line in enumerate(lines) if _COMMAND_LINE.search(line)]
    return lines[starts[-1] + 1 :] if starts else lines


def _errors(lines: list[str]) -> list[str]:
    """Those that no later line takes back."""
    errors: list[str] = []
    for line in lines:
        if _ERROR.search(line) and not _ALL_CLEAR.search(line):
            errors.append(line)
        elif _ALL_CLEAR.search(line) or _SUCCESS.search(line):
            errors = []
    return errors[-SHOWN:]


def _request(lines: list[str]) -> list[str]:
    """A question that is still open: nothing follows it but its choices."""
    if lines and _YES_OR_NO.search(lines[-1]):
        return lines[-RECENT:]
    asked = [n for n, line in enumerate(lines) if _QUESTION.search(line)]
    menu = lines[asked[-1] :] if asked else []
    is_open = any(map(_YES_CHOICE.search, menu[1:])) and _MENU.search(menu[-1])
    return lines[max(asked[-1] - 2, 0) :][: 2 * SHOWN] if is_open else []
