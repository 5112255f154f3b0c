"""Credentials such as admin/admin, which are ordinary words too.

To hide such a word everywhere would spoil a report, and "Django [password]" would tell it. So it
is hidden only where the text presents it as the password.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator

_DEFAULTS = """
    admin administrator root user username test testing demo guest pass password passwd secret
    login default dev developer example sample local localhost staff owner manager editor viewer
    operator system service support public private welcome hello changeme postgres mysql redis
    mongo django grafana jenkins gitea elastic airflow ubuntu app web api token key
"""
COMMON = frozenset(_DEFAULTS.split())
_CUE = (
    r"(?i:(?:passw(?:or)?d|pwd|\bpw|\bpass)(?:\W{0,3}[:=]| is| was)"
    r"|(?:wrong|invalid|incorrect|hint|credentials?)[^\n:]{0,20}:|[?&]p=)\s{0,3}\\?[\"'“]?"
    r"|(?i:password) [\"'“]"
)


def is_common(value: str) -> bool:
    return value.strip().lower() in COMMON


def places_of(password: str, usernames: Iterable[str], text: str) -> Iterator[tuple[int, int]]:
    """After "Password:" and its like, after the username and a slash or a colon, and in base64."""
    leads = [_CUE, *(rf"(?<![\w/.-]){re.escape(name)}(?::| ?/ ?)" for name in usernames)]
    if password in text:
        pattern = rf"(?:{'|'.join(leads)})({re.escape(password)})(?![\w/-]|\.\w| [a-z])"
        yield from (match.span(1) for match in re.finditer(pattern, text))
    if (encoded := b64encode(password.encode()).decode()) in text:
        pattern = rf"(?<![\w+/]){re.escape(encoded)}(?![\w+/])"
        yield from (match.span() for match in re.finditer(pattern, text))
