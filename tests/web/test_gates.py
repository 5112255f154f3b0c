"""A gate judges what an input would really set off, by whichever route."""

HIT = "<script>hit = () => fetch('/hit'); onsubmit = () => !hit()</script>"
COUNTS = "<p id=o>0</p><script>onclick = oninput = (e) => e.target && o.textContent++</script>"


def statuses(run, *commands):
    return {command: run(f"act {command}").status for command in commands}


def assert_all(status, run, *commands):
    assert statuses(run, *commands) == dict.fromkeys(commands, status)


def test_every_route_to_a_deletion_is_gated(page):
    run = page(
        f"""
        <button onclick=hit() style="position:fixed;right:0;top:0;width:50px;height:50px">
        <svg class="lucide lucide-trash-2" width=16 height=16></svg></button>
        <button onclick=hit() aria-label=Close>Delete draft</button>
        <form><input aria-label=Name><button>Erase all</button></form>
        <div role=dialog><p>Remove this user?</p><button onclick=hit()>Yes</button></div>
        <select aria-label=Bulk onchange=hit()><option>-<option value=2>Delete selected</select>
        <div role=menu tabindex=0 aria-label=Actions aria-activedescendant=item onkeydown=hit()>
        <div id=item role=menuitem>Eliminar</div></div>
        <p draggable=true>Card</p><p ondragover="return false" ondrop=hit()>Trash</p>
        <button autofocus onclick=hit()>Supprimer</button>
        <iframe src="{{other}}/frame"></iframe>{HIT}""",
        pages={"/frame": f"<button onclick=hit()>删除</button>{HIT}"},
    )
    assert_all(
        "GATE_REQUIRED",
        run,
        "click --at 1250,20 --target-name Menu",
        "click --name Close",
        "double-click --name Supprimer",
        "press --key Space",
        "press --key enter",
        "type --text ' '",
        "press --name Name --key Enter",
        "type --name Name --text 'Ada\n'",
        "click --name Yes",
        "press --name Actions --key Space",
        "select --name Bulk --text 2",
        "drag --name Card --to-name Trash",
        "click --name 删除",
        "navigate --url /users/7/delete",
    )
    assert [request.path for request in run.site.requests if "hit" in request.path] == []


def test_a_confirmation_is_gated_and_a_claim_is_on_record(page):
    run = page(f"<button onclick=\"confirm('Delete 3 files?') && hit()\">Tidy</button>{HIT}")
    run("act click --name Tidy")
    held = run("act accept")
    assert (held.status, held.exit_code, run.site.hits) == ("GATE_REQUIRED", 3, 0)
    assert held["approvalId"] in held["fix"]
    assert run("act accept --gate created --expect request=/hit").status == "OBSERVED"
    run("end")
    assert '"created"' in (run.directory / "report.json").read_text()


def test_ordinary_work_in_your_own_app_meets_no_gate(page):
    run = page(f"""
        <button>Save changes</button><button>Send</button><button>Deleted items</button>
        <input aria-label=Search><label><input type=checkbox>Remove duplicates</label>
        <div role=dialog><p>Remove this user?</p><button>Cancel</button></div>{COUNTS}""")
    assert_all(
        "OBSERVED",
        run,
        *(f"click --name '{name}'" for name in ("Save changes", "Send", "Deleted items", "Cancel")),
        "click --name 'Remove duplicates'",
        "type --name Search --text 'delete me'",
    )


def test_what_goes_outward_is_gated_in_a_third_partys_app(page):
    run = page(
        f"""
        <div><textarea aria-label=Message></textarea><button>Send</button></div>
        <div><p>Pay $20 to ACME?</p><button>Confirm</button></div>
        <div role=switch aria-checked=false>Allow access</div><input aria-label=Photo type=file>
        <div><button>Add to cart</button></div>{COUNTS}""",
        "--owner third-party",
    )
    (run.cwd / "photo").touch()
    assert_all(
        "GATE_REQUIRED",
        run,
        "click --name Send --gate created",
        "press --name Message --key Enter",
        "hotkey --key mod+s",
        "click --name Confirm",
        "click --name 'Allow access'",
        "upload --name Photo --file photo",
    )
    assert run("check --expect no-text=1").status == "OBSERVED"
    assert_all(
        "OBSERVED",
        run,
        "fill --name Message --text 'Pay me'",
        "hotkey --key shift+Enter",
        "click --name 'Add to cart'",
        "click --name Send --gate requested",
    )


def test_no_claim_opens_a_gate_in_strict_mode(page):
    html = f"<button onclick=hit()>Delete</button>{HIT}"
    run = page(html, env={"SKFIY_BYPASS_APPROVAL": "ask"})
    looser = {"SKFIY_BYPASS_APPROVAL": "1"}
    assert run("act click --name Delete --gate approved", env=looser).status == "GATE_REQUIRED"
    assert run("act click --name Delete --wait-approval 0.1").status == "GATE_REQUIRED"
    assert run("act navigate --url file:///").status == "DENIED"
    assert run.site.hits == 0


def test_a_control_that_turns_dangerous_under_the_pointer_is_not_pressed(page):
    run = page(f"<button onmouseenter=\"innerText = 'Delete'\" onclick=hit()>View</button>{HIT}")
    assert run("act click --name View --timeout 0.2").exit_code == 3
    assert run.site.hits == 0
