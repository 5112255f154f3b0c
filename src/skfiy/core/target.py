"""From the target that a caller types to the URL that a run opens."""

import re
from urllib.parse import unquote, urlsplit

from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput
from skfiy.policy.ownership import OPAQUE, origin_of, parse_origin

_FIX = "Give an http, https or file URL, a host such as localhost:3000, an HTML file or an app."
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$)|[^/]*@)", re.IGNORECASE)
_PASSWORD = re.compile(r"(?:[a-z]+://)?[^/:@]*:(?!//)([^/?#]+)@", re.IGNORECASE)
_LIKE_A_FILE = re.compile(r"[./~]|[^/:]*\.(x?html?|svg)$|[^.:]*/.*\.x?html?$", re.IGNORECASE)


def target_url(target: str | None, caller: Caller) -> str:
    if not (target := (target or "").strip()):
        raise BadInput("bad_target", "begin needs a target.", _FIX)
    if url := file_url(target, caller):
        return url
    if scheme := _SCHEME.match(target):
        return _checked(target, scheme[1].lower())
    if _LIKE_A_FILE.match(target) and not target.startswith("localhost/"):
        raise BadInput("bad_target", f"There is no file {caller.path(target)}.", _FIX)
    host = re.split(r"[/?#]", target)[0].rpartition("@")[2]
    try:
        inferred = urlsplit(parse_origin(host)).scheme
    except BadInput:
        raise BadInput("bad_target", f"{target!r} is neither a URL nor a file.", _FIX) from None
    return _checked(f"{inferred}://{target}", inferred)


def passwords_in(target: str | None) -> set[str]:
    """The password of `user:password@host`, as typed and as meant."""
    match = _PASSWORD.match((target or "").strip())
    return {match[1], unquote(match[1])} if match else set()


def file_url(target: str, caller: Caller) -> str | None:
    before_query = re.split(r"[?#]", target)[0]
    for name in (target, before_query):
        path = caller.path(name)
        try:
            if path.is_file():
                return path.resolve().as_uri() + target.removeprefix(name)
            if name.startswith((".", "/", "~")) and path.is_dir():
                raise BadInput("bad_target", f"{path} is a folder.", "Name an HTML file in it.")
        except OSError:  # Such as a URL that is too long for a file's name.
            continue
    return None


def _checked(url: str, scheme: str) -> str:
    if scheme not in ("http", "https", "file"):
        raise BadInput("bad_target", f"skfiy does not open {scheme}: URLs.", _FIX)
    if origin_of(url) == OPAQUE:
        raise BadInput("bad_target", "The target's host or port is not valid.", _FIX)
    return scheme + url[len(scheme) :]


def names_an_app(command: Begin, caller: Caller) -> bool:
    """Tells whether the target is a plain name, or is missing from a `begin` that launches."""
    if not (target := (command.target or "").strip()):
        return command.launch is not None
    is_address = target.lower() == "localhost" or re.search(r"[./:~?#@]", target)
    return not is_address and not file_url(target, caller)
