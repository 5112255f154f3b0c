"""The file of known findings. It is meant for version control, so it holds no port and no time."""

import msgspec

from skfiy.model.caller import Caller
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, disk_fault
from skfiy.model.sweeps import SweepSummary
from skfiy.testing.outputs import write_output

FORMAT_VERSION = 1
MAX_BYTES = 5_000_000


class _Header(Data):
    version: int


class _Stored(_Header):
    findings: list[str]


class Baseline:
    def __init__(self, name: str, caller: Caller, is_updated: bool) -> None:
        self._path, self._umask, self._is_updated = caller.path(name), caller.umask, is_updated
        is_new = is_updated and not self._path.exists() and self._path.parent.is_dir()
        self._known = set() if is_new else self._read(name)

    def apply(self, survey: SweepSummary, cleared: set[str]) -> None:
        """`survey` must be redacted. `cleared` are the ids that its tried controls could have."""
        found = {flaw.id for flaw in survey.findings}
        if survey.is_complete:
            # Any other may lie behind a write.
            missed = self._known & cleared if survey.withheld else self._known
            survey.fixed = sorted(missed - found)
        if self._is_updated and not survey.cut_short:
            self._known = (self._known | found) - set(survey.fixed)
            self._write()
        for flaw in survey.findings:
            flaw.is_known = flaw.id in self._known

    def _read(self, name: str) -> set[str]:
        fix = "To make one, name a new file in an existing folder, and add --update-baseline."
        if not self._path.is_file():
            raise BadInput("bad_baseline", f"There is no file {name}.", fix)
        if self._path.stat().st_size > MAX_BYTES:
            raise BadInput("bad_baseline", f"{name} is over {MAX_BYTES // 10**6} MB.", fix)
        try:
            text = self._path.read_text(encoding="utf-8-sig")
            if (version := msgspec.json.decode(text, type=_Header).version) > FORMAT_VERSION:
                message = f"{name} has format {version}, from a newer skfiy."
                raise BadInput("newer_format", message, "Upgrade skfiy to use it.")
            return set(msgspec.json.decode(text, type=_Stored).findings)
        except UnicodeDecodeError:
            raise BadInput("bad_baseline", f"{name} is not UTF-8.", "Convert it.") from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadInput("bad_baseline", f"{name} is no baseline: {error}.", fix) from None
        except OSError as error:
            raise disk_fault(error) from error

    def _write(self) -> None:
        stored = msgspec.json.encode(_Stored(FORMAT_VERSION, sorted(self._known)))
        write_output(self._path, msgspec.json.format(stored) + b"\n", self._umask)
