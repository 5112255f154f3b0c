"""The console's history, which outlives navigations."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from skfiy.model.answers import ConsoleMessage
from skfiy.model.steps import Finding
from skfiy.surfaces.web.cdp import Handler, Json, Session

MAX_MESSAGES = 500
MAX_TEXT = 20_000
Owner = Literal["step", "incidental", "background"]
"""`incidental` is what a step sets off beside its control: leaving a field, or a beacon."""
MARKERS: dict[str, Owner] = {
    "skfiyIncidental": "incidental",
    "skfiyBeacon": "incidental",
    "skfiyBackground": "background",
}
"""The hooks put a function of such a name on the stack of all that is not the step's own."""

_EARLIER_STEP = re.compile(r"skfiyAfterStep(\d{1,9})")
_PLACEHOLDER = re.compile(r"%([sdifoOc])")


class Marks(NamedTuple):
    """What the hooks have put on the stack of a request or a message."""

    owner: Owner = "step"
    is_steps: bool = True
    """The step's own code sent it, be it a beacon."""
    earlier_step: int = 0
    """The number of the step whose own code sent it after that step had ended."""
    is_beacon: bool = False
    is_blocking: bool = False
    """The page stands still until it is answered."""


def marks_of(stack: Json | None) -> Marks:
    names = [frame["functionName"] for frame in (stack or {}).get("callFrames", ())]
    markers = [name for name in names if name in MARKERS]
    earlier = (int(match[1]) for name in names if (match := _EARLIER_STEP.fullmatch(name)))
    return Marks(
        MARKERS[markers[0]] if markers else "step",
        set(markers) <= {"skfiyBeacon"},
        next(earlier, 0),
        "skfiyBeacon" in markers,
        "skfiyBlocking" in names,
    )


@dataclass
class Logged:
    number: int
    message: ConsoleMessage
    is_background: bool
    is_told: bool = False

    @property
    def finding(self) -> Finding:
        place = f" ({self.message.source})" if self.message.source else ""
        return Finding("console", self.message.text + place)


class Console:
    def __init__(self) -> None:
        self.count = 0
        self.messages: deque[Logged] = deque(maxlen=MAX_MESSAGES)
        self.errors: deque[Logged] = deque(maxlen=MAX_MESSAGES)
        """Kept apart, so that chatter cannot push them out."""
        self.is_excused = False
        """A request was kept from the server, so the page has every reason to complain."""

    def listen(self, session: Session, may_hear: Callable[[], bool]) -> None:
        def heard(handler: Handler) -> Handler:
            return lambda event: handler(event) if may_hear() else None

        def on_call(event: Json) -> None:
            level = "error" if event["type"] == "assert" else event["type"]
            self._add(level, _formatted(event["args"]), event.get("stackTrace"))
            # The browser would keep each logged object alive for a debugger.
            if self.count % MAX_MESSAGES == 0:
                session.tell("Runtime.discardConsoleEntries")

        session.on(
            {
                "Runtime.consoleAPICalled": heard(on_call),
                "Runtime.exceptionThrown": heard(
                    lambda e: self._on_exception(e["exceptionDetails"])
                ),
                "Log.entryAdded": heard(lambda event: self._on_entry(event["entry"])),
            }
        )
        session.tell("Log.enable")

    def _on_exception(self, details: Json) -> None:
        thrown = _shown(details["exception"]) if "exception" in details else ""
        self._add("error", f"{details['text']} {thrown}".strip(), details.get("stackTrace"))

    def _on_entry(self, entry: Json) -> None:
        # A sandbox without scripts also blocks the hooks, which is no fault of the page.
        if entry["text"].startswith("Blocked script execution in "):
            return
        # Failed requests are told as such, and workers have their own sessions.
        if entry["source"] not in ("network", "worker") and entry["level"] != "verbose":
            self._add(entry["level"], entry["text"], entry.get("stackTrace"))

    def _add(self, level: str, text: str, stack: Json | None) -> None:
        frames = (stack or {}).get("callFrames", ())
        own = next((f for f in frames if f["url"] and not f["url"].startswith("skfiy-")), None)
        source = f"{own['url']}:{own['lineNumber'] + 1}" if own else ""
        self.count += 1
        message = ConsoleMessage(level, text[:MAX_TEXT], source[:MAX_TEXT])
        self.messages.append(Logged(self.count, message, marks_of(stack).owner == "background"))
        if level == "error" and not self.is_excused:
            self.errors.append(self.messages[-1])


def _formatted(arguments: list[Json]) -> str:
    text, *rest = [_shown(argument) for argument in arguments] or [""]
    text = _PLACEHOLDER.sub(lambda m: (rest.pop(0) * (m[1] != "c")) if rest else m[0], text)
    return " ".join([text, *rest])


def _shown(value: Json) -> str:
    if value.get("subtype") == "error":
        return str(value.get("description", "")).split("\n    at ")[0]
    if preview := value.get("preview"):
        # The browser cuts long strings short, and half a secret would pass redaction.
        pairs = [(each["name"], each.get("value", "…")) for each in preview["properties"]]
        fields = [f"{name}: {'…' if '…' in shown else shown}" for name, shown in pairs]
        return f"{{{', '.join(fields)}}}"
    return str(value.get("description") or value.get("value", value["type"]))
