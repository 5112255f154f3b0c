import asyncio
import gc
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import skfiy
from skfiy.evidence.journal import read_journal
from skfiy.fronts.api import ActionArguments, BeginOptions
from skfiy.model.actions import ACTIONS, FILE_ACTIONS
from skfiy.model.commands import Act, Begin
from skfiy.model.entries import StepEntry
from tests.support.cli import clean_environment
from tests.support.processes import wait_until
from tests.support.site import Site

PASSWORD = "correct-horse-7"
PAGE = """<p id=o></p>
<button style="position: fixed; top: 0; right: 0; width: 100px; height: 40px"
  onclick="fetch('/hit'); o.append('Saved ')">Save</button>
<button>Dead</button>
<button onclick="fetch('/hit'); o.append('Gone ')">Delete</button>
<button onclick="fetch('/hit?ms=600000')">Wait</button>
<button ondblclick="say('double')" oncontextmenu="say('right'); return false">Clicks</button>
<button onclick="say(prompt('Who?'))">Ask</button>
<button onmouseenter="say('hovered')">Tip</button>
<input aria-label=Name onchange="say(value)">
<input aria-label=Code onchange="say(value)">
<input aria-label=Photo type=file onchange="say(files[0].name)">
<select aria-label=Size onchange="say(value)"><option>S<option>M</select>
<button draggable=true>Card</button>
<button ondragover="return false" ondrop="say('dropped')">Tray</button>
<a href=/next target=_blank>Next</a>
<div style="height: 3000px"></div>
<script>const say = (word) => { o.append(`${word} `); fetch(`/hit?said=${word}`); }</script>"""


@pytest.fixture(scope="module")
def server(shared_home):
    with pytest.MonkeyPatch.context() as patch, Site() as site:
        for name in os.environ.keys() - clean_environment().keys():
            patch.delenv(name)
        patch.setenv("SKFIY_HOME", str(shared_home))
        patch.setenv("SKFIY_PASSWORD", PASSWORD)
        site.pages |= {"/": PAGE, "/next": "<h1>The second page</h1>"}
        yield site


@pytest.fixture(scope="module")
def shared_run(server):
    with skfiy.begin(server.url, goals={"save": "Save", "dead": "Press a dead button"}) as run:
        yield run


@pytest.fixture
def run(shared_run, server):
    server.requests.clear()
    return shared_run


def said(server):
    return [request.query.get("said") for request in server.asked("/hit")]


def test_the_exports():
    assert " ".join(skfiy.__all__) == (
        "BadInput Element Fault Files Finished NoCredentials Refused Run Screen SkfiyError Status "
        "Step StepFailed begin"
    )
    assert [getattr(skfiy, name).__name__ for name in skfiy.__all__] == skfiy.__all__
    assert not hasattr(skfiy, "approve")


def test_importing_the_package_loads_nothing():
    program = "import sys; old = {*sys.modules}; import skfiy; print(*sys.modules.keys() - old)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "skfiy\n"


def test_the_api_keeps_up_with_the_commands():
    assert {*BeginOptions.__annotations__, "target", "goal", "done_when"} == {
        *Begin.__struct_fields__
    }
    arguments = {*ActionArguments.__annotations__, "action", "run", "name", "at"}
    assert arguments == {*Act.__struct_fields__, "allow"}


def test_each_named_method_takes_its_action(monkeypatch):
    taken = set()
    monkeypatch.setattr(skfiy.Run, "act", lambda _run, action, *_, **__: taken.add(action))
    run = object.__new__(skfiy.Run)
    for name in (
        "click",
        "double_click",
        "right_click",
        "hover",
        "fill",
        "type",
        "select",
        "scroll",
    ):
        getattr(run, name)()
    for name in ("accept", "dismiss", "back", "reload", "close_tab"):
        getattr(run, name)()
    for name in ("press", "upload", "navigate", "switch_tab", "run"):
        getattr(run, name)("x")
    run.drag("x", "y")
    assert (len(taken), taken - ACTIONS.keys()) == (19, set())
    assert [action for action in FILE_ACTIONS if not hasattr(skfiy.Files, action)] == []


def test_act_takes_any_action_by_name(run):
    run.act("fill", "Name", text="Ada")
    assert run.act("hotkey", key="Tab", expect="text=Ada").action == "hotkey"
    with pytest.raises(skfiy.BadInput, match="Did you mean click"):
        run.act("clik", "Save")


def test_a_step_gives_its_evidence(run, server):
    assert 'button "Save"' in run.first_screen.tree
    step = run.click("Save", expect="text=Saved", goal="save")
    assert (step.status, server.hits) == (skfiy.Status.OBSERVED, 1)
    assert run.verdict("save", "pass").verdict == "pass"
    assert run.inspect(request=step.requests[0].id).exchange.response_body == "ok"
    run.click(step.target)
    run.click(ref=step.target.ref)
    run.click((1220, 20), target_name="Save")
    assert server.hits == 4


def test_a_step_without_its_effect_raises(run):
    with pytest.raises(skfiy.StepFailed, match='dead_control: button "Dead"') as raised:
        run.click("Dead", goal="dead")
    assert str(run.directory) in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).step.status == "NO_EFFECT"
    with pytest.raises(skfiy.Refused, match="cannot pass"):
        run.verdict("dead", "pass")
    with pytest.raises(skfiy.StepFailed, match='failed "text=Nowhere"'):
        run.check(expect=["text=Nowhere"], timeout=0.1)


def test_a_mistake_is_set_aside_by_its_step_or_its_number(server):
    with skfiy.begin(server.url, goals={"look": "Look"}) as run:
        run.check(expect="text=Dead", goal="look")
        with pytest.raises(skfiy.StepFailed) as raised:
            run.check(expect="text=Daed", timeout=0.1, goal="look")
        for mistake in (raised.value.step, [2]):
            result = run.verdict("look", "pass", set_aside=mistake)
            assert (result.set_aside, result.only_looked) == ([2], True)


def test_a_gate_blocks_the_input_until_it_is_opened(run, server):
    with pytest.raises(skfiy.StepFailed, match="GATE_REQUIRED"):
        run.click("Delete")
    assert server.hits == 0
    run.click("Delete", gate="requested")
    assert server.hits == 1


def test_every_action(run, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cat.png").touch()
    run.double_click("Clicks")
    run.right_click("Clicks")
    run.hover("Tip")
    run.fill("Name", "Ada")
    run.type("m")
    run.press("Enter")
    run.select("Size", "M")
    run.upload("cat.png", target="Photo")
    run.drag("Card", "Tray")
    run.click("Ask", expect="dialog")
    run.accept("Grace")
    run.click("Ask")
    run.dismiss()
    wanted = {"double", "right", "hovered", "Adam", "M", "cat.png", "dropped", "Grace", "null"}
    assert wanted <= set(said(server))
    run.scroll(by=(0, 300))
    run.click("Next", expect="text=The second page")
    first, second = run.inspect("tabs").tabs
    run.switch_tab(first.id)
    run.close_tab(second.id)
    run.navigate("/next")
    run.back(expect="text=Dead")
    run.reload()
    assert os.path.getsize(run.observe(screenshot=True).screenshot)
    assert run.note("other", "All is well").summary == "All is well"


def test_a_secret_is_read_at_its_step_and_shown_nowhere(run, server, monkeypatch):
    with pytest.raises(skfiy.NoCredentials):
        run.fill("Code", secret="otp")
    monkeypatch.setenv("SKFIY_OTP", "804417")
    steps = [run.fill("Code", secret="otp"), run.press("Enter")]
    with pytest.raises(skfiy.StepFailed) as raised:
        run.fill("Code", PASSWORD, expect="text=Nowhere", timeout=0.1)
    assert "804417" in said(server)
    shown = repr([run, vars(run), steps, raised.value, str(raised.value), run.observe()])
    assert "804417" not in shown
    assert PASSWORD not in shown
    run.reload()


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("Save", {"expcet": "text=A"}, "Did you mean expect"),
        ("Save", {"timeout": object()}, "cannot be sent"),
        ("Save", {"ref": "e1"}, "contradict"),
        ("\ud83d", {}, "lone surrogate"),
        (42, {}, "int is not a target"),
        (None, {"expect": ["x" * 2**24]}, "more than"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_arguments_leave_the_run_open(run, server, target, options, words):
    with pytest.raises(skfiy.BadInput, match=words):
        run.click(target, **options)
    assert run.observe().tree
    assert server.hits == 0


def test_works_from_threads_and_inside_an_event_loop(run, server):
    async def in_a_loop():
        return run.click("Save")

    with ThreadPoolExecutor(4) as pool:
        steps = list(pool.map(run.click, ["Save"] * 4))
    steps.append(asyncio.run(in_a_loop()))
    assert len({step.step for step in steps}) == server.hits == 5


def test_ctrl_c_cancels_the_step_and_the_run_goes_on(server):
    program = f"""
import signal, skfiy
signal.signal(signal.SIGINT, signal.default_int_handler)
with skfiy.begin({server.url!r}) as run:
    try:
        run.click("Wait", timeout=600)
    except KeyboardInterrupt:
        run.click("Save")
print(run.directory, run.end().steps)
"""
    server.requests.clear()
    command = [sys.executable, "-W", "error", "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        wait_until(lambda: server.hits)
        process.send_signal(signal.SIGINT)
        directory, steps = process.communicate(timeout=60)[0].decode().split()
    entries = read_journal(Path(directory)).entries
    statuses = [entry.answer.status for entry in entries if isinstance(entry, StepEntry)]
    assert (statuses, steps, server.hits) == (["UNSETTLED", "OBSERVED"], "2", 2)


def test_a_with_block_ends_the_run_and_keeps_its_exception(server, tmp_path):
    (tmp_path / "page.html").write_text("<p>Hello")
    goals = {"goals": {"g": "Greet"}, "done_when": {"g": "text=Bye"}}
    with skfiy.begin(tmp_path / "page.html", **goals) as run:
        run.check(expect="text=Hello", goal="g")
        with pytest.raises(skfiy.Refused, match="text=Bye"), run:
            run.verdict("g", "pass")
    assert (run.directory / "report.html").exists()
    assert [goal.verdict for goal in run.end().goals] == [None]
    with pytest.raises(skfiy.BadInput, match="has ended"):
        run.observe()


def test_a_forgotten_run_is_ended(server):
    directory = skfiy.begin(server.url).directory
    gc.collect()
    wait_until((directory / "report.html").exists)


def test_a_failed_begin_raises(server):
    with pytest.raises(skfiy.BadInput) as raised:
        skfiy.begin("./missing.html")
    assert raised.value.code == "bad_target"
