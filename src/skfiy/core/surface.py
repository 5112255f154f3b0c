"""What the guard asks of a surface: to look, to send an input once, and to report changes.

Nothing here is redacted, and nothing here waits for long: both are the guard's work.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from skfiy.judge.failures import Failure
from skfiy.model.answers import Inspected
from skfiy.model.commands import Inspect
from skfiy.model.elements import Box, Element, Point
from skfiy.model.intents import Intent, Query
from skfiy.model.moves import FilePlan
from skfiy.model.placement import Placement
from skfiy.model.steps import Change, Finding, Request, Rung, SetAside, Status
from skfiy.model.turns import Turn

Pause = Callable[[], Awaitable[None]]


@dataclass
class Refusal(Exception):
    """The action cannot be done as things stand."""

    status: Status
    reason: str
    fix: str
    target: Element | None = None
    candidates: Sequence[Element] = ()
    cover: Element | None = None
    may_pass: bool = False
    """Whether it is worth trying again until the time limit."""
    box: Box | None = None
    """Where a covered target is."""


class Unsent(Refusal):
    """From `send`: it is certain that the app got nothing."""


class Line(NamedTuple):
    element: Element
    depth: int
    rank: float
    """Lines of a higher rank are the first to be left out. A parent's is never higher."""


class View(NamedTuple):
    url: str
    title: str
    lines: list[Line]
    left_out: int = 0


class Hints(NamedTuple):
    """What an app's markup tells of a control beyond its line."""

    frame: str = ""
    """The address of its document."""
    link: str = ""
    form: int = 0
    """The number of its form in that document, from 1."""
    submits: bool = False
    placement: Placement = field(default_factory=Placement)
    """Of the control that `labels` name."""
    implied: tuple[str, ...] = ()
    """Words that count whatever its role: the menu that it is in, its form's method."""
    choices: tuple[str, ...] = ()
    """What is selected or ticked in the form that it submits."""
    choices_beside: tuple[str, ...] = ()
    """What counts only for a button like "Go": choices near it, the disclosure that shows it."""
    is_on_empty_cell: bool = False
    posts_to: str = ""
    submits_password: bool = False
    kind: str = ""
    """The type of an input or a select."""
    id: str = ""
    """What its developer calls it."""
    is_required: bool = False
    least: str = ""
    longest: int = 0
    options: Sequence[str] = ()


@runtime_checkable
class Hinting(Protocol):
    """A surface that has hints."""

    async def hints(self, refs: list[str]) -> dict[str, Hints]: ...


@dataclass(frozen=True)
class Target:
    element: Element
    is_control: bool
    is_password: bool
    takes_text: bool
    secret_kind: str = field(default="", kw_only=True)
    """`card` or `code`, if the app marks it as a field for one."""


@dataclass(frozen=True)
class Triggers:
    """What an input would really set off."""

    url: str = ""
    labels: tuple[str, ...] = ()
    question: str = ""
    """The question that it may be the answer to."""
    nearby: tuple[str, ...] = ()
    """What it may stand for: the buttons beside a field, for Enter; the name of a switch."""
    submits: bool = False
    placement: Placement = field(default_factory=Placement)
    """Of the control that `labels` name."""
    implied: tuple[str, ...] = ()
    """Words that count whatever its role: the menu that it is in, its form's method."""
    choices: tuple[str, ...] = ()
    """What is selected or ticked in the form that it submits."""
    choices_beside: tuple[str, ...] = ()
    """What counts only for a button like "Go": choices near it, the disclosure that shows it."""
    is_on_empty_cell: bool = False
    command: str = ""
    """The command line that a shell would run."""
    app: tuple[str, ...] = ()
    """What the desktop app that would get it is called: its name, then its id and program.

    Before anything looks at an app, `Policy(home, caller).require_readable(app)` must pass.
    """
    paths: tuple[Path, ...] = ()
    """The files and folders that it would change."""
    concern: str = ""
    """Why the surface itself wants it asked about, as an `ask` decision."""
    hazard: str = ""
    """Why the page itself is gated, whatever the control. No bypass lifts it."""
    state: str = ""
    """A digest of all that it would act on, so that an approval fits nothing else."""


@dataclass(frozen=True)
class Aim:
    """Where an input is to go. The target is within reach, and nothing has been sent."""

    triggers: Triggers
    target: Target | None = None
    point: Point | None = None
    box: Box | None = None
    has_scrolled: bool = False
    rung: Rung | None = None
    plan: FilePlan | None = None
    """Of a change to files. The surface keeps the states of its moves current."""
    destination: Target | None = field(default=None, kw_only=True)
    """Where a drag ends."""


class Field(NamedTuple):
    values: list[str]
    """What it shows, then other spellings of that, such as an option's value."""
    checked: bool | None
    is_password: bool
    is_searching: bool = False
    """Its first value is only what was typed to search its open list."""


@dataclass
class Progress:
    """Where a step stands."""

    changes: list[Change] = field(default_factory=list)
    """Its results so far, with what is told beside them. None of them is in doubt."""
    boxes: list[Box] = field(default_factory=list)
    glimpsed: list[str] = field(default_factory=list)
    """Text that came and went, and that no other text replaced."""
    work: list[str] = field(default_factory=list)
    """What it started that has not ended."""
    late_work: list[str] = field(default_factory=list)
    """Work that is waited for only while it has no result, such as a long timer or a poll."""
    may_be_answered: bool = False
    """A server could still send its result."""
    set_aside: list[SetAside] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    """What its own code threw, and its own requests that failed."""
    unproven: str = ""
    """Why it may have worked, should it have no result."""
    has_complaint: bool = False
    """The app says in a notice that the step failed, though no error or request does."""
    shows_choice: bool = False
    """The option that it clicked has been given a tick, or its name has appeared."""
    is_lingering: bool = False
    """More may come of something that cannot keep a step unsettled, such as a loop."""
    is_doubtful: bool = False
    """A change needs more watching, to tell whether it came by itself."""
    is_blocked: bool = False
    """A dialog holds the app up."""
    is_held: bool = False
    """A DELETE waits in the browser."""
    is_withheld: bool = False
    """A write of its own was kept in the browser, so nothing shows what it would have done."""
    is_silent: bool = False
    """The app does not answer."""
    has_focus_moved: bool = False
    has_missed: bool = False
    """The target moved from under the pointer, and the press was kept from the app."""
    is_new_view: bool = False
    """A new page, tab or browser dialog is in front."""
    is_new_route: bool = False
    failure: str = ""
    """Why the action itself did not come off, though input was sent."""
    has_exited: bool = False
    """Its command has ended by itself. That implies `exit=0`, unless a condition says otherwise."""


class Traces(NamedTuple):
    """What a step left beside its changes."""

    requests: list[Request]
    assets: list[Request]
    """Scripts, styles and images that loaded, which are not worth telling."""
    findings: list[Finding]
    downloads: list[tuple[str, Path]]
    exit_code: int | None = None
    turn: Callable[[], Awaitable[Turn]] | None = None
    """Of a terminal. Each call gives the output that is new since the last."""


class Picture(NamedTuple):
    jpeg: bytes
    viewport: tuple[int, int]
    scale: float
    is_steady: bool = False
    """Whether the app is known not to have changed while it was taken."""


class Withheld(Exception):
    """There is no picture, for the reason given."""


class Watch(Protocol):
    """Follows one step from its baseline."""

    async def progress(self, patience: float) -> Progress:
        """Waits up to `patience` seconds for anything to happen. It never hangs."""

    def traces(self) -> Traces: ...

    def close(self) -> None: ...


class Surface(Protocol):
    @property
    def url(self) -> str: ...

    @property
    def dialog(self) -> Element | None:
        """The one that holds the app up, if any."""

    async def load(self, url: str) -> Watch: ...

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        """About `size` bytes' worth of lines, or a little more."""

    async def picture(self, is_secret: Callable[[str], bool]) -> Picture: ...

    async def inspect(self, command: Inspect) -> Inspected: ...

    async def title(self) -> str: ...

    async def shows(self, text: str) -> bool: ...

    async def locate(self, query: Query) -> Target: ...

    async def field(self, target: Target) -> Field | None:
        """None if it is gone."""

    async def text_fields(self) -> list[Target]: ...

    async def aim(self, intent: Intent, before_moving: Pause) -> Aim:
        """Awaits `before_moving` before it changes what is on screen, as by scrolling."""

    async def arm(self, intent: Intent, aim: Aim) -> Watch:
        """Hovers, checks the target once more, and takes the baseline."""

    async def send(self, intent: Intent, aim: Aim) -> None: ...

    def take_findings(self) -> list[Finding]:
        """Those that no step caused."""

    def take_passwords(self) -> set[str]:
        """The values seen in password fields."""


class Write(NamedTuple):
    """One that was withheld."""

    method: str
    url: str
    is_own: bool
    """The latest step caused it."""
    is_beacon: bool = False
    """The page cannot tell whether it arrived."""


class Interception(Protocol):
    """Keeps a page's requests in the browser. A step's own DELETE is held, unless it is allowed."""

    @property
    def held(self) -> list[str]:
        """Each as `METHOD URL`. The actions `accept` and `dismiss` are then about these."""

    @property
    def deletes(self) -> list[str]:
        """Those that the latest step has sent without their being held."""

    def allow_deletes(self) -> None:
        """For the step that is armed."""

    def drop(self) -> None:
        """Those that are held, and any that the latest step has yet to send without leave."""

    async def close(self) -> None:
        """Drops them, and all that would be held from now on."""

    def take_findings(self) -> list[Finding]: ...

    def withhold(self, allowed: Sequence[str] | None) -> None:
        """Refuses every write but a POST whose URL has one of these parts. None ends that."""

    def take_withheld(self) -> list[Write]: ...


@runtime_checkable
class Intercepts(Protocol):
    @property
    def interception(self) -> Interception: ...


def interception_of(surface: object) -> Interception | None:
    return surface.interception if isinstance(surface, Intercepts) else None


@runtime_checkable
class SharesDesk(Protocol):
    async def hand_back(self) -> None:
        """A person has used the pointer or the keys to approve a step, which is no takeover."""


async def hand_back(to: object) -> None:
    if isinstance(to, SharesDesk):
        await to.hand_back()
