"""A run, as Python sees it. Each method is one operation of the daemon."""

import builtins
import os
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, Unpack

import msgspec

from skfiy.fronts.api.bridge import Bridge
from skfiy.fronts.api.options import (
    ActOptions,
    BeginOptions,
    CheckOptions,
    File,
    Pixel,
    Strings,
    Target,
    aim,
    as_arguments,
    listed,
    pair,
)
from skfiy.fronts.api.results import Screen, StepFailed
from skfiy.model.actions import Action
from skfiy.model.answers import BeginResult, Finished, GoalResult, InspectResult, ObserveResult
from skfiy.model.commands import Outcome
from skfiy.model.errors import BadInput, SkfiyError
from skfiy.model.steps import Finding, FindingKind, Status, Step
from skfiy.surfaces.terminal.commands import COMMAND_SECONDS

T = TypeVar("T")
Slips = Step | int | Sequence[Step | int]
# pytest then ends a traceback at the line of the test.
__tracebackhide__ = True


def begin(
    target: File | None = None,
    *,
    goals: Mapping[str, str] | None = None,
    done_when: Mapping[str, Strings] | None = None,
    **options: Unpack[BeginOptions],
) -> "Run":
    """Opens a URL, a file or an app. `goals` and `done_when` have titles and conditions by id."""
    arguments = as_arguments(options) | {
        "target": target,
        "goal": [f"{id}={title}" for id, title in (goals or {}).items()],
        "doneWhen": [f"{id}:{one}" for id, all in (done_when or {}).items() for one in listed(all)],
    }
    bridge = Bridge()
    try:
        return Run(
            bridge, msgspec.json.decode(bridge.call("begin", arguments).json, type=BeginResult)
        )
    except BaseException:
        bridge.close()
        raise


class Run:
    """An open app, from `begin`. A step that is not OBSERVED raises `StepFailed`."""

    def __init__(self, bridge: Bridge, begun: BeginResult) -> None:
        self.id, self.directory = begun.run_id, Path(begun.run_dir)
        self.first_screen = Screen.of(begun)
        self._bridge = bridge
        self._finished: Finished | None = None
        weakref.finalize(self, bridge.close)

    def __repr__(self) -> str:
        return f"<skfiy.Run {self.id}{', ended' if self._finished else ''}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, raised: BaseException | None, _trace: object) -> None:
        try:
            self.end()
        except SkfiyError as error:
            if not raised:
                raise
            raised.add_note(f"Ending the run failed too: {error}")

    def observe(
        self,
        *,
        find: str | None = None,
        within: str | None = None,
        full: bool = False,
        screenshot: bool = False,
    ) -> Screen:
        options = {"find": find, "within": within, "full": full, "screenshot": screenshot}
        return Screen.of(self._call("observe", ObserveResult, **options))

    def inspect(
        self,
        what: Literal["console", "requests", "tabs"] = "requests",
        *,
        request: str | None = None,
    ) -> InspectResult:
        return self._call("inspect", InspectResult, what=what, request=request)

    def click(self, target: Target | None = None, **options: Unpack[ActOptions]) -> Step:
        return self._act("click", target, options)

    def double_click(self, target: Target | None = None, **options: Unpack[ActOptions]) -> Step:
        return self._act("double-click", target, options)

    def right_click(self, target: Target | None = None, **options: Unpack[ActOptions]) -> Step:
        return self._act("right-click", target, options)

    def hover(self, target: Target | None = None, **options: Unpack[ActOptions]) -> Step:
        return self._act("hover", target, options)

    def fill(
        self,
        target: Target | None = None,
        text: str | None = None,
        *,
        secret: str | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        """Replaces a field's text. `secret` is a secret's name, such as "password"."""
        return self._act("fill", target, options, text=text, secret=secret)

    def type(
        self,
        text: str | None = None,
        *,
        target: Target | None = None,
        secret: str | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        """Presses a key for each character, in the target or wherever the focus is."""
        return self._act("type", target, options, text=text, secret=secret)

    def select(
        self,
        target: Target | None = None,
        text: str | None = None,
        *,
        secret: str | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        return self._act("select", target, options, text=text, secret=secret)

    def press(
        self, key: str, *, target: Target | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        """Presses a key, such as "Enter", or a shortcut, such as "mod+s"."""
        return self._act("press", target, options, key=key)

    def scroll(
        self,
        target: Target | None = None,
        *,
        by: Pixel | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        return self._act("scroll", target, options, by=by and pair(by))

    def drag(self, target: Target, to: Target, **options: Unpack[ActOptions]) -> Step:
        return self._act("drag", target, options, **aim(to, prefix="to_"))

    def upload(
        self,
        files: File | Sequence[File],
        *,
        target: Target | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        """Without a target, answers the file chooser that a step opened."""
        paths = [files] if isinstance(files, str | os.PathLike) else files
        return self._act("upload", target, options, file=paths)

    def accept(
        self, text: str | None = None, *, secret: str | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        return self._act("accept", None, options, text=text, secret=secret)

    def dismiss(self, **options: Unpack[ActOptions]) -> Step:
        return self._act("dismiss", None, options)

    def navigate(
        self, url: str, *, secret: str | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        """`secret` names those to put in place of each `[NAME]`, as in "token,username"."""
        return self._act("navigate", None, options, url=url, secret=secret)

    def back(self, **options: Unpack[ActOptions]) -> Step:
        return self._act("back", None, options)

    def reload(self, **options: Unpack[ActOptions]) -> Step:
        return self._act("reload", None, options)

    def switch_tab(self, tab: str, **options: Unpack[ActOptions]) -> Step:
        return self._act("switch", None, options, tab=tab)

    def close_tab(self, tab: str | None = None, **options: Unpack[ActOptions]) -> Step:
        return self._act("close", None, options, tab=tab)

    def run(
        self, command: str, *, secret: str | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        """In a terminal, runs a command line. The step's `terminal` has its output."""
        return self._act(
            "run", None, {"timeout": COMMAND_SECONDS, **options}, text=command, secret=secret
        )

    def check(self, target: Target | None = None, **options: Unpack[CheckOptions]) -> Step:
        """Sends no input, and waits for the conditions in `expect`."""
        return self._step("check", {**options, **_aimed(target, options)})

    def verdict(
        self, goal: str, outcome: Outcome, summary: str = "", *, set_aside: Slips = ()
    ) -> GoalResult:
        """A pass without evidence raises `Refused`. `set_aside` names your own slips."""
        slips = set_aside if isinstance(set_aside, Sequence) else [set_aside]
        numbers = [each.step if isinstance(each, Step) else each for each in slips]
        return self._call(
            "verdict", GoalResult, goal=goal, outcome=outcome, summary=summary, set_aside=numbers
        )

    def note(self, kind: FindingKind, summary: str, *, goal: str | None = None) -> Finding:
        return self._call("note", Finding, kind=kind, summary=summary, goal=goal)

    def end(self) -> Finished:
        """Closes the app and writes the reports. Once it has worked, it gives the same again."""
        if not self._finished:
            self._finished = self._call("end", Finished)
            self._bridge.close()
        return self._finished

    def _act(
        self, action: Action, target: Target | None, options: ActOptions, **operands: object
    ) -> Step:
        return self._step("act", {**options, **_aimed(target, options), **operands}, action)

    def _step(self, operation: str, options: Mapping[str, Any], action: str | None = None) -> Step:
        arguments = as_arguments({**options, "run": self.id, "action": action})
        result = self._bridge.call(operation, arguments)
        step = msgspec.json.decode(result.json, type=Step)
        if step.status is not Status.OBSERVED:
            raise StepFailed(step, f"{result.text}\nStep {step.step} of the run {self.directory}")
        return step

    def _call(self, operation: str, answer: builtins.type[T], **options: object) -> T:
        result = self._bridge.call(operation, as_arguments({**options, "run": self.id}))
        return msgspec.json.decode(result.json, type=answer)


def _aimed(target: Target | None, options: CheckOptions) -> dict[str, str]:
    if target is not None and options.get("ref"):
        raise BadInput("usage", "A target and ref contradict each other.", "Give only one.")
    return aim(target)
