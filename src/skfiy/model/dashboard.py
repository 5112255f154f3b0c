"""The command that opens the dashboard, its answer, and the dashboard's stored address."""

from typing import Annotated

from msgspec import Meta

from skfiy.model.commands import Command, about
from skfiy.model.data import SCHEMA_VERSION, Data

DASHBOARD_MODULE = "skfiy.companion.dashboard"
DASHBOARD_TITLE = "skfiy dashboard"
TOKEN_PREFIX = "skfiy-key-"
"""The redactor recognises the dashboard's token by this prefix."""
ENTRY_ROUTE = "/enter"
POLICY_ROUTE = "/api/chrome-host-policy"


class OpenDashboard(Command, kw_only=True):
    no_open: Annotated[bool, about("Do not show it in a browser")] = False
    port: Annotated[int, Meta(ge=0, le=65535), about("On 127.0.0.1; 0 takes a free one")] = 0


class DashboardDescriptor(Data, kw_only=True):
    """The contents of dashboard-server.json. It never contains the token."""

    schema_version: int = SCHEMA_VERSION
    url: str
    port: int
    pid: int
    started_at: float
    """The start time of the process, to tell it from a later one with the same id."""
    version: str


class DashboardAuth(Data, kw_only=True):
    """Where a client finds the token for the dashboard."""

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
    """False if the dashboard was running already."""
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
