"""The facts recorded during one step, which are all that the judge sees.

Times are in milliseconds. The field names are the keys that the page scripts send.
"""

import re
from typing import Literal, NamedTuple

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
"""What caused a change. page/src/shared/protocol.ts describes each value."""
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
"""Where a change lies relative to the target. page/src/reader/step/facts.ts describes each."""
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
"""A property of the changed element. page/src/reader/step/facts.ts computes most of them."""
Gesture = Literal["click", "hover", "drag", "keys", "edit", "scroll", "other"]

READS = ("GET", "HEAD", "OPTIONS", "PROPFIND", "REPORT", "SEARCH", "QUERY")
_NUMBER = re.compile(r"[-+−]?\d+([.,]\d+)*")


def without_numbers(text: str) -> str:
    """Replace each number in the text with a hash sign."""
    return _NUMBER.sub("#", text)


class ClosedPopup(Sparse):
    """A pop-up that was open before the step, and has closed."""

    kind: Literal["list", "dialog"]
    """A list is a menu, a list of options, a calendar or a tooltip."""
    holds_target: bool = False
    is_of_target: bool = False
    """The step's target is the control that opened the pop-up."""
    was_opened: bool = False
    """An earlier step opened the pop-up, as opposed to the page showing it by itself."""
    buttons: tuple[str, ...] = ()
    """The names of the pop-up's other buttons, if it contains the target."""
    has_fields: bool = False


class ChangeHistory(Sparse):
    """How an element changed without any input, before and during the step."""

    is_usual: bool = False
    """The element has made this kind of change by itself more than once."""
    changed_alone: int = 0
    """How often the element changed while no step was waiting for a response."""
    gap: float = 0
    """The longest interval between two of the element's own changes."""
    still_for: float = 0
    """How long the element had been unchanged when the step began."""
    is_other_pending: bool = False
    """Other code ran since the last change, so the step may have rendered that code's update."""
    is_reversal: bool = False
    """The element's number moved against the only direction in which it moves by itself."""
    repeats: int = 0
    """How often the element changed during the step with nothing linking that to the step."""
    repeat_gap: float = 0
    """The longest interval between those repeats."""
    quiet_for: float = 0
    """How long the element has been watched since its last change."""


class Difference(Sparse):
    """One page change with one cause. A change with several causes has one for each."""

    entry: int
    facet: Facet
    cause: Cause
    before: str = ""
    after: str = ""
    labels: tuple[str, ...] = ()
    """The alt texts and ARIA labels in a small element that appeared."""
    properties: tuple[str, ...] = ()
    """For a style change, the CSS properties that differ. `box` stands for position and size."""
    areas: tuple[Area, ...] = ()
    traits: tuple[Trait, ...] = ()
    popup: ClosedPopup | None = None
    """The pop-up whose closing this change is part of."""
    is_transient: bool = False
    """The change was undone before the step ended."""
    is_inferred: bool = False
    """No mutation explains the change, so its cause is whatever code ran at the time."""
    is_restyled: bool = False
    """The class or style attribute of the element, or of a close ancestor, changed."""
    is_shared: bool = False
    """A scheduler made the change, in a task that may also have rendered the step's update."""
    is_delegated: bool = False
    """A page-wide listener made the change, after reading the event's target."""
    follows_answer: bool = False
    """The code that made the change descends from the response to a request."""
    follows_hover: bool = False
    """A timer that was started by hovering had just run."""
    follows_expiry: bool = False
    """A long timer from before the step had just run."""
    period: float = 0
    """The period of the loop that made the change, if one did."""
    is_new_loop: bool = False
    has_loop_ended: bool = False
    lag: float = 0
    """The time from when the step's own code last ran to the change."""
    history: ChangeHistory = field(default_factory=ChangeHistory)

    @property
    def is_own(self) -> bool:
        """Whether the step's own code made the change."""
        is_focus_change = self.cause in ("leaving", "focus")
        return self.cause in ("input", "press", "reply") or (is_focus_change and self.is_shared)

    @property
    def is_unlinked(self) -> bool:
        """Whether the step may have caused the change, though it was not traced to the input."""
        is_queued = self.cause == "earlier" and self.is_shared
        return self.cause in ("loop", "poll", "push", "unknown") or is_queued

    @property
    def is_number_change(self) -> bool:
        """Whether only a number changed."""
        has_text = self.facet in ("text", "value") and bool(self.before and self.after)
        return has_text and without_numbers(self.before) == without_numbers(self.after)

    @property
    def gained_states(self) -> set[str]:
        if self.facet != "states":
            return set()
        return set(self.after.split()) - set(self.before.split())

    @property
    def lost_states(self) -> set[str]:
        if self.facet != "states":
            return set()
        return set(self.before.split()) - set(self.after.split())

    @property
    def is_visual_only(self) -> bool:
        """Whether the change involves no text and no state."""
        if self.facet in ("appeared", "disappeared"):
            return not (self.before or self.after)
        return self.facet in ("look", "picture")


class TargetFacts(Sparse):
    """The control that a step acted on."""

    role: str = "generic"
    name: str = ""
    text: str = ""
    """The control's visible text, which may be shorter than its name."""
    is_control: bool = False
    markup: str = ""
    """The control's class, id and value attributes."""
    has_default_action: bool = False
    is_empty_link: bool = False
    """The control is a link whose address is only a hash sign."""
    has_active_option: bool = False
    """The control is a field whose keys act on the highlighted option of its list."""
    is_option: bool = False
    """The control is in a select's list, whatever its role."""
    has_toggled: bool | None = None
    """Whether the checked state changed, or None if the control cannot be checked."""
    has_new_value: bool | None = None
    """Whether the value changed, or None if the control has no value."""


class SentRequest(Sparse):
    """A request that the step's own code made, or a page that it loaded."""

    method: str
    url: str
    status: int | None = None
    error: str = ""
    """Why the request got no response."""
    body: str = ""
    """A digest of the request's body, by which a retry is recognized."""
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


class ThrownError(Sparse):
    """An error that the step's own code threw."""

    text: str
    was_caught: bool = False


class StepTrace(Sparse):
    """Everything that was recorded about one step."""

    gesture: Gesture = "other"
    key: str = ""
    target: TargetFacts | None = None
    listener: Literal["own", "delegated", "none"] = "own"
    """Whether the input reached the target's own listener, a delegated one, or none."""
    message: Literal["none", "unanswered", "answered"] = "none"
    """Whether a message that the step sent on a socket or to a remote worker was answered."""
    loaded_code: bool = False
    slowness: float = 1
    """The factor by which the machine's load stretches time limits."""
    differences: list[Difference] = []
    requests: list[SentRequest] = []
    errors: list[ThrownError] = []

    @property
    def writes(self) -> list[SentRequest]:
        """The write requests that a server accepted."""
        return [each for each in self.requests if each.is_write and each.has_succeeded]

    @property
    def has_success(self) -> bool:
        return any(each.has_succeeded for each in self.requests)

    @property
    def was_handled(self) -> bool:
        """Whether a page script or the browser handled the step's input."""
        if self.gesture != "click" or self.listener != "none":
            return True
        return bool(self.target and self.target.has_default_action)


class StepFailure(NamedTuple):
    """A failed request or an error that a step is responsible for."""

    text: str
    """`METHOD URL STATUS`, or the error's text."""
    is_request: bool
