"""The checks of `skfiy mac check` that use the desktop backend, on a sample window of its own."""

import sys
from dataclasses import dataclass

from skfiy.health.macos.assumptions import SAMPLE_TITLE, Lab, eventually, expect
from skfiy.host.desktop.lock import DisplayBusy, DisplayLock
from skfiy.host.processes import ManagedProgram
from skfiy.model.elements import Point
from skfiy.model.errors import Refused
from skfiy.surfaces.native.backend import (
    AccessibilityNode,
    Backend,
    InputEvent,
    MouseClick,
    MouseMove,
    TypeText,
    Window,
    centre,
    contains,
)
from skfiy.surfaces.native.pixels import capture_windows
from skfiy.surfaces.native.session import covering_windows
from skfiy.surfaces.native.worker import start_backend

TEXT = "Grüße 世界 :#@"
MAX_NODES = 200


@dataclass(frozen=True)
class SampleWindow:
    """The sample app, which prints what really happens in it, and a backend to operate it."""

    backend: Backend
    program: ManagedProgram
    window: Window

    @classmethod
    async def open(cls, lab: Lab) -> "SampleWindow":
        argv, env = [sys.executable, "-P", "-m", "skfiy.health.macos.sample_app"], lab.caller.env
        # A new window would disturb a run that has the desktop.
        lock = DisplayLock(env, "mac-check", lab.cleanup.directory)
        lab.cleanup.add("the desktop's lock", lock.release)
        try:
            lock.take()
        except DisplayBusy:
            raise Refused("desktop_busy", "A run has the desktop.", "End it first.") from None
        program = ManagedProgram(
            "the app", argv, env=env, directory=lab.caller.directory, cleanup=lab.cleanup, grace=0
        )
        backend = start_backend(env, lab.cleanup)

        async def find() -> Window | None:
            expect(program.track() or not program.exited.done(), "the app runs", program.output())
            own = (window for window in await backend.windows() if window.pid in program.pids())
            return next((window for window in own if window.title == SAMPLE_TITLE), None)

        return cls(backend, program, await eventually(find, "the window is listed by its title"))

    async def node(self, name: str) -> AccessibilityNode:
        async def find() -> AccessibilityNode | None:
            tree = await self.backend.tree(self.window.pid, MAX_NODES, False)
            return next((node for node in tree.nodes if node.name == name and node.box), None)

        return await eventually(find, f"the tree has the element {name}")

    async def centre_of(self, name: str) -> Point:
        box = (await self.node(name)).box
        assert box
        return centre(box)

    async def expect_saved(self, text: str) -> None:
        async def has_saved() -> bool:
            return "\n" in self.program.output().partition("saved")[2]

        await eventually(has_saved, "the app gets the press")
        expect(f"saved {text}\n" in self.program.output(), "it has the text", self.program.output())

    async def press_save(self) -> None:
        await self.backend.perform(self.window.pid, (await self.node("Save")).key, "press", "")


async def check_windows(lab: Lab) -> str:
    sample = await SampleWindow.open(lab)
    backend, pid = sample.backend, sample.window.pid
    expect(pid in [app.pid for app in await backend.apps()], "the app is listed")
    screen = (await backend.desktop_state()).screen
    expect(contains(screen, centre(sample.window.box)), "the window is on the screen", screen)
    return f"The displays span {screen.width:g} by {screen.height:g} points."


async def check_status_panel(lab: Lab) -> None:
    sample = await SampleWindow.open(lab)
    kinds = [each.kind for each in await sample.backend.windows() if each.pid == sample.window.pid]
    expect(kinds == ["window", "window"], "the app has two windows", kinds)


async def check_tree(lab: Lab) -> None:
    sample = await SampleWindow.open(lab)
    wanted = {"Note": "editable", "Fixed": "readonly", "Alerts": "checked", "Save": "default"}
    found = {name: sorted((await sample.node(name)).states) for name in wanted}
    expect(all(wanted[name] in found[name] for name in wanted), f"the states are {wanted}", found)
    expect(contains(sample.window.box, await sample.centre_of("Save")), "boxes lie in the window")


async def check_actions(lab: Lab) -> None:
    sample = await SampleWindow.open(lab)
    backend, pid = sample.backend, sample.window.pid
    field, before = await sample.node("Note"), (await backend.desktop_state()).front
    await backend.perform(pid, field.key, "set", TEXT)
    expect(await backend.wait_for_change(pid, 5), "the app reports the change")
    await sample.press_save()
    await sample.expect_saved(TEXT)
    front = (await backend.desktop_state()).front
    expect((front and front.pid) == (before and before.pid), "the focus stays where it was")


async def check_posted_keys(lab: Lab) -> None:
    sample = await SampleWindow.open(lab)
    backend, keys = sample.backend, list[InputEvent]([TypeText(TEXT)])
    await backend.perform(sample.window.pid, (await sample.node("Note")).key, "focus", "")
    expect(await backend.can_post(sample.window, keys), "the focused field is known to take keys")
    await backend.post(sample.window, keys)
    await sample.press_save()
    await sample.expect_saved(TEXT)


async def check_capture(lab: Lab) -> None:
    sample = await SampleWindow.open(lab)
    await _expect_picture(sample, sample.backend)


async def check_second_capture(lab: Lab) -> None:
    sample = await SampleWindow.open(lab)
    second = start_backend(lab.caller.env, lab.cleanup)
    for backend in (sample.backend, second, sample.backend):
        await _expect_picture(sample, backend)


async def check_real_input(lab: Lab) -> None:
    sample = await SampleWindow.open(lab)
    backend, window = sample.backend, sample.window
    before = await backend.desktop_state()

    async def is_in_front() -> bool:
        front = (await backend.desktop_state()).front
        return front is not None and front.pid == window.pid

    async def send_to(name: str, *keys: InputEvent) -> None:
        point = await sample.centre_of(name)
        await eventually(is_in_front, "the app is in front")
        expect(not covering_windows(await backend.windows(), window, point), "nothing covers it")
        await backend.send(window, [MouseClick(point), *keys])

    try:
        await backend.activate(window)
        await send_to("Note", TypeText(TEXT))
        await send_to("Save")
        await sample.expect_saved(TEXT)
        count = (await backend.desktop_state()).user_input_count
        expect(count == before.user_input_count, "none of that input counts as yours")
    finally:
        await backend.send(None, [MouseMove(before.pointer)])
        if before.front:
            await backend.activate(before.front)


async def _expect_picture(sample: SampleWindow, backend: Backend) -> None:
    """Compares a capture with the tree: the sample's field is green, and its surroundings not."""
    box = (await sample.node("Fixed")).box
    assert box
    [capture] = (await capture_windows(backend, [sample.window])).values()
    for margin, is_field in ((-4, True), (6, False)):
        left, top, right, bottom = capture.corners_of(box, margin)
        for corner in ((left, top), (right, bottom)):
            red, green, blue = capture.image.crop((*corner, corner[0] + 1, corner[1] + 1)).tobytes()
            is_green = green > max(red, blue) + 60
            expect(is_green == is_field, "the field is where its box says", (red, green, blue))
