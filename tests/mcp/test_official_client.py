"""The official client drives the demo app, whose server records what really happened."""

import asyncio
import base64
import functools
import io
import json
import re
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import ElicitResult
from PIL import Image

from skfiy.evidence.journal import read_journal
from skfiy.model.entries import EndEntry, StepEntry
from tests.docs.manual import examples
from tests.support.cli import EXECUTABLE
from tests.support.processes import wait_until
from tests.web.test_held_requests import SHOWN, button

VERSIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}
both_eras = pytest.mark.parametrize("mode", VERSIONS)
DELETE = {"action": "click", "name": "Delete all plants"}
ALLOW = ElicitResult(action="accept", content={"allow": True})


def synchronous(test):
    @functools.wraps(test)
    def run(*args, **fixtures):
        asyncio.run(asyncio.wait_for(test(*args, **fixtures), 120))

    return run


class Agent:
    def __init__(self, client):
        self.client, self.progress = client, []

    async def __call__(self, tool, **arguments):
        async def note(_progress, _total, message):
            self.progress.append(message)

        self.result = await self.client.call_tool(f"skfiy_{tool}", arguments, None, note)
        return self.result.content[0].text

    async def begin(self, target, **arguments):
        text = await self("begin", target=target, **arguments)
        assert not self.result.is_error, text
        return text.split()[1]


class Person:
    """Gives the answers in turn, and waits while there is none."""

    def __init__(self):
        self.answers, self.questions = asyncio.Queue(), []

    async def __call__(self, _context, params):
        self.questions.append(params.message)
        return await self.answers.get()

    def will(self, *answers):
        for answer in answers:
            self.answers.put_nowait(answer)


@asynccontextmanager
async def agent_of(skfiy, mode, person=None, **env):
    server = StdioServerParameters(
        command=str(EXECUTABLE),
        args=["mcp", "serve", "--stdio"],
        env=skfiy.env | env,
        cwd=skfiy.directory,
    )
    async with Client(server, mode=mode, elicitation_callback=person) as client:
        assert client.protocol_version == VERSIONS[mode]
        yield Agent(client)


async def until(condition):
    return await asyncio.to_thread(wait_until, condition)


def entries(skfiy, run, kind):
    found = read_journal(skfiy.home / "runs" / run).entries
    return [entry for entry in found if isinstance(entry, kind)]


@synchronous
async def test_the_manuals_configuration_and_batch(skfiy, site):
    configuration, batch = map(json.loads, examples("agents", "json"))
    site.pages["/"] = (
        "<input aria-label=Email id=e>"
        "<button onclick=\"fetch('/hit?' + e.value); this.after('Saved')\">Save</button>"
    )
    env = skfiy.env | {"PATH": f"{EXECUTABLE.parent}:{skfiy.env['PATH']}"}
    server = StdioServerParameters(**configuration["mcpServers"]["skfiy"], env=env)
    async with Client(server) as client:
        await (agent := Agent(client)).begin(site.url, goal="g1=Save")
        assert (await agent("batch", **batch)).startswith("OBSERVED batch: 3 of 3")
    assert site.hits == 1


@both_eras
@synchronous
async def test_drives_the_demo_app(skfiy, app, mode):
    async with agent_of(skfiy, mode) as agent:
        assert agent.client.server_info.name == "skfiy"
        assert "Only OBSERVED" in agent.client.instructions
        assert "skfiy_act" in [tool.name for tool in (await agent.client.list_tools()).tools]
        run = await agent.begin(app.url, goal=["add=Add a plant", "export=Export the list"])
        assert f"open run {run}" in await agent("status")

        steps = [
            {"action": "fill", "name": "New plant", "text": "Rosemary"},
            {"action": "click", "name": "Add", "expect": ["request=/api/plants"]},
            {"action": "check", "expect": ["text=5 plants"]},
        ]
        assert (await agent("batch", steps=steps, goal="add")).startswith("OBSERVED batch: 3 of 3")
        assert not agent.result.is_error
        assert agent.result.structured_content is None
        assert app.garden.plants.count("Rosemary") == 1
        await until(lambda: "Step 3 of 3 was OBSERVED" in agent.progress)
        assert (await agent("verdict", goal="add", outcome="pass")).startswith("PASS")

        dead = await agent("act", action="click", name="Export", goal="export")
        assert dead.startswith("NO_EFFECT")
        assert agent.result.is_error
        assert "pass_without_effect" in await agent("verdict", goal="export", outcome="pass")
        claimed = await agent("verdict", goal="export", outcome="pass", setAside=[4])
        assert "step 4 cannot be set aside, as it found a dead control" in claimed
        assert app.garden.exports == 0

        assert '"Rosemary"' in await agent("observe", find="Rosemary", screenshot=True)
        _, picture = agent.result.content
        image = Image.open(io.BytesIO(base64.b64decode(picture.data)))
        assert (image.get_format_mimetype(), image.size) == (picture.mime_type, (1280, 720))
        assert "POST" in await agent("inspect")
        assert len(agent.result.content) == 1

        with pytest.raises(MCPError, match=r"no tool 'skfiy_approve'"):
            await agent("approve")
        await agent("note", kind="other", summary="The badge hides a button")
        report = re.search(r"^report (.*)", await agent("end"), re.MULTILINE)[1]
    assert skfiy("audit", run).exit_code == 0
    with open(report) as file:
        assert "The badge hides a button" in file.read()


@both_eras
@synchronous
async def test_a_held_delete_goes_only_on_the_persons_yes(skfiy, site, mode):
    site.pages["/"], person = button(SHOWN), Person()
    async with agent_of(skfiy, mode, person, SKFIY_BYPASS_APPROVAL="strict") as agent:
        await agent.begin(site.url)
        held = await agent("act", action="click", name="Execute")
        assert (held.startswith("UNSETTLED"), "accept" in held, site.hits) == (True, True, 0), held
        person.will(ALLOW)
        assert (await agent("act", action="accept")).startswith("OBSERVED")
        assert ("DELETE" in person.questions[0], site.hits) == (True, 1)

        assert (await agent("act", action="click", name="Execute")).startswith("UNSETTLED")
        person.will(ElicitResult(action="decline"))
        assert (await agent("act", action="accept", gate="approved")).startswith("DENIED")
        await agent("end")
    assert site.hits == 1


@both_eras
@synchronous
async def test_only_the_persons_yes_opens_a_strict_gate(skfiy, app, mode):
    person = Person()
    async with agent_of(skfiy, mode, person, SKFIY_BYPASS_APPROVAL="strict") as agent:
        run = await agent.begin(app.url, strict=False)
        for answer, status in (
            (ElicitResult(action="cancel"), "GATE_REQUIRED"),
            (ElicitResult(action="decline"), "DENIED"),
            (ElicitResult(action="accept", content={}), "DENIED"),
            (ElicitResult(action="accept", content={"allow": False}), "DENIED"),
        ):
            person.will(answer)
            assert (await agent("act", **DELETE, gate="approved")).startswith(status)
        assert len(person.questions) == 4
        assert 'click button "Delete all plants"' in person.questions[0]

        # A yes that comes after a stop is too late.
        asking = asyncio.create_task(agent("act", **DELETE))
        await until(lambda: len(person.questions) == 5)
        skfiy("stop")
        person.will(ALLOW)
        assert (await asking).startswith("GATE_REQUIRED")
        assert (await agent("act", **DELETE)).startswith("STOPPED")
        assert len(app.garden.plants) == 4

        person.answers = asyncio.Queue()
        person.will(ALLOW)
        steps = [{"action": "click", "name": "Reminders"}, DELETE | {"waitApproval": 600}]
        steps += [{"action": "check", "expect": ["text=0 plants"]}]
        assert (await agent("batch", steps=steps)).startswith("OBSERVED")
        assert (app.garden.plants, app.garden.reminders) == ([], True)
        (passed,) = [entry for entry in entries(skfiy, run, StepEntry) if entry.passage]
        assert passed.passage.approval_id

        person.will(ElicitResult(action="decline"))
        spent = await agent("act", **DELETE, approval=passed.passage.approval_id)
        assert spent.startswith("DENIED")

        marker = skfiy.directory / "launched"
        person.will(ElicitResult(action="decline"))
        assert "declined" in await agent("begin", target=app.url, launch=f"touch {marker}")
        assert f'run the command "touch {marker}"' in person.questions[-1]
        assert not marker.exists()


@both_eras
@synchronous
async def test_cancelling_stops_the_step_and_leaving_ends_the_run(skfiy, site, mode):
    site.pages["/"] = """<button onclick="fetch('/hit?ms=600000')">Wait</button>"""
    wait = {"action": "click", "name": "Wait", "timeout": 600}
    async with agent_of(skfiy, mode) as agent:
        run = await agent.begin(site.url)
        slow = asyncio.create_task(agent("batch", steps=[wait, wait]))
        await until(lambda: site.hits)
        if mode == "auto":
            await until(lambda: any("Still working" in message for message in agent.progress))
        slow.cancel()
        assert 'button "Wait"' in await agent("observe")
        (step,) = entries(skfiy, run, StepEntry)
        assert (step.answer.status, site.hits) == ("UNSETTLED", 1)
    (ended,) = await until(lambda: entries(skfiy, run, EndEntry))
    assert ended.reason == "caller_left"
    await until((skfiy.home / "runs" / run / "report.html").exists)
