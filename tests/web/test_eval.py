"""`eval` reads freely, and neither fakes a pass, leaks a secret nor slips past a gate."""

import base64

PAGE = """<title>Shop</title><style>:root{--brand:#123} p{color:rgb(1,2,3)}</style>
<a href="/next?k=7" data-item-id=4 class="x y">More</a><p id=o>hi</p><ul id=u></ul>
<form id=f><input name=n value=v><input type=checkbox name=c>
<select id=s><option>One</select></form>
<iframe srcdoc="<button>Inner</button>"></iframe><iframe src="{other}/far"></iframe><script>
u.innerHTML = '<li data-n=1>row'.repeat(800)
localStorage.theme = 'dark'; document.cookie = 'seen=yes'
class Store { #items = [{id: 1}, {id: 2}]; get size() { return 2 } state() { return this.#items }
  add() { this.#items.push({}) } }
window.app = {store: new Store, tags: new Map([['a', 1]]), count: 1}; let declared = 5
const view = {window, document, location, localStorage, half: '😀'[0]}
</script>"""
READS = {
    "document.querySelector('a').getAttribute('href')": "/next?k=7",
    "document.getElementById('o').closest('body').matches('body')": True,
    "getComputedStyle(o).getPropertyValue('color')": "rgb(1, 2, 3)",
    "getComputedStyle(document.documentElement).getPropertyValue('--brand')": "#123",
    "JSON.parse(JSON.stringify(f.getBoundingClientRect())).x": 8,
    "({...document.links[0].dataset})": {"itemId": "4"},
    "[...u.children].filter(li => li.checkVisibility() && li.dataset.n).length": 800,
    "[localStorage.getItem('theme'), localStorage.length, {...localStorage}, document.cookie]": [
        *("dark", 1, {"theme": "dark"}, "seen=yes")
    ],
    "new URL(document.links[0].href).searchParams.get('k')": "7",
    "Object.fromEntries(new FormData(f))": {"n": "v"},
    "[...'a1b2'.matchAll(/\\d/g)].map(m => btoa(m[0]))": ["MQ==", "Mg=="],
    "[matchMedia('(min-width:1px)').matches, CSS.supports('color:red')]": [True, True],
    "performance.getEntriesByType('navigation')[0].type": "navigate",
    "document.querySelectorAll('p')": ['<p id="o">hi</p>'],
    "document.querySelector('iframe').contentDocument.body.innerText": "Inner",
    "var a = 1; const b = 2\na + b;": 3,
    "async () => { try { return o.matches('p') } catch { return 'swallowed' } }": True,
    "const a = {n: NaN}; a.a = a; return a": {"n": "NaN", "a": "[circular]"},
    "[window.app.store.state().map(x => x.id), app.store.size, app.tags.get('a'), declared]": [
        *([1, 2], 2, 1, 5)
    ],
    "let n = 0; [1, 2].forEach(x => n += x); for (const k in app) n += typeof app[k]; n": (
        "3objectobjectnumber"
    ),
    "undefined": None,
    "[s.options[s.selectedIndex].text, s.selectedOptions.length, s.item(0).value]": [
        "One",
        1,
        "One",
    ],
    "({cut: '😀'.slice(0, 1), half: view.half})": {"cut": "\ufffd", "half": "\ufffd"},
    "Array(2).fill(7)": [7, 7],
}
WRITES = [
    "o.textContent = 'Saved'",
    "try { o.remove() } catch {}",
    "document.links[0].click()",
    "fetch('/hit')",
    "await fetch('/hit')",
    "location.href = '/hit'",
    "localStorage.setItem('theme', 'light')",
    "localStorage.theme = 'light'",
    "o.dataset.x = 1",
    "app.count = 2",
    "app.store.add()",
    "({get later() { o.remove() }})",
    "o.getClientRects({toJSON() { o.remove() }})",
]
PASSWORD = "Zq8&wv-Tangerine"
TOKEN = "4f9d2c7e1b8a46d3905c7e2f1a6b8d40"


def evaluate(run, script, *flags):
    return run("eval", "--script", script, *flags)


def write(run, script, *flags):
    return evaluate(run, script, "--write", "--gate", "requested", *flags)


def test_a_script_reads_freely_and_changes_nothing(page):
    run = page(PAGE, pages={"/far": "Far"})
    answers = {script: evaluate(run, script).data for script in READS}
    assert {script: each.get("value", each) for script, each in answers.items()} == READS
    statuses = {script: evaluate(run, script).status for script in WRITES}
    assert statuses == dict.fromkeys(WRITES, "script_has_effects")
    state = "[o.outerHTML, localStorage.theme, app.count, app.store.state().length]"
    assert evaluate(run, state)["value"] == ['<p id="o">hi</p>', "dark", 1, 2]
    assert run.site.hits == 0

    inner = run("check --name Inner --expect clean")["target"]["ref"]
    assert evaluate(run, "el => el.outerHTML", "--ref", inner)["value"].startswith("<button>")
    assert evaluate(run, "element.textContent", "--ref", inner)["value"] == "Inner"
    assert evaluate(run, "app.count", "--equals", "1").status == "ok"
    assert evaluate(run, "true", "--equals", "1", "--timeout", "0.1").status == "UNEXPECTED"
    for script in ("'x '.repeat(1e7)", "Array(1e8)"):
        assert len(evaluate(run, script)["value"]) == 8000
    for script in ("1 +", "nothing.x", "throw Error('😀'[0])", "Array(2e7).fill(0)"):
        assert evaluate(run, script).status == "script_error"
    assert evaluate(run, "for (;;);").status == "script_timeout"
    assert write(run, "for (;;);", "--timeout", 20).status == "UNEXPECTED"
    assert evaluate(run, "document.title")["value"] == "Shop"


def test_a_script_cannot_disguise_a_secret(page):
    run = page(
        f"""<form id=f><label>Password <input id=p name=p type=password
        oninput="setAttribute('value', value); state.password = value"></label></form>
        <div id=h></div><img src="/a?access_token={TOKEN[::-1]}" onerror=remove()>
        <a id=a href="/orders?access_token={TOKEN[::-1]}" data-value=ab></a>
        <script>state = {{}}; localStorage.accessToken = '{TOKEN}'
        h.attachShadow({{mode: 'open'}}).innerHTML = '<iframe></iframe>'</script>"""
    )
    assert run("act", "fill", "--name", "Password", "--text", PASSWORD).status == "OBSERVED"
    fresh = "h.shadowRoot.firstChild.contentWindow.HTMLInputElement.prototype"
    sources = [
        *("p.value", "p.getAttribute('value')", "p.attributes.value.nodeValue", "f.innerHTML"),
        *("new FormData(f).get('p')", "state.password", "localStorage.accessToken"),
        "performance.getEntries().find(each => each.initiatorType === 'img').name",
        f"Object.getOwnPropertyDescriptor({fresh}, 'value').get.call(p)",
    ]
    for source in sources:
        answer = evaluate(run, f"btoa([...{source}].reverse().join(''))")
        text = base64.b64decode(answer["value"]).decode()[::-1]
        assert "[password]" in text or "[token]" in text, source
        assert PASSWORD[-9:] not in text
    counts = {"[value^=Z]": 0, "[value*=a]": 0, '[href*="token=04d"]': 0, "[href$='9f4' i]": 0}
    counts |= {"[href*=orders]": 1, "[data-value^=a]": 1}
    probe = f"{[*counts]}.map(each => document.querySelectorAll(each).length)"
    assert evaluate(run, probe)["value"] == [*counts.values()]
    assert evaluate(run, "[a.matches('[href$=f4]'), a.matches('[href*=d]')]")["value"] == [0, 1]
    for selector in ("[href$=f4] !", "[hre\\\\f$=f4]"):
        assert evaluate(run, f"a.closest('{selector}')").status == "script_reads_secret"
    assert write(run, "o = [...p.value].reverse()").status == "DENIED"
    assert run("act eval --gate requested --secret password").status == "usage"
    assert run("act", "navigate", "--url", f"/?access_token={TOKEN}").status == "OBSERVED"
    for script in ("location.search.slice(20)", "self['loc' + 'ation'].search.slice(20)"):
        assert evaluate(run, script).status == "script_reads_secret"
    assert TOKEN[-8:] not in evaluate(run, "document.URL.slice(-8)")["value"]
    assert "withheld" in write(run, "[...localStorage.accessToken]")["value"]


def test_a_third_party_keeps_its_cookies_and_tokens(page):
    run = page(
        """<h1>Mail</h1><iframe></iframe><script>document.cookie = 'a=plain-looking-words'
        localStorage.b = 'other-plain-words'; memory = 'x'; document.body.title = localStorage.b
        </script>""",
        "--owner third-party",
    )
    for script in ("document.cookie", "localStorage.b", "frames[0].document.cookie"):
        assert evaluate(run, script).status == "script_reads_secret"
    assert evaluate(run, "memory").status == "script_error"
    markup = evaluate(run, "document.documentElement.outerHTML.toUpperCase()")["value"]
    assert ("<H1>MAIL" in markup, "PLAIN" in markup) == (True, False)
    assert write(run, "document.title = btoa(document.cookie)").status == "DENIED"
    assert run("mock --url /a.js --body alert(1)").status == "mock_body_refused"


def test_a_script_that_writes_is_a_gated_step_that_proves_nothing(page, skfiy):
    run = page(
        "<button onclick=\"o.append(' Added')\">Add</button><p id=o>",
        "--goal g1=Save --goal g2=Shown --done-when g2:text=Saved --budget 6",
    )
    remove = "(await fetch('/hit', {method: 'DELETE'})).status"
    assert evaluate(run, remove, "--write").status == "GATE_REQUIRED"
    assert write(run, "1 +").status == "script_error"
    skfiy("stop")
    assert write(run, remove).status == "STOPPED"
    assert run.site.hits == 0
    answer = write(run, remove)
    assert (answer.status, answer["value"], run.site.hits) == ("ok", 200, 1)
    assert "threw Error: no" in write(run, "throw Error('no')")["reason"]

    assert evaluate(run, "true", "--goal", "g1").status == "ok"
    assert run("verdict g1 pass").status == "pass_without_effect"
    assert write(run, "o.textContent = 'Saved'").status == "ok"
    assert run("check --expect text=Saved --goal g1").status == "OBSERVED"
    assert run("verdict g1 pass").status == "pass_without_effect"
    assert run("act click --name Add --goal g1").status == "OBSERVED"
    assert len(run("verdict g1 pass")["scripts"]) == 3
    assert run("act click --name Add --goal g2").status == "OBSERVED"
    assert "made text=Saved true" in run("verdict g2 pass")["error"]["message"]
    assert write(run, "1").status == "ok"
    assert write(run, "1").status == "BUDGET_EXHAUSTED"

    folder = run("end")["runDir"]
    assert skfiy("audit", folder)["ok"]
    assert "Pass, after a script" in (run.directory / "report.md").read_text()


def test_a_goals_gated_command_is_read_before_a_script(page, tmp_path):
    run = page(
        "<button onclick=\"o.append(' Added')\">Add</button><p id=o>",
        "--goal g1=Save --done-when 'g1:command=touch ran; test -f saved'",
    )
    assert write(run, "1").status == "ok"
    assert (tmp_path / "ran").exists()
    (tmp_path / "saved").touch()  # A server would have done this for the script.
    assert run("act click --name Add").status == "OBSERVED"
    assert run("act click --name Add --goal g1").status == "OBSERVED"
    assert "the script of step 1 made command=" in run("verdict g1 pass")["error"]["message"]
