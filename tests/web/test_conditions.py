"""The conditions that count, read a part of the page, or go past what the page claims."""

import time

import psutil

from tests.support.site import Reply
from tests.support.waiting import eventually


def test_text_patterns_and_counts(page):
    run = page(
        "<ul><li>Tea <button onclick='parentNode.remove()'>Drop</button></ul>"
        "<p id=sum>Total\n 12.50</p><p id=long>" + "a" * 60 + "!</p>"
        "<input type=password id=pw value=hunter2-hunter2><p id=echo>It is hunter2-hunter2</p>",
        "--goal g=Empty --done-when 'g:matches=^Total' --done-when g:count=0",
    )
    expected = {
        "--selector '#sum' --expect 'matches=^Total [0-9]+[.]50$'": "OBSERVED",
        "--selector '#sum' --expect contains=Tea": "UNEXPECTED",
        "--expect 'contains=Tea Drop'": "OBSERVED",
        "--selector '#pw' --expect contains=h": "UNEXPECTED",
        "--selector '#echo' --expect 'matches=is h'": "UNEXPECTED",
        "--selector '#echo' --expect 'contains=is hunter2-hunter2'": "OBSERVED",
        "--selector '#long' --expect 'matches=(a+)+$'": "bad_condition",
        "--expect 'matches=('": "bad_condition",
        "--expect count=1": "bad_condition",
        "--name Drop --expect count=2": "UNEXPECTED",
    }
    assert {flags: run(f"check {flags} --timeout 0.1").status for flags in expected} == expected
    assert run("act click --name Drop --expect count=0 --goal g").status == "OBSERVED"
    assert run("verdict g pass").status == "ok"


def test_stored_proves_a_silent_save_and_leaves_no_trace(page, site):
    notes = []
    site.routes["/note"] = lambda request: Reply(notes.append(request.body) or "")
    site.routes["/notes"] = lambda _: Reply(" ".join(notes))
    run = page(
        "<button onclick=\"fetch('/note', {method: 'POST', body: 'Milk'})\">Save</button>"
        "<button onclick=\"this.after('Eggs')\">Claim</button><input id=field><script>"
        "fetch('/notes').then(r => r.text()).then(text => field.value = text);"
        "if (localStorage.seen) { console.error('again'); fetch('/hit', {method: 'DELETE'});"
        " alert('Again'); open('/other') } localStorage.seen = 1</script>"
    )
    saved = run("act click --name Save --expect stored=Milk")
    assert (saved.status, saved.findings) == ("OBSERVED", [])
    assert [each["method"] for each in saved["requests"]] == ["POST"]
    assert run("act click --name Claim --expect stored=Eggs --timeout 0.1").status == "UNEXPECTED"
    assert len(run("inspect tabs")["tabs"]) == 1
    assert len(run("inspect requests")["requests"]) == 3
    assert "again" not in run("inspect console")
    assert site.hits == 0


def test_a_command_is_a_witness_behind_the_policy(page, site, tmp_path):
    site.routes["/save"] = lambda _: Reply((tmp_path / "saved").touch() or "")
    run = page(
        "<button onclick=\"fetch('/save', {method: 'POST'})\">Save</button><button>Dead</button>",
        "--goal g=Save --done-when 'g:command=test -f saved'",
        env={"SKFIY_PASSWORD": "hunter2-hunter2"},
    )
    witness = "--expect 'command=test -f saved'"
    assert run(f"act click --name Save {witness} --goal g").status == "OBSERVED"
    assert run("verdict g pass").status == "ok"
    assert run(f"act click --name Dead {witness}").status == "NO_EFFECT"

    (tmp_path / "witness.sh").write_text("touch ran; echo $SKFIY_PASSWORD: hunter2-hunter2; exit 3")
    script = "check --expect 'command=sh witness.sh' --timeout 0.1"
    assert run(script).status == "GATE_REQUIRED"
    assert not (tmp_path / "ran").exists()
    found = run(f"{script} --gate requested")["conditions"][0]["found"]
    assert found == "exit code 3: : [password]"
    assert "did not end" in run("check --expect 'command=sleep 600' --timeout 0.1")


def test_stop_ends_a_command(lone_skfiy, site):
    site.pages["/"] = "<p>Hello"
    seconds = str(int(time.time()))

    def is_running():
        return any(
            p.info["cmdline"] == ["sleep", seconds] for p in psutil.process_iter(["cmdline"])
        )

    with lone_skfiy.begin(site.url) as run:
        with run.start(f"check --expect 'command=sleep {seconds}' --timeout 100") as check:
            assert eventually(is_running)
            lone_skfiy("stop")
            assert "STOPPED" in check.communicate(timeout=60)[0]
        assert eventually(lambda: not is_running())
        assert run("check --expect command=true").status == "STOPPED"


def test_a_terminal_refuses_what_it_lacks_by_name(skfiy):
    with skfiy.begin("--surface terminal") as run:
        assert "--selector" in run("act type --selector p --text a")
        for condition in ("stored=a", "matches=a"):
            assert run("check", "--expect", condition).status == "bad_condition"
        assert run("check --expect command=true").status == "OBSERVED"
