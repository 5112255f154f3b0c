"""Who is asking."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Caller:
    """A command uses this environment and directory, never the daemon's."""

    directory: Path
    env: Mapping[str, str] = field(repr=False)
    front: str = "cli"
    """`cli`, or a name for one connection, whose runs end when it goes away."""
    umask: int = 0o022
    client: str = "cli"
    """The front that asked. A scenario or a sweep gives its runs a `front` of their own."""
    asked_at: float = field(default_factory=time.monotonic)
    progress: Callable[[str], None] = lambda _message: None
    ask: Callable[[str], Awaitable[bool | None]] | None = None
    """Set if the front can put a question to a person. None means that they did not choose."""
    ask_at_terminal: Callable[[str], Awaitable[bool | None]] | None = None
    """Set only for a command line that is at a terminal, which no tool of a model is."""
    is_errand: bool = False
    """Its run serves one command, and is never taken for one that the caller began."""

    @property
    def is_model(self) -> bool:
        """It calls tools, so unlike a shell's user it has nothing but their arguments."""
        return self.front.startswith("mcp-")

    @property
    def is_pet(self) -> bool:
        return self.front.startswith("pet-")

    @property
    def is_dashboard(self) -> bool:
        return self.front.startswith("dashboard-")

    @property
    def is_person(self) -> bool:
        """Each of its requests is a person's own click."""
        return self.is_pet or self.is_dashboard

    @property
    def is_operator(self) -> bool:
        """It reaches every run, where another connection keeps to those that it began."""
        return self.front == "cli" or self.is_person

    def path(self, given: str) -> Path:
        if given == "~" or given.startswith("~/"):
            given = self.env.get("HOME", "~") + given[1:]
        return self.directory / given
