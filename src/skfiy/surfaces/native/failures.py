"""Finds the signs that an app's own code has failed: errors that it prints, and its complaints."""

import re
from collections import Counter

from skfiy.core.launch import LaunchedProgram
from skfiy.judge.words import reports_failure
from skfiy.model.elements import shorten
from skfiy.model.steps import Finding
from skfiy.surfaces.native.snapshot import (
    CHOICES,
    CONTROLS,
    FIELDS,
    LISTS,
    AppSnapshot,
    ElementChange,
    UiElement,
)

MAX_OUTPUT = 100_000
MAX_ERROR_LENGTH = 300
MAX_ERRORS = 5
CONTENTS = (*FIELDS, *LISTS, *CHOICES, "tab", "tablist")
_UNCAUGHT_ERRORS = (
    r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(\S.*)",  # Python
    r"JS ERROR: (.+)",  # GJS
    r"\.(?:qml|js):\d+(?::\d+)?: ((?:Type|Reference|Range)?Error: .+)",  # QML
    r'^Exception in thread ".*?" (.+)',  # Java
    r"^(thread '.*' .*panicked at .+)",  # Rust
    r"unhandled exception \(type .*\) in signal handler:\n(.+)",  # gtkmm
)
_UNCAUGHT_ERROR = re.compile("|".join(_UNCAUGHT_ERRORS), re.MULTILINE)
_ERROR_TITLE = re.compile(
    r"(\w+ )?(error|fehler|erreur|errore|erro|ошибка|错误|錯誤|エラー|오류)\W*", re.IGNORECASE
)
_FAILURE_OPENING = re.compile(
    r"\W*((cannot|can['’]t) (?!be undone)|error (while |when )?\w+ing\b"
    r"|(permission|access) denied)",
    re.IGNORECASE,
)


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


def has_complaint(effects: list[ElementChange], baseline: AppSnapshot) -> bool:
    """Tells whether a step has brought up a message box, a banner or a status about a failure."""
    if any(kind == "appeared" and _is_failure_box(element) for kind, element, _ in effects):
        return True
    # Beside an edit, a new choice or a new page, such a text may be a hint or the app's data.
    has_other_contents = any(each.role in CONTENTS for _, each, _ in effects)
    texts = (
        element
        for kind, element, previous in effects
        if kind == "appeared" or (previous and previous.text != element.text)
        if element.role in ("text", "status") and element.root.id in baseline.elements
        if not element.is_inside(*LISTS, *CONTROLS, "document")
    )
    return not has_other_contents and any(_tells_of_failure(each.text) for each in texts)


def _is_failure_box(element: UiElement) -> bool:
    if not (element.is_dialog or element.role == "alert"):
        return False
    parts = list(element.descendants())
    if any(
        each.role in LISTS or (each.role in FIELDS and not each.has("readonly")) for each in parts
    ):
        return False
    # GTK names a message box after its kind, and a Qt app gives it such a title.
    if _ERROR_TITLE.fullmatch(element.name):
        return True
    return any(_tells_of_failure(each.text) for each in parts if each.role == "text")


def _tells_of_failure(text: str) -> bool:
    return reports_failure(text, is_alert=False) or bool(_FAILURE_OPENING.match(text))
