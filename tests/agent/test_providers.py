"""The errors for a provider that is missing, signed out or slow, or whose reply is not valid."""

import psutil
import pytest

from tests.agent.mock_model import PATH, answer
from tests.support.processes import alive, wait_until
from tests.support.site import free_port


@pytest.fixture
def program(skfiy, tmp_path):
    """Puts a shell script in the place of Claude Code."""

    def write(script):
        (path := tmp_path / "stand-in").write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        skfiy.env |= {"SKFIY_ASSISTANT_AGENT": "claude-code", "SKFIY_CLAUDE_CODE_BIN": path}

    return write


@pytest.mark.parametrize(
    ("env", "status", "words"),
    [
        ({}, "provider_missing", "SKFIY_CODEX_BIN"),
        ({"SKFIY_ASSISTANT_AGENT": " Claude-Code"}, "provider_missing", "SKFIY_CLAUDE_CODE_BIN"),
        ({"SKFIY_ASSISTANT_AGENT": "claude"}, "bad_setting", "Did you mean claude-code?"),
        ({"SKFIY_ASSISTANT_AGENT": "openai"}, "bad_setting", "SKFIY_ASSISTANT_AGENT_URL"),
        ({"SKFIY_ASSISTANT_AGENT_TIMEOUT_MS": "45s"}, "bad_setting", "milliseconds"),
        (
            {"SKFIY_CODEX_BIN": "true", "SKFIY_ASSISTANT_AGENT_CWD": "no"},
            "bad_setting",
            "no folder",
        ),
    ],
)
def test_a_wrong_setting_is_named_by_ask_and_by_status(skfiy, env, status, words):
    result = skfiy.ask("Hello", env=env)
    assert (result.status, words in result) == (status, True)
    assert words in " ".join(map(str, skfiy("status", env=env)["readiness"]["agent"].values()))


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("echo Not logged in >&2; exit 1", "provider_signed_out"),
        ("echo Out of cheese >&2; exit 1", "provider_failed"),
        ("""echo '{"type":"result","subtype":"success","is_error":true}'""", "provider_failed"),
        ("""echo '{"type":"result","is_error":false,"result":"Sure!"}'""", "provider_babbled"),
        ("yes", "provider_babbled"),
    ],
)
def test_a_program_that_fails(skfiy, program, script, status):
    program(script)
    assert skfiy.ask("Hello").status == status


@pytest.mark.parametrize("ending", ["time", "stop", "hang-up"])
def test_a_slow_program_is_ended_with_its_children(skfiy, program, tmp_path, ending):
    pids = tmp_path / "pids"
    program(f"trap '' TERM; sleep 600 & echo $$ $! > {pids}.new; mv {pids}.new {pids}; wait")
    skfiy.env["SKFIY_ASSISTANT_AGENT_TIMEOUT_MS"] = "3000" if ending == "time" else "60000"
    with skfiy.ask_in_background("Hello") as asking:
        wait_until(pids.exists)
        started = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
        if ending == "time":
            assert skfiy.outcome_of(asking)["error"]["code"] == "provider_timeout"
        elif ending == "stop":
            skfiy("stop")
        else:
            asking.kill()
        wait_until(lambda: not alive(started))


def test_a_program_gets_none_of_skfiys_variables_and_an_empty_folder(skfiy, program, tmp_path):
    program(f"(env; ls -A; cat) > {tmp_path}/given")
    skfiy.ask("Hello there", env={"SKFIY_PASSWORD": "correct-horse-42"})
    seen = (tmp_path / "given").read_text()
    assert "Hello there" in seen
    assert "SKFIY_" not in seen
    assert "stand-in" not in seen


def test_an_invalid_reply_gets_one_more_try(skfiy, model):
    mock = model("Sure thing!", answer("Hello."), "[" * 100_000)
    assert skfiy.ask("Hello")["message"] == "Hello."
    assert "not valid" in mock.prompts[1]
    assert skfiy.ask("Hello").status == "provider_babbled"
    assert len(mock.prompts) == 4


def test_an_endpoint_that_fails(skfiy, model, site):
    model()
    skfiy.env["SKFIY_ASSISTANT_AGENT_KEY"] = "dummy-key"
    site.route(PATH, "Who are you?", 401)
    assert skfiy.ask("Hello").status == "provider_signed_out"
    assert site.requests[-1].headers["authorization"] == "Bearer dummy-key"
    site.route(PATH, "dummy-key is over", 307, {"Location": "/hit"})
    result = skfiy.ask("Hello")
    assert (result.status, "dummy-key" in result, site.hits) == ("provider_failed", False, 0)
    closed = {"SKFIY_ASSISTANT_AGENT_URL": f"http://127.0.0.1:{free_port()}"}
    assert skfiy.ask("Hello", env=closed).status == "provider_missing"
