"""What the `skfiy` fixture gives: the module's names, with the runs tied to one test."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Unpack

import msgspec

from skfiy.evidence.record import load_record
from skfiy.fronts import api
from skfiy.fronts.api.options import BeginOptions, File, Strings
from skfiy.host.connection import CallResult


class Skfiy:
    def __init__(self, folders: list[str]) -> None:
        self.endings = ExitStack()
        self._folders = folders
        self._with_goals: list[api.Run] = []

    def __repr__(self) -> str:
        return "<the skfiy fixture>"

    def __getattr__(self, name: str) -> Any:
        """Inside a test, the fixture hides the module of the same name."""
        return getattr(api, name)

    def begin(
        self,
        target: File | None = None,
        *,
        goals: Mapping[str, str] | None = None,
        done_when: Mapping[str, Strings] | None = None,
        **options: Unpack[BeginOptions],
    ) -> api.Run:
        __tracebackhide__ = True
        run = api.begin(target, goals=goals, done_when=done_when, **options)
        self._folders.append(str(run.directory))
        self._with_goals += [run] if goals else []
        return self.endings.enter_context(run)

    def Files(self, root: File) -> api.Files:
        return _Files(root, self._folders)

    def unproved(self) -> list[str]:
        """A test that names a goal has not passed until the goal has."""
        return [
            f"The goal {goal.id} has not passed: "
            + (goal.void or (f"{goal.verdict}, {goal.summary}" if goal.verdict else "no verdict"))
            for run in self._with_goals
            for goal in load_record(run.directory).goals
            if goal.verdict != "pass"
        ]


class _Files(api.Files):
    def __init__(self, root: File, folders: list[str]) -> None:
        super().__init__(root)
        self._folders = folders

    def _call(self, operation: str, options: Mapping[str, Any]) -> CallResult:
        result = super()._call(operation, options)
        if folder := msgspec.json.decode(result.json).get("runDir"):
            self._folders.append(folder)
        return result
