"""Reads a scenario file into commands, and finds its mistakes before anything is launched."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from yaml import MappingNode, Node, ScalarNode

from skfiy.core.mocks import validate_mock
from skfiy.core.plan import GOAL_ID, make_plan, parse_goals
from skfiy.core.request import validate
from skfiy.model.actions import ACTIONS, FILE_ACTIONS, Operand
from skfiy.model.caller import Caller
from skfiy.model.commands import KINDS, Act, AnyStepCommand, Begin, Check, Condition, Eval, Mock
from skfiy.model.elements import quote
from skfiy.model.steps import Status
from skfiy.testing.document import CommandKeys, YamlDocument, is_blank, line_of

FORMAT_VERSION = 1
MAX_TITLE = 300
MAX_CONDITION = 1000

# Refs and approval ids exist only once a run is under way, so a file cannot know them.
LIVE_RUN_FIELDS = ("run", "goal", "ref", "within", "to_ref", "approval")
BEGIN_KEYS = CommandKeys(Begin, without=("goal", "done_when"))
ACT_KEYS = CommandKeys(Act, without=(*LIVE_RUN_FIELDS, "action"))
CHECK_KEYS = CommandKeys(Check, without=LIVE_RUN_FIELDS)
EVAL_KEYS = CommandKeys(Eval, without=LIVE_RUN_FIELDS)
MOCK_KEYS = CommandKeys(Mock, without=LIVE_RUN_FIELDS)
# The other keys can only be checked once these are known.
EARLY_KEYS = ("launch", "credentials-file")
GOAL_KEYS = ("id", "title", "done-when", "steps")
STATUS_KEYS = ("status", "allow")
VERBS = (*ACTIONS, "check", "mock")
MAIN_FIELDS = {"check": "expect", "eval": "script", "mock": "url"}
# Only a shell strips the quotes of no-text="Error". With them, it is true on any page.
SHELL_QUOTED = re.compile(r"""[\w-]+= *["'“‘„«].*["'”’“»]$""")
JOINED_CONDITION = re.compile(rf"\n *({'|'.join(KINDS)})=")
# These keys take arbitrary text, which may start with an &.
FREE_TEXT_KEYS = (
    "name",
    "row",
    "text",
    "test-id",
    "to-name",
    "to-row",
    "to-test-id",
    "target-name",
    "file",
    "to",
)
# A known failure must not become a pass by being expected.
FAILURE_STATUSES = (Status.NO_EFFECT, Status.UNEXPECTED, Status.STALE, Status.STOPPED)
EXPECTABLE_STATUSES = [status.value for status in Status if status not in FAILURE_STATUSES]


@dataclass(frozen=True)
class PlannedStep:
    """A step as the scenario file describes it."""

    line: int
    verb: str
    operand: str
    """The text that follows the verb."""
    command: AnyStepCommand
    wanted: Status
    """The status with which the step passes."""
    allowed: tuple[Status, ...]
    """The other statuses with which it passes."""


@dataclass(frozen=True)
class PlannedGoal:
    """A goal as the scenario file describes it."""

    id: str
    title: str
    done_when: list[str]
    steps: list[PlannedStep]


@dataclass(frozen=True)
class Scenario:
    """A scenario file that has been read and validated."""

    name: str
    caller: Caller
    """The caller, with the file's folder as its directory, since paths are relative to that."""
    begin: Begin
    goals: list[PlannedGoal]


def read_scenario(name: str, caller: Caller) -> Scenario:
    path = caller.path(name)
    document = YamlDocument(path, name if name.isprintable() else quote(name))
    # Its own front keeps the run from being mistaken for one that the user began.
    caller = replace(caller, directory=path.parent, front="scenario")
    return _ScenarioReader(document, caller).scenario()


def main_field(verb: str) -> str:
    """Returns the field that the text after a verb sets, such as `name` for `- click: Save`."""
    if verb in MAIN_FIELDS:
        return MAIN_FIELDS[verb]
    if verb in FILE_ACTIONS:
        return "file"
    operands = ACTIONS[verb].operands
    if Operand.KEY in operands:
        return "key"
    if Operand.TARGET in operands or not operands:
        return "name"
    return str(operands[0].value[0])


@dataclass
class _ScenarioReader:
    document: YamlDocument
    caller: Caller

    def scenario(self) -> Scenario:
        document, root = self.document, self.document.root
        document.check_version(FORMAT_VERSION)
        entries = document.entries(root, "A scenario", ["version", *BEGIN_KEYS, "goals"])
        entries.pop("version", None)
        if "launch" not in entries:
            document.require(root, entries, "target", "Add the app's URL, HTML file or name.")
        document.require(
            root, entries, "goals", "Add a list of goals, each with a title and steps."
        )
        goal_nodes = document.items(entries.pop("goals"), "goals")
        begin, goals = self._read_begin(entries), []
        for number, node in enumerate(goal_nodes, start=1):
            goal = self._read_goal(node, default_id=f"g{number}")
            goals.append(goal)
            begin.goal += (f"{goal.id}={goal.title}",)
            begin.done_when += tuple(f"{goal.id}:{when}" for when in goal.done_when)
            with document.errors_at(node):
                parse_goals(begin)
        return Scenario(document.name, self.caller, begin, goals)

    def _read_begin(self, entries: dict[str, Node]) -> Begin:
        """Validates one key at a time, so that an error gets the line of the key at fault."""
        # What a target means depends on the surface.
        first = {key: node for key, node in entries.items() if key == "surface"}
        arguments: dict[str, Any] = BEGIN_KEYS.read(self.document, first)
        for key in sorted(entries, key=lambda key: (key != "target", key not in EARLY_KEYS)):
            arguments |= BEGIN_KEYS.read(self.document, {key: entries[key]})
            with self.document.errors_at(entries[key]):
                make_plan(Begin(**arguments), self.caller)
        return Begin(**arguments)

    def _read_goal(self, node: Node, default_id: str) -> PlannedGoal:
        document = self.document
        entries = document.entries(node, "A goal", GOAL_KEYS)
        document.require(node, entries, "steps", "Add a list of steps, such as - click: Save")
        goal_id = document.text(entries["id"], "id") if "id" in entries else default_id
        if not re.fullmatch(GOAL_ID, goal_id):
            message = f"{quote(goal_id)} is not an id."
            raise document.error(entries["id"], message, "Use one word; a title can say more.")
        title = document.text(entries["title"], "title") if "title" in entries else goal_id
        if "title" in entries:
            document.refuse_anchor(entries["title"])
        if not 0 < len(title.strip()) <= MAX_TITLE:
            message = f"A title has 1 to {MAX_TITLE} characters."
            raise document.error(entries["title"], message, "Say in a few words what it is for.")
        done_when = self._read_conditions(entries.get("done-when"), "done-when")
        step_nodes = document.items(entries["steps"], "steps")
        steps = [self._read_step(step, goal_id) for step in step_nodes]
        if (last := steps[-1]).wanted is not Status.OBSERVED:
            message = f"A goal that ends on {last.wanted} has no evidence for a pass."
            fix = "End it with a step that shows the result, such as - check: text=…"
            raise document.error(last.line, message, fix)
        return PlannedGoal(goal_id, title, done_when, steps)

    def _read_step(self, node: Node, goal: str) -> PlannedStep:
        document = self.document
        verb, entries = self._verb_and_entries(node)
        if verb == "mock" or (verb == "eval" and not self._is_write(node, entries)):
            return self._read_aside(node, verb, entries)
        self._refuse_other_keys(
            verb, entries, [*(CHECK_KEYS if verb == "check" else ACT_KEYS), *STATUS_KEYS]
        )
        for key in FREE_TEXT_KEYS:
            if key in entries and verb != "run":
                for item in document.one_or_more(entries[key], key):
                    document.refuse_anchor(item)
        wanted = Status.OBSERVED
        if status := entries.pop("status", None):
            wanted = Status(document.choice(status, "status to wait for", EXPECTABLE_STATUSES))
        others = document.one_or_more(entries.pop("allow"), "allow") if "allow" in entries else []
        allowed = tuple(
            Status(document.choice(each, "status to allow", EXPECTABLE_STATUSES)) for each in others
        )
        self._read_conditions(entries.get("expect"), "expect")
        command: Act | Check
        if verb == "check":
            command = Check(goal=goal, **CHECK_KEYS.read(document, entries))
        else:
            command = Act(action=verb, goal=goal, **ACT_KEYS.read(document, entries))
            if "file" in entries and verb not in FILE_ACTIONS:
                self._check_files(entries["file"])
        with document.errors_at(node):
            validate(command)
        operand = (
            getattr(command, "text" if verb == "eval" else main_field(verb))
            or command.test_id
            or command.selector
        )
        operand = operand or command.row or ""
        operand = operand if isinstance(operand, str) else ", ".join(operand)
        return PlannedStep(line_of(node), verb, operand, command, wanted, allowed)

    def _is_write(self, node: Node, entries: dict[str, Node]) -> bool:
        """Tells whether a script may write. If so, its entries become those of an action."""
        self.document.require(node, entries, "script", "Write it like this: - eval: document.title")
        flag = {"write": entries.pop("write")} if "write" in entries else {}
        if is_write := bool(EVAL_KEYS.read(self.document, flag).get("write")):
            entries["text"] = entries.pop("script")
        return is_write

    def _read_aside(self, node: Node, verb: str, entries: dict[str, Node]) -> PlannedStep:
        """Reads a mock, or a script that only reads. A mock's `status` is that of its response."""
        document, line = self.document, line_of(node)
        if verb == "eval":
            self._refuse_other_keys(verb, entries, EVAL_KEYS)
            script = Eval(**EVAL_KEYS.read(document, entries))
            return PlannedStep(line, verb, script.script, script, Status.OBSERVED, ())
        self._refuse_other_keys(verb, entries, MOCK_KEYS)
        mock = Mock(**MOCK_KEYS.read(document, entries))
        if "file" in entries:
            self._check_files(entries["file"])
        with document.errors_at(node):
            validate_mock(mock)
        return PlannedStep(line, verb, mock.url or "", mock, Status.OBSERVED, ())

    def _refuse_other_keys(
        self, verb: str, entries: dict[str, Node], keys: Collection[str]
    ) -> None:
        for key, value in entries.items():
            if key not in keys:
                subject = "A check" if verb == "check" else verb
                raise self.document.error(value, f"{subject} takes no {key}.", "Remove it.")

    def _verb_and_entries(self, node: Node) -> tuple[str, dict[str, Node]]:
        document = self.document
        if isinstance(node, ScalarNode):
            return document.choice(node, "step", VERBS), {}
        entries = document.entries(
            node,
            "A step",
            [*dict.fromkeys([*VERBS, *ACT_KEYS, *STATUS_KEYS, *EVAL_KEYS, *MOCK_KEYS])],
        )
        verbs = [key for key in entries if key in VERBS]
        if len(verbs) != 1:
            message = f"A step needs one action, and this has {' and '.join(verbs) or 'none'}."
            raise document.error(node, message, "Start each step like this: - click: Save")
        verb = verbs[0]
        operand, key = entries.pop(verb), main_field(verb)
        if is_blank(operand):
            document.refuse_anchor(operand)
        else:
            if key in entries:
                message = f"What follows {verb} is its {key}, so {key} is given twice."
                raise document.error(entries[key], message, "Keep one.")
            entries[key] = operand
        return verb, entries

    def _read_conditions(self, node: Node | None, key: str) -> list[str]:
        items = self.document.one_or_more(node, key) if node else []
        return [self._read_condition(item, key) for item in items]

    def _read_condition(self, node: Node, key: str) -> str:
        document = self.document
        if isinstance(node, MappingNode):
            fix = 'Write text=Saved, and put it in quotes if it holds ": ".'
            raise document.error(node, "A condition is text, with = in it.", fix)
        condition = document.text(node, key)
        if len(condition) > MAX_CONDITION:
            message = f"A condition has at most {MAX_CONDITION} characters."
            raise document.error(node, message, "Look for a part of that text.")
        is_plain = isinstance(node, ScalarNode) and not node.style
        if is_plain and JOINED_CONDITION.search(document.source_of(node)):
            message = "YAML joins the conditions on these lines into one."
            raise document.error(node, message, 'Start each with "- ".')
        if is_plain and SHELL_QUOTED.match(condition):
            fix = "Drop them. If they are on the page, put the whole condition in quotes too."
            raise document.error(node, "The quotes after = would be part of the text.", fix)
        with document.errors_at(node):
            Condition.parse(condition)
        return condition

    def _check_files(self, node: Node) -> None:
        for item in self.document.one_or_more(node, "file"):
            path = self.caller.path(self.document.text(item, "file"))
            if not os.path.exists(path):
                fix = "Paths are relative to the scenario file."
                raise self.document.error(item, f"There is no file {quote(str(path))}.", fix)
