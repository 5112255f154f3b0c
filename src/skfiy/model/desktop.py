"""The commands that read a desktop without a run, their answers, and a desktop's readiness."""

from typing import Annotated

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import Box, quote
from skfiy.model.policies import Decision


class ListApps(Command, kw_only=True):
    run: Annotated[ShortText | None, about("Look at this run's desktop")] = None


class ReadScreen(ListApps, kw_only=True):
    app: Annotated[ShortText | None, about("A name, id or process id; default the screen")] = None


class TakeScreenshot(ReadScreen, kw_only=True):
    out: Annotated[ShortText | None, about("A new PNG file; default one in this directory")] = None


class ShowPermissions(Command, kw_only=True):
    open: Annotated[bool, about("macOS: ask for a missing grant, and open its settings")] = False


class Blocker(Data):
    """A reason why the desktop cannot be used, such as a locked screen."""

    code: str
    message: str
    fix: str
    stops: bool = True
    """False if a run can still work, with fewer features."""


class Permissions(Data):
    ready: bool
    blockers: list[Blocker]
    holder: str | None = None
    """On macOS, the app whose grants skfiy uses."""
    advice: str = ""

    @property
    def exit_code(self) -> int:
        return 0 if self.ready else 1

    def __str__(self) -> str:
        lines = [f"desktop {'ready' if self.ready else 'not ready'}"]
        for blocker in self.blockers:
            lines += [f"{blocker.code}: {blocker.message}", f"  {blocker.fix}"]
        if self.holder:
            lines.append(f"macOS gives the grants to {self.holder}")
        return "\n".join([*lines, f"  {self.advice}"] if self.advice else lines)


class ListedWindow(Data):
    title: str | None
    """None if the policy denies the window's app."""
    kind: str
    box: Box


class ListedApp(Data):
    name: str
    id: str
    pid: int
    decision: Decision
    front: bool
    windows: list[ListedWindow]


class AppList(Data):
    apps: list[ListedApp]

    def __str__(self) -> str:
        lines = []
        for app in self.apps:
            marks = f"[pid={app.pid}] [policy={app.decision}]"
            if app.front:
                marks += " [front]"
            lines.append(f"app {quote(app.name)} id={quote(app.id)} {marks}")
            for window in app.windows:
                title = "" if window.title is None else f" {quote(window.title)}"
                lines.append(f"  {window.kind}{title} {_format_box(window.box)}")
        return "\n".join(lines) or "no app has a window"


class ScreenshotResult(Data):
    path: str
    box: Box
    """The area that the screenshot shows, in screen coordinates."""
    scale: float
    """Screenshot pixels per screen unit."""
    covered: list[str]
    """The apps that are painted over, because the policy denies them."""

    def __str__(self) -> str:
        return "\n".join([f"{self.path} {_format_box(self.box)}", *_covered_note(self.covered)])


class OcrWord(Data):
    text: str
    box: Box


class OcrLine(Data):
    text: str
    box: Box
    words: list[OcrWord]


class ScreenText(Data):
    lines: list[OcrLine]
    """The lines of text, with boxes in screen coordinates."""
    covered: list[str]

    def __str__(self) -> str:
        lines = [f"{quote(line.text, 2000)} {_format_box(line.box)}" for line in self.lines]
        return "\n".join([*(lines or ["no text was found"]), *_covered_note(self.covered)])


def _format_box(box: Box) -> str:
    return f"at {box.x:g},{box.y:g} size {box.width:g}x{box.height:g}"


def _covered_note(apps: list[str]) -> list[str]:
    return [f"(painted over by the policy: {', '.join(map(quote, apps))})"] if apps else []
