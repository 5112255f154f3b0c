import shlex
import shutil
import stat

import pytest
import yaml

from tests.docs.manual import examples
from tests.docs.reader import ADDRESS, shell_of
from tests.export import shop
from tests.support.projects import run_pytest

NASTY = "a: b # c \"d\" 'e' \\n {f} [g], *h ‮\U0001f600 \"\"\"); open('ran', 'w') #"


def steps_in(text):
    return [step for goal in yaml.safe_load(text)["goals"] for step in goal["steps"]]


def failed_step(played):
    [goal] = played["scenarios"][0]["goals"]
    return len(goal["steps"]), goal["steps"][-1]["status"]


def test_targets_have_no_refs_and_conditions_no_clocks_or_ids(skfiy, recorded):
    [shown] = examples("scenarios", "yaml", "Exporting a run as a test")
    printed = skfiy.text("export", recorded.id).replace(f"{recorded.site.url}/", ADDRESS)
    exported = yaml.safe_load(printed)
    exported.pop("timeout", None)  # A run that was recorded on a busy machine gets one.
    assert exported == yaml.safe_load(shown)


@pytest.mark.long
def test_the_manuals_commands_give_two_tests_that_pass_and_a_replay(skfiy, recorded):
    done = shell_of(skfiy)(
        examples("scenarios", "sh", "Exporting a run as a test")[0].replace("RUN", recorded.id)
    )
    assert done.returncode == 0, done.stdout
    printed = run_pytest(skfiy, "-v")
    assert "test_shop.py::test_buy_some_tea PASSED" in printed
    assert "shop.skfiy.yaml::scenario PASSED" in printed
    assert shop.orders(recorded.site) == [shop.ORDER] * 3


def test_a_scenario_fails_at_the_broken_control(skfiy, recorded):
    assert skfiy("export", recorded.directory, "--output", "shop.yaml")["caveats"] == []
    recorded.site.pages["/"] = shop.DEAD
    path = skfiy.directory / "shop.yaml"
    path.write_text(path.read_text().replace("orders]", "orders]\n        timeout: 1"))
    assert failed_step(skfiy("run shop.yaml")) == (shop.ORDER_STEP, "NO_EFFECT")


def test_a_file_is_replaced_only_when_asked(skfiy, recorded):
    path = skfiy.directory / "mine.yaml"
    path.write_text("mine")
    path.chmod(0o640)
    assert skfiy("export", recorded.id, "--output", path).status == "file_exists"
    assert path.read_text() == "mine"
    assert skfiy("export", recorded.id, "--output", path, "--force")["steps"] == 5
    assert len(steps_in(path.read_text())) == 5
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert [each.name for each in skfiy.directory.iterdir()] == ["mine.yaml"]


def test_a_damaged_or_unknown_run_is_refused(skfiy, recorded):
    journal = shutil.copytree(recorded.directory, skfiy.directory / "copy") / "journal.jsonl"
    journal.write_text(journal.read_text().replace("For Ada", "For Eve"))
    assert skfiy("export copy").status == "not_repeatable"
    assert skfiy("export nothing").status == "unknown_run"


def test_text_stays_text_and_a_typed_password_goes_by_reference(skfiy, page):
    run = page(
        "<input aria-label=Note id=n><input type=password aria-label=Password id=p><button"
        " onclick=\"fetch('/hit', {method: 'POST', body: n.value + p.value}); this.after(n.value)\""
        ">Keep</button>",
        "--goal",
        f"g={NASTY}",
    )
    steps = (
        f"fill --name Note --text {shlex.quote(NASTY)}",
        "fill --name Password --text hunter2-hunter2",
        "click --name Keep",
    )
    assert run("batch", "--goal", "g", *steps).status == "OBSERVED"
    for name in ("test_it.yaml", "test_it.py"):
        assert "SKFIY_PASSWORD" in skfiy("export", run.id, "--output", name)["caveats"][-1]
        assert "hunter2" not in (skfiy.directory / name).read_text()

    assert skfiy("replay", run.id).status == "credentials_unavailable"
    assert "2 passed" in run_pytest(skfiy, env={"SKFIY_PASSWORD": "another-one"})
    assert [each.body for each in run.site.asked("/hit")[1:]] == [f"{NASTY}another-one"] * 2
    assert not (skfiy.directory / "ran").exists()

    run("act fill --name Note --text 'It is hunter2-hunter2'")
    assert 'text: "It is [password]"' in skfiy("export", run.id)
    run("act press --name Password --key q")
    refused = skfiy("export", run.id)
    assert refused.status == "not_repeatable"
    assert "step 5" in refused


def test_two_passwords_are_two_secrets(skfiy, page):
    fields = "".join(f"<input type=password aria-label={id} id={id}>" for id in ("a", "b", "c"))
    send = "fetch('/hit', {method: 'POST', body: [a.value, b.value, c.value]}); this.after('Done')"
    run = page(f'{fields}<button onclick="{send}">Change</button>')
    typed = {"a": "0ld-phrase", "b": "n3w-phrase", "c": "n3w-phrase"}
    steps = [f"fill --name {name} --role textbox --text {text}" for name, text in typed.items()]
    assert run("batch", *steps, "click --name Change").status == "OBSERVED"
    env = {"SKFIY_PASSWORD": "first-one", "SKFIY_PASSWORD_2": "second-one"}
    assert skfiy("replay", run.id, env=env).exit_code == 0
    assert run.site.asked("/hit")[-1].body == "first-one,second-one,second-one"


def test_only_a_file_that_says_so_opens_a_gate(skfiy, page):
    run = page(
        "<ul><li>New<li>Old <button onclick=\"fetch('/hit'); parentNode.remove()\">Delete</button>"
    )
    assert run("batch", "click --name Delete --gate requested").status == "OBSERVED"

    assert skfiy("replay", run.id)["difference"]["now"]["status"] == "GATE_REQUIRED"
    assert "stops at a gate" in skfiy("export", run.id, "--output", "shut.yaml")
    assert "gate" not in steps_in((skfiy.directory / "shut.yaml").read_text())[0]
    assert run.site.hits == 1

    skfiy("export", run.id, "--output", "open.yaml", "--open-gates")
    assert "no-text=Old Delete" in (skfiy.directory / "open.yaml").read_text()
    assert skfiy("run open.yaml")["passed"]
    assert run.site.hits == 2


def test_recovered_failures_are_dropped_and_an_unresolved_one_stays(skfiy, page):
    run = page(
        "<button onclick=\"if (this.tried) this.after('Saved'); this.tried = 1\">Save</button>"
        "<button>Dead</button><p draggable=true>Card</p>"
        "<div role=button ondragover='return false' ondrop=\"this.after('Dropped')\">Tray</div>"
    )
    steps = ("--name Nothing --timeout 0.1", "--name Save", "--name Save", "--name Dead")
    statuses = [run(f"act click {step}").status for step in steps]
    assert statuses == ["NOT_FOUND", "NO_EFFECT", "OBSERVED", "NO_EFFECT"]
    assert run(f"act drag --name Card --to-ref {run.ref('Tray')}").status == "OBSERVED"

    exported = skfiy("export", run.id)
    assert steps_in(exported["text"]) == [
        {"click": "Save", "role": "button", "expect": "text=Saved"},
        {"click": "Dead", "role": "button"},
        {"drag": "Card", "to-name": "Tray", "expect": "text=Dropped"},
    ]
    assert [caveat[:18] for caveat in exported["caveats"]] == [
        "Step 1 is left out",
        "Step 2 is left out",
        "Step 4 was NO_EFFE",
    ]


@pytest.mark.parametrize("name", ["test_it.yaml", "test_it.py"])
def test_changes_to_files(skfiy, name):
    root, tests = skfiy.directory / "inbox", skfiy.directory / "tests"
    root.mkdir()
    tests.mkdir()
    (root / "a b.pdf").touch()
    moved = skfiy("files move 'a b.pdf' --to Tax/ --root inbox --gate requested")
    skfiy("export", moved["runId"], "--output", tests / name, "--open-gates")
    (root / "Tax/a b.pdf").rename(root / "a b.pdf")

    assert "1 passed" in run_pytest(skfiy)
    assert [each.name for each in root.rglob("*")] == ["Tax", "a b.pdf"]


def test_a_terminal(skfiy):
    status = skfiy.directory / "status.txt"
    status.write_text("All is well\n")
    with skfiy.begin("--surface terminal", env={"SHELL": shutil.which("bash")}) as run:
        assert run("terminal", "run", "--", "cat status.txt; date").status == "OBSERVED"
    skfiy("export", run.id, "--output", "it.yaml")
    assert skfiy("run it.yaml")["passed"]

    status.write_text("All is lost\n")
    assert failed_step(skfiy("run it.yaml")) == (1, "UNEXPECTED")


def test_another_target_is_not_taken_for_yours(skfiy, page):
    run = page("<a href=/next>Next</a>", "--owner yours", pages={"/next": "Next"})
    assert run("act", "navigate", "--url", f"{run.site.url}/next").status == "OBSERVED"
    scenario = yaml.safe_load(skfiy.text("export", run.id, "--target", run.site.other))
    assert (scenario["target"], scenario.get("owner")) == (run.site.other, None)
    assert scenario["goals"][0]["steps"] == [{"navigate": "/next", "expect": "url=/next"}]
