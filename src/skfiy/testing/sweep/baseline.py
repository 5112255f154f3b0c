"""The file of known findings. It is meant for version control, so it has no ports or times."""

import msgspec

from skfiy.model.caller import Caller
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, disk_fault
from skfiy.model.sweeps import SweepSummary
from skfiy.testing.outputs import write_output

FORMAT_VERSION = 1
MAX_BYTES = 5_000_000


class _BaselineHeader(Data):
    version: int


class _BaselineContent(_BaselineHeader):
    findings: list[str]


class BaselineFile:
    """The ids of the findings that do not fail a sweep."""

    def __init__(self, name: str, caller: Caller, should_update: bool) -> None:
        self._path, self._umask, self._should_update = (
            caller.path(name),
            caller.umask,
            should_update,
        )
        is_new = should_update and not self._path.exists() and self._path.parent.is_dir()
        self._known = set() if is_new else self._read(name)

    def apply(self, summary: SweepSummary, tested_ids: set[str]) -> None:
        """Marks the known and the fixed findings, and updates the file if that was asked for.

        `summary` must be redacted. `tested_ids` has every id that a tried control could have had.
        """
        found = {finding.id for finding in summary.findings}
        if summary.is_complete:
            # If writes were withheld, any other known finding may have been out of reach.
            missed = self._known & tested_ids if summary.withheld else self._known
            summary.fixed = sorted(missed - found)
        if self._should_update and not summary.cut_short:
            self._known = (self._known | found) - set(summary.fixed)
            self._write()
        for finding in summary.findings:
            finding.is_known = finding.id in self._known

    def _read(self, name: str) -> set[str]:
        fix = "To make one, name a new file in an existing folder, and add --update-baseline."
        if not self._path.is_file():
            raise BadInput("bad_baseline", f"There is no file {name}.", fix)
        if self._path.stat().st_size > MAX_BYTES:
            raise BadInput("bad_baseline", f"{name} is over {MAX_BYTES // 10**6} MB.", fix)
        try:
            text = self._path.read_text(encoding="utf-8-sig")
            if (
                version := msgspec.json.decode(text, type=_BaselineHeader).version
            ) > FORMAT_VERSION:
                message = f"{name} has format {version}, from a newer skfiy."
                raise BadInput("newer_format", message, "Upgrade skfiy to use it.")
            return set(msgspec.json.decode(text, type=_BaselineContent).findings)
        except UnicodeDecodeError:
            raise BadInput("bad_baseline", f"{name} is not UTF-8.", "Convert it.") from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadInput("bad_baseline", f"{name} is not a baseline: {error}.", fix) from None
        except OSError as error:
            raise disk_fault(error) from error

    def _write(self) -> None:
        stored = msgspec.json.encode(_BaselineContent(FORMAT_VERSION, sorted(self._known)))
        write_output(self._path, msgspec.json.format(stored) + b"\n", self._umask)
