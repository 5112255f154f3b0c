"""Plans a run: checks a `begin` in full, and resolves its target, before anything is started."""

import os
import re
import time
from collections.abc import Container
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace

from skfiy import __version__
from skfiy.core.descriptor import locate
from skfiy.core.launch import launch_environment
from skfiy.evidence.named_values import hide_given, hide_header
from skfiy.evidence.redaction import Secrets, is_standard_label, marker_labels, replace_markers
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, Condition
from skfiy.model.entries import BeginEntry, Goal
from skfiy.model.errors import BadInput, SkfiyError, as_skfiy_error, suggest
from skfiy.model.fixes import Fix, Flag
from skfiy.policy.credentials import Credentials, is_username
from skfiy.policy.file import mode_for
from skfiy.policy.origins import OPAQUE_ORIGIN, default_owner, origin_of, parse_origin

_TARGET_FIX = (
    "Give an http, https or file URL, a host such as localhost:3000, an HTML file or an app."
)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$)|[^/]*@)", re.IGNORECASE)
_PASSWORD = re.compile(r"(?:[a-z]+://)?[^/:@]*:(?!//)([^/?#]+)@", re.IGNORECASE)
_LIKE_A_FILE = re.compile(r"[./~]|[^/:]*\.(x?html?|svg)$|[^.:]*/.*\.x?html?$", re.IGNORECASE)


MAX_GOALS = 200
GOAL_ID = r"\w[\w.-]{0,63}"


@dataclass(frozen=True)
class RunPlan:
    """A checked `begin`, with the credentials and environment that it will use."""

    began: BeginEntry = field(repr=False)
    """The journal's first entry, not yet redacted."""
    credentials: Credentials
    secrets: Secrets
    launch_env: dict[str, str] = field(repr=False)


def secrets_of(command: Begin, credentials: Credentials) -> Secrets:
    secrets = Secrets.of(credentials)
    for password in passwords_in(command.target):
        secrets.add(password, "password")
    # A marker stands for a secret, which is added when that is filled in.
    for password in sorted(passwords_in(command.proxy)):
        if not marker_labels(password):
            hide_given(secrets, unquote(password), "secret")
    for line in command.header:
        if not marker_labels(line):
            hide_header(secrets, line)
    return secrets


def make_plan(command: Begin, caller: Caller) -> RunPlan:
    """Checks a `begin`. The errors that it raises are redacted."""
    credentials = Credentials.load(command, caller)
    secrets = secrets_of(command, credentials)
    try:
        command = _fill_secret_markers(command, credentials, secrets, caller)
        began = _begin_entry(command, caller, has_credentials=bool(secrets))
        env = launch_environment(began, caller, credentials)
    except (SkfiyError, OSError) as error:
        raise as_skfiy_error(error).redacted(secrets.redact) from None
    return RunPlan(began, credentials, secrets, env)


def _fill_secret_markers(
    command: Begin, credentials: Credentials, secrets: Secrets, caller: Caller
) -> Begin:
    """Fills in the markers, such as `[token]`, in a target, launch command, header or proxy."""

    def value_of(label: str, names: Container[str] = ()) -> str | None:
        if not (is_standard_label(label) or label in names):
            return None
        secrets.add(value := credentials.secret(label, caller), label, is_username(label))
        return value

    def in_url(label: str, names: Container[str] = ()) -> str:
        return quote(value_of(label, names) or "", safe="")

    target, launch = command.target, command.launch
    if target and not os.path.exists(caller.path(target)):
        target = replace_markers(target, in_url)
    # A launched program never gets the run's password.
    launch = launch and replace_markers(launch, lambda x: None if "password" in x else value_of(x))
    proxy = command.proxy and replace_markers(command.proxy, lambda x: in_url(x, credentials.names))
    header = tuple(
        replace_markers(line, lambda x: value_of(x, credentials.names)) for line in command.header
    )
    for line in header:
        hide_header(secrets, line)
    return replace(command, target=target, launch=launch, proxy=proxy, header=header)


def _begin_entry(command: Begin, caller: Caller, has_credentials: bool) -> BeginEntry:
    surface, url = locate(command, caller)
    for origin in command.allow_origin:
        parse_origin(origin)
    return BeginEntry(
        run_id=f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}",
        version=__version__,
        url=url,
        owner=command.owner or default_owner(url, launched=command.launch is not None),
        mode=mode_for(command.strict, caller.env),
        goals=parse_goals(command),
        command=command,
        directory=bytes(caller.directory).decode(errors="replace"),
        front=caller.front,
        has_credentials=has_credentials,
        surface=surface,
    )


def parse_goals(command: Begin) -> list[Goal]:
    if len(command.goal) > MAX_GOALS:
        raise BadInput("bad_goal", f"A run has at most {MAX_GOALS} goals.", "Split the run.")
    goals: dict[str, Goal] = {}
    for text in command.goal:
        id, _, title = (part.strip() for part in text.partition("="))
        if not re.fullmatch(GOAL_ID, id) or not title:
            fix = Fix(
                "Write ID=TITLE, with one word as the id: {} 'g1=Save the profile'.", Flag("goal")
            )
            raise BadInput("bad_goal", f"{text!r} is not a goal.", fix)
        if id in goals:
            raise BadInput("bad_goal", f"Two goals have the id {id}.", "Give each its own.")
        goals[id] = Goal(id, title, [])
    for text in command.done_when:
        _add_condition(goals, text)
    return list(goals.values())


def _add_condition(goals: dict[str, Goal], text: str) -> None:
    id, colon, source = text.partition(":")
    if not colon or "=" in id:
        example = Fix("Write ID:CONDITION, such as {} g1:text=Saved.", Flag("done_when"))
        raise BadInput("bad_condition", f"{text!r} names no goal.", example)
    if not (goal := goals.get(id.strip())):
        fix = suggest(id, goals) if goals else Fix("Add {} '{}=TITLE'.", Flag("goal"), id)
        raise BadInput("unknown_goal", f"There is no goal {id!r}.", fix)
    condition = str(Condition.parse(source))
    if condition in goal.done_when:
        raise BadInput("bad_condition", f"{text!r} is given twice.", "Give it once.")
    goal.done_when.append(condition)


def target_url(target: str | None, caller: Caller) -> str:
    """Turns a target as a caller types it, such as `localhost:3000`, into a URL."""
    if not (target := (target or "").strip()):
        raise BadInput("bad_target", "begin needs a target.", _TARGET_FIX)
    if url := file_url(target, caller):
        return url
    if scheme := _SCHEME.match(target):
        return _validate_url(target, scheme[1].lower())
    if _LIKE_A_FILE.match(target) and not target.startswith("localhost/"):
        raise BadInput("bad_target", f"There is no file {caller.path(target)}.", _TARGET_FIX)
    host = re.split(r"[/?#]", target)[0].rpartition("@")[2]
    try:
        inferred = urlsplit(parse_origin(host)).scheme
    except BadInput:
        fix = _TARGET_FIX
        raise BadInput("bad_target", f"{target!r} is neither a URL nor a file.", fix) from None
    return _validate_url(f"{inferred}://{target}", inferred)


def passwords_in(target: str | None) -> set[str]:
    """Returns the password of `user:password@host`, both as typed and URL-decoded."""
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


def _validate_url(url: str, scheme: str) -> str:
    if scheme not in ("http", "https", "file"):
        raise BadInput("bad_target", f"skfiy does not open {scheme}: URLs.", _TARGET_FIX)
    if origin_of(url) == OPAQUE_ORIGIN:
        raise BadInput("bad_target", "The target's host or port is not valid.", _TARGET_FIX)
    return scheme + url[len(scheme) :]


def names_an_app(command: Begin, caller: Caller) -> bool:
    """Tells whether the target is a plain name, or is missing from a `begin` that launches."""
    if not (target := (command.target or "").strip()):
        return command.launch is not None
    is_address = target.lower() == "localhost" or re.search(r"[./:~?#@]", target)
    return not is_address and not file_url(target, caller)
