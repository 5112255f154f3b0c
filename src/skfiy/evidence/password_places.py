"""Finds passwords by their place in a URL, a command or a statement."""

import re
from collections.abc import Iterator

from skfiy.evidence.key_shapes import CUT

_USERINFO = re.compile(
    rf"""://[^\s/:@"'<>?#\[]{{0,100}}:([^\s/"<>]{{1,256}}|[^\s@"'<>]{{0,255}}[^\s@"'<>/])@"""
    rf"""|://(?:\[[\w-]{{1,40}}\]):([^\s/"<>]{{1,256}})@|://[\w.-]+:(?!\d*{CUT})([^\s/"@]{{1,99}}){CUT}"""
)
_WEB = ("http", "https", "ws", "wss", "file")
_PORT_MAPPING = r"[\d.:]+:\d+(?:/\w+)?$"

_ARGUMENTS = r"(?: [^\n|;&]{0,200}?)? "
_VALUE = r"""(?:'([^'\n]{1,256})'|"([^"\n]{1,256})"|["']?(?!-)([^\s"'`]+))"""
_SQL_STRING = r"""\\?(?:'((?:[^'\n\\]|''|\\[^'])++)|"([^"\n\\]++))"""
# Each is compiled and tried only for a text that has its word, in any letter case.
_PLACES = (
    ("curl", r"""curl\b[^\n]{0,200}?\s(?:-u ?|--user[ =])["']?[^\s:]{0,99}:([^\s"']+)"""),
    ("mysql", rf"(?<!--name[ =])mysql\w{{0,9}} (?:[^\n]{{0,200}}? )?-p{_VALUE}"),
    ("mariadb", rf"(?<!--name[ =])mariadb(?:-\w{{1,9}})?{_ARGUMENTS}-p{_VALUE}"),
    ("sshpass", rf"sshpass (?:-v )?-p ?{_VALUE}"),
    (
        " login ",
        rf"\b(?:docker|podman|buildah|skopeo|registry|az|oc) login{_ARGUMENTS}-p[ =]?{_VALUE}",
    ),
    ("-cli ", rf"(?:redis|valkey)-cli{_ARGUMENTS}(?:-a|--pass) {_VALUE}"),
    ("mongo", rf"(?<!--name[ =])\bmongo(?:sh|dump|restore|export|import){_ARGUMENTS}-p {_VALUE}"),
    ("sqlcmd", rf"sqlcmd{_ARGUMENTS}-P ?{_VALUE}"),
    ("requirepass", rf"""(?m)(?:^[ \t]{{0,20}}|--|(?i:config set) )requirepass {{1,20}}{_VALUE}"""),
    ("masterauth", rf"""(?m)(?:^[ \t]{{0,20}}|--|(?i:config set) )masterauth {{1,20}}{_VALUE}"""),
    (
        "login",
        rf"\b(?:machine \S{{1,99}}|default)\s{{1,20}}login \S{{1,99}}\s{{1,20}}password {_VALUE}",
    ),
    ("identified", rf"(?i)identified (?:with \w{{1,40}} )?by (?:password )?{_SQL_STRING}"),
    ("password", rf"(?i)(?:create|alter) (?:user|role) [^;]{{0,200}}?\spassword {_SQL_STRING}"),
)


def find_passwords(text: str, lower: str) -> Iterator[tuple[int, int]]:
    for match in _USERINFO.finditer(text):
        group = match.lastindex or 0
        if not _is_port(match[group], is_web=lower.endswith(_WEB, 0, match.start())):
            yield match.span(group)
    for word, pattern in _PLACES:
        for match in re.finditer(pattern, text) if word in lower else ():
            group = match.lastindex or 0
            if not re.match(_PORT_MAPPING, match[group]):
                yield match.span(group)


def _is_port(value: str, is_web: bool) -> bool:
    """As in `localhost:3000?email=ada@example.com`, where the `@` comes after the host."""
    if is_web:
        return bool(re.match(r"\d{1,5}[/?#]|(?i:port)?/", value))
    return bool(re.match(r"\d{1,5}[/?#].*=", value))
