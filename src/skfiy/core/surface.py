"""The interface between the core and a surface: a kind of app that skfiy can operate.

A surface reads the app, sends an input once, and reports what changed. It does not redact, gate
or wait for long: the core does those, in the same way for every surface.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from skfiy.judge.facts import StepFailure
from skfiy.model.answers import InspectResult
from skfiy.model.commands import Inspect
from skfiy.model.elements import Box, Element, Point
from skfiy.model.file_plans import FilePlan
from skfiy.model.fixes import Fix
from skfiy.model.intents import Intent, Locator, Placement, TargetQuery
from skfiy.model.steps import (
    Change,
    Finding,
    InputMethod,
    Request,
    SetAside,
    Status,
    TerminalOutcome,
)

if TYPE_CHECKING:
    from skfiy.policy.hazards import Hazard

BeforeMoving = Callable[[], Awaitable[None]]
"""A callback that a surface awaits before it changes what is on screen, such as by scrolling."""


class Surface(ABC):
    """What every surface can do. The `Has...` classes below are optional capabilities."""

    actions: ClassVar[Collection[str]]
    """The actions that the surface can send. The core refuses any other before aiming."""

    @property
    @abstractmethod
    def url(self) -> str:
        """The address of what the app shows now."""

    @property
    def dialog(self) -> Element | None:
        """The modal dialog that blocks the app, if one is open."""
        return None

    @abstractmethod
    async def view(self, size: int, find: str | None = None, within: str | None = None) -> "View":
        """Lists what is on screen, in about `size` bytes or a little more."""

    @abstractmethod
    async def title(self) -> str: ...

    @abstractmethod
    async def shows(self, text: str) -> bool:
        """Tells whether the app shows this text."""

    def take_ocr_use(self) -> bool:
        """Tells, once, whether the latest reading of text needed OCR."""
        return False

    @abstractmethod
    async def picture(self, is_secret: Callable[[str], bool]) -> "Screenshot":
        """Takes a screenshot. Raises `ScreenshotWithheld` if any text in it may be a secret."""

    @abstractmethod
    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> "Aim":
        """Finds the target and what the input would trigger. Sends no input."""

    @abstractmethod
    async def arm(self, intent: Intent, aim: "Aim") -> "StepWatcher":
        """Hovers, checks the target once more, and starts to watch for changes."""

    @abstractmethod
    async def send(self, intent: Intent, aim: "Aim") -> None:
        """Sends the input, exactly once."""


class HasStartUp(ABC):
    """A surface whose app needs time to load before it can be read."""

    @abstractmethod
    async def load(self, url: str) -> "StepWatcher":
        """Starts loading the target, and returns a watcher of the loading."""


class HasFields(ABC):
    """A surface whose elements can be named in a condition, and have values."""

    @abstractmethod
    async def locate(self, query: TargetQuery) -> "Target": ...

    @abstractmethod
    async def field(self, target: "Target") -> "FieldState | None":
        """Reads the target's value. Returns None if the element is gone."""

    @abstractmethod
    async def text_fields(self) -> list["Target"]: ...


class HasElements(ABC):
    """A surface whose elements can be counted, and whose text can be read by element."""

    @abstractmethod
    async def count(self, query: TargetQuery) -> int:
        """Counts the visible elements that match, whichever of them `nth` picks."""

    @abstractmethod
    async def text_of(self, target: "Target | None") -> str | None:
        """Reads the visible text of the target, or of the whole app. None if the target is gone."""


class HasSelectors(ABC):
    """A surface whose elements can be named by a test id or a CSS selector."""

    @abstractmethod
    def hide_from_selectors(self, mask: Callable[[str], str]) -> None:
        """Keeps selectors from matching inside secrets, for each of which `mask` puts a NUL."""

    @abstractmethod
    async def locators(
        self, target: "Target", action: str | None, may_use_role: bool
    ) -> list[Locator]:
        """Returns ways to find the target in another run, for this action or else for a check."""


class HasFreshLoad(ABC):
    """A surface that can load its page a second time, without touching the first."""

    @abstractmethod
    async def shows_afresh(self, text: str) -> tuple[bool, str]:
        """Tells whether the second page shows the text, and if not, what came of loading it."""


class HasHistory(ABC):
    """A surface that keeps lists for `inspect`, such as its requests or its windows."""

    @abstractmethod
    async def inspect(self, command: Inspect) -> InspectResult: ...

    @abstractmethod
    def take_findings(self) -> list[Finding]:
        """Returns, once, the findings that no step caused."""


class HasPasswordFields(ABC):
    """A surface that sees the values of password fields, which must then be redacted."""

    @abstractmethod
    def take_passwords(self) -> set[str]:
        """Returns the values seen since the last call."""


@dataclass
class SignInHistory:
    """What a run's sign-ins share, whether they go through a form or through HTTP."""

    has_failed: bool = False


class HasHttpSignIn(ABC):
    """A surface that gives the run's credentials to a server that asks for them."""

    @property
    @abstractmethod
    def sign_ins(self) -> SignInHistory: ...


class HasFullPage(ABC):
    """A surface that can capture a page beyond its viewport."""

    @abstractmethod
    async def full_picture(self, is_secret: Callable[[str], bool]) -> "Screenshot":
        """Like `picture`, with the check for secrets on the whole page."""


class HasMarkupHints(ABC):
    """A surface that can read a control's markup, such as its link, form or input type."""

    @abstractmethod
    async def hints(self, refs: list[str]) -> dict[str, "MarkupHints"]: ...


class HasInterception(ABC):
    """A surface that can keep the app's network requests from being sent."""

    @property
    @abstractmethod
    def interception(self) -> "Interception": ...


class HasScripts(ABC):
    """A surface that runs a caller's script, in the target's document or else in the main one."""

    @abstractmethod
    async def page_texts(self, target: TargetQuery | None) -> "PageTexts": ...

    @abstractmethod
    async def read_script(
        self,
        script: str,
        target: TargetQuery | None,
        hidden: Sequence["HiddenText"],
        redact_variable: Callable[[Any], Any] | None,
        seconds: float,
    ) -> str:
        """Runs a script that must change nothing, and returns its value as JSON.

        Without `redact_variable`, it can read neither the page's variables nor its storage.
        """


class SharesDesktop(ABC):
    """A user of the real pointer and keyboard, which stops when a person uses them."""

    @abstractmethod
    async def resume_after_approval(self) -> None:
        """Ignores the input that a person has just given to approve a step."""


def interception_of(surface: Surface) -> "Interception | None":
    return surface.interception if isinstance(surface, HasInterception) else None


async def resume_after_approval(user_of_desktop: object) -> None:
    if isinstance(user_of_desktop, SharesDesktop):
        await user_of_desktop.resume_after_approval()


@dataclass
class StepRefused(Exception):
    """The action cannot be done in the app's current state. No input was sent."""

    status: Status
    reason: str
    fix: str | Fix
    target: Element | None = None
    candidates: Sequence[Element] = ()
    cover: Element | None = None
    """The element that covers the target."""
    may_pass: bool = False
    """The cause may go away by itself, so the step is retried until its timeout."""
    box: Box | None = None
    """The position of a covered target."""

    def __post_init__(self) -> None:
        self.fix = str(self.fix)


class InputNotSent(StepRefused):
    """Raised by `send` when it is certain that the app received nothing."""


class ScreenshotWithheld(Exception):
    """No screenshot may be taken. The message gives the reason."""


class ViewLine(NamedTuple):
    """One element of a view."""

    element: Element
    depth: int
    rank: float
    """Lines of a higher rank are dropped first to save space. A parent's rank is never higher."""


class View(NamedTuple):
    """What an app shows, as a tree of elements. It is not yet redacted."""

    url: str
    title: str
    lines: list[ViewLine]
    left_out: int = 0


class Screenshot(NamedTuple):
    jpeg: bytes
    viewport: tuple[int, int]
    scale: float
    is_steady: bool = False
    """The app is known not to have changed while the screenshot was taken."""


class PageTexts(NamedTuple):
    """All that a script could read in a document, and in the others that it can reach."""

    url: str
    shown: list[tuple[str, str]]
    """The markup, which has no name, and the value of each field under its name."""
    stored: list[tuple[str, str]]
    """The cookies, and the items of local and session storage."""
    unshown: list[str]
    """Inline scripts, hidden inputs and the like."""
    in_fields: list[str]
    """The values of the fields for a password, a card or a one-time code."""
    has_databases: bool


class HiddenText(NamedTuple):
    """A secret, and what a script reads in its place."""

    value: str
    marker: str
    is_whole: bool
    """It is replaced only where it is a whole value."""


class MarkupHints(NamedTuple):
    """Facts about a control from the page's markup, which the sweep uses to plan its steps."""

    frame: str = ""
    """The URL of the document that contains the control."""
    link: str = ""
    form: int = 0
    """The number of the control's form in that document, from 1."""
    submits: bool = False
    posts_to: str = ""
    submits_password: bool = False
    kind: str = ""
    """The `type` of an input or a select."""
    id: str = ""
    """The id or name that the page's developer gave the control."""
    is_required: bool = False
    least: str = ""
    """The field's minimum value."""
    longest: int = 0
    """The field's maximum length."""
    options: Sequence[str] = ()


@dataclass(frozen=True)
class Target:
    """The element that a step acts on or checks."""

    element: Element
    is_control: bool
    is_password: bool
    takes_text: bool
    secret_kind: str = field(default="", kw_only=True)
    """`card` or `code`, if the app marks the field as one for a card number or a one-time code."""


class FieldState(NamedTuple):
    """The current value of a field."""

    values: list[str]
    """The value as shown, then other forms of it, such as an option's `value` attribute."""
    checked: bool | None
    is_password: bool
    is_searching: bool = False
    """The first value is only the text that was typed to filter the field's open list."""


@dataclass(frozen=True)
class Triggers:
    """The labels, command and paths that an input would act on. The gate judges only these."""

    url: str = ""
    labels: tuple[str, ...] = ()
    """The labels of the controls that the input would activate."""
    question: str = ""
    """The text of the dialog that the input may answer."""
    nearby: tuple[str, ...] = ()
    """Labels that the input may stand for: the buttons beside a field, or a switch's name."""
    submits: bool = False
    placement: Placement = field(default_factory=Placement)
    """The role and position of the control that `labels` name."""
    implied: tuple[str, ...] = ()
    """Words that are gated for any role: the name of the control's menu, or its form's method."""
    choices: tuple[str, ...] = ()
    """The options that are selected or checked in the form that the input submits."""
    choices_beside: tuple[str, ...] = ()
    """Nearby choices, which count only if the button has a neutral label such as "Go"."""
    may_activate: bool = False
    """The input may activate the control, though its action is harmless elsewhere."""
    is_on_empty_cell: bool = False
    command: str = ""
    """The command line that a shell would run."""
    app: tuple[str, ...] = ()
    """The names of the desktop app that would get the input: its name, id and program.

    `Policy.require_readable` must pass for these names before anything reads the app.
    """
    paths: tuple[Path, ...] = ()
    """The files and folders that the input would change."""
    concern: str = ""
    """A reason from the surface to ask before sending. It counts as an `ask` rule."""
    hazard: str = ""
    """A reason from the surface to gate the input. Bypass mode does not lift it."""
    known_hazard: "Hazard | None" = None
    """What the surface knows the input to do. It is gated like a label that says so."""
    state: str = ""
    """A digest of everything that the input would act on, so that an approval fits only that."""


@dataclass(frozen=True)
class Aim:
    """Where an input will go. The target is within reach, and nothing has been sent yet."""

    triggers: Triggers
    target: Target | None = None
    point: Point | None = None
    box: Box | None = None
    has_scrolled: bool = False
    rung: InputMethod | None = None
    """How a desktop app will get the input."""
    plan: FilePlan | None = None
    """The moves of a change to files. The surface keeps their states up to date."""
    destination: Target | None = field(default=None, kw_only=True)
    """Where a drag ends."""


@dataclass
class StepProgress:
    """The changes, failures and unfinished work that a watcher has seen since an input."""

    changes: list[Change] = field(default_factory=list)
    """The step's results so far, and the changes that are reported along with them."""
    boxes: list[Box] = field(default_factory=list)
    glimpsed: list[str] = field(default_factory=list)
    """Text that appeared and then disappeared, without other text replacing it."""
    work: list[str] = field(default_factory=list)
    """Requests, timers and other work that the step started and that has not ended."""
    late_work: list[str] = field(default_factory=list)
    """Work, such as a long timer or a poll, that is awaited only while there is no result."""
    may_be_answered: bool = False
    """A server could still push the step's result."""
    set_aside: list[SetAside] = field(default_factory=list)
    failures: list[StepFailure] = field(default_factory=list)
    """The exceptions and failed requests that the step caused."""
    unproven: str = ""
    """Why the step may have worked even if it shows no result."""
    has_complaint: bool = False
    """The app shows a notice that the step failed, though no exception or request says so."""
    shows_choice: bool = False
    """The option that was clicked is now marked as chosen, or its name has appeared."""
    is_lingering: bool = False
    """More changes may come from work, such as a loop, that cannot make the step UNSETTLED."""
    is_doubtful: bool = False
    """A change must be watched for longer, to tell whether the app made it by itself."""
    is_blocked: bool = False
    """A modal dialog blocks the app."""
    is_held: bool = False
    """A DELETE request is held in the browser."""
    is_withheld: bool = False
    """A write request of the step was blocked, so its effect cannot be seen."""
    is_silent: bool = False
    """The app does not respond."""
    has_focus_moved: bool = False
    has_missed: bool = False
    """The target moved from under the pointer, so the press was kept from the app."""
    is_new_view: bool = False
    """A new page, tab or browser dialog is in front."""
    is_new_route: bool = False
    failure: str = ""
    """Why the action could not be completed, though some input was sent."""
    has_exited: bool = False
    """The step's command has ended. That implies `exit=0`, unless a condition says otherwise."""


class SideEffects(NamedTuple):
    """What a step caused besides its changes on screen."""

    requests: list[Request]
    assets: list[Request]
    """Scripts, styles and images that loaded. Conditions see them, but answers leave them out."""
    findings: list[Finding]
    downloads: list[tuple[str, Path]]
    exit_code: int | None = None
    read_terminal: Callable[[], Awaitable[TerminalOutcome]] | None = None
    """Reads a terminal's state, and the output that is new since the last call."""
    script_value: str | None = None
    """The value of the step's script, as JSON."""


class StepWatcher(Protocol):
    """Watches the app for the effects of one input."""

    async def progress(self, patience: float) -> StepProgress:
        """Returns the app's reaction so far, after waiting up to `patience` seconds for more."""

    def side_effects(self) -> SideEffects: ...

    def close(self) -> None: ...


class IdleWatcher:
    """The watcher of a surface that has nothing to load."""

    async def progress(self, patience: float) -> StepProgress:
        return StepProgress()

    def side_effects(self) -> SideEffects:
        return SideEffects([], [], [], [])

    def close(self) -> None:
        pass


class BlockedWrite(NamedTuple):
    """A write request that was kept in the browser."""

    method: str
    url: str
    is_own: bool
    """The latest step caused the request."""
    is_beacon: bool = False
    """The page cannot tell whether the request arrived."""


class MockRule(NamedTuple):
    """What to do with the requests whose URL contains `url`."""

    step: int
    url: str
    method: str
    status: int | None
    """None if the request is aborted, or only delayed."""
    body: bytes
    content_type: str
    delay: float
    aborts: bool
    is_yours: Callable[[str], bool]
    """Tells whether a page is the user's own. An empty address means the current page."""


class Mocks(Protocol):
    """Answers requests in place of their server."""

    async def add(self, rule: MockRule) -> None: ...

    async def clear(self, url: str | None) -> int:
        """Removes the mocks with this `url`, or all. Returns how many there were."""

    @property
    def met(self) -> list[int]:
        """The steps that set the mocks which have answered since `take_met` was last called."""

    def take_met(self) -> list[int]: ...


class Interception(Protocol):
    """Holds a step's DELETE requests in the browser, and can block all of a page's writes."""

    @property
    def held(self) -> list[str]:
        """The held requests, each as `METHOD URL`. `accept` sends them and `dismiss` drops them."""

    @property
    def deletes(self) -> list[str]:
        """The DELETE requests that the latest step was allowed to send."""

    @property
    def mocks(self) -> Mocks: ...

    def allow_deletes(self) -> None:
        """Lets the armed step send DELETE requests without their being held."""

    def drop(self) -> None:
        """Drops the held requests, and any further DELETE requests of the latest step."""

    async def close(self) -> None:
        """Drops the held requests, and all that would be held from now on."""

    def take_findings(self) -> list[Finding]: ...

    def withhold(self, allowed: Sequence[str] | None) -> None:
        """Blocks every write except POSTs to URLs with an `allowed` part. None allows all."""

    def take_withheld(self) -> list[BlockedWrite]: ...
