"""Decides on a command line without running it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from skfiy.policy.decisions import RISKS, Decided, ask, deny, strictest
from skfiy.policy.places import OwnState
from skfiy.policy.shell.judge import Judge, Rules
from skfiy.policy.shell.line import MAX_DEPTH, MAX_LENGTH, TooComplex
from skfiy.policy.shell.paths import Paths
from skfiy.policy.shell.uses import READS

# A line editor acts on the first kind, the second hides or reorders text, and words.py marks
# its templates with the last.
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000f00ff]"
)


def classify(
    line: str, directory: Path | None, env: Mapping[str, str], own: OwnState, rules: Rules
) -> Decided:
    # Denied, since otherwise padding a denied command would make it one to ask about.
    if len(line) > MAX_LENGTH:
        why = f"is over {MAX_LENGTH:,} characters; put it in a file"
        return deny("too-long", line, why, is_fixed=True)
    user = env.get("HOME") or str(Path.home())
    values = {
        "HOME": user,
        "IFS": " ",
        "SKFIY_HOME": str(own.home),
        "XDG_DATA_HOME": env.get("XDG_DATA_HOME") or f"{user}/.local/share",
    }
    judge = Judge(Paths(directory, user, own), values, rules)
    try:
        # To a terminal, a carriage return is Enter.
        found = list(judge.judge(_CONTROL.sub("", line.replace("\r", "\n"))))
    except TooComplex:
        why = f"nests deeper than {MAX_DEPTH} levels or expands too far; split it up"
        return deny("too-complex", line, why, is_fixed=True)
    if control := _CONTROL.search(line):
        why = f"holds the control character U+{ord(control[0]):04X}"
        found.insert(0, ask("control-character", line, why))
    worst = strictest([*found, READS])
    if worst.decision == "allow":
        worst = next((each for each in found if each.is_from_file), replace(READS, part=line))
    return replace(worst, risk=max((each.risk for each in [*found, worst]), key=RISKS.index))
