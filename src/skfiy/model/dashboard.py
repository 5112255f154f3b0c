"""The dashboard's server, and the host policy that it shares with Chrome."""

from typing import Annotated, Literal

from msgspec import Meta

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.elements import quote

DASHBOARD_MODULE = "skfiy.companion.dashboard"
DASHBOARD_TITLE = "skfiy dashboard"
TOKEN_START = "skfiy-key-"
"""By which a terminal's output is cleared of the token."""
ENTRY_ROUTE = "/enter"
POLICY_ROUTE = "/api/chrome-host-policy"
HostDecision = Literal["allow", "ask", "block"]


class OpenDashboard(Command, kw_only=True):
    no_open: Annotated[bool, about("Do not show it in a browser")] = False
    port: Annotated[int, Meta(ge=0, le=65535), about("On 127.0.0.1; 0 takes a free one")] = 0


class Descriptor(Data, kw_only=True):
    """dashboard-server.json. It never holds the token."""

    schema_version: int = SCHEMA_VERSION
    url: str
    port: int
    pid: int
    started_at: float
    """Of the process, which tells it from a later one with its id."""
    version: str


class Auth(Data, kw_only=True):
    scheme: str = "bearer"
    token_file: str
    entry_file: str
    """A page that hands the token to the browser that opens it."""


class EventStream(Data):
    url: str
    type: str = "text/event-stream"


class DashboardOpened(Data, kw_only=True):
    url: str
    pid: int
    started: bool
    """False if it was running already."""
    opened: bool
    descriptor_path: str
    descriptor: Descriptor
    auth: Auth
    event_stream: EventStream

    def __str__(self) -> str:
        way = "It is open in your browser." if self.opened else f"Open {self.auth.entry_file}"
        return f"dashboard {self.url}, process {self.pid}\n{way}"


class DashboardStopped(Data):
    stopped: bool

    def __str__(self) -> str:
        return "The dashboard has stopped." if self.stopped else "No dashboard is running."


class SetHost(Command, kw_only=True):
    decision: HostDecision
    host: Annotated[ShortText, about("A host, with its subdomains")]


class ResetHosts(Command, kw_only=True):
    host: Annotated[ShortText | None, about("Only this host's rule")] = None


class HostRule(Data):
    host: str
    decision: HostDecision
    scope: Literal["user", "project"]


class HostPolicy(Data):
    path: str
    rules: list[HostRule]
    default: HostDecision = "ask"

    def __str__(self) -> str:
        rules = [
            f"{rule.decision} {quote(rule.host)}{' [project]' * (rule.scope == 'project')}"
            for rule in self.rules
        ]
        return "\n".join([*rules, f"{self.default} for any other host", f"file {self.path}"])
