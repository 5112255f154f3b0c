"""From what a terminal was sent to text that can be shown: no escapes, and no secrets."""

import re
from collections.abc import Mapping

from skfiy.evidence.redaction import Secrets
from skfiy.evidence.secret_patterns import ELLIPSIS
from skfiy.host.environment import looks_sensitive

SHORTEST_VARIABLE = 8

_FULL_SCREEN = re.compile(
    r"\x1b\[\?(?:1049|1047|47)h.*?(?:\x1b\[\?(?:1049|1047|47)l|\Z)", re.DOTALL
)
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|\Z)|[\]P_^k][^\a\x1b\n]*(?:\a|\x1b\\)?|[ -/]*[0-~]?)"
)
_LINE_START = re.compile(r"\x1b\[[01]?G")
_CONTROLS = re.compile(r"[\x00-\x07\x0b\x0c\x0e-\x1f\x7f]")


def plain(raw: bytes | bytearray) -> str:
    """As a person would have read it, less what a full-screen program drew and took away."""
    text = _FULL_SCREEN.sub("", raw.decode(errors="replace"))
    text = _CONTROLS.sub("", _ESCAPES.sub("", _LINE_START.sub("\r", text))).replace("\r\n", "\n")
    if "\r" in text or "\b" in text:
        text = "\n".join(map(_overwritten, text.split("\n")))
    return text


def _overwritten(line: str) -> str:
    line = line.rstrip("\r").rpartition("\r")[2]
    if "\b" not in line:
        return line
    cells: list[str] = []
    cursor = 0
    for character in line:
        if character == "\b":
            cursor = max(cursor - 1, 0)
        else:
            cells[cursor : cursor + 1] = character
            cursor += 1
    return "".join(cells).rstrip()


def learn_environment(env: Mapping[str, str], secrets: Secrets) -> None:
    """The shell does not get these variables, but may well print the file that sets them."""
    for name, value in env.items():
        is_word = value.isalpha() and len(value) < 2 * SHORTEST_VARIABLE
        is_telling = len(value) >= SHORTEST_VARIABLE and not is_word and value[0] not in "/~"
        if is_telling and looks_sensitive(name, value):
            secrets.add(value, name)


def conceal(text: str, secrets: Secrets, is_open: bool = False) -> str:
    """If more may follow, the text may end in the first part of a secret, which goes too."""
    text = secrets.redact(text + ELLIPSIS * is_open)
    return text.removesuffix(ELLIPSIS) if is_open else text


def mend_wraps(lines: list[str], width: int, secrets: Secrets) -> list[str]:
    """Joins the rows that a program broke at the screen's edge, where a secret lies across them."""
    runs: list[list[str]] = []
    for line in lines:
        if runs and runs[-1][-1] and len(runs[-1][-1]) % width == 0:
            runs[-1].append(line)
        else:
            runs.append([line])
    mended = []
    for run in runs:
        joined, apart = "".join(run), (secrets.mask(row) for row in run)
        is_across = len(run) > 1 and secrets.mask(joined) != "".join(apart)
        mended += [joined] if is_across else run
    return mended
