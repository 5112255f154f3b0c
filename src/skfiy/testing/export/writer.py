"""`skfiy export`: writes a stored run as a scenario or as a pytest file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from skfiy.core.plan import MAX_GOALS
from skfiy.host.home import Home
from skfiy.model.actions import FILE_ACTIONS, Operand, spec_of
from skfiy.model.caller import Caller
from skfiy.model.commands import DEFAULT_TIMEOUT, Act, Check, Command, Eval, Mock
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.steps import Status
from skfiy.surfaces.terminal.commands import COMMAND_SECONDS
from skfiy.testing.commands import Export, ExportFormat, ExportResult
from skfiy.testing.document import MAX_BYTES
from skfiy.testing.export.script import Script, make_script
from skfiy.testing.export.steps import ScriptStep
from skfiy.testing.export.stored_run import StoredRun, not_repeatable_error
from skfiy.testing.outputs import write_output
from skfiy.testing.scenario import FORMAT_VERSION, main_field

FORMATS_BY_SUFFIX: dict[str, ExportFormat] = {
    ".py": "pytest",
    ".yaml": "scenario",
    ".yml": "scenario",
}
LINE_WIDTH = 88
INDENT = "    "
TRAILING_FIELDS = ("expect", "timeout", "goal")
ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
# Every YAML reader takes a match for plain text, also inside a list in brackets.
PLAIN_YAML = re.compile(r"(?:[^\W\d]|\.{0,2}/)(?:[\w./=@+()-]|:(?=[\w/])| (?=\S))*")
YAML_KEYWORDS = ("true", "false", "yes", "no", "on", "off", "null", "y", "n")
_SAME_NAME = (
    *("click", "hover", "fill", "type", "select", "press", "scroll", "drag", "upload"),
    *("tick", "untick", "pinch"),
    *("accept", "dismiss", "navigate", "back", "reload", "run", "check"),
)
API_METHODS = {
    **{name: name for name in _SAME_NAME},
    "double-click": "double_click",
    "right-click": "right_click",
    "hotkey": "press",
    "switch": "switch_tab",
    "close": "close_tab",
    "resize": "resize",
    "save-state": "save_state",
}
"""The steps that have a method of their own in the Python API. Any other goes through `act`."""
API_PARAMETERS = {Operand.TARGET: "target", Operand.DESTINATION: "to"}
"""The operands whose parameter in the Python API is not named after their field."""


def export(command: Export, home: Home, caller: Caller) -> ExportResult:
    path = Path(os.path.abspath(caller.path(command.output))) if command.output else None
    format = _choose_format(command, path)
    stored = StoredRun.load(command.run, home.runs, caller)
    script = make_script(stored, command, caller, path.parent if path else caller.directory)
    text = _as_pytest(script) if format == "pytest" else _as_scenario(script)
    if len(script.goals) > MAX_GOALS:
        message = f"The run changes goals so often that its test would have over {MAX_GOALS}."
        raise not_repeatable_error(message, "Take the steps again in shorter runs.")
    if format == "scenario" and len(text.encode()) > MAX_BYTES:
        message = f"The scenario would be over its limit of {MAX_BYTES // 1024} KB."
        raise not_repeatable_error(message, "Export it with --format pytest.")
    if path:
        _check_output_path(path, command.force)
        write_output(path, text.encode(), caller.umask, command.force)
    return ExportResult(
        run_id=script.run_id,
        format=format,
        file=str(path) if path else None,
        text=None if path else text,
        steps=len(script.steps),
        caveats=script.caveats,
    )


def _choose_format(command: Export, path: Path | None) -> ExportFormat:
    implied = FORMATS_BY_SUFFIX.get(path.suffix.lower()) if path else None
    if implied and command.format not in (None, implied):
        message = f"--format {command.format} does not fit the name {command.output}."
        raise BadInput("usage", message, "Name a scenario .yaml, and a pytest file .py.")
    return command.format or implied or "scenario"


def _check_output_path(path: Path, may_replace: bool) -> None:
    if not path.parent.is_dir():
        raise BadInput("bad_path", f"There is no folder {path.parent}.", "Make it first.")
    if path.is_file() and not may_replace:
        fix = "Name another file, or add --force to replace it."
        raise BadInput("file_exists", f"{path} exists.", fix)
    if os.path.lexists(path) and not path.is_file():
        raise BadInput("file_exists", f"{path} exists.", "Name another file.")


def _header_comments(script: Script) -> list[str]:
    return [f"# {note}" for note in (f"Exported from the run {script.run_id}.", *script.notes)]


def _non_default_fields(command: Command) -> dict[str, Any]:
    """Returns the fields that differ from their defaults, with the operands first."""
    fields = sorted(msgspec.structs.fields(command), key=lambda each: each.name in TRAILING_FIELDS)
    return {
        each.name: getattr(command, each.name)
        for each in fields
        if each.name != "action" and getattr(command, each.name) != each.default
    }


def string_literal(text: str) -> str:
    """Quotes text on one line, with escapes that YAML and Python read alike."""
    return '"' + "".join(map(_escape_character, text)) + '"'


def _escape_character(character: str) -> str:
    if character in ESCAPES or character.isprintable():
        return ESCAPES.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _as_scenario(script: Script) -> str:
    lines = [*_header_comments(script), f"version: {FORMAT_VERSION}"]
    lines += [*_yaml_entries(_non_default_fields(script.begin)), "goals:"]
    for index, goal in enumerate(script.goals):
        if index > 0:
            lines.append("")
        lines.append(f"  - id: {to_yaml(goal.id)}")
        if goal.title:
            lines.append(f"    title: {to_yaml(goal.title)}")
        if goal.done_when:
            lines.append(f"    done-when: {to_yaml(tuple(goal.done_when))}")
        lines.append("    steps:")
        lines += [f"      {line}" for step in goal.steps for line in _scenario_step(step)]
    return "\n".join([*lines, ""])


def _scenario_step(step: ScriptStep) -> Iterator[str]:
    for aside in step.before:
        yield from _yaml_step(aside.verb, _non_default_fields(aside))
    yield from (f"# {caveat}" for caveat in step.caveat_sentences)
    fields = _non_default_fields(step.command)
    if step.verb == "eval":
        fields = {"script": fields.pop("text"), "write": True, **fields}
    if step.wanted is not Status.OBSERVED:
        fields["status"] = step.wanted.value
    if step.allowed:
        fields["allow"] = tuple(status.value for status in step.allowed)
    yield from _yaml_step(step.verb, fields)
    for aside in step.after:
        yield from _yaml_step(aside.verb, _non_default_fields(aside))


def _yaml_step(verb: str, fields: dict[str, Any]) -> Iterator[str]:
    operand = fields.pop(main_field(verb), None)
    if operand is not None:
        yield f"- {verb}: {to_yaml(operand)}"
    elif fields:
        yield f"- {verb}:"
    else:
        yield f"- {verb}"
    yield from (f"  {line}" for line in _yaml_entries(fields))


def _yaml_entries(fields: dict[str, object]) -> Iterator[str]:
    return (f"{name.replace('_', '-')}: {to_yaml(value)}" for name, value in fields.items())


def to_yaml(value: object) -> str:
    """Writes a value on one line. A tuple of one item is written as that item."""
    match value:
        case (only,):
            return to_yaml(only)
        case tuple():
            return f"[{', '.join(map(to_yaml, value))}]"
        case bool():
            return str(value).lower()
        case str() if PLAIN_YAML.fullmatch(value) and value.lower() not in YAML_KEYWORDS:
            return value if value.isprintable() else string_literal(value)
        case str():
            return string_literal(value)
    return f"{value:g}"


def _as_pytest(script: Script) -> str:
    lines, body, fixtures = _header_comments(script), [], "skfiy"
    if script.has_paths:
        lines += ["", "from pathlib import Path"]
        body.append("monkeypatch.chdir(Path(__file__).parent)")
        fixtures += ", monkeypatch"
    if any(step.wanted is not Status.OBSERVED for step in script.steps):
        lines += ["", "import pytest"]
    lines += ["", "", f"def {_test_name(script)}({fixtures}):"]
    begin = _non_default_fields(script.begin)
    target = [begin.pop("target")] if "target" in begin else []
    begin["goals"] = {goal.id: goal.title for goal in script.goals}
    if done_when := {goal.id: tuple(goal.done_when) for goal in script.goals if goal.done_when}:
        begin["done_when"] = done_when
    body += _python_call("run = skfiy.begin", target, begin)
    if script.is_on_files:
        body += _python_call("files = skfiy.Files", target, {})
    for goal in script.goals:
        body.append("")
        for step in goal.steps:
            body += [*_pytest_asides(step.before), *_pytest_step(step, goal.id)]
            body += _pytest_asides(step.after)
        body += _python_call("run.verdict", [goal.id, "pass"], {})
    return "\n".join([*lines, *(INDENT + line if line else "" for line in body), ""])


def _test_name(script: Script) -> str:
    titles = (goal.title for goal in script.goals if goal.steps[0].entry.goal)
    words = re.findall(r"[a-z0-9]+", next(titles, "").lower())[:8]
    return f"test_{'_'.join(words) or 'run'}"


def _pytest_asides(asides: list[Eval | Mock]) -> Iterator[str]:
    for aside in asides:
        fields = _non_default_fields(aside)
        operand = fields.pop(main_field(aside.verb), None)
        yield from _python_call(f"run.{aside.verb}", [operand] if operand else [], fields)


def _pytest_step(step: ScriptStep, goal: str) -> Iterator[str]:
    yield from (f"# {caveat}" for caveat in step.caveat_sentences)
    if step.verb in FILE_ACTIONS:
        yield from _pytest_file_step(step, goal)
        return
    method, positional, keywords = api_call(step.verb, step.command)
    if step.allowed:
        keywords["allow"] = tuple(status.value for status in step.allowed)
    keywords["goal"] = goal
    if step.wanted is Status.OBSERVED:
        yield from _python_call(f"run.{method}", positional, keywords)
        return
    yield f'with pytest.raises(skfiy.StepFailed, match="^{step.wanted}"):'
    for line in _python_call(f"run.{method}", positional, keywords, depth=2):
        yield INDENT + line


def _pytest_file_step(step: ScriptStep, goal: str) -> Iterator[str]:
    """Yields a `Files` call, which makes its own run, and a check of it in the test's run."""
    fields = _non_default_fields(step.command)
    expect = fields.pop("expect", None)
    yield from _python_call(f"files.{step.verb}", list(fields.pop("file", ())), fields)
    if expect:
        yield from _python_call("run.check", [], {"expect": expect, "goal": goal})


def api_call(verb: str, command: Act | Check) -> tuple[str, list[Any], dict[str, Any]]:
    """Returns the method of `skfiy.Run` that takes this step, and its arguments."""
    keywords = _non_default_fields(command)
    target = _pop_target(keywords, "name", "at")
    if verb not in API_METHODS:
        return "act", [verb, target] if target else [verb], keywords
    destination = _pop_target(keywords, "to_name", "to_at")
    if destination:
        keywords = {"to": destination, **keywords}
    if target:
        keywords = {"target": target, **keywords}
    if "by" in keywords:
        keywords["by"] = _parse_point(keywords["by"])
    if verb == "run":  # This method has a longer default timeout.
        keywords.pop("timeout", None)
        if command.timeout != COMMAND_SECONDS:
            keywords["timeout"] = command.timeout or DEFAULT_TIMEOUT
    positional = []
    for parameter in _positional_parameters(verb):
        if parameter not in keywords:
            break
        positional.append(keywords.pop(parameter))
    return API_METHODS[verb], positional, keywords


def _pop_target(fields: dict[str, Any], name_key: str, at_key: str) -> str | Point | None:
    """Removes a target's name or pixel from the fields, and returns it as the API takes it."""
    name, at = fields.pop(name_key, None), fields.pop(at_key, None)
    return name or (_parse_point(at) if at else None)


def _positional_parameters(verb: str) -> list[str]:
    """Returns an API method's positional parameters: the required operands, or the first."""
    if verb == "check":
        return ["target"]
    spec = spec_of(verb)
    return [API_PARAMETERS.get(each, each.value[0]) for each in spec.required or spec.optional[:1]]


def _python_call(
    callee: str, positional: list[Any], keywords: dict[str, Any], depth: int = 1
) -> list[str]:
    """Writes a call on one line if it fits, and otherwise with one argument on each line."""
    pairs = [("", value) for value in positional]
    pairs += [(f"{name}=", value) for name, value in keywords.items()]
    whole = f"{callee}({', '.join(prefix + _to_python(value) for prefix, value in pairs)})"
    if len(INDENT * depth + whole) <= LINE_WIDTH:
        return [whole]
    lines = []
    for prefix, value in pairs:
        argument = prefix + _to_python(value)
        if isinstance(value, dict) and len(INDENT * (depth + 1) + argument) >= LINE_WIDTH:
            items = (f"{INDENT}{_to_python(k)}: {_to_python(v)}," for k, v in value.items())
            lines += [f"{prefix}{{", *items, "},"]
        else:
            lines.append(f"{argument},")
    return [f"{callee}(", *(INDENT + line for line in lines), ")"]


def _parse_point(numbers: str) -> Point:
    return Point(*map(float, numbers.split(",")))


def _to_python(value: object) -> str:
    match value:
        case str():
            return string_literal(value)
        case Point(x, y):
            return f"({x:g}, {y:g})"
        case (only,):
            return _to_python(only)
        case tuple():
            return f"[{', '.join(map(_to_python, value))}]"
        case dict():
            items = (f"{_to_python(key)}: {_to_python(each)}" for key, each in value.items())
            return f"{{{', '.join(items)}}}"
        case bool():
            return str(value)
    return f"{value:g}"
