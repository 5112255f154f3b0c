"""A pass needs evidence; a budget and `stop` bound a run."""


def test_a_check_resolves_an_unsettled_step_and_conditions_must_hold_now(page):
    run = page(
        """<button onclick="fetch('/hit?ms=1500').then(() => o.append('Saved'))">Save</button>
        <button onclick="o.textContent = ''">Clear</button><p id=o></p>""",
        "--goal g1=Save --done-when g1:text=Saved --done-when g1:request=/hit",
    )
    assert run("act click --name Save --goal g1 --timeout 0.1").status == "UNSETTLED"
    assert run("verdict g1 pass").status == "pass_without_effect"
    assert run("check --expect text=Saved --goal g1").status == "OBSERVED"
    assert run("verdict g1 pass")["verdict"] == "pass"
    run("act click --name Clear")
    assert run("verdict g1 pass").status == "pass_without_effect"
    assert run.site.hits == 1


def test_a_failure_must_be_repeated_with_success(page):
    run = page(
        """<button onclick="window.isReady && this.after('Applied')">Apply</button>
        <button onclick="isReady = true; this.after('Ready')">Prepare</button>""",
        "--goal g1=Apply --goal g2=Other",
    )
    run("act click --name Apply --goal g1")
    run("act click --name Prepare --goal g1")
    assert run("verdict g1 pass").status == "pass_without_effect"
    run("act click --name Apply --goal g1")
    assert run("verdict g1 pass")["verdict"] == "pass"
    assert run("verdict g2 blocked").status == "usage"
    assert run("end").exit_code == 1


SORTER = """<h1>Rows</h1><button onclick="o.textContent = 'Sorted'">Sort</button>
<button>Apply</button><button onclick="h.append('Some help')">Help</button><p id=o><p id=h>"""


def test_an_idle_key_bars_no_pass_and_voids_none(page):
    run = page(SORTER, "--goal g1=Sort")
    assert run("act press --key Escape --goal g1").status == "NO_EFFECT"
    assert run("verdict g1 pass").status == "pass_without_effect"
    run("act click --name Sort --goal g1")
    assert run("act scroll --goal g1").status == "NO_EFFECT"
    assert run("verdict g1 pass")["onlyLooked"] is False
    assert run("act press --key Escape --goal g1").status == "NO_EFFECT"
    assert run("end").exit_code == 0


def test_a_slip_is_set_aside_as_a_claim(page):
    run = page(SORTER, "--goal g1=Sort")
    run("act click --name Sort --expect text=Srted --timeout 0.2 --goal g1")
    run("check --expect text=Sorted --goal g1")
    run("act click --name Absent --timeout 0.1 --goal g1")
    assert "--set-aside 3" in run("verdict g1 pass")["error"]["fix"]
    assert "--set-aside 1" in run("verdict g1 pass --set-aside 3")["error"]["fix"]
    for wrong in ("pass --set-aside 9", "pass --set-aside 0", "fail --summary No --set-aside 1"):
        assert run(f"verdict g1 {wrong}").status == "usage"
    assert "set steps 1, 3 aside" in run.text("verdict g1 pass --set-aside 3 --set-aside 1")
    ended = run("end")
    assert (ended.exit_code, ended["goals"][0]["setAside"]) == (0, [1, 3])
    assert run("audit", run.id).exit_code == 0


def test_neither_a_dead_control_nor_anything_in_strict_mode_is_set_aside(page):
    for flags, slip in (("", "Apply"), ("--strict", "Absent --timeout 0.1")):
        run = page(SORTER, f"--goal g1=Sort {flags}")
        run(f"act click --name {slip} --goal g1")
        run("act click --name Sort --goal g1")
        refused = run("verdict g1 pass --set-aside 1")
        assert (refused.status, "cannot be set aside" in refused) == ("pass_without_effect", True)


def test_a_condition_met_before_a_dead_step_does_not_make_up_for_it(page):
    goals = "--goal g1=A --done-when g1:text=Sorted --goal g2=B --done-when 'g2:text=Some help'"
    run = page(SORTER, goals)
    run("act click --name Sort --goal g1")
    run("act click --name Apply --goal g1")
    run("check --expect text=Sorted --goal g1")
    assert "step 2 was NO_EFFECT" in run("verdict g1 pass")
    run("act click --name Apply --goal g2")
    run("act click --name Help --goal g2")
    assert run("verdict g2 pass").findings == ["dead_control"]
    run("end")
    assert run("audit", run.id).exit_code == 0


def test_a_write_that_fails_after_its_steps_time_limit_bars_the_pass(page):
    save = "fetch('/fail?ms=1500', {method: 'POST'}).then(() => o.append('Saved'))"
    run = page(f'<button onclick="{save}">Save</button><p id=o>', "--goal g1=Save")
    assert run("act click --name Save --goal g1 --timeout 0.2").status == "UNSETTLED"
    run("check --expect text=Saved --goal g1")
    for claim in ("", "--set-aside 1"):
        assert run(f"verdict g1 pass {claim}").status == "pass_without_effect"


def test_a_goal_with_no_input_was_only_looked_at(page):
    run = page(SORTER, "--goal g1=Rows")
    run("check --expect text=Rows --goal g1")
    assert run("verdict g1 pass")["onlyLooked"]
    assert "only looked at" in run.text("end")
    for report in ("report.md", "report.html"):
        assert "only looked at" in (run.directory / report).read_text()
    assert "only looked at" in run.text("runs", "show", run.id)


def test_a_control_that_was_seen_to_work_keeps_no_finding(page):
    cover = "<div style='position:fixed;inset:0'><button onclick='parentNode.remove()' "
    run = page(f"{SORTER}{cover}style='margin:200px'>Close</button></div>", "--goal g1=Sort")
    assert run("act click --name Sort --timeout 0.1 --goal g1").findings == ["visibility"]
    run("act click --name Close --goal g1")
    run("act click --name Sort --goal g1")
    assert run("act click --name Sort --goal g1").findings == ["dead_control"]
    assert run("verdict g1 pass --set-aside 4").findings == []
    run("act click --name Apply")
    ended = run("end")
    assert [each["summary"] for each in ended["findings"]] == ['button "Apply" ignores click']
    assert ended["goals"][0]["findings"] == []


def test_the_budget_counts_inputs(page):
    run = page("<button onclick=\"fetch('/hit'); this.after('!')\">Go</button>", "--budget 1")
    run("act click --name Absent --timeout 0.1")
    assert run("act click --name Go").status == "OBSERVED"
    assert run("act click --name Go").status == "BUDGET_EXHAUSTED"
    assert run("check --expect text=!").status == "OBSERVED"
    assert run.site.hits == 1
