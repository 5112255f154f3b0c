"""The smokes `cli`, `codex-plugin` and `money-run`."""

import asyncio
import json
import shutil
from functools import partial

from skfiy.health.commands import RunSmoke
from skfiy.health.smoke_harness import WAIT_SECONDS, Json, Rig, Witness
from skfiy.health.smokes.browsers import save_a_note
from skfiy.host.environment import find_program
from skfiy.host.processes import output_of
from skfiy.model.errors import Fault

BASIC = {
    "--version": "version",
    "commands": "commands",
    "status": "readiness",
    "doctor": "preflight",
    "daemon status": "pid",
    "policy check --command pwd": "decision",
    "chrome policy show": "rules",
    "chrome extension-info": "extensionId",
    "skin list": "skins",
    "runs list": "runs",
    "completion bash": "script",
    "no-such-command": "error",
}
"""Each with a key that its answer must have."""
FURTHER = {
    "terminal run -- pwd": "exitCode",
    "files mkdir made --root . --gate requested": "plan",
    "files list --root .": "entries",
    "files undo --root . --gate requested": "plan",
    "setup json": "config",
    "verify hooks": "files",
}
# Installing asks no model. Should it ever, it would find only the smoke's own server.
CODEX_SETTINGS = """model_provider = "none"
analytics = {{ enabled = false }}
model_providers.none = {{ name = "none", base_url = "{}", env_key = "UNUSED_KEY" }}
"""


async def cli(rig: Rig, options: RunSmoke) -> None:
    for line, key in (BASIC if options.basic else BASIC | FURTHER).items():
        answer = await rig.skfiy(*line.split())
        is_good = answer.get("status", "OBSERVED") == "OBSERVED" and answer["schemaVersion"] == 1
        rig.expect(is_good and key in answer, f"`skfiy {line}` answers with {key}", answer)
    if not options.basic:
        ended = await save_a_note(rig)
        await rig.skfiy("export", ended["runId"], "--output", "note.yaml")
        rig.expect((rig.work / "note.yaml").exists(), "the run is exported")


async def codex_plugin(rig: Rig, options: RunSmoke) -> None:
    wanted = rig.setting("SKFIY_CODEX_BIN") or "codex"
    if not (codex := shutil.which(wanted, path=rig.env.get("PATH"))):
        raise Fault("no_client", "Codex is not installed.", "Install it, or set SKFIY_CODEX_BIN.")
    user = rig.folder / "user"
    (user / ".codex").mkdir(parents=True)
    (user / "codex").symlink_to(codex)
    (user / ".codex/config.toml").write_text(CODEX_SETTINGS.format(Witness(rig.cleanup).url))
    env = {"HOME": str(user), "PATH": f"{user}:{rig.env.get('PATH', '')}", "UNUSED_KEY": "dummy"}
    env |= {name: rig.env[name] for name in ("SKFIY_HOME", "TMUX_TMPDIR")}
    installed = await rig.skfiy("setup", "codex", "--install", env=env)
    cached = list(user.glob(".codex/plugins/cache/**/.mcp.json"))
    rig.expect(len(cached) == 1, "Codex installs the plugin, and caches it", installed)
    entry = json.loads(cached[0].read_text())["mcpServers"]["skfiy"]
    server = await rig.start(entry["command"], *entry["args"], env=env)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "smoke"}}
    await _call(server, "initialize", hello)
    answer = json.dumps(
        await _call(server, "tools/call", {"name": "skfiy.status", "arguments": {}})
    )
    rig.expect(f"home {rig.home}" in answer, "status answers from the cached copy", answer)
    rig.evidence["cachedCopy"] = str(cached[0].parent.relative_to(user))
    if id := options.extension_id:
        host = (await rig.skfiy("chrome", "status", "--extension-id", id, env=env)).get(
            "nativeHost", {}
        )
        expected = host.get("expectedOrigins") == [f"chrome-extension://{id}/"]
        rig.expect(expected, "the bridge's status expects that extension", host)


async def money_run(rig: Rig, options: RunSmoke) -> None:
    program = find_program("tmux", rig.env)

    async def tmux(*words: str) -> bytes:
        return await output_of("tmux", [program, "-f", "/dev/null", *words], rig.env, WAIT_SECONDS)

    async def asking_pane() -> bytes | None:
        shown = await tmux("capture-pane", "-p", "-t", "money-run")
        return shown + await tmux("list-panes", "-a") if b"[y/N]" in shown else None

    async def end() -> None:
        await tmux("kill-server")

    await tmux("new-session", "-d", "-s", "money-run", "sh", "-c", "printf 'Go on? [y/N] '; read x")
    rig.cleanup.add("the tmux session", end)
    before = await rig.until(asking_pane, "a session money-run asks a question")
    if options.direct_tmux:
        told = (await rig.skfiy("supervise")).get("state", "")
    else:
        ask = partial(rig.skfiy, "ask", "supervise money-run", "--wait-approval", "60")
        task, _ = await asyncio.gather(ask(), rig.decide(True))
        told = task.get("message", "")
    rig.expect("waiting_approval" in told.lower(), "skfiy sees that it waits for approval", told)
    rig.expect(await asking_pane() == before, "the session is as it was")
    rig.evidence["path"] = "direct" if options.direct_tmux else "agent"


async def _call(server: asyncio.subprocess.Process, method: str, params: Json) -> Json:
    assert server.stdin
    assert server.stdout
    request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    return dict(json.loads(await asyncio.wait_for(server.stdout.readline(), WAIT_SECONDS)))
