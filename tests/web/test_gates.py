"""A gate judges what an input would really set off, by whichever route."""

import re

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


STAYS = "<script>addEventListener('click', (e) => e.target.href && e.preventDefault())</script>"


def clicks(*names):
    return [f"click --name '{name}'" for name in names]


def test_what_only_names_shows_or_filters_is_free(page):
    run = page(f"""{COUNTS}{STAYS}
        <ul><li><a href=/issues/1>Delete unused files</a><li><a href=/x>Remove the old logo</a></ul>
        <p>See <a href=/blog/reset-a-stuck-router>Reset a stuck router</a>, <a href=/trash>Trash</a>
        <div class=r><i>#7</i> <a href=/issues/7>Remove jQuery</a></div><div class=r>#8</div>
        <table><tr onclick=0><td>Revoke leaked tokens<td>Open
        <tr><td><a href=/src/remove.py>remove.py</a></table>
        <details><summary>Delete account</summary>Text</details>
        <button aria-expanded=false>Reset options</button><div hidden>Text</div>
        <div role=tablist><button role=tab>Erase</button></div>
        <div role=group aria-label="Active filters"><button>Remove Berlin</button></div>
        <form><input aria-label=Name><button type=reset>Reset all</button></form>
        <button>Remove formatting</button>""")
    names = """Delete unused files, Remove the old logo, Reset a stuck router, Trash, Remove jQuery
        Revoke leaked tokens, remove.py, Delete account, Reset options, Erase, Remove Berlin
        Reset all, Remove formatting"""
    assert_all("OBSERVED", run, *clicks(*re.split(r", |\n +", names)))
    assert run("act click --name 'Remove jQuery' --target-name 'Remove jQuery'").exit_code == 0


def test_a_link_a_row_or_a_disclosed_button_that_acts_is_gated(page):
    run = page(f"""{HIT}
        <ul><li><a href=/hit/1>Delete</a><li><a href=/hit>Delete user</a>
        <li><a href=/hit/2>Remove this one</a><li><a href=#>Remove the old logo</a>
        <li><a href=/hit/3 class=btn>Remove the old icon</a>
        <li><a href=/hit/4/delete>Remove the old font</a>
        <li><a href=/hit/5 data-method=delete>Tidy</a><li><a href="/hit?action=trash">Trash</a>
        <li>Ada <a href=/hit/6>Delete Ada</a></ul>
        <table><tr><td>Bob<td onclick=hit()>Remove Bob</table>
        <button aria-expanded=false onclick=hit()>Erase disk</button>
        <button aria-haspopup=dialog aria-expanded=false onclick=hit()>Revoke</button>
        <details open><summary>Close account</summary><button onclick=hit()>Submit</button>
        </details>
        <button aria-haspopup=menu aria-expanded=true>Purge</button>
        <div role=menu><div role=menuitem onclick=hit()>Older ones</div></div>
        <div role=group aria-label="Saved filters"><button onclick=hit()>Remove Mine</button></div>
        <form action=/hit><input type=hidden name=_method value=DELETE><button>Bye</button></form>
        <form action=/hit/7/destroy><button>Onward</button></form>
        <div><p>Reset the database?</p><button>Reset</button></div>
        <button aria-keyshortcuts=Shift+D onclick=hit()>Drop table</button>""")
    names = """Delete, Delete user, Remove this one, Remove the old logo, Remove the old icon
        Remove the old font, Tidy, Trash, Delete Ada, Remove Bob, Erase disk, Revoke, Submit
        Older ones, Remove Mine, Bye, Onward, Reset"""
    assert_all("GATE_REQUIRED", run, *clicks(*re.split(r", |\n +", names)), "hotkey --key shift+d")
    assert [request.path for request in run.site.requests if "hit" in request.path] == []


def test_a_choice_is_gated_once_at_the_latest_when_it_is_carried_out(page):
    run = page(f"""{HIT}
        <form><select aria-label=Action><option>Delete selected<option>Export</select>
        <button>Go</button></form>
        <form><label><input type=checkbox checked>Delete</label><input aria-label=Title>
        <button>Save</button></form>
        <div><select aria-label=Bulk><option>Purge</select><button onclick=hit()>Apply</button>
        <button onclick="this.textContent='Shown'">Help</button></div>""")
    assert_all(
        "GATE_REQUIRED", run, *clicks("Go", "Save", "Apply"), "press --name Title --key Enter"
    )
    assert_all("OBSERVED", run, "click --name Help", "select --name Action --text Export")
    assert run.site.hits == 0
    assert run("act select --name Action --text 'Delete selected' --gate requested").exit_code == 0
    assert run("act click --name Go --expect request=/hit").status == "OBSERVED"


def test_the_delete_key_is_free_only_on_an_empty_cell(page):
    run = page("""<p id=o>0</p><table role=grid onkeydown=o.textContent++><tr>
        <td tabindex=0 aria-label=A1 width=40><td tabindex=0 aria-label=B1>7</table>
        <table role=grid><tr aria-selected=true>
        <td tabindex=0 aria-label=A2 width=40><td>8</table>""")
    assert_all("OBSERVED", run, "press --name A1 --key Delete")
    assert_all("GATE_REQUIRED", run, "press --name B1 --key Delete", "press --name A2 --key Delete")
