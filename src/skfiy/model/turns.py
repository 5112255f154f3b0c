"""What a step made of a terminal."""

from typing import Literal

from msgspec import field

from skfiy.model.data import Data

TerminalState = Literal["finished", "waiting", "running", "ready"]
"""`ready` is a prompt at which no command has been submitted."""


class TerminalOutcome(Data, kw_only=True):
    state: TerminalState
    command: str = ""
    code: int | None = field(default=None, name="exitCode")
    output: str = ""
    """What the command printed since the last answer."""
    is_screen: bool = False
    """The output is the screen as it is now, since a program draws on it."""
    file: str | None = field(default=None, name="outputFile")
    """All of the output, if that is too long for an answer."""
    jobs: int = 0
    """How many go on in the background."""

    @property
    def is_over(self) -> bool:
        """Whether nothing would be lost with the terminal."""
        return self.state in ("finished", "ready") and not self.jobs

    def __str__(self) -> str:
        match self.state:
            case "finished":
                code = "" if self.code is None else f" with exit code {self.code}"
                return f"finished{code}" + f", {self.jobs} in the background" * bool(self.jobs)
            case "waiting":
                return "waiting for input"
            case "running":
                return "still running"
        return "at the prompt"
