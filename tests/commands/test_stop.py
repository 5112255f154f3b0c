"""Stop holds, and an approval lapses with its caller. The server witnesses every input."""

import asyncio
import json
import random
import threading
import time

import psutil
import pytest

from skfiy.core.artifacts import ScreenshotRecorder
from skfiy.core.runs import RunManager
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, End
from skfiy.testing.commands import Play
from skfiy.testing.play import play_files
from tests.support.cli import clean_environment
from tests.support.processes import alive, daemon_of, kill, wait_until
from tests.support.site import Reply, free_port

# The page stamps each input, so the server can tell when it was given, however late it hears.
PAGE = """<button onclick="fetch('/hit?at=' + Date.now()); o.append('Done')">Save</button>
<button onclick="fetch('/slow?ms=100000')">Wait</button>
<button onclick="fetch('/hit'); o.append('Gone')">Delete</button><p id=o></p>"""
SAVE = "act click --name Save"


@pytest.fixture
def run(page):
    return page(PAGE)


@pytest.fixture
def slow_page(site):
    """Its page is served once the event is set."""
    release = threading.Event()

    def serve(_request):
        release.wait(60)
        return Reply(f"<!doctype html>{PAGE}")

    site.routes["/"] = serve
    yield release
    release.set()


def answer_of(process):
    return json.loads(process.communicate(timeout=60)[0])


def assert_held(run, site):
    assert (run(SAVE).status, site.hits) == ("STOPPED", 0)
    assert (run(SAVE).status, site.hits) == ("OBSERVED", 1)


def test_between_steps(run):
    halted = run("stop")
    assert (halted["halted"], halted["held"]) == ([], [run.id])
    assert run("check --expect text=Save").status == "OBSERVED"
    assert_held(run, run.site)


def test_in_a_step_that_has_sent_its_input(run):
    step = run.start("act click --name Wait --timeout 600 --json")
    wait_until(lambda: run.site.asked("/slow"))
    assert run("stop")["halted"] == [run.id]
    answer = answer_of(step)
    assert (answer["status"], answer["reason"]) == ("UNSETTLED", "It was stopped.")
    assert "only if the user wants" in answer["fix"]
    assert_held(run, run.site)


def test_at_a_gate(run):
    step = run.start("act click --name Delete --wait-approval 600 --json")
    wait_until(lambda: run("approvals")["approvals"])
    run("stop")
    assert answer_of(step)["status"] == "STOPPED"
    assert run("approvals")["approvals"] == []
    assert_held(run, run.site)


def test_while_begin_waits_for_a_page(skfiy, site, slow_page):
    begin = skfiy.start(f"begin {site.url} --json")
    wait_until(lambda: site.asked("/"))
    assert len(skfiy("stop")["held"]) == 1
    slow_page.set()
    assert answer_of(begin)["runId"]
    assert_held(skfiy, site)
    skfiy("end")


def test_a_sweep_that_is_still_opening_ends_at_once(skfiy, site, slow_page):
    sweep = skfiy.start(f"sweep {site.url} --json")
    wait_until(lambda: site.asked("/"))
    skfiy("stop")
    assert answer_of(sweep)["error"]["code"] == "stopped"


def test_a_scenario_that_waits_for_its_server_ends_with_the_server(skfiy, tmp_path):
    server = "echo $$ > pid.new; mv pid.new pid; exec sleep 600"
    scenario = {
        "version": 1,
        "target": f"localhost:{free_port()}",
        "launch": server,
        "goals": [{"title": "Saves", "steps": [{"click": "Save"}]}],
    }
    (tmp_path / "s.yaml").write_text(json.dumps(scenario))
    played = skfiy.start("run s.yaml s.yaml --json")
    wait_until((tmp_path / "pid").exists)
    launched = psutil.Process(int((tmp_path / "pid").read_text()))
    skfiy("stop")
    codes = [file["trouble"]["code"] for file in answer_of(played)["scenarios"]]
    assert codes == ["stopped", "not_played"]
    assert not alive([launched])


def test_a_drag_that_is_stopped_lets_go_where_it_began(page):
    run = page("""<button>Card</button><p style="margin:300px">Done</p>
    <script>
    let from, moves = 0;
    onpointerdown = e => from = e.y;
    onpointerup = e => fetch('/up?by=' + (e.y - from));
    onpointermove = e => {
      if (e.buttons && ++moves == 3) {
        const request = new XMLHttpRequest();
        request.open('GET', '/halfway', false);
        request.send();
      }
    };
    </script>""")

    def stop(_request):
        run("stop")
        return Reply()

    run.site.routes["/halfway"] = stop
    assert run("act drag --name Card --to-name Done --timeout 600").status == "UNSETTLED"
    wait_until(lambda: run.site.asked("/up"))
    assert run.site.asked("/up")[0].query == {"by": "0"}


def in_process(skfiy, scene):
    """Gives a scene the guard itself, so that its moments are not blurred by a command's start."""

    async def main():
        runs = RunManager(Home(skfiy.home))
        try:
            await scene(runs, lambda: Caller(skfiy.directory, clean_environment()))
        finally:
            await runs.close()

    asyncio.run(main())


async def stop_after(seconds, runs, caller):
    """Gives the time at which `stop` returned, in the page's milliseconds."""
    await asyncio.sleep(seconds)
    halted = runs.stop(caller)
    await runs.wait_until_halted(halted.halted)
    return time.time() * 1000


def test_at_seeded_moments_of_a_run_only_the_steps_that_say_so_reach_the_server(lone_skfiy, site):
    site.pages["/"] = PAGE
    moments, statuses = random.Random(15), []

    async def scene(runs, caller):
        run = runs.find((await runs.begin(Begin(target=site.url), caller())).run_id, caller())
        save = Act(action="click", name="Save")
        span = 0.15
        for stops in range(40):
            # On a slow machine, the moments must still reach past the sending of an input.
            if stops % 5 == 4 and "UNSETTLED" not in statuses:
                span *= 2
            stopping = asyncio.create_task(stop_after(moments.uniform(0, span), runs, caller()))
            while run.stops == stops:
                statuses.append((await run.act(save, caller())).status)
            await stopping
            assert (await run.act(save, caller())).status == "STOPPED"
        assert (await run.act(save, caller())).status == "OBSERVED"
        await runs.end(End(), caller())

    in_process(lone_skfiy, scene)
    observed, unsettled = statuses.count("OBSERVED") + 1, statuses.count("UNSETTLED")
    assert unsettled
    assert observed <= site.hits <= observed + unsettled


@pytest.mark.parametrize("seed", range(5))
def test_at_a_seeded_moment_of_several_scenarios_nothing_follows(lone_skfiy, site, seed):
    site.pages["/"] = PAGE
    goal = {"title": "Saves", "steps": [{"click": "Save"}] * 3}
    scenario = {"version": 1, "target": site.url, "goals": [goal]}
    (lone_skfiy.directory / "s.yaml").write_text(json.dumps(scenario))

    async def scene(runs, caller):
        playing = asyncio.create_task(play_files(Play(files=("s.yaml",) * 20), runs, caller()))
        stopped_at = await stop_after(random.Random(seed).uniform(0, 2.5), runs, caller())
        played = await playing
        assert "stopped" in [file.trouble.code for file in played.scenarios if file.trouble]
        # One click may have been on its way to the page.
        assert len([hit for hit in site.asked("/hit") if int(hit.query["at"]) > stopped_at]) <= 1

    in_process(lone_skfiy, scene)


def test_a_client_stops_only_what_it_asked_for(lone_skfiy, site):
    site.pages["/"] = PAGE

    async def scene(runs, caller):
        own, other = (
            Caller(lone_skfiy.directory, clean_environment(), front, client=front)
            for front in ("mcp-1", "mcp-2")
        )
        begun = await runs.begin(Begin(target=site.url), own)
        assert runs.stop(other).held == []
        assert runs.stop(own).held == [begun.run_id]

    in_process(lone_skfiy, scene)


def test_an_approval_lapses_when_its_caller_leaves_during_the_screenshot(
    lone_skfiy, site, monkeypatch
):
    site.pages["/"] = PAGE
    is_taking = asyncio.Event()

    async def slow_screenshot(*_):
        is_taking.set()
        await asyncio.sleep(600)

    async def scene(runs, caller):
        run = runs.find((await runs.begin(Begin(target=site.url), caller())).run_id, caller())
        delete = Act(action="click", name="Delete", wait_approval=600)
        step = asyncio.create_task(run.act(delete, caller()))
        await asyncio.wait_for(is_taking.wait(), 60)
        assert len(runs.approvals.pending()) == 1
        step.cancel()
        await asyncio.wait([step])
        assert runs.approvals.pending() == []

    monkeypatch.setattr(ScreenshotRecorder, "before_approval", slow_screenshot)
    in_process(lone_skfiy, scene)


@pytest.mark.parametrize("how", ["time", "interrupt"])
def test_an_approval_lapses_when_its_caller_gives_up(run, how):
    seconds = 0.1 if how == "time" else 600
    step = run.start(f"act click --name Delete --wait-approval {seconds} --json")
    if how == "time":
        assert "has lapsed" in answer_of(step)["reason"]
    else:
        wait_until(lambda: run("approvals")["approvals"])
        step.kill()
        step.communicate()
    wait_until(lambda: run("approvals")["approvals"] == [])
    assert run("act click --name Delete --wait-approval 0.1").status == "GATE_REQUIRED"
    assert run.site.hits == 0


def test_a_browser_that_dies_in_a_step_is_an_error_that_says_the_input_went(lone_skfiy, site):
    site.pages["/"] = PAGE
    with lone_skfiy.begin(site.url) as run:
        step = run.start("act click --name Wait --timeout 600 --json")
        wait_until(lambda: site.asked("/slow"))
        owned = daemon_of(lone_skfiy).children(recursive=True)
        kill(next(each for each in owned if each.name() != "sh"))
        error = answer_of(step)["error"]
    assert error["code"] == "browser_closed"
    assert "The input of step 1 was sent" in error["message"]
