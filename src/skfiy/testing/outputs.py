"""Writes the files that a caller asks for: exported tests, baselines and JUnit results.

They get the caller's umask, and not the daemon's.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skfiy.host.storage import atomic_write
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, disk_fault
from skfiy.testing.commands import PlayedGoal, PlayedScenario

ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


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
            self.path.write_text(_to_xml(results), encoding="utf-8")
        except OSError as error:
            raise disk_fault(error) from error


def _to_xml(results: Sequence[PlayedScenario]) -> str:
    root = Element("testsuites", name="skfiy")
    for result in results:
        suite = SubElement(root, "testsuite", name=result.file)
        suite.extend(_test_case(goal, result) for goal in result.goals)
        if error := result.trouble:
            case = SubElement(suite, "testcase", name="The run", classname=result.file, time="0")
            SubElement(case, "error", type=error.code, message=error.message).text = error.fix
        _add_totals(suite)
    _add_totals(root)
    indent(root)
    xml = tostring(root, encoding="unicode")
    xml = ILLEGAL_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", xml)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _test_case(goal: PlayedGoal, result: PlayedScenario) -> Element:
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


def _add_totals(group: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        group.set(attribute, str(len(list(group.iter(tag)))))
    seconds = sum(float(case.attrib["time"]) for case in group.iter("testcase"))
    group.set("time", f"{seconds:.3f}")
