"""The smokes `desktop-session`, `ghostty` and `finder`. The disk is the witness."""

import asyncio
import shutil
import sys

from skfiy.health.smokes.models import RunSmoke
from skfiy.health.smokes.rig import Json, Rig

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
