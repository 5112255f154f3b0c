"""The arguments of the operations on a run, and the conditions that they can expect.

Flags, tool arguments and scenario keys are all derived from these types.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

from skfiy.model.actions import Action
from skfiy.model.data import Sparse
from skfiy.model.errors import BadInput, suggest
from skfiy.model.steps import FindingKind

MAX_TEXT = 100_000
MAX_SCRIPT = 20_000
MAX_TIMEOUT = 600
MAX_PATTERN = 1000
MAX_HOLD_MS = 60_000
DEFAULT_TIMEOUT = 5

SurfaceName = Literal["web", "chrome", "electron", "native", "terminal", "files"]
"""The registered surfaces. Each name is a package in `skfiy.surfaces`, with a descriptor."""
TerminalApp = Literal["ghostty", "xterm"]
Via = Literal["finder", TerminalApp]
Owner = Literal["yours", "third-party"]
GateClaim = Literal["requested", "approved", "created"]
Outcome = Literal["pass", "fail", "blocked", "partial"]
InspectTopic = Literal["console", "requests", "tabs", "accessibility"]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
ShortText = Annotated[str, Meta(min_length=1, max_length=2000)]
Place = Annotated[int, Meta(ge=1, le=1_000_000)]
Seconds = Annotated[float, Meta(gt=0, le=MAX_TIMEOUT)]


def about(description: str) -> Meta:
    return Meta(description=description)


class Command(Sparse, kw_only=True, forbid_unknown_fields=True):
    """The arguments of an operation."""


class OpenOptions(Command, kw_only=True):
    """The arguments that `begin` and `sweep` share: the app, and how to open it."""

    target: Annotated[ShortText | None, about("A URL, an HTML file or a running app")] = None
    surface: Annotated[SurfaceName | None, about("Inferred from the target")] = None
    owner: Annotated[
        Owner | None, about("Sets the gates; default yours for loopback, files and launched apps")
    ] = None
    launch: Annotated[ShortText | None, about("Command that starts the app or its server")] = None
    launch_env: Annotated[tuple[ShortText, ...], about("Stripped variable to pass back")] = ()
    credentials_env: Annotated[
        ShortText | None, about("PREFIX of PREFIX_USERNAME and PREFIX_PASSWORD; default SKFIY")
    ] = None
    credentials_file: Annotated[ShortText | None, about("A .env file with those variables")] = None
    private_desktop: Annotated[bool, about("Launch on a desktop of the run's own (Linux)")] = False
    allow_foreground: Annotated[bool, about("The user lets it use the real pointer")] = False
    headed: Annotated[bool, about("Show the browser")] = False
    viewport: Annotated[ShortText | None, about("WxH; default 1280x720")] = None
    device: Annotated[ShortText | None, about("A phone or tablet, such as iphone-15")] = None
    profile: Annotated[ShortText | None, about("A named profile, which keeps its logins")] = None
    insecure: Annotated[bool, about("Accept a self-signed certificate")] = False
    allow_origin: Annotated[
        tuple[ShortText, ...], about("Block all origins but these and the target's")
    ] = ()
    storage_state: Annotated[ShortText | None, about("File from save-state or Playwright")] = None
    header: Annotated[tuple[Text, ...], about("NAME: VALUE, for the target's origin")] = ()
    proxy: Annotated[ShortText | None, about("Its URL")] = None
    locale: Annotated[ShortText | None, about("Such as de-DE")] = None
    timezone: Annotated[ShortText | None, about("Such as Asia/Tokyo")] = None
    geolocation: Annotated[ShortText | None, about("LAT,LON")] = None
    color_scheme: Annotated[Literal["light", "dark"] | None, about("Default light")] = None
    grant: Annotated[tuple[ShortText, ...], about("A permission")] = ()
    ignore_request: Annotated[tuple[ShortText, ...], about("URL part not to await or judge")] = ()


class Begin(OpenOptions, kw_only=True):
    via: Annotated[Via | None, about("For files or a terminal: work in that app's window")] = None
    goal: Annotated[tuple[ShortText, ...], about("ID=TITLE")] = ()
    done_when: Annotated[tuple[ShortText, ...], about("ID:CONDITION that a pass needs")] = ()
    attended: Annotated[bool, about("A person is present")] = False
    strict: Annotated[bool, about("Only a person opens gates")] = False
    budget: Annotated[Annotated[int, Meta(ge=0)] | None, about("Most actions")] = None
    timeout: Annotated[Seconds | None, about("Seconds for each step")] = None


class CommandInRun(Command, kw_only=True):
    """The arguments of an operation on an open run."""

    run: Annotated[ShortText | None, about("Run id; default the only open one")] = None


class Observe(CommandInRun, kw_only=True):
    find: Annotated[ShortText | None, about("Only what contains this text")] = None
    within: Annotated[ShortText | None, about("Only what is inside this ref")] = None
    full: Annotated[bool, about("Up to 1 MB, not 8 KB")] = False
    links: Annotated[bool, about("Show where links lead")] = False
    screenshot: Annotated[bool, about("Take a screenshot too")] = False
    full_page: Annotated[bool, about("Screenshot the whole page")] = False


class Inspect(CommandInRun, kw_only=True):
    what: Annotated[InspectTopic, about("What to list")] = "requests"
    request: Annotated[ShortText | None, about("One request's id, for headers and bodies")] = None


class StepCommand(CommandInRun, kw_only=True):
    """The arguments that actions and checks share: a target, conditions and a timeout."""

    ref: Annotated[ShortText | None, about("Target: a ref of an earlier answer")] = None
    name: Annotated[ShortText | None, about("Target: accessible name, label or text")] = None
    test_id: Annotated[ShortText | None, about("Target: data-testid")] = None
    selector: Annotated[ShortText | None, about("Target: CSS")] = None
    nth: Annotated[Place | None, about("Which match, from 1")] = None
    role: Annotated[ShortText | None, about("Narrows name to a role")] = None
    within: Annotated[ShortText | None, about("Narrows name to the inside of a ref")] = None
    row: Annotated[ShortText | None, about("Narrows name or role to the row with this text")] = None
    at: Annotated[ShortText | None, about("Target: X,Y in the latest screenshot")] = None
    target_name: Annotated[ShortText | None, about("What you mean to hit with at")] = None
    expect: Annotated[
        tuple[Text, ...],
        about(
            "text=T, no-text=T, url[=PART], title[=PART], value[=V], checked, unchecked, "
            "download, dialog, request=PART, failure[=PART], clean, focus, screen, exit[=N], "
            "contains=T, matches=REGEX, count=N, stored=T, command=LINE, accessible"
        ),
    ] = ()
    timeout: Annotated[Seconds | None, about("Seconds; default the run's, or 5")] = None
    goal: Annotated[ShortText | None, about("The goal that this serves")] = None

    @property
    def has_target(self) -> bool:
        return any((self.ref, self.name, self.at, self.test_id, self.selector, self.role, self.row))


class Check(StepCommand, kw_only=True):
    """The arguments of `check`."""

    gate: Annotated[GateClaim | None, about("For command=")] = None
    approval: Annotated[ShortText | None, about("For command=")] = None


class Act(StepCommand, kw_only=True):
    action: Action
    text: Annotated[Text | None, about("For fill, type, select, run, and accept")] = None
    secret: Annotated[
        ShortText | None, about("In place of text, or of [NAME] in it: username, password or NAME")
    ] = None
    key: Annotated[ShortText | None, about("For press and hotkey: Enter, mod+s")] = None
    modifier: Annotated[tuple[ShortText, ...], about("Keys held, such as shift")] = ()
    hold: Annotated[Annotated[int, Meta(ge=0, le=MAX_HOLD_MS)] | None, about("Press, in ms")] = None
    scale: Annotated[Annotated[float, Meta(ge=0.1, le=10)] | None, about("For pinch")] = None
    to_ref: Annotated[ShortText | None, about("Where drag ends")] = None
    to_name: Annotated[ShortText | None, about("Where drag ends")] = None
    to_test_id: Annotated[ShortText | None, about("Where drag ends")] = None
    to_selector: Annotated[ShortText | None, about("Where drag ends")] = None
    to_row: Annotated[ShortText | None, about("Narrows where drag ends")] = None
    to_nth: Annotated[Place | None, about("Narrows where drag ends")] = None
    to_at: Annotated[ShortText | None, about("Where drag ends")] = None
    file: Annotated[tuple[ShortText, ...], about("For upload, and a files run")] = ()
    to: Annotated[ShortText | None, about("For move, copy, rename, save-state")] = None
    by: Annotated[ShortText | None, about("For scroll: DX,DY. For organize: a rule")] = None
    url: Annotated[Text | None, about("For navigate")] = None
    tab: Annotated[ShortText | None, about("For switch and close")] = None
    viewport: Annotated[ShortText | None, about("For resize: WxH")] = None
    gate: Annotated[
        GateClaim | None,
        about("Your claim: the user requested or approved this, or this run created the data"),
    ] = None
    approval: Annotated[ShortText | None, about("Id of a person's approval")] = None
    wait_approval: Annotated[Seconds | None, about("Seconds to wait for a person")] = None
    foreground: Annotated[bool, about("Use the real pointer; a page never needs it")] = False


class SaveState(CommandInRun, kw_only=True):
    file: Annotated[ShortText, about("The file to write, in Playwright's format")]
    gate: Annotated[GateClaim | None, about("Your claim, for a third party's cookies")] = None
    approval: Annotated[ShortText | None, about("Id of a person's approval")] = None
    wait_approval: Annotated[Seconds | None, about("Seconds to wait for a person")] = None


class Eval(CommandInRun, kw_only=True):
    verb: ClassVar[str] = "eval"
    script: Annotated[
        Annotated[str, Meta(min_length=1, max_length=MAX_SCRIPT)], about("JavaScript")
    ]
    ref: Annotated[ShortText | None, about("Becomes `element`")] = None
    equals: Annotated[Text | None, about("Wait for this value")] = None
    write: Annotated[bool, about("Allow changes; gated")] = False
    gate: Annotated[GateClaim | None, about("For write: your claim, as in act")] = None
    approval: Annotated[ShortText | None, about("Id of a person's approval")] = None
    timeout: Annotated[Seconds | None, about("Seconds")] = None
    goal: Annotated[ShortText | None, about("The goal that a script that writes serves")] = None

    def as_action(self) -> Act:
        """Returns the step that `write` stands for."""
        if self.equals is not None:
            message = "A script that writes runs once, and its value is not compared."
            raise BadInput("usage", message, "Compare in a later script that only reads.")
        shared = ("run", "ref", "gate", "approval", "timeout", "goal")
        return Act(action="eval", text=self.script, **{key: getattr(self, key) for key in shared})


class Mock(CommandInRun, kw_only=True):
    verb: ClassVar[str] = "mock"
    url: Annotated[ShortText | None, about("A part of the URL")] = None
    method: Annotated[ShortText | None, about("Default any")] = None
    status: Annotated[Annotated[int, Meta(ge=200, le=599)] | None, about("Default 200")] = None
    body: Annotated[Text | None, about("Text or JSON")] = None
    file: Annotated[ShortText | None, about("Has the body")] = None
    delay: Annotated[Annotated[int, Meta(ge=0, le=600_000)] | None, about("Milliseconds")] = None
    abort: Annotated[bool, about("No answer")] = False
    clear: Annotated[bool, about("Remove mocks")] = False


AnyStepCommand = Act | Check | Eval | Mock
"""A script that only reads, and a mock, are steps that serve no goal and prove nothing."""


class Verdict(CommandInRun, kw_only=True):
    goal: Annotated[ShortText, about("The goal's id")]
    outcome: Outcome
    summary: Annotated[Text, about("What happened; needed unless it is a pass")] = ""
    set_aside: Annotated[
        tuple[Annotated[int, Meta(ge=1)], ...], about("Your claim: this step was your own slip")
    ] = ()


class Note(CommandInRun, kw_only=True):
    kind: FindingKind
    summary: Annotated[ShortText, about("What you saw")]
    goal: Annotated[ShortText | None, about("The goal that it concerns")] = None


class End(CommandInRun, kw_only=True):
    all: Annotated[bool, about("End every open run")] = False


class NoArguments(Command, kw_only=True):
    """The command of an operation that takes no arguments."""


MAX_BATCH_STEPS = 50


class BatchStep(Act, kw_only=True):
    """One step of a batch: an action or a check."""

    action: Literal[Action, "check"]  # type: ignore[valid-type]

    def command(self, goal: str | None) -> Act | Check:
        fields = {"goal": goal} | msgspec.to_builtins(self)
        if self.action != "check":
            return msgspec.convert(fields, Act)
        del fields["action"]
        if unknown := fields.keys() - set(Check.__struct_encode_fields__):
            raise BadInput("usage", f"check takes no {min(unknown)}.", "Leave it out.")
        return msgspec.convert(fields, Check)


class Batch(CommandInRun, kw_only=True):
    steps: Annotated[
        tuple[BatchStep, ...],
        about(f"Up to {MAX_BATCH_STEPS}, each with the arguments of act or check"),
    ]
    goal: Annotated[ShortText | None, about("The goal of the steps that name none")] = None


SLOW_KINDS = ("stored", "command")
"""The conditions that are read by loading a page or running a program."""
IMPACTS = ("critical", "serious", "moderate", "minor")
"""How bad axe-core rates a violation, the worst first."""
KINDS_WITH_OPERAND = ("text", "no-text", "request", "contains", "matches", "count", *SLOW_KINDS)
KINDS_WITH_OPTIONAL_OPERAND = ("url", "title", "value", "exit", "failure", "accessible")
KINDS_WITHOUT_OPERAND = ("checked", "unchecked", "download", "dialog", "clean", "focus", "screen")
KINDS = KINDS_WITH_OPERAND + KINDS_WITH_OPTIONAL_OPERAND + KINDS_WITHOUT_OPERAND


@dataclass(frozen=True)
class Condition:
    """Something that a caller expects to be true after a step, such as `text=Saved`."""

    kind: str
    operand: str | None = None

    @classmethod
    def parse(cls, source: str) -> "Condition":
        kind, equals, operand = source.partition("=")
        kind = kind.strip()
        if kind not in KINDS:
            fix = suggest(kind, KINDS) if equals else f"{suggest(kind, KINDS)} For text: text=…"
            raise BadInput("bad_condition", f"{source!r} is not a condition.", fix)
        if kind in KINDS_WITHOUT_OPERAND and equals:
            raise BadInput("bad_condition", f"{kind} takes no value.", f"Write just {kind}.")
        # Blank text is part of every page, so such a condition could not fail.
        if kind != "value" and not operand.strip() and (equals or kind in KINDS_WITH_OPERAND):
            raise BadInput("bad_condition", f"{source!r} needs a value.", f"Write {kind}=….")
        if kind == "exit" and equals and not operand.isdecimal():
            raise BadInput("bad_condition", f"{source!r} names no exit code.", "Write exit=0.")
        if kind == "accessible" and equals and operand not in IMPACTS:
            raise BadInput(
                "bad_condition", f"{source!r} names no impact.", suggest(operand, IMPACTS)
            )
        if kind == "count" and not re.fullmatch(r"[0-9]{1,9}", operand):
            raise BadInput("bad_condition", f"{source!r} names no number.", "Write count=3.")
        if kind == "command" and "\0" in operand:
            raise BadInput("bad_condition", "A command cannot hold a NUL.", "Remove it.")
        if kind == "matches":
            _check_pattern(operand)
        return cls(kind, operand if equals else None)

    @property
    def is_about_target(self) -> bool:
        return self.kind in ("value", "checked", "unchecked", "count")

    def __str__(self) -> str:
        return self.kind if self.operand is None else f"{self.kind}={self.operand}"


def command_lines(conditions: Iterable[str]) -> list[str]:
    """Returns the shell lines of the `command=` conditions among these."""
    return [c.operand or "" for c in map(Condition.parse, conditions) if c.kind == "command"]


def _check_pattern(pattern: str) -> None:
    fix = "Write a regular expression in Python's syntax, such as matches=Total [0-9]+."
    if len(pattern) > MAX_PATTERN:
        raise BadInput("bad_condition", f"A pattern has at most {MAX_PATTERN} characters.", fix)
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput("bad_condition", f"{pattern!r} is not a pattern: {error}.", fix) from None
