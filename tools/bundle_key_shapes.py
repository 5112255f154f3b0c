"""Writes the shapes of well-known keys, from Kingfisher's rules, for the build to bundle.

Kingfisher takes seconds to compile its rules and can send keys to their issuers for validation,
so it is a build dependency only. The wheel gets each rule's pattern, indexed by its fixed prefix.
"""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from re import _parser

from kingfisher_sdk import Rules

FOLDER = Path(__file__).parents[1] / "src/skfiy/evidence/bundled"
MIN_PREFIX_LENGTH = 2
MAX_PREFIXES = 40
# The rules are written for source code, where a quote or a space follows a key.
DELIMITER = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)"""
SOURCES = """\
key_shapes.json is derived from the rules of Kingfisher (Apache-2.0), which has them from
Betterleaks (MIT) and Veles (Apache-2.0). Kingfisher's notice and licence follow.
"""


def as_python(pattern: str) -> str:
    pattern = pattern.replace(DELIMITER, "(?![A-Za-z0-9])").removeprefix("(?:^|[^A-Za-z0-9_-])")
    pattern = pattern.replace("[:alnum:]", "A-Za-z0-9").replace(r"\z", r"\Z")
    # Python accepts a flag only at the start. Prefixes are still compared case-sensitively.
    flags = "(?i)" if "(?i)" in pattern else ""
    return flags + pattern.replace("(?i)", "").removeprefix(r"\b")


def prefixes_of(nodes: _parser.SubPattern) -> tuple[set[str], bool]:
    """Return the literal prefixes of a pattern's matches, and whether they are entire matches."""
    prefixes = {""}
    for operator, operand in nodes:
        match operator.name:
            case "LITERAL":
                options = [({chr(operand)}, True)]
            case "ANY":  # A dot that its rule forgot to escape.
                options = [({"."}, True)]
            case "IN" if all(kind.name == "LITERAL" for kind, _ in operand):
                options = [({chr(code) for _, code in operand}, True)]
            case "SUBPATTERN":
                options = [prefixes_of(operand[-1])]
            case "BRANCH":
                options = [prefixes_of(branch) for branch in operand[1]]
            case "MAX_REPEAT" if operand[:2] == (0, 1):
                options = [({""}, True), prefixes_of(operand[2])]
            case "AT":
                continue
            case _:
                return prefixes, False
        longer = {start + rest for start in prefixes for rests, _ in options for rest in rests}
        if len(longer) > MAX_PREFIXES:
            return prefixes, False
        prefixes = longer
        if not all(is_whole for _, is_whole in options):
            return prefixes, False
    return prefixes, True


def is_one_word(pattern: str) -> bool:
    """Return whether a rule matches the key alone, without the text that surrounds it."""
    return not re.search(r"\\s|\[\\n\\r\]|\[\^[^\]]*\][+*{]|[ =]\(|\[ |\(\?[sx]|://\(", pattern)


def shapes() -> dict[str, list[str]]:
    rules, found = Rules(), {}
    for rule in (rules.detail(each["id"]) for each in rules.metadata()):
        # A hidden rule matches something that is not a secret, such as an account id.
        if not rule["visible"] or rule["path"]:
            continue
        if is_one_word(pattern := as_python(rule["pattern"])):
            for prefix in sorted(prefixes_of(_parser.parse(pattern))[0]):
                if len(prefix) >= MIN_PREFIX_LENGTH:
                    found.setdefault(prefix, []).append(pattern)
    return found


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "key_shapes.json").write_text(json.dumps(shapes(), indent=1, sort_keys=True))
    package = distribution("kingfisher-secret-scanner")
    notices = [package.read_text(f"licenses/{name}") for name in ("NOTICE", "LICENSE")]
    (FOLDER / "key_shapes.LICENSE.txt").write_text("\n".join([SOURCES, *notices]), "utf-8")


if __name__ == "__main__":
    main()
