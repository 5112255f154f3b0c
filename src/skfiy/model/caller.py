"""The identity and environment of the client that sent a request."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Caller:
    """The sender of a request. A command uses its directory and environment, not the daemon's."""

    directory: Path
    env: Mapping[str, str] = field(repr=False)
    front: str = "cli"
    """`cli`, or the name of one connection, whose runs end when it closes."""
    umask: int = 0o022
    client: str = "cli"
    """The connection that sent the request. In a scenario or a sweep, `front` differs from it."""
    asked_at: float = field(default_factory=time.monotonic)
    progress: Callable[[str], None] = lambda _message: None
    ask: Callable[[str], Awaitable[bool | None]] | None = None
    """Asks a person a question, if the front can. It returns None if they did not choose."""
    ask_at_terminal: Callable[[str], Awaitable[bool | None]] | None = None
    """Asks at the caller's terminal. A model's tools never have one."""
    is_single_step: bool = False
    """The run serves a single command, so later commands must not find it by default."""

    @property
    def is_model(self) -> bool:
        """Whether the caller is a model using MCP tools, which has no shell of its own."""
        return self.front.startswith("mcp-")

    @property
    def is_pet(self) -> bool:
        return self.front.startswith("pet-")

    @property
    def is_dashboard(self) -> bool:
        return self.front.startswith("dashboard-")

    @property
    def is_person(self) -> bool:
        """Whether the caller is the pet or the dashboard, whose requests are a person's clicks."""
        return self.is_pet or self.is_dashboard

    @property
    def is_operator(self) -> bool:
        """Whether the caller may use every run, and not only the runs that it began."""
        return self.front == "cli" or self.is_person

    def path(self, given: str) -> Path:
        return self.directory / self.expand_home("~/" if given == "~" else given)

    def expand_home(self, given: str) -> str:
        """Expands a leading `~/` with the caller's HOME."""
        return self.env.get("HOME", "~") + given[1:] if given.startswith("~/") else given
