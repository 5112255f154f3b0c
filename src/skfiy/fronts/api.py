"""The Python API. Import these names from `skfiy` itself.

Each method calls one operation in the daemon, and blocks until it answers.
"""

import asyncio
import builtins
import os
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
from skfiy.model.commands import GateClaim, InspectTopic, Outcome, Owner, SurfaceName, Via
from skfiy.model.data import camel_case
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

_ERRORS_BY_EXIT_CODE = {
    error.exit_code: error for error in (BadInput, Refused, Fault, NoCredentials)
}
# A new connection reads the umask by setting it, which two threads must not do at once.
_CONNECT_LOCK = threading.Lock()
# With this, pytest ends a traceback at the line of the test.
__tracebackhide__ = True

T = TypeVar("T")
Strings = str | Sequence[str]
File = str | os.PathLike[str]
Pixel = tuple[float, float]
Target = str | Element | Pixel
"""A name, an element of an earlier answer, or a pixel of the latest screenshot."""
StepRefs = Step | int | Sequence[Step | int]


class BeginOptions(TypedDict, total=False):
    """The flags of `skfiy begin`, as keyword arguments."""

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
    storage_state: File
    header: Strings
    proxy: str
    locale: str
    timezone: str
    geolocation: str
    color_scheme: Literal["light", "dark"]
    grant: Strings
    ignore_request: Strings
    attended: bool
    strict: bool
    budget: int
    timeout: float


class CheckOptions(TypedDict, total=False):
    """The keyword arguments that every step takes."""

    ref: str
    test_id: str
    selector: str
    nth: int
    role: str
    row: str
    within: str
    target_name: str
    expect: Strings
    timeout: float
    goal: str
    gate: GateClaim
    approval: str
    allow: Strings
    """Statuses besides OBSERVED with which the step returns, and does not raise."""


class ActOptions(CheckOptions, total=False):
    """The keyword arguments that every action takes."""

    wait_approval: float
    foreground: bool


class PointerOptions(ActOptions, total=False):
    """The keyword arguments of the pointer's actions. `hold` is in milliseconds."""

    modifier: Strings
    hold: int


class DragOptions(PointerOptions, total=False):
    """The keyword arguments of a drag, with the ways to its destination besides `to`."""

    to_test_id: str
    to_selector: str
    to_row: str
    to_nth: int


class ActionArguments(DragOptions, total=False):
    """The keyword arguments of `Run.act`: the options of every action, and the operands."""

    text: str | None
    secret: str | None
    key: str
    scale: float
    to_ref: str
    to_name: str
    to_at: str
    file: File | Sequence[File]
    to: File
    by: str | None
    url: str
    tab: str | None
    viewport: str


class EvalOptions(TypedDict, total=False):
    """The keyword arguments of `Run.eval`."""

    ref: str
    equals: str
    write: bool
    gate: GateClaim
    approval: str
    timeout: float
    goal: str


class MockOptions(TypedDict, total=False):
    """The keyword arguments of `Run.mock`. The delay is in milliseconds."""

    method: str
    status: int
    body: str
    file: File
    delay: int
    abort: bool
    clear: bool


class ChangeOptions(TypedDict, total=False):
    """The keyword arguments that every change to files takes."""

    via: Literal["finder"]
    allow_foreground: bool
    dry_run: bool
    gate: GateClaim
    approval: str
    wait_approval: float
    timeout: float


class Screen(Observation, kw_only=True):
    """An observation of the app, with the problems that were found in it."""

    findings: list[Finding]

    @classmethod
    def of(cls, answer: BeginResult | ObserveResult) -> "Screen":
        return cls(**asdict(answer.observation), findings=answer.findings)


class StepFailed(SkfiyError):
    """A step was not OBSERVED. The message is the step's answer, and `step` has it as data."""

    __module__ = "skfiy"  # Tracebacks then show its public name.
    exit_code = 1

    def __init__(self, step: Step, message: str) -> None:
        super().__init__("step_failed", message, step.fix)
        self.step, self.args = step, (step, message)

    def __str__(self) -> str:
        return self.message


def begin(
    target: File | None = None,
    *,
    goals: Mapping[str, str] | None = None,
    done_when: Mapping[str, Strings] | None = None,
    **options: Unpack[BeginOptions],
) -> "Run":
    """Opens a URL, a file or an app, and returns the run.

    `goals` maps each goal's id to its title, and `done_when` to the conditions for its pass.
    """
    arguments = _json_arguments(options) | {
        "target": target,
        "goal": [f"{id}={title}" for id, title in (goals or {}).items()],
        "doneWhen": [
            f"{id}:{each}"
            for id, conditions in (done_when or {}).items()
            for each in _as_list(conditions)
        ],
    }
    daemon = SyncClient()
    try:
        result = daemon.call("begin", arguments)
        return Run(daemon, msgspec.json.decode(result.json, type=BeginResult))
    except BaseException:
        daemon.close()
        raise


class Run:
    """An app that `begin` has opened. A step that is not OBSERVED raises `StepFailed`."""

    def __init__(self, daemon: "SyncClient", begun: BeginResult) -> None:
        self.id, self.directory = begun.run_id, Path(begun.run_dir)
        self.first_screen = Screen.of(begun)
        self._daemon = daemon
        self._finished: Finished | None = None
        weakref.finalize(self, daemon.close)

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
        links: bool = False,
        screenshot: bool = False,
        full_page: bool = False,
    ) -> Screen:
        options = {"find": find, "within": within, "full": full, "screenshot": screenshot}
        return Screen.of(
            self._call("observe", ObserveResult, links=links, **options, full_page=full_page)
        )

    def inspect(
        self,
        what: InspectTopic = "requests",
        *,
        request: str | None = None,
    ) -> InspectResult:
        return self._call("inspect", InspectResult, what=what, request=request)

    def act(
        self, action: Action, target: Target | None = None, **options: Unpack[ActionArguments]
    ) -> Step:
        """Takes any action of `skfiy act` by name. Its flags are the keyword arguments."""
        return self._step("act", {**options, **_step_target(target, options), "action": action})

    def click(self, target: Target | None = None, **options: Unpack[PointerOptions]) -> Step:
        return self.act("click", target, **options)

    def double_click(self, target: Target | None = None, **options: Unpack[PointerOptions]) -> Step:
        return self.act("double-click", target, **options)

    def right_click(self, target: Target | None = None, **options: Unpack[PointerOptions]) -> Step:
        return self.act("right-click", target, **options)

    def hover(self, target: Target | None = None, **options: Unpack[PointerOptions]) -> Step:
        return self.act("hover", target, **options)

    def tick(self, target: Target | None = None, **options: Unpack[PointerOptions]) -> Step:
        """Ticks a checkbox, a switch or a radio button. Sends nothing if it is ticked already."""
        return self.act("tick", target, **options)

    def untick(self, target: Target | None = None, **options: Unpack[PointerOptions]) -> Step:
        return self.act("untick", target, **options)

    def fill(
        self,
        target: Target | None = None,
        text: str | None = None,
        *,
        secret: str | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        """Replaces a field's text. `secret` is a secret's name, such as "password"."""
        return self.act("fill", target, text=text, secret=secret, **options)

    def type(
        self,
        text: str | None = None,
        *,
        target: Target | None = None,
        secret: str | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        """Presses a key for each character, in the target or wherever the focus is."""
        return self.act("type", target, text=text, secret=secret, **options)

    def select(
        self,
        target: Target | None = None,
        text: str | None = None,
        *,
        secret: str | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        return self.act("select", target, text=text, secret=secret, **options)

    def press(
        self, key: str, *, target: Target | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        """Presses a key, such as "Enter", or a shortcut, such as "mod+s"."""
        return self.act("press", target, key=key, **options)

    def scroll(
        self,
        target: Target | None = None,
        *,
        by: Pixel | None = None,
        **options: Unpack[PointerOptions],
    ) -> Step:
        return self.act("scroll", target, by=_format_pair(by) if by else None, **options)

    def drag(
        self, target: Target | None = None, to: Target | None = None, **options: Unpack[DragOptions]
    ) -> Step:
        return self.act("drag", target, **_target_arguments(to, prefix="to_"), **options)

    def pinch(
        self, scale: float, *, target: Target | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        """Zooms in with two fingers, or out if `scale` is below 1. The run needs a `device`."""
        return self.act("pinch", target, scale=scale, **options)

    def upload(
        self,
        files: File | Sequence[File],
        *,
        target: Target | None = None,
        **options: Unpack[ActOptions],
    ) -> Step:
        """Gives files to a file input, or without a target to the open file chooser."""
        return self.act("upload", target, file=files, **options)

    def accept(
        self, text: str | None = None, *, secret: str | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        return self.act("accept", text=text, secret=secret, **options)

    def dismiss(self, **options: Unpack[ActOptions]) -> Step:
        return self.act("dismiss", **options)

    def navigate(
        self, url: str, *, secret: str | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        """Opens a URL. `secret` lists the secrets that replace `[NAME]` in it, with commas."""
        return self.act("navigate", url=url, secret=secret, **options)

    def back(self, **options: Unpack[ActOptions]) -> Step:
        return self.act("back", **options)

    def reload(self, **options: Unpack[ActOptions]) -> Step:
        return self.act("reload", **options)

    def switch_tab(self, tab: str, **options: Unpack[ActOptions]) -> Step:
        return self.act("switch", tab=tab, **options)

    def close_tab(self, tab: str | None = None, **options: Unpack[ActOptions]) -> Step:
        return self.act("close", tab=tab, **options)

    def resize(self, viewport: str, **options: Unpack[ActOptions]) -> Step:
        """Changes the size of every tab, such as to "390x844"."""
        return self.act("resize", viewport=viewport, **options)

    def save_state(self, to: File, **options: Unpack[ActOptions]) -> Step:
        """Writes the cookies and site storage to a file that `storage_state` can name."""
        return self.act("save-state", to=to, **options)

    def run(
        self, command: str, *, secret: str | None = None, **options: Unpack[ActOptions]
    ) -> Step:
        """In a terminal, runs a command line. The step's `terminal` has its output."""
        options.setdefault("timeout", COMMAND_SECONDS)
        return self.act("run", text=command, secret=secret, **options)

    def check(self, target: Target | None = None, **options: Unpack[CheckOptions]) -> Step:
        """Sends no input, and waits for the conditions in `expect`."""
        return self._step("check", {**options, **_step_target(target, options)})

    def eval(self, script: str, **options: Unpack[EvalOptions]) -> Any:
        """Returns a script's value, redacted. It may change the page only with `write`."""
        return self._ran("eval", {**options, "script": script}).get("value")

    def mock(self, url: str | None = None, **options: Unpack[MockOptions]) -> None:
        """Answers the requests whose address contains `url`, in place of the server."""
        self._ran("mock", {**options, "url": url})

    def verdict(
        self, goal: str, outcome: Outcome, summary: str = "", *, set_aside: StepRefs = ()
    ) -> GoalResult:
        """Records a goal's outcome. A pass without evidence raises `Refused`.

        `set_aside` lists failed steps that were your own mistakes, and not the app's.
        """
        steps = set_aside if isinstance(set_aside, Sequence) else [set_aside]
        numbers = [each.step if isinstance(each, Step) else each for each in steps]
        return self._call(
            "verdict", GoalResult, goal=goal, outcome=outcome, summary=summary, set_aside=numbers
        )

    def note(self, kind: FindingKind, summary: str, *, goal: str | None = None) -> Finding:
        return self._call("note", Finding, kind=kind, summary=summary, goal=goal)

    def end(self) -> Finished:
        """Closes the app and writes the reports. A second call returns the same result."""
        if not self._finished:
            self._finished = self._call("end", Finished)
            self._daemon.close()
        return self._finished

    def _ran(self, operation: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """Runs a script or sets a mock, whose answer has a status only if it failed."""
        result = self._daemon.call(operation, _json_arguments({**options, "run": self.id}))
        answer = msgspec.json.decode(result.json, type=dict[str, Any])
        if "status" in answer:
            step = msgspec.json.decode(result.json, type=Step)
            raise StepFailed(step, f"{result.text}\nStep {step.step} of the run {self.directory}")
        return answer

    def _step(self, operation: str, options: Mapping[str, Any]) -> Step:
        arguments = {**options, "run": self.id}
        allowed = _as_list(arguments.pop("allow", ()))
        if unknown := set(allowed) - set(Status):
            raise BadInput("usage", f"{min(unknown)!r} is not a status.", "Write UNSETTLED.")
        result = self._daemon.call(operation, _json_arguments(arguments))
        step = msgspec.json.decode(result.json, type=Step)
        if step.status not in (Status.OBSERVED, *allowed):
            raise StepFailed(step, f"{result.text}\nStep {step.step} of the run {self.directory}")
        return step

    def _call(self, operation: str, answer: builtins.type[T], **options: object) -> T:
        result = self._daemon.call(operation, _json_arguments({**options, "run": self.id}))
        return msgspec.json.decode(result.json, type=answer)


class Files:
    """Lists and changes the files inside one root folder. Each change is a run of its own.

    A change returns its plan, with each move's state, or raises `StepFailed`. A `str` is read as
    an escaped path, as in skfiy's answers. A `Path` is taken literally.
    """

    def __init__(self, root: File) -> None:
        self._root = os.path.join(escape_path(os.getcwd()), os.path.expanduser(_escaped_path(root)))

    def __repr__(self) -> str:
        return f"skfiy.Files({self._root!r})"

    def list(
        self, path: File = ".", *, depth: int = 1, hidden: bool = False, limit: int = 200
    ) -> FileList:
        options = {"path": _escaped_path(path), "depth": depth, "hidden": hidden, "limit": limit}
        return msgspec.json.decode(self._call("files list", options).json, type=FileList)

    def mkdir(self, *paths: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("mkdir", paths, options)

    def move(self, *paths: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("move", paths, {**options, "to": _escaped_path(to)})

    def rename(self, path: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("rename", (path,), {**options, "to": _escaped_path(to)})

    def copy(self, *paths: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("copy", paths, {**options, "to": _escaped_path(to)})

    def trash(self, *paths: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("trash", paths, options)

    def organize(
        self, *folders: File, by: OrganizeRule = "type", **options: Unpack[ChangeOptions]
    ) -> FilePlan:
        return self._change("organize", folders, {**options, "by": by})

    def undo(self, id: str | None = None, **options: Unpack[ChangeOptions]) -> FilePlan:
        """Undoes a change: by default the latest one in the root that is not yet undone."""
        return self._change("undo", (), {**options, "id": id})

    def _change(
        self, action: FileAction, paths: tuple[File, ...], options: Mapping[str, Any]
    ) -> FilePlan:
        result = self._call(
            "files", {**options, "action": action, "paths": [*map(_escaped_path, paths)]}
        )
        if options.get("dry_run"):
            return msgspec.json.decode(result.json, type=DryRun).plan
        step = msgspec.json.decode(result.json, type=FilesChanged)
        if step.status is not Status.OBSERVED or not step.plan:
            raise StepFailed(step, result.text)
        return step.plan

    def _call(self, operation: str, options: Mapping[str, Any]) -> CallResult:
        with closing(SyncClient()) as daemon:
            return daemon.call(operation, _json_arguments({**options, "root": self._root}))


class _ErrorAnswer(msgspec.Struct):
    error: ErrorInfo | None = None


class SyncClient:
    """Makes blocking calls to the daemon from any thread, with an event loop in its own thread."""

    def __init__(self) -> None:
        with _CONNECT_LOCK:
            self._connection = DaemonConnection("python")
        self._pid, self._loop = os.getpid(), asyncio.new_event_loop()
        self._closing = asyncio.Event()
        # Reentrant, as the garbage collector may call `close` at any moment.
        self._lock, self._is_closed = threading.RLock(), False
        self._thread = threading.Thread(target=self._serve, name="skfiy", daemon=True)
        self._thread.start()

    def call(self, operation: str, arguments: Mapping[str, Any]) -> CallResult:
        """Calls an operation, and raises its error if it has one. Ctrl-C cancels the step."""
        if os.getpid() != self._pid:
            message = "The run belongs to the process that began it, not to its forks."
            raise BadInput("usage", message, "Begin a run in this process.")
        with self._lock:
            if self._is_closed:
                raise BadInput("run_ended", "The run has ended.", "Begin another.")
            coroutine = self._connection.call(operation, arguments)
            future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            result = future.result()
        finally:
            future.cancel()
        if error := msgspec.json.decode(result.json, type=_ErrorAnswer).error:
            raise _ERRORS_BY_EXIT_CODE[result.exit_code](error.code, error.message, error.fix)
        return result

    def close(self) -> None:
        """Disconnects without waiting. The daemon then ends the runs that are still open."""
        with self._lock:
            if not self._is_closed and os.getpid() == self._pid:
                self._is_closed = True
                self._loop.call_soon_threadsafe(self._closing.set)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            runner.run(self._connection.close())


def _json_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    return {camel_case(name): value for name, value in options.items() if value is not None}


def _target_arguments(target: Target | None, prefix: str = "") -> dict[str, Any]:
    """Returns the `name`, `ref` or `at` argument that identifies a target."""
    match target:
        case None:
            return {}
        case str():
            return {f"{prefix}name": target}
        case Element(ref=str(ref)):
            return {f"{prefix}ref": ref}
        case (_, _):
            return {f"{prefix}at": _format_pair(target)}
    fix = "Give a name, an element that has a ref, or a pixel (x, y)."
    raise BadInput("usage", f"This {type(target).__name__} is not a target.", fix)


def _format_pair(numbers: Pixel) -> str:
    return ",".join(map(str, numbers))


def _as_list(strings: Strings) -> Sequence[str]:
    return [strings] if isinstance(strings, str) else strings


def _step_target(target: Target | None, options: CheckOptions) -> dict[str, Any]:
    if target is not None and options.get("ref"):
        raise BadInput("usage", "A target and ref contradict each other.", "Give only one.")
    return _target_arguments(target)


def _escaped_path(path: File) -> str:
    return path if isinstance(path, str) else escape_path(path)
