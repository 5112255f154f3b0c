"""Which element a name, a ref or a pixel means, and whether a person could reach it."""

import re

QUICK = "--timeout 0.2"
TELLS = "<p id=o></p><script>onclick = e => o.textContent = `got ${e.target.id}.`</script>"


def names(answer):
    return [candidate["name"] for candidate in answer["candidates"]]


def test_controls_visible_elements_and_whole_names_come_first(page):
    run = page(f"""
        <h1>Save</h1><button id=draft>Save draft</button><button id=save>Save</button>
        <button hidden>Print</button><button id=print>Print</button>
        <button id=next>Next →</button><button id=keep>保存する</button>
        <section aria-label=Billing><button id=bill>Edit</button></section>
        <section aria-label=Shipping><button id=ship>Edit</button></section>
        <a id=link href=#help>Help</a><button>Help</button>{TELLS}""")
    for target, id in {
        "--name Save": "save",
        "--name PRINT": "print",
        "--name Next": "next",
        "--name 保存": "keep",
        f"--name Edit --within {run.ref('Shipping')}": "ship",
        "--name Help --role link": "link",
    }.items():
        assert f"got {id}." in run(f"act click {target}")


def test_a_drawn_control_and_its_unseen_input_are_one_target(page):
    unseen = "style='position:fixed;top:0;left:0;width:1px;height:1px;clip-path:inset(50%)'"
    run = page(f"""
        <label><b id=box role=checkbox aria-label=Digest onclick='event.preventDefault()'>☐</b>
        <input type=checkbox aria-label=Digest aria-hidden=true {unseen}>Digest</label>
        <label><input type=checkbox {unseen}>Twin</label><b role=checkbox aria-label=Twin>☐</b>
        {TELLS}""")
    assert "got box." in run("act click --name Digest")
    assert run(f"act click --name Twin {QUICK}").status == "AMBIGUOUS"


def test_a_field_is_found_by_its_label_placeholder_or_caption(page):
    run = page("""
        <label>Confirm email <input></label><label>Email * <input id=mail></label>
        <input id=search placeholder="Search…"><div>Nickname</div><input id=nick>
        <table><tr><td>Town<td><input id=town></table>
        <p id=o></p><script>oninput = e => o.textContent = `got ${e.target.id}.`</script>""")
    for name, id in {
        "Email": "mail",
        "Search": "search",
        "Nickname": "nick",
        "Town": "town",
    }.items():
        assert f"got {id}." in run(f"act fill --name {name} --text x")


def test_a_miss_lists_what_may_be_meant(page):
    run = page("""
        <table><tr><td>Ada<td><button aria-label=Edit>✎</button><tr><td>Bob<td><button>Edit</button>
        </table><button>Save</button><select aria-label=Size><option>Small<option>Large</select>""")
    twins = run("act click --name Edit")
    assert twins.status == "AMBIGUOUS"
    assert [candidate["row"] for candidate in twins["candidates"]] == ["Ada", "Bob"]
    typo = run(f"act click --name Sve {QUICK}")
    assert (typo.status, typo.exit_code, names(typo)[0]) == ("NOT_FOUND", 3, "Save")
    assert f"act select --ref {run.ref('Size')}" in run(f"act click --name Large {QUICK}")
    assert run("act click --at 5000,5 --target-name Save").status == "NOT_FOUND"
    assert run("act click --ref e999").status == "unknown_ref"


def test_a_cover_is_named_with_the_way_to_close_it(page):
    run = page("""
        <button onclick="fetch('/hit'); this.after('Saved')">Save</button>
        <div id=veil style="position:fixed;inset:0"><div role=dialog aria-label="Cookie settings">
        <button>Accept all</button>
        <button aria-label=Close onclick="veil.remove()">x</button>""")
    covered = run(f"act click --name Save {QUICK}")
    assert (covered.status, covered.findings) == ("NOT_VISIBLE", ["visibility"])
    assert 'dialog "Cookie settings"' in covered["reason"]
    assert run.site.hits == 0
    run(re.fullmatch("Close it first: `skfiy (.*)`", covered["fix"])[1])
    assert "Saved" in run("act click --name Save")


def test_what_a_person_cannot_use_gets_no_input(page):
    run = page("""
        <details><summary>More</summary><button>Folded</button></details>
        <div style="height:20px;overflow:hidden"><p style="height:99px"></p>
        <button>Clipped</button></div>
        <button style="opacity:0">Clear</button><div inert><button>Inert</button></div>
        <fieldset disabled><button>Locked</button></fieldset><input aria-label=Fixed readonly>
        <button onmouseenter="veil.hidden = false">Shy</button>
        <div id=veil hidden style="position:fixed;inset:0"></div>
        <script>onclick = oninput = () => fetch('/hit')</script>""")
    assert run(f"act click --name Locked {QUICK}").status == "NOT_ENABLED"
    assert run(f"act fill --name Fixed --text x {QUICK}").status == "NOT_ENABLED"
    for name in ("Folded", "Clipped", "Clear", "Inert", "Shy"):
        assert run(f"act click --name {name} {QUICK}").status == "NOT_VISIBLE"
    assert run.site.hits == 0


def test_what_scrolling_reaches_is_scrolled_to(page):
    run = page(f"""
        <header style="position:fixed;top:0;height:500px;width:100%;background:#ccc"></header>
        <p style="height:2000px"></p><button id=low>Low</button><p style="height:2000px"></p>
        <div style="width:200px;overflow:auto">
        <button id=far style="margin-left:900px">Far</button></div>
        <p style="height:2000px"></p>{TELLS}""")
    assert "got low." in run("act click --name Low")
    assert "got far." in run("act click --name Far")


def test_a_ref_is_stale_once_its_meaning_has_changed(page):
    run = page("""
        <button onclick="who.textContent = 'Eve'">Recycle</button>
        <ul><li><b id=who>Ada</b> <button onclick="fetch('/hit')">Open</button></ul>
        <button onclick="this.after('Sent')">Resend in <span id=n>999</span></button>
        <script>setInterval(() => n.textContent--, 100)</script>""")
    opener = run.ref("Open")
    run("act click --name Recycle")
    stale = run(f"act click --ref {opener}")
    [renewed] = stale["candidates"]
    assert (stale.status, renewed["row"]) == ("STALE", "Eve")
    assert renewed["ref"] != opener
    ticking = re.search(r'"Resend in \d+" \[ref=(\w+)', run.tree)[1]
    assert "Sent" in run(f"act click --ref {ticking}")
    run("act reload")
    assert run(f"act click --ref {renewed['ref']}").status == "STALE"
    assert run.site.hits == 0


def test_shadow_roots_of_every_kind(page):
    run = page("""
        <x-a><template shadowrootmode=closed>
        <button onclick="this.after('A')">Written</button></template></x-a>
        <div id=host></div>
        <script>
        const root = host.attachShadow({ mode: "closed" });
        root.innerHTML = "<label>Name <input></label><button>Greet</button><p></p>";
        root.children[1].onclick = () =>
          root.lastChild.append(`Hi ${root.querySelector("input").value}`);
        </script>""")
    assert 'button "Written"' in run.tree
    assert run("act click --name Written").status == "OBSERVED"
    run("act fill --name Name --text Ada")
    assert "Hi Ada" in run("act click --name Greet")


def test_frames_of_every_kind(page):
    inner = """<p style="height:900px"></p><input aria-label=Card>
        <button onclick="fetch('/hit'); this.after('!')">Deep</button>"""
    run = page(
        """
        <input aria-label=Outer><p style="height:1500px"></p><iframe src="{other}/inner"></iframe>
        <iframe sandbox=allow-scripts
          srcdoc="<button onclick='this.after(1)'>Boxed</button>"></iframe>
        <iframe srcdoc="<body contenteditable aria-label=Editor>old"></iframe>
        <button onclick="addFrame()">Add</button>
        <script>
        function addFrame() {
          const frame = Object.assign(document.createElement("iframe"), { src: "/late" });
          document.body.appendChild(frame).contentWindow.touched = true;
        }
        </script>""",
        pages={"/inner": inner, "/late": "<button onclick='this.after(1)'>Late</button>"},
    )
    for command in (
        "click --name Deep",
        "type --name Card --text 42 --expect value=42",
        "click --name Boxed",
        "fill --name Outer --text mine",
        "fill --name Editor --text new",
        "click --name Add",
        "click --name Late",
    ):
        assert run(f"act {command}").status == "OBSERVED"
    assert run.site.hits == 1
    assert run("check --name Outer --expect value=mine").status == "OBSERVED"
