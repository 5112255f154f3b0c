"""Every failure that skfiy reports. The class gives the exit code."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from errno import EDQUOT, EFBIG, ENOSPC
from typing import ClassVar, Self

from skfiy.model.data import Data
from skfiy.model.fixes import Fix


class SkfiyError(Exception):
    """A failure with a stable `code`, its cause in `message`, and what to do next in `fix`."""

    exit_code: ClassVar[int] = 4

    def __init__(self, code: str, message: str | Fix, fix: str | Fix) -> None:
        self.code, self.message, self.fix = code, str(message), str(fix)
        super().__init__(code, self.message, self.fix)

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"

    def redacted(self, hide: Callable[[str], str]) -> Self:
        return type(self)(self.code, hide(self.message), hide(self.fix))


class BadInput(SkfiyError):
    """The command or one of its arguments is wrong."""

    exit_code = 2


class Refused(SkfiyError):
    """skfiy refused the command, and sent no input."""

    exit_code = 3


class Fault(SkfiyError):
    """Something went wrong in the environment, the browser or the app."""

    exit_code = 4


class NoCredentials(SkfiyError):
    """The run's credentials are not available, so it cannot redact them."""

    exit_code = 5


def suggest(word: str, valid: Iterable[str]) -> str:
    """Returns a fix that names the nearest valid word, or else all of them."""
    words = list(valid)
    if nearest := get_close_matches(word.lower(), words, n=1, cutoff=0.5):
        return f"Did you mean {nearest[0]}?"
    return f"Use one of: {', '.join(words)}."


def disk_fault(error: OSError) -> Fault:
    """Turns a failed read or write into an error with a fix."""
    place = f": {error.filename}" if error.filename else ""
    message = f"{error.strerror or error}{place}."
    if error.errno in (ENOSPC, EDQUOT, EFBIG):
        return Fault("disk_full", message, "Free some space (`skfiy runs prune`), then go on.")
    return Fault("file_error", message, "Check that path and its permissions, then try again.")


def as_skfiy_error(error: SkfiyError | OSError) -> SkfiyError:
    return error if isinstance(error, SkfiyError) else disk_fault(error)


class ErrorInfo(Data):
    """An error that ended a scenario, a batch or a sweep early, as part of its answer."""

    code: str
    message: str
    fix: str

    @classmethod
    def of(cls, error: SkfiyError) -> "ErrorInfo":
        return cls(error.code, error.message, error.fix)
