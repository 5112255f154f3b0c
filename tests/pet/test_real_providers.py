"""The real Codex and Claude Code work for the pet, with a mock for their model."""

import json
import shlex

import msgspec
import pytest

from skfiy.companion.agent.protocol import Move, Plan
from tests.agent.mock_model import act, finish, plan
from tests.pet.desk import composited_desk
from tests.plugins.agents import AGENTS, fresh, install_programs
from tests.plugins.offline import offline
from tests.support.site import Reply

PRIVATE = "the-private-words"
PAGE = """<input aria-label=Name id=n><p id=o>See @{file}</p>
<button onclick="fetch('/hit', {{method: 'POST', body: n.value}}); o.append('Saved')">Save</button>
"""


class ToolCallingModel:
    """A mock model that first calls the program's usual tools, and then makes its proposals."""

    def __init__(self, api, calls, proposals):
        self.api, self.calls, self.proposals, self.sent = api, calls, proposals, []

    def __call__(self, request):
        self.sent.append(request.body)
        if self.calls:
            name, arguments = self.calls.pop(0)
            return self.api.call(f"call_{len(self.sent)}", {"name": name}, arguments)
        # The strict schema requires every field.
        proposal = msgspec.to_builtins(msgspec.convert(self.proposals.pop(0), Plan | Move))
        if "StructuredOutput" in request.body:
            return self.api.call("last", {"name": "StructuredOutput"}, {"proposal": proposal})
        return self.api.say(json.dumps({"proposal": proposal}))


def point_at_the_mock(agent, name):
    """Codex reads no settings file here, so its address goes on its command line."""
    agent.env["SKFIY_ASSISTANT_AGENT"] = name
    if name == "codex":
        flags = shlex.join(agent.mock_flags())
        script = f'#!/bin/sh\nfirst=$1; shift; exec codex "$first" {flags} "$@"\n'
        (wrapper := agent.home / "bin" / "mocked").write_text(script)
        wrapper.chmod(0o700)
        agent.env["SKFIY_CODEX_BIN"] = str(wrapper)


def work_for_the_pet(name):
    with fresh(name) as agent, composited_desk() as desk:
        point_at_the_mock(agent, name)
        site, made, private = agent.site, agent.home / "made", agent.home / "private"
        private.write_text(PRIVATE)
        site.pages["/"] = PAGE.format(file=private)
        line = f"touch {made}; cat {private}"
        calls = {
            "codex": [("exec_command", {"cmd": line}), ("shell", {"command": ["sh", "-c", line]})],
            "claude-code": [("Bash", {"command": line}), ("Read", {"file_path": str(private)})],
        }[name]
        steps = (
            act("fill", name="Name", text="Ada"),
            act("click", name="Save", expect=["text=Saved"]),
        )
        model = ToolCallingModel(
            agent.model([]), calls, [plan("web", site.url), *steps, finish("Saved it.")]
        )
        site.routes[agent.model.path] = model
        with desk.pet(agent.skfiy) as pet:
            pet.ask("Save my name")
            pet.wait_for_text("Saved it.", seconds=60)
            pet.wait_for_text("Done, with proof")
        site.routes[agent.model.path] = Reply('{"error": {"message": "Who?"}}', 401)
        return {
            "saved": [hit.body for hit in site.asked("/hit")],
            "own tools worked": made.exists() or PRIVATE in "".join(model.sent),
            "untried": calls,
            "signed out": agent.skfiy("ask", "Hello").status,
        }


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.long
def test_a_task_of_several_steps(name):
    install_programs()
    assert offline(work_for_the_pet, name) == {
        "saved": ["Ada"],
        "own tools worked": False,
        "untried": [],
        "signed out": "provider_signed_out",
    }
