"""What was seen during one step. Times are in milliseconds."""

import re
from typing import Literal

from msgspec import field

from skfiy.model.data import Sparse

Cause = Literal[
    "input",
    "press",
    "reply",
    "any-input",
    "leaving",
    "focus",
    "hover",
    "earlier",
    "loop",
    "poll",
    "push",
    "unknown",
]
"""Whose code made a change. page/src/shared/protocol.ts describes each."""
Facet = Literal[
    "appeared",
    "disappeared",
    "text",
    "value",
    "states",
    "order",
    "look",
    "picture",
    "scroll",
    "stopped",
    "focus",
    "selection",
    "title",
    "address",
    "page",
    "notice",
]
"""What changed. A `notice` is outside the page's content: a dialog, a tab or the clipboard."""
Area = Literal[
    "target",
    "tab-list",
    "trigger",
    "restored-trigger",
    "beside-trigger",
    "left-field",
    "focus",
    "pointer",
]
"""Where a change lies. page/src/reader/judging/layout.ts describes each."""
Trait = Literal[
    "content",
    "control",
    "in-control",
    "disabled",
    "overlay",
    "floating",
    "spinner",
    "live-region",
    "tooltip",
    "item",
    "hidden-input",
    "holds-target",
    "undone",
    "just-opened",
    "opened-by-target",
    "names-nothing",
    "same-page",
    "confirmed",
]
"""What the changed thing is like. page/src/reader/judging/facts.ts finds most of them."""
Gesture = Literal["click", "hover", "drag", "keys", "edit", "scroll", "other"]

READS = ("GET", "HEAD", "OPTIONS", "PROPFIND", "REPORT", "SEARCH", "QUERY")
_NUMBER = re.compile(r"[-+−]?\d+([.,]\d+)*")


def without_numbers(text: str) -> str:
    return _NUMBER.sub("#", text)


class Popup(Sparse):
    """A pop-up that was open before the step, and has closed."""

    kind: Literal["list", "dialog"]
    """A list is a menu, a list of options, a calendar or a tooltip."""
    holds_target: bool = False
    is_of_target: bool = False
    """The target is its trigger."""
    was_opened: bool = False
    """An earlier step opened it."""
    buttons: tuple[str, ...] = ()
    """The names of its other buttons, if it holds the target."""
    has_fields: bool = False


class History(Sparse):
    """What the place of a change has done by itself."""

    is_usual: bool = False
    """It has made this kind of change more than once."""
    changed_alone: int = 0
    """How often it changed before, at times when no step awaited an answer."""
    gap: float = 0
    still_for: float = 0
    """How long it had kept still when the step began."""
    is_other_pending: bool = False
    """Other code has run since it last changed, so the step may have drawn that code's work."""
    is_reversal: bool = False
    """Its number went against the one way in which it goes by itself."""
    repeats: int = 0
    """How often it changed during the step with nothing to tie that to the step."""
    repeat_gap: float = 0
    quiet_for: float = 0
    """How long it has been watched since its last change."""


class Difference(Sparse):
    """One change with one cause. Those that add up to the same change share their `entry`."""

    entry: int
    facet: Facet
    cause: Cause
    before: str = ""
    after: str = ""
    labels: tuple[str, ...] = ()
    """Of a small thing that appeared: what its pictures are called."""
    properties: tuple[str, ...] = ()
    """Of a look: the CSS properties that differ, or `box`."""
    areas: tuple[Area, ...] = ()
    traits: tuple[Trait, ...] = ()
    popup: Popup | None = None
    """The pop-up of whose closing it is a part."""
    is_transient: bool = False
    """It came and went."""
    is_inferred: bool = False
    """No mutation explains it, so its cause is only whoever ran at the time."""
    is_restyled: bool = False
    """Its class or style, or that of an element just around it, has changed."""
    is_shared: bool = False
    """A scheduler made it, in a task that may have drawn for the input too."""
    is_delegated: bool = False
    """A listener on the whole page made it, after asking what the input was aimed at."""
    follows_answer: bool = False
    follows_hover: bool = False
    """A timer that hovering started had just run."""
    follows_expiry: bool = False
    """A long timer from before the step had just run."""
    period: float = 0
    is_new_loop: bool = False
    has_loop_ended: bool = False
    lag: float = 0
    """How long after the step's own code had last run it came."""
    history: History = field(default_factory=History)

    @property
    def is_own(self) -> bool:
        is_prelude = self.cause in ("leaving", "focus")
        return self.cause in ("input", "press", "reply") or (is_prelude and self.is_shared)

    @property
    def is_untied(self) -> bool:
        """Whether it may be the step's doing, though it does not descend from the input."""
        is_queued = self.cause == "earlier" and self.is_shared
        return self.cause in ("loop", "poll", "push", "unknown") or is_queued

    @property
    def is_tick(self) -> bool:
        """Whether only a number changed."""
        is_worded = self.facet in ("text", "value") and bool(self.before and self.after)
        return is_worded and without_numbers(self.before) == without_numbers(self.after)

    @property
    def gained_states(self) -> set[str]:
        is_of_states = self.facet == "states"
        return set(self.after.split()) - set(self.before.split()) if is_of_states else set()

    @property
    def lost_states(self) -> set[str]:
        is_of_states = self.facet == "states"
        return set(self.before.split()) - set(self.after.split()) if is_of_states else set()

    @property
    def is_appearance(self) -> bool:
        """Whether it has no words or state to it."""
        if self.facet in ("appeared", "disappeared"):
            return not (self.before or self.after)
        return self.facet in ("look", "picture")


class Control(Sparse):
    """A step's target."""

    role: str = "generic"
    name: str = ""
    text: str = ""
    """What it shows, which may be shorter than its name."""
    is_control: bool = False
    markup: str = ""
    """Its class, id and value attributes."""
    has_default_action: bool = False
    is_empty_link: bool = False
    has_active_option: bool = False
    """It is a field whose keys act on an option of its list."""
    is_option: bool = False
    """It is in the list of a select, whatever its role."""
    has_toggled: bool | None = None
    """None if it is no checkbox, radio button or switch."""
    has_new_value: bool | None = None
    """None if it has no value."""


class Sent(Sparse):
    """A request that the step's own code made, or a page that it loaded."""

    method: str
    url: str
    status: int | None = None
    error: str = ""
    """Why it got no answer."""
    body: str = ""
    """A digest, by which a retry is known."""
    is_page: bool = False
    is_cancelled: bool = False
    duration: float = 0

    @property
    def is_write(self) -> bool:
        return self.method not in READS

    @property
    def has_succeeded(self) -> bool:
        return self.status is not None and self.status < 400 and not self.error

    def __str__(self) -> str:
        return f"{self.method} {self.url} {self.error or self.status or 'got no answer'}"


class Thrown(Sparse):
    """An error of the step's own code."""

    text: str
    was_caught: bool = False


class Trace(Sparse):
    gesture: Gesture = "other"
    key: str = ""
    target: Control | None = None
    listener: Literal["own", "delegated", "none"] = "own"
    """The nearest listener that took an interest in the input."""
    message: Literal["none", "unanswered", "answered"] = "none"
    """How it went with what the step sent on a socket, or to a shared or service worker."""
    loaded_code: bool = False
    slowness: float = 1
    """By how much the machine's load stretches the times."""
    differences: list[Difference] = []
    requests: list[Sent] = []
    errors: list[Thrown] = []

    @property
    def writes(self) -> list[Sent]:
        """Those that a server accepted."""
        return [each for each in self.requests if each.is_write and each.has_succeeded]

    @property
    def has_success(self) -> bool:
        return any(each.has_succeeded for each in self.requests)

    @property
    def is_heard(self) -> bool:
        """Whether any code, or the browser, acted on the input."""
        if self.gesture != "click" or self.listener != "none":
            return True
        return bool(self.target and self.target.has_default_action)
