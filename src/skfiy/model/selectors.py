"""The rules that keep a CSS selector from reading a secret, one character at a time.

Only a test of a part of an attribute, such as `[href^=a]`, could do that. It is refused for the
attributes in which pages hide values, and for the others it never matches inside a known secret.
"""

import re
from collections.abc import Awaitable, Callable

from skfiy.model.elements import quote
from skfiy.model.errors import BadInput
from skfiy.model.intents import TargetQuery

TEST_ID_ATTRIBUTES = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")
_OPEN_ATTRIBUTE = re.compile(
    r"class|id|name|for|role|type|lang|rel|part|style|title|alt|placeholder|href|src|action"
    rf"|aria-[a-z]+|data-id|{'|'.join(TEST_ID_ATTRIBUTES)}"
)
_OPERATOR = re.compile(r"[~|^$*]\s*=")
_PARTIAL_TEST = re.compile(
    r"""\[\s*(?P<attribute>[\w-]+)\s*(?P<operator>[~|^$*])=\s*
    (?P<operand>"[^"\\\n]*"|'[^'\\\n]*'|[^\s"'\\\]]+)\s*[is]?\s*\]""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def bad_selector_error(selector: str, reason: str, fix: str = "") -> BadInput:
    fix = fix or "Write CSS as for querySelector, such as form.search > button."
    return BadInput("bad_selector", f"The selector {quote(selector)} {reason}.", fix)


def check_selector(selector: str) -> None:
    """Refuses a selector that could read a hidden value. Only a browser can check its syntax."""
    if not selector.strip():
        raise bad_selector_error(selector, "is blank")
    # A comment or an escape could hide an attribute's name or operator from the check below.
    if "/*" in selector:
        raise bad_selector_error(selector, "has a comment", "Remove it.")
    if _OPERATOR.search(_PARTIAL_TEST.sub("", selector)):
        fix = 'Write it as [href^="/orders"], with no escape or namespace.'
        raise bad_selector_error(selector, "has an attribute test that skfiy cannot read", fix)
    for test in _PARTIAL_TEST.finditer(selector):
        if not _OPEN_ATTRIBUTE.fullmatch(attribute := test["attribute"].lower()):
            reason = f"matches a part of {attribute}, which could spell out a hidden secret"
            raise bad_selector_error(selector, reason, f'Match all of it: [{attribute}="…"].')
    if not _is_closed(selector):
        raise bad_selector_error(selector, "leaves a bracket or a quote open")


def selector_of(query: TargetQuery) -> str | None:
    if not query.test_id:
        return query.selector
    return ",".join(f"[{name}={_css_string(query.test_id)}]" for name in TEST_ID_ATTRIBUTES)


async def without_secret_matches(
    selector: str, values: Callable[[str], Awaitable[list[str]]], mask: Callable[[str], str]
) -> str:
    """Narrows each partial test, so that it fails for a value that could pass only by its secret.

    `values` returns an attribute's values on the page, and `mask` puts a NUL for each secret.
    """
    attributes = {test["attribute"] for test in _PARTIAL_TEST.finditer(selector)}
    masked = {name: {value: mask(value) for value in await values(name)} for name in attributes}

    def narrow(test: re.Match[str]) -> str:
        name = test["attribute"]
        return test[0] + "".join(
            f":not([{name}={_css_string(value)}])"
            for value, shown in masked[name].items()
            if shown != value and not _passes(test, shown)
        )

    return _PARTIAL_TEST.sub(narrow, selector)


def _passes(test: re.Match[str], masked: str) -> bool:
    operand = test["operand"]
    operand = re.escape(operand[1:-1] if operand[0] in "\"'" else operand)
    pattern = {
        "^": rf"\A{operand}",
        "$": rf"{operand}\Z",
        "*": operand,
        "~": rf"(?<!\S){operand}(?!\S)",
        "|": rf"\A{operand}(-|\Z)",
    }[test["operator"]]
    return bool(re.search(pattern, masked))


def _is_closed(selector: str) -> bool:
    """Tells whether every bracket and quote is closed, since a browser closes them silently."""
    bare = re.sub(r"""\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", selector, flags=re.DOTALL)
    is_paired = bare.count("[") == bare.count("]") and bare.count("(") == bare.count(")")
    return is_paired and not re.search(r"""["'\\]""", bare)


def _css_string(text: str) -> str:
    escaped = re.sub(r"[^\w/.-]", lambda found: f"\\{ord(found[0]):06x}", text)
    return f'"{escaped}"'
