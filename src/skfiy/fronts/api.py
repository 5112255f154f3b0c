"""A run, as Python sees it. Each method is one operation of the daemon."""

import asyncio
import builtins
import os
import re
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack

import msgspec
from msgspec.structs import asdict

from skfiy.host.connection import CallResult, DaemonConnection
from skfiy.model.actions import Action, FileAction, OrganizeRule
from skfiy.model.answers import BeginResult, Finished, GoalResult, InspectResult, ObserveResult
from skfiy.model.commands import GateClaim, Outcome, Owner, SurfaceName, Via
from skfiy.model.elements import Element, Observation
from skfiy.model.errors import BadInput, ErrorInfo, Fault, NoCredentials, Refused, SkfiyError
from skfiy.model.file_plans import FilePlan, escape_path
from skfiy.model.steps import Finding, FindingKind, Status, Step
from skfiy.surfaces.files.commands import DryRun, FileList, FilesChanged
from skfiy.surfaces.terminal.commands import COMMAND_SECONDS

__all__ = [
    "BadInput",
    "Element",
    "Fault",
    "Files",
    "Finished",
    "NoCredentials",
    "Refused",
    "Run",
    "Screen",
    "SkfiyError",
    "Status",
    "Step",
    "StepFailed",
    "begin",
]

_ERRORS = {error.exit_code: error for error in (BadInput, Refused, Fault, NoCredentials)}
# A new link reads the umask by setting it, which two threads must not do at once.
_LINKING = threading.Lock()


class _Failure(msgspec.Struct):
    error: ErrorInfo | None = None


class BlockingLink:
    """A link, and the thread that serves it."""

    def __init__(self) -> None:
        with _LINKING:
            self._link = DaemonConnection("python")
        self._pid, self._loop = os.getpid(), asyncio.new_event_loop()
        self._closing = asyncio.Event()
        # Reentrant, as the garbage collector may call `close` at any moment.
        self._lock, self._is_closed = threading.RLock(), False
        self._thread = threading.Thread(target=self._serve, name="skfiy", daemon=True)
        self._thread.start()

    def call(self, operation: str, arguments: Mapping[str, Any]) -> CallResult:
        """Raises the daemon's errors. An interruption, such as Ctrl-C, cancels the step."""
        if os.getpid() != self._pid:
            message = "The run belongs to the process that began it, not to its forks."
            raise BadInput("usage", message, "Begin a run in this process.")
        with self._lock:
            if self._is_closed:
                raise BadInput("run_ended", "The run has ended.", "Begin another.")
            calling = self._link.call(operation, arguments)
            future = asyncio.run_coroutine_threadsafe(calling, self._loop)
        try:
            result = future.result()
        finally:
            future.cancel()
        if error := msgspec.json.decode(result.json, type=_Failure).error:
            raise _ERRORS[result.exit_code](error.code, error.message, error.fix)
        return result

    def close(self) -> None:
        """Does not wait. The daemon ends what is still open."""
        with self._lock:
            if not self._is_closed and os.getpid() == self._pid:
                self._is_closed = True
                self._loop.call_soon_threadsafe(self._closing.set)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            runner.run(self._link.close())


Strings = str | Sequence[str]
File = str | os.PathLike[str]
Pixel = tuple[float, float]
Target = str | Element | Pixel
"""A name, an element of an earlier answer, or a pixel of the latest screenshot."""


class BeginOptions(TypedDict, total=False):
    surface: SurfaceName
    via: Via
    owner: Owner
    launch: str
    launch_env: Strings
    credentials_env: str
    credentials_file: File
    private_desktop: bool
    allow_foreground: bool
    headed: bool
    viewport: str
    device: str
    profile: str
    insecure: bool
    allow_origin: Strings
    attended: bool
    strict: bool
    budget: int


class CheckOptions(TypedDict, total=False):
    ref: str
    role: str
    row: str
    within: str
    target_name: str
    expect: Strings
    timeout: float
    goal: str


class ActOptions(CheckOptions, total=False):
    gate: GateClaim
    approval: str
    wait_approval: float
    foreground: bool


def as_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    return {_camel(name): value for name, value in options.items() if value is not None}


def aim(target: Target | None, prefix: str = "") -> dict[str, str]:
    match target:
        case None:
            return {}
        case str():
            return {f"{prefix}name": target}
        case Element(ref=str(ref)):
            return {f"{prefix}ref": ref}
        case (_, _):
            return {f"{prefix}at": pair(target)}
    fix = "Give a name, an element that has a ref, or a pixel (x, y)."
    raise BadInput("usage", f"This {type(target).__name__} is no target.", fix)


def pair(numbers: Pixel) -> str:
    return ",".join(map(str, numbers))


def listed(strings: Strings) -> Sequence[str]:
    return [strings] if isinstance(strings, str) else strings


def _camel(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)


class Screen(Observation, kw_only=True):
    """A look at the app, and what was found amiss in it."""

    findings: list[Finding]

    @classmethod
    def of(cls, answer: BeginResult | ObserveResult) -> "Screen":
        return cls(**asdict(answer.observation), findings=answer.findings)


class StepFailed(SkfiyError):
    """A step was not OBSERVED. Its text is the step's whole answer, and `step` has it as data."""

    __module__ = "skfiy"  # A traceback then gives the name by which it is caught.
    exit_code = 1

    def __init__(self, step: Step, message: str) -> None:
        super().__init__("step_failed", message, step.fix)
        self.step, self.args = step, (step, message)

    def __str__(self) -> str:
        return self.message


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
    bridge = BlockingLink()
    try:
        return Run(
            bridge, msgspec.json.decode(bridge.call("begin", arguments).json, type=BeginResult)
        )
    except BaseException:
        bridge.close()
        raise


class Run:
    """An open app, from `begin`. A step that is not OBSERVED raises `StepFailed`."""

    def __init__(self, bridge: BlockingLink, begun: BeginResult) -> None:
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


class ChangeOptions(TypedDict, total=False):
    via: Literal["finder"]
    allow_foreground: bool
    dry_run: bool
    gate: GateClaim
    approval: str
    wait_approval: float
    timeout: float


class Files:
    """A change gives its plan, with each move's state. If it is not OBSERVED, `StepFailed`.

    A `str` is a path as skfiy spells it in its answers; a `Path` is taken as it is.
    """

    def __init__(self, root: File) -> None:
        self._root = os.path.join(escape_path(os.getcwd()), os.path.expanduser(_spelled(root)))

    def __repr__(self) -> str:
        return f"skfiy.Files({self._root!r})"

    def list(
        self, path: File = ".", *, depth: int = 1, hidden: bool = False, limit: int = 200
    ) -> FileList:
        options = {"path": _spelled(path), "depth": depth, "hidden": hidden, "limit": limit}
        return msgspec.json.decode(self._call("files list", options).json, type=FileList)

    def mkdir(self, *paths: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("mkdir", paths, options)

    def move(self, *paths: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("move", paths, {**options, "to": _spelled(to)})

    def rename(self, path: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("rename", (path,), {**options, "to": _spelled(to)})

    def copy(self, *paths: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("copy", paths, {**options, "to": _spelled(to)})

    def trash(self, *paths: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("trash", paths, options)

    def organize(
        self, *folders: File, by: OrganizeRule = "type", **options: Unpack[ChangeOptions]
    ) -> FilePlan:
        return self._change("organize", folders, {**options, "by": by})

    def undo(self, id: str | None = None, **options: Unpack[ChangeOptions]) -> FilePlan:
        """Without an id, the latest change in the root that has not been undone."""
        return self._change("undo", (), {**options, "id": id})

    def _change(
        self, action: FileAction, paths: tuple[File, ...], options: Mapping[str, Any]
    ) -> FilePlan:
        result = self._call(
            "files", {**options, "action": action, "paths": [*map(_spelled, paths)]}
        )
        if options.get("dry_run"):
            return msgspec.json.decode(result.json, type=DryRun).plan
        step = msgspec.json.decode(result.json, type=FilesChanged)
        if step.status is not Status.OBSERVED or not step.plan:
            raise StepFailed(step, result.text)
        return step.plan

    def _call(self, operation: str, options: Mapping[str, Any]) -> CallResult:
        with closing(BlockingLink()) as bridge:
            return bridge.call(operation, as_arguments({**options, "root": self._root}))


def _spelled(path: File) -> str:
    return path if isinstance(path, str) else escape_path(path)
