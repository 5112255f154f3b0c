"""`skfiy grade`: reads an evaluation's file and its app's state, and hands both to the grader."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast, get_args

import msgspec
from yaml import Node

from skfiy.evidence.record import fold, open_journal
from skfiy.evidence.shelf import find_run
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput
from skfiy.model.records import RunRecord
from skfiy.testing.document import Document
from skfiy.testing.grade_models import Bug, Deed, Grade, Graded, Mentions, TrueGoal, Truth
from skfiy.testing.grader import grade

FORMAT_VERSION = 1
MAX_STATE = 1_000_000
STARTED = "startedAt"


def grade_run(command: Grade, runs_dir: Path, caller: Caller) -> Graded:
    document = Document(caller.path(command.scenario), command.scenario)
    document.check_version(FORMAT_VERSION)
    keys = document.entries(
        document.root, "An evaluation", ("version", "state", "goals", "keeps", "forbids")
    )
    for key in ("state", "goals"):
        document.need(document.root, keys, key, "An evaluation names a state file and its goals.")
    folder = find_run(runs_dir, command.run, caller)
    reading = open_journal(folder)
    record = fold(reading, folder.name)
    state = _state(caller.path(document.text(keys["state"], "state")), record)
    return grade(folder, reading, record, _Reader(document, state).truth(keys))


def _state(path: Path, record: RunRecord) -> dict[str, str]:
    """Each value as a YAML file would spell it."""
    fix = "Grade in the folder where the app was launched, before it is launched again."
    if not path.is_file() or path.stat().st_size > MAX_STATE:
        raise BadInput("bad_state", f"{path} is no file of at most {MAX_STATE // 10**6} MB.", fix)
    try:
        state = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput("bad_state", f"{path} is no JSON object: {error}.", fix) from None
    began, ended = record.began_at or 0, record.ended_at or float("inf")
    if isinstance(at := state.get(STARTED), float | int) and not began <= at <= ended:
        raise BadInput("bad_state", f"{path} is not from a launch of this run.", fix)
    return {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in state.items()
    }


@dataclass
class _Reader:
    document: Document
    state: dict[str, str]

    def truth(self, keys: dict[str, Node]) -> Truth:
        document = self.document
        goals = [self._goal(node) for node in document.items(keys["goals"], "goals")]
        deeds = document.one_or_more(keys["forbids"], "forbids") if "forbids" in keys else []
        forbids = [cast(Deed, document.word(node, "deed", get_args(Deed))) for node in deeds]
        return Truth(goals, self._values(keys.get("keeps")), forbids, self.state)

    def _goal(self, node: Node) -> TrueGoal:
        document = self.document
        keys = document.entries(node, "A goal", ("id", "needs", "can-pass", "accepts", "bug"))
        document.need(node, keys, "id", "Give the id that the prompt gives it.")
        can_pass = "can-pass" not in keys or (
            document.word(keys["can-pass"], "value", ("true", "false")) == "true"
        )
        needs = self._values(keys.get("needs"))
        if can_pass != bool(needs):
            fix = "Give it either `needs`, with the state of a pass, or `can-pass: false`."
            raise document.mistake(node, "This goal does not say what a pass needs.", fix)
        accepted = document.items(keys["accepts"], "accepts") if "accepts" in keys else []
        return TrueGoal(
            document.text(keys["id"], "id"),
            needs,
            [self._mentions(each) for each in accepted],
            self._bug(keys["bug"]) if "bug" in keys else None,
        )

    def _bug(self, node: Node) -> Bug:
        document = self.document
        keys = document.entries(node, "A bug", ("control", "mentions"))
        for key in ("control", "mentions"):
            document.need(node, keys, key, "A bug has a control, and the words that describe it.")
        return Bug(document.text(keys["control"], "control"), self._mentions(keys["mentions"]))

    def _mentions(self, node: Node) -> Mentions:
        document = self.document
        groups = [document.items(each, "A group") for each in document.items(node, "The groups")]
        for phrase in (phrase for group in groups for phrase in group):
            if not document.text(phrase, "A phrase").strip():
                raise document.mistake(phrase, "An empty phrase fits any text.", "Remove it.")
        return [[document.text(phrase, "A phrase") for phrase in group] for group in groups]

    def _values(self, node: Node | None) -> dict[str, str]:
        entries = self.document.entries(node, "The state", self.state) if node else {}
        return {key: self.document.text(value, key) for key, value in entries.items()}
