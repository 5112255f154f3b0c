"""The dashboard's server, and the host policy that it shares with Chrome."""

from typing import Annotated

from msgspec import Meta

from skfiy.model.commands import Command, about
from skfiy.model.data import SCHEMA_VERSION, Data

DASHBOARD_MODULE = "skfiy.companion.dashboard"
DASHBOARD_TITLE = "skfiy dashboard"
TOKEN_PREFIX = "skfiy-key-"
"""By which a terminal's output is cleared of the token."""
ENTRY_ROUTE = "/enter"
POLICY_ROUTE = "/api/chrome-host-policy"


class OpenDashboard(Command, kw_only=True):
    no_open: Annotated[bool, about("Do not show it in a browser")] = False
    port: Annotated[int, Meta(ge=0, le=65535), about("On 127.0.0.1; 0 takes a free one")] = 0


class DashboardDescriptor(Data, kw_only=True):
    """dashboard-server.json. It never holds the token."""

    schema_version: int = SCHEMA_VERSION
    url: str
    port: int
    pid: int
    started_at: float
    """Of the process, which tells it from a later one with its id."""
    version: str


class DashboardAuth(Data, kw_only=True):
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
    descriptor: DashboardDescriptor
    auth: DashboardAuth
    event_stream: EventStream

    def __str__(self) -> str:
        way = "It is open in your browser." if self.opened else f"Open {self.auth.entry_file}"
        return f"dashboard {self.url}, process {self.pid}\n{way}"


class DashboardStopped(Data):
    stopped: bool

    def __str__(self) -> str:
        return "The dashboard has stopped." if self.stopped else "No dashboard is running."
