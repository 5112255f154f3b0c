"""Writes exported tests, JUnit results and sweep baselines, with the caller's umask."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from skfiy.host.storage import atomic_write
from skfiy.model.caller import Caller
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, disk_fault
from skfiy.model.sweeps import SweepSummary
from skfiy.testing.commands import PlayedGoal, PlayedScenario

ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
BASELINE_VERSION = 1
MAX_BASELINE_BYTES = 5_000_000


def write_output(path: Path, content: bytes, umask: int, may_replace: bool = True) -> None:
    """Writes the file atomically. A file that is replaced keeps its mode."""
    is_reserved = False
    try:
        mode = path.stat().st_mode & 0o777 if path.is_file() else 0o666 & ~umask
        if not may_replace:
            path.touch(exist_ok=False)
            is_reserved = True
        with atomic_write(path.resolve(), mode=mode) as file:
            file.write(content)
    except OSError as error:
        if is_reserved:
            path.unlink(missing_ok=True)
        raise disk_fault(error) from error


class JunitFile:
    """A file of JUnit XML results, with a suite for each scenario and a case for each goal."""

    def __init__(self, name: str, caller: Caller) -> None:
        self.path, self._umask = caller.path(name), caller.umask
        if self.path.suffix.lower() in (".yaml", ".yml"):
            message = f"--junit would overwrite {name}, which looks like a scenario."
            raise BadInput("usage", message, "Name the XML file: --junit results.xml")

    def write(self, results: Sequence[PlayedScenario]) -> None:
        try:
            for folder in reversed(self.path.parents):
                if not folder.exists():
                    folder.mkdir()
                    folder.chmod(0o777 & ~self._umask)
            if not self.path.exists():
                self.path.touch()
                self.path.chmod(0o666 & ~self._umask)
            elif not self.path.is_file():
                message = f"{self.path} is not a regular file."
                raise BadInput("usage", message, "Name the XML file: --junit results.xml")
            self.path.write_text(_to_junit_xml(results), encoding="utf-8")
        except OSError as error:
            raise disk_fault(error) from error


def _to_junit_xml(results: Sequence[PlayedScenario]) -> str:
    root = Element("testsuites", name="skfiy")
    for result in results:
        suite = SubElement(root, "testsuite", name=result.file)
        suite.extend(_junit_test_case(goal, result) for goal in result.goals)
        if error := result.trouble:
            case = SubElement(suite, "testcase", name="The run", classname=result.file, time="0")
            SubElement(case, "error", type=error.code, message=error.message).text = error.fix
        _add_junit_totals(suite)
    _add_junit_totals(root)
    indent(root)
    xml = tostring(root, encoding="unicode")
    xml = ILLEGAL_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", xml)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _junit_test_case(goal: PlayedGoal, result: PlayedScenario) -> Element:
    seconds = f"{goal.elapsed_ms / 1000:.3f}"
    case = Element("testcase", name=goal.title, classname=result.file, time=seconds)
    findings = [str(finding) for finding in goal.findings]
    if goal.verdict is None:
        SubElement(case, "skipped", message="The run ended before this goal had a verdict.")
    elif goal.verdict != "pass":
        failure = SubElement(case, "failure", type=goal.verdict, message=goal.summary)
        failure.text = "\n".join([goal.summary, *findings])
    lines = [*map(str, goal.steps), *findings, f"Report: {result.report}"]
    SubElement(case, "system-out").text = "\n".join(lines)
    return case


def _add_junit_totals(group: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        group.set(attribute, str(len(list(group.iter(tag)))))
    seconds = sum(float(case.attrib["time"]) for case in group.iter("testcase"))
    group.set("time", f"{seconds:.3f}")


class _BaselineHeader(Data):
    version: int


class _BaselineContent(_BaselineHeader):
    findings: list[str]


class BaselineFile:
    """A file of the finding ids that do not fail a sweep. It has no ports or times in it."""

    def __init__(self, name: str, caller: Caller, should_update: bool) -> None:
        self._path, self._umask = caller.path(name), caller.umask
        self._should_update = should_update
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
        if self._path.stat().st_size > MAX_BASELINE_BYTES:
            raise BadInput("bad_baseline", f"{name} is over {MAX_BASELINE_BYTES // 10**6} MB.", fix)
        try:
            text = self._path.read_text(encoding="utf-8-sig")
            version = msgspec.json.decode(text, type=_BaselineHeader).version
            if version > BASELINE_VERSION:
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
        stored = msgspec.json.encode(_BaselineContent(BASELINE_VERSION, sorted(self._known)))
        write_output(self._path, msgspec.json.format(stored) + b"\n", self._umask)
