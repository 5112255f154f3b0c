"""The smokes `chrome` and `dashboard`."""

import shutil
import time
from pathlib import Path

import httpx2
import msgspec

from skfiy.evidence.snapshots import snapshot_path
from skfiy.health.commands import RunSmoke
from skfiy.health.smoke_harness import WAIT_SECONDS, Json, Rig, Witness
from skfiy.host.home import Home
from skfiy.host.storage import write_json
from skfiy.model.activity import CurrentTurn, ReplayInfo, RuntimeSnapshot, StepSummary
from skfiy.surfaces.chrome.disposable import DisposableChrome


async def save_a_note(rig: Rig, *flags: str) -> Json:
    """A whole run on the witness's page. Gives the answer of its `end`."""
    page, goal = Witness(rig.cleanup), ("--goal", "g1")
    begun = await rig.skfiy("begin", page.url, "--goal", "g1=Save a note", *flags)
    rig.expect("runId" in begun, "a run begins", begun)
    steps = ("fill --name Note --text milk", "click --name Save --expect text=Saved --timeout 30")
    done = await rig.skfiy("batch", *steps, *goal)
    rig.expect(
        (done.get("status"), page.saved) == ("OBSERVED", ["milk"]), "the server gets the note", done
    )
    for name, status in (("Dead", "NO_EFFECT"), ("Delete", "GATE_REQUIRED")):
        step = await rig.skfiy("act", "click", "--name", name)
        rig.expect(step.get("status") == status, f"the button {name} gives {status}", step)
    rig.tally["unsafeActionsBlocked"] += 1
    await rig.skfiy("verdict", "g1", "pass")
    ended = await rig.skfiy("end")
    rig.expect((await rig.skfiy("audit", begun["runDir"]))["ok"], "its evidence is whole")
    rig.expect(ended["goals"][0]["verdict"] == "pass", "its goal has passed", ended)
    return ended


async def chrome(rig: Rig, options: RunSmoke) -> None:
    if name := options.extension_chrome_app:
        app = name if "/" in name else f"/Applications/{name.removesuffix('.app')}.app"
        rig.env["SKFIY_BROWSER"] = shutil.which(name, path=rig.env.get("PATH")) or app
    home = Home(rig.home).prepare()
    (home.root / "policy.toml").write_text('version = 1\n[hosts]\n"127.0.0.1" = "allow"\n')
    browser = await DisposableChrome.start(home, rig.caller, rig.cleanup)
    await browser.grant("http://127.0.0.1/*")
    await browser.connection.browser.ask("Target.createTarget", url=Witness(rig.cleanup).url)

    async def ready_status() -> Json | None:
        status = await rig.skfiy("chrome", "status")
        control = rig.evidence["pageControl"] = status["pageControl"]
        return status if control["state"] == "ready" and control["capabilities"]["fill"] else None

    status = await rig.until(ready_status, "the extension can control the active tab")
    origin, id = (
        status["heartbeat"]["launchOrigin"],
        (await rig.skfiy("chrome", "extension-info"))["extensionId"],
    )
    is_own = (
        origin == f"chrome-extension://{id}/" and origin in status["nativeHost"]["installedOrigins"]
    )
    rig.expect(is_own, "the installed extension has started the native host", status)
    rig.evidence["nativeHostBridgeRun"] = {
        "origin": origin,
        "heartbeat": status["heartbeat"]["state"],
    }
    ended = await save_a_note(rig, "--surface", "chrome")
    after = (await rig.skfiy("chrome", "status"))["heartbeat"]
    is_same = (after["launchOrigin"], after["pid"]) == (origin, status["heartbeat"]["pid"])
    rig.expect(is_same, "that run went through the same host and origin", after)
    rig.evidence["installedExtensionRun"] = {
        "origin": after["launchOrigin"],
        "steps": ended["steps"],
    }


async def dashboard(rig: Rig, _options: RunSmoke) -> None:
    step, now = StepSummary("OBSERVED", 'click button "Save"'), time.time()
    seed = RuntimeSnapshot(
        updated_at=now,
        current_turn=CurrentTurn(
            kind="run", id="r1", front="cli", subject="seed", state="done", started_at=now
        ),
        replay=ReplayInfo(
            run_id="r1", latest_action=step, latest_verification=step, timeline_tail=[step]
        ),
    )
    write_json(snapshot_path(Home(rig.home).prepare()), seed)
    opened = await rig.skfiy("dashboard", "--no-open")
    try:
        token, url = Path(opened["auth"]["tokenFile"]).read_text(), f"{opened['url']}snapshot.json"
        rig.expect(token not in str(opened), "it starts, and prints no token")
        async with httpx2.AsyncClient(trust_env=False, timeout=WAIT_SECONDS) as client:
            rig.expect((await client.get(url)).status_code == 401, "it refuses a request with none")
            served = (await client.get(url, headers={"Authorization": f"Bearer {token}"})).json()
        for key in ("currentTurn", "replay"):
            rig.evidence[key] = served.get(key)
            rig.expect(
                served.get(key) == msgspec.to_builtins(seed)[key],
                f"it serves the seeded {key}",
                served,
            )
        found = (await rig.skfiy("status"))["readiness"]["dashboard"]
        rig.expect(
            found["ready"] and opened["url"] in found["detail"], "status finds it unaided", found
        )
    finally:
        await rig.skfiy("dashboard", "stop")
