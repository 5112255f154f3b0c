"""The pet under a compositor, driven by real pointer and key events."""

import json

import psutil
import pytest
from PIL import Image

from tests.agent.mock_model import MockModel, act, answer, finish, plan
from tests.apps.planted import GTK, Witness
from tests.pet.desk import HOTKEY, middle
from tests.support.processes import alive, daemon_of, kill, wait_until

PAGE = """<body style="background: rgb(0, 200, 0)"><p id=o></p>
<button onclick="fetch('/hit'); o.append('Gone')">Delete &lt;b&gt;all</button>
<button onclick="fetch('/hit'); o.append('Saved')">Save</button>"""
GINGER = (245, 166, 79)


def colours_in(desk, element):
    x, y, width, height = element.box
    part = desk.picture().crop((x, y, x + width, y + height))
    return {colour for _, colour in part.getcolors(width * height)}


@pytest.mark.long
def test_it_is_dragged_without_a_click_and_remembers_its_place(desk, skfiy):
    with desk.pet(skfiy) as pet:
        x, y, *size = pet.cat.box
        pet.drag(0, -300)
        wait_until(lambda: pet.cat.box == [x, y - 300, *size])
        pet.drag(-40, -middle(pet.cat)[1])
        wait_until(lambda: pet.cat.box == [x - 40, 0, *size])
        wait_until(lambda: json.loads((skfiy.home / "pet.json").read_text())["place"][1] == size[1])
        assert not pet.is_open
    with desk.pet(skfiy) as pet:
        assert pet.cat.box == [x - 40, 0, *size]
        pet.open()
        assert pet.find("skfiy chat").box[1] >= size[1] - 10
    (skfiy.home / "pet.json").write_text('{"version": 1, "place": [5000, 5000]}')
    with desk.pet(skfiy) as pet:
        assert pet.cat.box == [1280 - size[0], 800 - size[1], *size]


@pytest.mark.long
def test_clear_pixels_show_and_reach_the_app_below_which_keeps_the_focus(other_app, pet, desk):
    x, y, *_ = pet.cat.box
    assert desk.picture().getpixel((x + 8, y + 8)) == (255, 255, 255)
    pet.drag(-100, -100)
    wait_until(lambda: pet.cat.box[:2] == [x - 100, y - 100])
    assert (desk.front(), other_app()) == ("other", b"")
    desk.click_at(x - 92, y - 92)
    wait_until(other_app)
    pet.open()
    desk.do("key", "Escape")
    wait_until(lambda: desk.front() == "other")


def test_a_command_runs_only_once_it_is_approved(pet, tmp_path):
    pet.ask("mkdir demo")
    pet.wait_for_text('run "mkdir demo"')
    pet.wait_for_text("Medium risk")
    pet.click("Deny")
    pet.wait_for_text("You declined")
    assert not (tmp_path / "demo").exists()
    pet.ask("mkdir demo")
    pet.wait_for_status("Needs your approval")
    pet.desk.do("key", "Return", "key", "space", "key", "BackSpace")
    assert not (tmp_path / "demo").exists()
    pet.click("Approve")
    pet.wait_for_text("Done, with proof")
    assert (tmp_path / "demo").is_dir()


def test_escape_stops_a_turn_that_waits_for_approval(pet, skfiy, tmp_path):
    pet.ask("mkdir demo")
    pet.wait_for_text("Approve")
    pet.desk.do("key", "Escape")
    pet.wait_for_text("Task stopped.")
    pet.wait_for_status("Idle")
    assert (pet.find("Approve"), skfiy("approvals")["approvals"]) == (None, [])
    assert not (tmp_path / "demo").exists()


def test_the_hotkey_stops_a_turn_from_anywhere(other_app, desk, skfiy, tmp_path):
    (provider := tmp_path / "slow").write_text("#!/bin/sh\necho $$ > ~/id; mv ~/id ~/pid; sleep 99")
    provider.chmod(0o700)
    assert not skfiy("status")["readiness"]["stopHotkey"]["ready"]
    with desk.pet(skfiy, {"SKFIY_CODEX_BIN": provider}) as pet:
        assert skfiy("status")["readiness"]["stopHotkey"]["ready"]
        pet.ask("Think hard")
        wait_until((tmp_path / "pid").exists)
        thinking = psutil.Process(int((tmp_path / "pid").read_text()))
        pet.wait_for_status("Thinking")
        desk.do("search", "--name", "^other$", "windowactivate", "--sync")
        desk.do("key", "Num_Lock", "key", HOTKEY, "key", "Num_Lock")
        pet.wait_for_text("Task stopped.")
        wait_until(lambda: not alive([thinking]))
        assert (desk.front(), other_app()) == ("other", b"")


@pytest.mark.long
def test_a_second_pet_is_refused_and_a_taken_hotkey_is_reported(pet, desk, skfiy, lone_skfiy):
    assert skfiy("pet", env=desk.desktop.variables).status == "pet_running"
    with desk.pet(lone_skfiy):
        hotkey = lone_skfiy("status")["readiness"]["stopHotkey"]
    assert (hotkey["ready"], "another program" in hotkey["detail"]) == (False, True)
    assert lone_skfiy("pet").status == "no_display"


@pytest.mark.long
def test_another_agents_run_is_shown_approved_and_stopped(other_app, pet, desk, skfiy, site):
    site.pages["/"] = PAGE
    with skfiy.begin(site.url, "--strict") as run:
        with run.start("act click --name Delete --wait-approval 60") as acting:
            pet.wait_for_text('click button "Delete <b>all"')
            assert (0, 200, 0) in colours_in(desk, pet.wait_for_text("The target"))
            assert site.hits == 0
            pet.click("Approve")
            assert acting.communicate(timeout=60)[0].startswith("OBSERVED")
        wait_until(lambda: not pet.is_open)
        assert (site.hits, desk.front()) == (1, "other")
        desk.do("key", HOTKEY)
        pet.wait_for_text("Task stopped.")
        pet.wait_for_text("OBSERVED")
        assert (run("act click --name Save").status, site.hits) == ("STOPPED", 1)
        assert pet.wait_for_text("STOPPED")


@pytest.mark.long
def test_an_approval_by_hand_is_no_takeover_of_a_desktop_app(desk, skfiy, site, tmp_path):
    seen = Witness(tmp_path / "witness")
    with desk.desktop.app(*GTK.argv(seen)) as app:
        apps = wait_until(lambda: skfiy("apps", env=desk.desktop.variables)["apps"])
        name = next(each["name"] for each in apps if each["pid"] == app.pid)
        clicks = (act("click", name=name) for name in ("Count", "Delete"))
        model = MockModel(site, plan("app", name), *clicks, finish(expect=["text=deleted"]))
        with desk.pet(skfiy, model.env) as pet:
            pet.ask("Count, and delete")
            pet.wait_for_text("read and operate the app")
            pet.click("Approve")
            pet.wait_for_text("High risk")
            assert seen() == ["count"]
            pet.click("Approve")
            pet.wait_for_text("Done, with proof")
            assert seen() == ["count", "deleted"]
            refused = skfiy("begin skfiy --surface native", env=desk.desktop.variables)
            assert (refused.exit_code, "where a person approves" in refused) == (3, True)


@pytest.mark.long
def test_any_script_goes_in_and_text_comes_out_as_text(desk, skfiy, site, tmp_path):
    model = MockModel(site, answer("<h1>你好</h1> &amp; \u202egnp.exe"))
    with desk.pet(skfiy, model.env) as pet:
        pet.open()
        copy = ["xclip", "-quiet", "-selection", "clipboard", str(words := tmp_path / "words")]
        words.write_text("你好 Zoë مرحبا")
        with desk.desktop.app(*copy):
            wait_until(lambda: desk.do("key", "ctrl+a", "ctrl+v") or pet.find("你好 Zoë"))
        desk.do("key", "Return")
        pet.wait_for_text("<h1>你好</h1> &amp; \\u202egnp.exe")
    assert json.loads(model.prompts[0])["request"] == "你好 Zoë مرحبا"


@pytest.mark.long
def test_the_report_opens_and_a_missing_provider_is_explained(desk, skfiy, tmp_path):
    (opener := tmp_path / "xdg-open").write_text('#!/bin/sh\necho "$1" > ~/opened')
    opener.chmod(0o700)
    with desk.pet(skfiy, {"PATH": f"{tmp_path}:{skfiy.env['PATH']}"}) as pet:
        pet.ask("run pwd")
        pet.click("Report")
        (report,) = skfiy.home.glob("runs/*/report.html")
        opened = tmp_path / "opened"
        wait_until(lambda: opened.exists() and opened.read_text().strip() == report.as_uri())
        pet.ask("Hello")
        pet.wait_for_text("Codex is not installed")
        assert pet.find("Hello").name == "Request"


@pytest.mark.long
def test_the_menu(desk, skfiy):
    with desk.pet(skfiy, {"SKFIY_BYPASS_APPROVAL": "1"}) as pet:
        wait_until(lambda: (194, 65, 12) in colours_in(desk, pet.cat))
        pet.choose("Approval mode: bypass")
        pet.wait_for_text("What the policy would ask")
        pet.click("Close")
        pet.choose("Skin", "Ginger cat")
        wait_until(lambda: GINGER in colours_in(desk, pet.cat))
        assert skfiy("skin list")["current"]["slug"] == "skfiy-ginger-cat"
        pet.choose("Quiet")
        desk.do("mousemove", 0, 0)
        wait_until(lambda: GINGER not in colours_in(desk, pet.cat))
        with skfiy.start("ask", "mkdir demo") as asking:
            pet.wait_for_status("Needs your approval")
            assert not pet.is_open
            asking.kill()
        pet.open()
        pet.choose("Quit")
        assert pet.process.wait(30) == 0
    assert json.loads((skfiy.home / "pet.json").read_text())["quiet"]


@pytest.mark.long
def test_the_menu_opens_the_dashboard(desk, lone_skfiy, tmp_path):
    (tmp_path / "xdg-open").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/opened\n')
    (tmp_path / "xdg-open").chmod(0o700)
    with desk.pet(lone_skfiy, {"PATH": f"{tmp_path}:{lone_skfiy.env['PATH']}"}) as pet:
        pet.choose("Dashboard")
        wait_until((tmp_path / "opened").exists)
    assert lone_skfiy("status")["readiness"]["dashboard"]["ready"]


@pytest.mark.long
def test_what_is_missing_leads_to_onboarding_and_a_lost_skin_to_the_black_cat(desk, skfiy):
    skfiy("skin use skfiy-ginger-cat")
    (skfiy.home / "skins/choice.json").write_text('{"version": 1, "skin": "gone"}')
    with desk.pet(skfiy, {"WAYLAND_DISPLAY": "wayland-9"}) as pet:
        pet.wait_for_text("The pet wears the black cat, as gone")
        pet.wait_for_text("This is a Wayland session")
        pet.click_cat(button=3)
        wait_until(lambda: "Screen Recording: missing" in pet.menu())


@pytest.mark.parametrize("mode", ["sprite-atlas", "animated-raster"])
@pytest.mark.long
def test_an_animation_of_ones_own_plays(pet, desk, skfiy, tmp_path, mode):
    frames = [Image.new("RGBA", (40, 40)) for _ in range(2)]
    for frame, colour in zip(frames, ("red", "blue"), strict=True):
        frame.paste(colour, (5, 5, 35, 35))
    frames[0].save(gif := tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=130)
    skin = skfiy("skin import --source a.gif --slug a --display-name A --license-source Mine")
    asset = gif.as_uri() if mode == "animated-raster" else f"file://{skin['image']}"
    manifest = skin["manifest"] | {"asset": asset, "rendering": {"mode": mode}}
    (tmp_path / "a.pet.json").write_text(json.dumps(manifest))
    assert skfiy("skin use a.pet.json").exit_code == 0
    for colour in ((255, 0, 0), (0, 0, 255)):
        wait_until(lambda colour=colour: colour in colours_in(desk, pet.cat))


@pytest.mark.long
def test_it_outlives_its_daemon(pet, skfiy, tmp_path):
    pet.ask("mkdir demo")
    pet.wait_for_text("Approve")
    kill(daemon_of(skfiy))
    pet.wait_for_text("The daemon has ended")
    assert not pet.find("Approve")
    pet.ask("run pwd")
    pet.wait_for_text("Done, with proof")
    assert not (tmp_path / "demo").exists()
