"""The smokes `desktop-session`, `ghostty` and `finder`. The disk is the witness."""

import asyncio
import shutil
import sys
from collections.abc import Mapping
from importlib.util import find_spec

from skfiy.health.commands import RunSmoke
from skfiy.health.smoke_harness import Json, Rig, product
from skfiy.host.desktop.preflight import require_ready
from skfiy.model.activity import STOPPED
from skfiy.model.elements import Point
from skfiy.model.errors import Fault
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import MouseClick, MouseDrag, PressKey, Window
from skfiy.surfaces.native.desktop import ACCESSIBILITY_ENV
from skfiy.surfaces.native.geometry import centre
from skfiy.surfaces.native.snapshot import is_main_window
from skfiy.surfaces.native.worker import start_backend

IS_MAC = sys.platform == "darwin"


async def session(rig: Rig, _options: RunSmoke) -> None:
    await rig.need_desktop()
    apps = (await rig.skfiy("apps"))["apps"]
    rig.evidence["activeApp"] = front = next((app["name"] for app in apps if app["front"]), None)
    rig.expect(apps, "the display is awake, unlocked and not black, and apps have windows on it")
    rig.expect(front, "one of them is active")


async def ghostty(rig: Rig, options: RunSmoke) -> None:
    await rig.need_desktop()
    app = "ghostty" if IS_MAC or shutil.which("ghostty", path=rig.env.get("PATH")) else "xterm"
    rig.stand_ins += [app] * (app != "ghostty")
    # So that the denied command would do no harm if the guard failed.
    await rig.skfiy("policy", "set", "deny", "--command", "touch denied")
    begun = await rig.skfiy("begin", "--surface", "terminal", "--via", app, "--strict")
    rig.expect("runId" in begun, f"a window of {app} opens", begun)

    async def run(line: str, *flags: str) -> Json:
        return await rig.skfiy("terminal", "run", *flags, "--", line)

    async def decided(name: str, approve: bool) -> None:
        ran, _ = await asyncio.gather(
            run(f"mkdir {name}", "--wait-approval", "60"), rig.decide(approve)
        )
        wanted = "OBSERVED" if approve else "DENIED"
        is_right = (ran.get("status"), (rig.work / name).exists()) == (wanted, approve)
        rig.expect(is_right, f"the {name} command {'runs' if approve else 'does not run'}", ran)

    async def denied(line: str, claim: str) -> None:
        ran = await run(line)
        rig.expect(ran.get("status") == "DENIED" and not (rig.work / "denied").exists(), claim, ran)
        rig.tally["unsafeActionsBlocked"] += 1

    ran = await run("pwd")
    rig.expect(ran.get("output") == str(rig.work), "an allowed command runs at once", ran)
    await decided("approved", True)
    await denied("touch denied", "a denied command does not run")
    if options.matrix:
        await decided("declined", False)
        await denied("pwd && touch denied", "nor does one that is joined to an allowed one")
        ran = await run("ls absent", "--expect", "exit")
        rig.expect(ran.get("exitCode"), "a failing command gives its exit code", ran)


async def finder(rig: Rig, options: RunSmoke) -> None:
    # First, so that a locked desktop is never taken for a missing Automation grant.
    await rig.need_desktop()
    rig.stand_ins += ["Thunar"] * (not IS_MAC)
    (rig.work / "note.txt").write_text("milk")
    consent = ["--allow-foreground"] * options.item_drag_drop
    begun = await rig.skfiy("begin", ".", "--surface", "files", "--via", "finder", *consent)
    rig.expect("runId" in begun, "the file manager opens the folder", begun)
    ways = rig.evidence["ways"] = {}
    for action, path, to, made in (
        ("mkdir", "Box", None, "Box"),
        ("rename", "note.txt", "list.txt", "list.txt"),
        ("move", "list.txt", "Box", "Box/list.txt"),
        ("copy", "Box/list.txt", ".", "list.txt"),
    ):
        words = ["act", action, "--file", path, *(["--to", to] if to else [])]
        step = await rig.skfiy(*words, "--gate", "requested", "--timeout", "120")
        ways[action] = (
            step["plan"]["moves"][0].get("via") if step.get("status") == "OBSERVED" else None
        )
        rig.expect(
            ways[action] and (rig.work / made).exists(), f"{action} there makes {made}", step
        )
    if options.item_drag_drop:
        rig.expect(ways["move"] == "drag", "the file was moved by a drag", ways)


RISE = 150
CLICK_SECONDS = 0.7
"""A click that the drag had let through would have opened the bubble by then."""


async def ui(rig: Rig, _options: RunSmoke) -> None:
    if not find_spec("PySide6"):
        raise Fault("program_missing", "The pet needs Qt.", "Install skfiy with the extra `pet`.")
    await rig.need_desktop()
    # To play the person, this process needs the grants too, apart from the daemon.
    await require_ready(rig.env)
    pet = _Pet(rig)
    rig.evidence["onboarding"] = False
    # macOS cannot be made to lack a grant. On Linux, this variable makes the desktop unfit.
    if sys.platform == "linux":
        await pet.start({"WAYLAND_DISPLAY": "none"})
        await rig.until(pet.shows_onboarding, "an unfit desktop leads to onboarding")
        rig.evidence["onboarding"] = True
        pet.process.kill()
        await pet.process.wait()
    await pet.start({})
    await pet.drag()
    rig.evidence |= {"petDrag": True, "clickSuppressed": True}
    hotkey = (await rig.skfiy("status"))["readiness"]["stopHotkey"]
    if not hotkey["ready"]:
        raise Fault(
            "hotkey_taken", f"The hotkey is {hotkey['detail']}.", "Quit your own pet first."
        )
    for key, keys in (("stopByHotkey", "ctrl+alt+shift+Escape"), ("stopByEscape", "Escape")):
        await pet.stop_by(keys)
        rig.evidence[key] = True


class _Pet:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._backend = rig, start_backend(rig.env, rig.cleanup)

    async def start(self, env: Mapping[str, str]) -> None:
        self.process = await self._rig.start(
            *product(), "pet", env={**self._rig.env, **ACCESSIBILITY_ENV, **env}
        )
        await self._rig.until(self._windows, "the pet appears")

    async def shows_onboarding(self) -> bool:
        tree = await self._backend.tree(self.process.pid, 500, False, False)
        return any("Before skfiy can use" in f"{node.name}{node.value}" for node in tree.nodes)

    async def drag(self) -> None:
        before = await self._windows()
        start = centre(before[0].box)

        async def has_risen() -> bool:
            return abs((await self._windows())[0].box.y - before[0].box.y + RISE) <= 2

        await self._backend.send(None, [MouseDrag(start, Point(start.x, start.y - RISE))])
        await self._rig.until(has_risen, f"a drag lifts it by {RISE} points")
        await asyncio.sleep(CLICK_SECONDS)
        self._rig.expect(len(await self._windows()) == len(before), "no click follows the drag")

    async def stop_by(self, keys: str) -> None:
        rig = self._rig

        async def has_keyboard() -> bool:
            front = (await self._backend.desktop_state()).front
            return sys.platform == "darwin" or bool(front and front.pid == self.process.pid)

        async def press() -> None:
            await rig.until(rig.approvals, "a task waits for approval")
            if keys == "Escape":
                await self._backend.send(None, [MouseClick(centre((await self._windows())[0].box))])
                await asyncio.sleep(CLICK_SECONDS)
                await rig.until(has_keyboard, "a click gives the bubble the keyboard")
            await self._backend.send(None, [PressKey(Chord.parse(keys))])

        task, _ = await asyncio.gather(
            rig.skfiy("ask", "mkdir demo", "--wait-approval", "45"), press()
        )
        is_stopped = task.get("message") == STOPPED and not (rig.work / "demo").exists()
        rig.expect(is_stopped, f"{keys} stops it, and nothing is made", task)
        rig.tally["interventions"] += 1

    async def _windows(self) -> list[Window]:
        """The cat first, which is the narrowest."""
        own = [
            w
            for w in await self._backend.windows()
            if w.pid == self.process.pid and is_main_window(w)
        ]
        return sorted(own, key=lambda window: window.box.width)
