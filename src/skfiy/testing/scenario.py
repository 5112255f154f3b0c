"""Reads a scenario file into commands, and finds its mistakes before anything is launched."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any, get_args

from yaml import MappingNode, Node, ScalarNode

from skfiy.core.plan import GOAL_ID, make_plan, parse_goals
from skfiy.core.request import validate
from skfiy.model.actions import FILE_ACTIONS, Action
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, Check, Condition
from skfiy.model.elements import quote
from skfiy.model.steps import Status
from skfiy.testing.document import Document, Keys, is_blank, line_of

FORMAT_VERSION = 1
MAX_TITLE = 300
MAX_CONDITION = 1000

# Refs and approval ids exist only once a run is under way, so a file cannot know them.
OF_A_LIVE_RUN = ("run", "goal", "ref", "within", "to_ref", "approval")
BEGIN_KEYS = Keys(Begin, without=("goal", "done_when"))
ACT_KEYS = Keys(Act, without=(*OF_A_LIVE_RUN, "action"))
CHECK_KEYS = Keys(Check, without=OF_A_LIVE_RUN)
NEEDED_BY_OTHERS = ("launch", "credentials-file")
GOAL_KEYS = ("id", "title", "done-when", "steps")
VERBS = (*get_args(Action), "check")
# What follows the verb in `- click: Save`, where that is not the target's name.
OPERANDS = {
    "press": "key",
    "hotkey": "key",
    "navigate": "url",
    "switch": "tab",
    "close": "tab",
    "accept": "text",
    "run": "text",
    "check": "expect",
    **dict.fromkeys(FILE_ACTIONS, "file"),
}
# Only a shell strips the quotes of no-text="Error". With them, it would hold on any page.
SHELL_QUOTED = re.compile(r"""[\w-]+= *["'“‘„«].*["'”’“»]$""")
JOINED_CONDITION = re.compile(r"\n *((no-)?text|url|title|value|request|failure|exit)=")
# What a person may well start with an &.
FREE_TEXT = ("name", "row", "text", "to-name", "target-name", "file", "to")
# A known failure must not become a pass by being expected.
UNWANTED = (Status.NO_EFFECT, Status.UNEXPECTED, Status.STALE, Status.STOPPED)
WANTED = [status.value for status in Status if status not in UNWANTED]


@dataclass(frozen=True)
class PlannedStep:
    line: int
    verb: str
    operand: str
    command: Act | Check
    wanted: Status


@dataclass(frozen=True)
class PlannedGoal:
    id: str
    title: str
    done_when: list[str]
    steps: list[PlannedStep]


@dataclass(frozen=True)
class Scenario:
    name: str
    caller: Caller
    """The caller, moved to the file's folder, against which its paths are resolved."""
    begin: Begin
    goals: list[PlannedGoal]


def read_scenario(name: str, caller: Caller) -> Scenario:
    path = caller.path(name)
    document = Document(path, name if name.isprintable() else quote(name))
    # With a front of its own, its run is never taken for the one that the user began by hand.
    caller = replace(caller, directory=path.parent, front="scenario")
    return _Reader(document, caller).scenario()


@dataclass
class _Reader:
    document: Document
    caller: Caller

    def scenario(self) -> Scenario:
        document, root = self.document, self.document.root
        document.check_version(FORMAT_VERSION)
        entries = document.entries(root, "A scenario", ["version", *BEGIN_KEYS, "goals"])
        entries.pop("version", None)
        if "launch" not in entries:
            document.need(root, entries, "target", "Add the app's URL, HTML file or name.")
        document.need(root, entries, "goals", "Add a list of goals, each with a title and steps.")
        goal_nodes = document.items(entries.pop("goals"), "goals")
        begin, goals = self._begin(entries), []
        for number, node in enumerate(goal_nodes, start=1):
            goals.append(goal := self._goal(node, default_id=f"g{number}"))
            begin.goal += (f"{goal.id}={goal.title}",)
            begin.done_when += tuple(f"{goal.id}:{when}" for when in goal.done_when)
            with document.blame(node):
                parse_goals(begin)
        return Scenario(document.name, self.caller, begin, goals)

    def _begin(self, entries: dict[str, Node]) -> Begin:
        """Adds one key at a time, so that the guard's objection gets the line of its cause."""
        # What a target means depends on the surface.
        first = {key: node for key, node in entries.items() if key == "surface"}
        arguments: dict[str, Any] = BEGIN_KEYS.read(self.document, first)
        for key in sorted(entries, key=lambda key: (key != "target", key not in NEEDED_BY_OTHERS)):
            arguments |= BEGIN_KEYS.read(self.document, {key: entries[key]})
            with self.document.blame(entries[key]):
                make_plan(Begin(**arguments), self.caller)
        return Begin(**arguments)

    def _goal(self, node: Node, default_id: str) -> PlannedGoal:
        document = self.document
        entries = document.entries(node, "A goal", GOAL_KEYS)
        document.need(node, entries, "steps", "Add a list of steps, such as - click: Save")
        goal_id = document.text(entries["id"], "id") if "id" in entries else default_id
        if not re.fullmatch(GOAL_ID, goal_id):
            message = f"{quote(goal_id)} is not an id."
            raise document.mistake(entries["id"], message, "Use one word; a title can say more.")
        title = document.text(entries["title"], "title") if "title" in entries else goal_id
        if "title" in entries:
            document.refuse_anchor(entries["title"])
        if not 0 < len(title.strip()) <= MAX_TITLE:
            message = f"A title has 1 to {MAX_TITLE} characters."
            raise document.mistake(entries["title"], message, "Say in a few words what it is for.")
        done_when = self._conditions(entries.get("done-when"), "done-when")
        steps = [self._step(step, goal_id) for step in document.items(entries["steps"], "steps")]
        if (last := steps[-1]).wanted is not Status.OBSERVED:
            message = f"A goal that ends on {last.wanted} has no evidence for a pass."
            fix = "End it with a step that shows the result, such as - check: text=…"
            raise document.mistake(last.line, message, fix)
        return PlannedGoal(goal_id, title, done_when, steps)

    def _step(self, node: Node, goal: str) -> PlannedStep:
        document = self.document
        verb, entries = self._verb_and_entries(node)
        for key in filter(entries.__contains__, FREE_TEXT if verb != "run" else ()):
            for item in document.one_or_more(entries[key], key):
                document.refuse_anchor(item)
        wanted = Status.OBSERVED
        if status := entries.pop("status", None):
            wanted = Status(document.word(status, "status to wait for", WANTED))
        self._conditions(entries.get("expect"), "expect")
        command: Act | Check
        if verb == "check":
            command = Check(goal=goal, **CHECK_KEYS.read(document, entries))
        else:
            command = Act(action=verb, goal=goal, **ACT_KEYS.read(document, entries))
            self._check_files(None if verb in FILE_ACTIONS else entries.get("file"))
        with document.blame(node):
            validate(command)
        operand = getattr(command, OPERANDS.get(verb, "name")) or command.row or ""
        operand = operand if isinstance(operand, str) else ", ".join(operand)
        return PlannedStep(line_of(node), verb, operand, command, wanted)

    def _verb_and_entries(self, node: Node) -> tuple[str, dict[str, Node]]:
        document = self.document
        if isinstance(node, ScalarNode):
            return document.word(node, "step", VERBS), {}
        entries = document.entries(node, "A step", [*VERBS, *ACT_KEYS, "status"])
        verbs = [key for key in entries if key in VERBS]
        if len(verbs) != 1:
            message = f"A step needs one action, and this has {' and '.join(verbs) or 'none'}."
            raise document.mistake(node, message, "Start each step like this: - click: Save")
        verb = verbs[0]
        operand, key = entries.pop(verb), OPERANDS.get(verb, "name")
        if is_blank(operand):
            document.refuse_anchor(operand)
        else:
            if key in entries:
                message = f"What follows {verb} is its {key}, so {key} is given twice."
                raise document.mistake(entries[key], message, "Keep one.")
            entries[key] = operand
        for key, value in entries.items():
            if verb == "check" and key not in (*CHECK_KEYS, "status"):
                raise document.mistake(value, f"A check takes no {key}.", "Remove it.")
        return verb, entries

    def _conditions(self, node: Node | None, key: str) -> list[str]:
        items = self.document.one_or_more(node, key) if node else []
        return [self._condition(item, key) for item in items]

    def _condition(self, node: Node, key: str) -> str:
        document = self.document
        if isinstance(node, MappingNode):
            fix = 'Write text=Saved, and put it in quotes if it holds ": ".'
            raise document.mistake(node, "A condition is text, with = in it.", fix)
        condition = document.text(node, key)
        if len(condition) > MAX_CONDITION:
            message = f"A condition has at most {MAX_CONDITION} characters."
            raise document.mistake(node, message, "Look for a part of that text.")
        is_plain = isinstance(node, ScalarNode) and not node.style
        if is_plain and JOINED_CONDITION.search(document.written(node)):
            message = "YAML joins the conditions on these lines into one."
            raise document.mistake(node, message, 'Start each with "- ".')
        if is_plain and SHELL_QUOTED.match(condition):
            fix = "Drop them. If they are on the page, put the whole condition in quotes too."
            raise document.mistake(node, "The quotes after = would be part of the text.", fix)
        with document.blame(node):
            Condition.parse(condition)
        return condition

    def _check_files(self, node: Node | None) -> None:
        for item in self.document.one_or_more(node, "file") if node else ():
            path = self.caller.path(self.document.text(item, "file"))
            if not os.path.isfile(path):
                fix = "Paths are relative to the scenario file."
                raise self.document.mistake(item, f"There is no file {quote(str(path))}.", fix)
