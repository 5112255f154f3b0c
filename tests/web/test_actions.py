"""Each action and condition, on the widgets that pages really have."""

QUICK = "--timeout 0.2"
ECHO = "<p id=o></p><script>oninput = e => o.textContent = `<${e.target.value}>`</script>"


def test_native_fields(page):
    run = page(f"""
        <label>Size <select><option value=s>Small<option value=l>Large
        <option disabled>Huge</select></label>
        <label>Volume <input type=range max=10></label><label>Colour <input type=color></label>
        <label>When <input type=datetime-local></label>
        <label>Pet <input list=pets></label><datalist id=pets><option>Cat</datalist>
        <fieldset><legend>Plan</legend><label><input type=radio name=p value=1>Free</label>
        <label><input type=radio name=p value=2>Pro</label></fieldset>{ECHO}""")
    for command, heard in {
        "select --name Size --text Large": "l",
        "select --name Size --text s": "s",
        "fill --name Volume --text 7": "7",
        "press --name Volume --key left": "6",
        "fill --name Colour --text '#FF8800'": "#ff8800",
        "fill --name When --text '2031-03-09 17:45'": "2031-03-09T17:45",
        "select --name Pet --text Cat": "Cat",
        "select --name Plan --text Pro": "2",
    }.items():
        answer = run(f"act {command}")
        assert answer.status == "OBSERVED"
        assert f"<{heard}>" in answer
    assert run("check --name Pro --expect checked").status == "OBSERVED"
    assert run(f"check --name Pro --expect unchecked {QUICK}").status == "UNEXPECTED"
    assert run(f"act fill --name Volume --text 70 {QUICK}").status == "UNEXPECTED"
    assert run("act select --name Size --text Huge").status == "NOT_ENABLED"
    assert "Small" in run(f"act select --name Size --text Tiny {QUICK}")
    assert run("act fill --name When --text tomorrow").status == "bad_value"


def test_a_multiple_select_adds_to_its_choice(page):
    run = page("""
        <select multiple aria-label=Tags><option>a<option>b<option>c</select>
        <ul id=days role=listbox aria-label=Days><li role=option>Monday</ul>
        <script>
        days.onclick = ({ target }) => target.ariaSelected = target.ariaSelected !== "true";
        </script>""")
    for _ in range(2):
        assert run("act select --name Days --text Monday").status == "OBSERVED"
    run("act select --name Tags --text a")
    assert run("act select --name Tags --text c --expect 'value=a, c'").status == "OBSERVED"


def test_a_list_that_fills_as_one_types(page):
    run = page("""
        <input id=city role=combobox aria-label=City><ul id=list role=listbox></ul>
        <script>
        const options = () => ["Oslo, Norway", "Osaka, Japan", "Delete city"]
          .filter((name) => city.value && name.includes(city.value));
        const draw = () => list.innerHTML =
          options().map((name) => `<li role=option>${name}`).join("");
        city.oninput = () => setTimeout(draw, 200);
        list.onclick = (event) => { city.value = event.target.textContent; list.innerHTML = "" };
        </script>""")
    assert "Oslo, Norway" in run("act select --name City --text Oslo")
    # The gate has seen only "city", so the option that it leads to is not chosen.
    partial = run("act select --name City --text city")
    assert (partial.status, "Delete city" in partial) == ("NOT_FOUND", True)
    assert run("check --name City --expect 'value=Oslo, Norway'").status == "OBSERVED"


def test_text_fields_and_editors(page):
    run = page("""
        <div contenteditable aria-label=Body><p>Old<p>text</div>
        <textarea aria-label=Notes>a</textarea>
        <input aria-label=Phone oninput="value = value.replace(/(\\d{3})(\\d+)/, '($1) $2')">""")
    for command in (
        "fill --name Body --text New",
        "type --name Body --text ' one' --expect 'value=New one'",
        "hotkey --key MOD+A",
        "press --key backspace --expect value=",
        "type --name Notes --text 'b\nc' --expect 'value=ab\nc'",
        "press --key Tab --expect focus",
        "fill --name Phone --text 5551234",
    ):
        assert run(f"act {command}").status == "OBSERVED"
    assert run("check --name Phone --expect 'value=(555) 1234'").status == "OBSERVED"


def test_the_pointer(page):
    run = page("""
        <p ondblclick="this.append(' is being edited')">Title</p>
        <p oncontextmenu="event.preventDefault(); menu.hidden = false">File</p>
        <div id=menu role=menuitem hidden>Rename</div>
        <ul id=list><li draggable=true>One<li draggable=true>Two</ul>
        <p style="height:2000px"></p><p>Nowhere</p>
        <script>
        let held;
        list.ondragstart = (event) => { held = event.target };
        list.ondragover = (event) => event.preventDefault();
        list.ondrop = (event) => event.target.after(held);
        </script>""")
    assert "being edited" in run("act double-click --name Title")
    assert "Rename" in run("act right-click --name File")
    assert "Two | One" in run("act drag --name One --to-name Two")
    assert run("act drag --name One --to-name Nowhere").status == "NO_EFFECT"


def test_a_wheel_without_a_target_scrolls_what_is_in_front(page):
    run = page("""
        <div style="position:fixed;inset:0 80% 0 0;overflow:auto"><p style="height:3000px"></div>
        <p style="height:3000px"></p>
        <button style="position:fixed;right:0;top:0" onclick="d.showModal()">Open</button>
        <dialog id=d style="height:300px;width:400px"><p style="height:3000px"></dialog>
        <script>
        addEventListener("scroll", e => document.title = e.target.nodeName, true);
        </script>""")
    assert run("act scroll --by 0,300 --expect title=#document").status == "OBSERVED"
    run("act click --name Open")
    assert run("act scroll --expect title=DIALOG").status == "OBSERVED"


def test_uploads(page):
    run = page("""
        <label>Plain <input type=file></label><input id=many type=file multiple hidden>
        <button onclick="many.click()">Attach</button><p>Prose</p><p id=o></p>
        <script>
        onchange = async ({ target }) => {
          const texts = await Promise.all([...target.files].map((file) => file.text()));
          o.textContent = `got ${texts}.`;
        };
        </script>""")
    for name in "ab":
        (run.cwd / name).write_text(name * 2)
    assert "got aa." in run("act upload --name Plain --file a")
    assert "got aa,bb." in run("act upload --name Attach --file a --file b")
    assert "file chooser" in run("act click --name Attach")
    assert "got bb." in run("act upload --file b")
    assert run("act upload --name Plain --file a --file b").status == "usage"
    assert run("act upload --name Plain --file c").status == "no_file"
    # The browser would open the file in a tab.
    assert run("act upload --name Prose --file a").status == "NO_EFFECT"


def test_conditions_on_the_page_and_its_requests(page):
    run = page("""
        <p id=o>Draft</p><button onclick="save('/hit')">Good</button>
        <button onclick="save('/fail')">Bad</button>
        <script>
        async function save(path) {
          await fetch(path);
          o.textContent = document.title = `Sent ${path}`;
          history.pushState(null, "", `?to=${path}`);
        }
        </script>""")
    all = "text=Sent no-text=Draft url url=to=/hit title title=/hit request=/hit clean screen"
    flags = " ".join(f"--expect {condition}" for condition in all.split())
    assert run(f"act click --name Good {flags}").status == "OBSERVED"
    bad = run(f"act click --name Bad {flags} --expect download --expect dialog --timeout 1")
    failed = [result["condition"] for result in bad["conditions"] if not result["holds"]]
    assert failed == ["url=to=/hit", "title=/hit", "request=/hit", "clean", "download", "dialog"]


def test_wrong_usage_takes_no_step(page):
    run = page("<button onclick=\"this.after('!')\">Go</button>")
    for command, code in {
        "act click": "usage",
        "act click --name Go --ref e1": "usage",
        "act click --name Go --text x": "usage",
        "act click --at here": "usage",
        "act press --key Entr": "bad_key",
        "act click --name Go --expect txt=Done": "bad_condition",
        "act click --name Go --goal g9": "unknown_goal",
        "act navigate --url javascript:alert(1)": "bad_target",
        "check --expect checked": "bad_condition",
    }.items():
        answer = run(command)
        assert (answer.status, answer.exit_code) == (code, 2)
        assert answer["error"]["fix"]
    assert run("act click --name Go")["step"] == 1


def test_a_menu_that_opens_under_the_resting_pointer_gives_the_item_that_was_clicked(page):
    """Like jQuery UI's, this menu activates the item under the pointer only at the next move."""
    run = page("""
        <button id=fruit style="position: fixed; top: 50px">Fruit</button><p id=o></p>
        <div id=menu role=menu hidden style="position: fixed; top: 50px; background: white">
        <div role=menuitem>Apple</div><div role=menuitem>Pear</div></div>
        <script>
        let current;
        fruit.onclick = () => menu.hidden = false;
        menu.onmouseover = ({ target }) => {
          if (!current) addEventListener("mousemove", () => current = target, { once: true });
          current = target;
        };
        menu.onclick = () => o.textContent = `Chose ${current.textContent}`;
        </script>""")
    run("act click --name Fruit")
    assert run("act click --name Pear --expect 'text=Chose Pear'").status == "OBSERVED"
