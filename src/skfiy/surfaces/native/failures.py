"""Finds the signs that an app's own code has failed: errors that it prints, and its complaints."""

import re
from collections import Counter

from skfiy.core.launch import LaunchedProgram
from skfiy.judge.words import reports_failure
from skfiy.model.elements import shorten
from skfiy.model.steps import Finding
from skfiy.surfaces.native.snapshot import FIELDS, LISTS, UiElement

MAX_OUTPUT = 100_000
MAX_ERROR_LENGTH = 300
MAX_ERRORS = 5
_UNCAUGHT_ERRORS = (
    r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(\S.*)",  # Python
    r"JS ERROR: (.+)",  # GJS
    r"\.(?:qml|js):\d+(?::\d+)?: ((?:Type|Reference|Range)?Error: .+)",  # QML
    r'^Exception in thread ".*?" (.+)',  # Java
    r"^(thread '.*' .*panicked at .+)",  # Rust
    r"unhandled exception \(type .*\) in signal handler:\n(.+)",  # gtkmm
)
_UNCAUGHT_ERROR = re.compile("|".join(_UNCAUGHT_ERRORS), re.MULTILINE)


class PrintedErrors:
    """Follows the uncaught errors that an app prints, if skfiy launched it."""

    def __init__(self) -> None:
        self.program: LaunchedProgram | None = None
        self._output = ""
        """What was printed since the latest step began or ended."""
        self._outside_steps: Counter[str] = Counter()
        self._findings: list[Finding] = []

    def of_step(self) -> list[str]:
        """Returns the step's errors, without those that the app keeps printing by itself."""
        errors = [each for each in self._read() if self._outside_steps[each] < 2]
        crash = self.program.describe_crash() if self.program else ""
        return list(dict.fromkeys(errors))[:MAX_ERRORS] or ([crash] if crash else [])

    def end_step(self) -> None:
        self._output = ""

    def set_aside(self) -> None:
        """Makes findings of the errors so far, which no control's own code has caused."""
        for error in self._read():
            self._outside_steps[error] += 1
            if self._outside_steps[error] == 1 and len(self._findings) < MAX_ERRORS:
                self._findings.append(Finding("console", error))
        self._output = ""

    def take_findings(self) -> list[Finding]:
        findings, self._findings = self._findings, []
        return findings

    def _read(self) -> list[str]:
        if self.program:
            self._output = (self._output + self.program.take_output())[-MAX_OUTPUT:]
        found = _UNCAUGHT_ERROR.finditer(self._output)
        return [shorten(match[match.lastindex or 0], MAX_ERROR_LENGTH) for match in found]


def is_complaint(element: UiElement) -> bool:
    """Tells whether a new element is a message box or an alert that reports a failure."""
    if not (element.is_dialog or element.role == "alert"):
        return False
    parts = list(element.descendants())
    if any(
        each.role in LISTS or (each.role in FIELDS and not each.has("readonly")) for each in parts
    ):
        return False
    texts = (each.text for each in parts if each.role == "text")
    return any(reports_failure(text, is_alert=False) for text in texts)
