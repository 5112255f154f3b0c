"""Input as a person gives it. Each page reports what it received to the server."""

import pytest

from tests.web.snippets import script

SAY = "<p id=o></p>" + script("say=t=>{o.textContent=t;fetch('/hit?said='+encodeURIComponent(t))}")
PHONE = "<meta name=viewport content='width=device-width'>"
VIRTUAL_LIST = """
function virtual(list, role, label, count) {
  list.innerHTML = `<div style="height:${count * 30}px;position:relative"></div>`
  const draw = () => {
    const first = Math.floor(list.scrollTop / 30)
    const rows = [...Array(9).keys()].map(n => first + n).filter(n => n < count)
    list.firstChild.innerHTML = rows.map(n => `<div role=${role}
      style="position:absolute;top:${n * 30}px;height:30px">${label(n + 1)}</div>`).join('')
  }
  list.onscroll = draw
  draw()
}"""


def said(run):
    return [request.query["said"] for request in run.site.asked("/hit")]


def does(run, command, *reports):
    """Takes a step, and asserts that it worked and that the page reported just this."""
    run.site.requests.clear()
    answer = run(command)
    assert (answer.status, said(run)) == ("OBSERVED", list(reports)), answer
    return answer


def test_ticking_sends_only_what_is_needed_and_is_gated(page):
    run = page(
        SAY + "<label><input type=checkbox onchange=say(checked)>News</label>"
        "<label><input type=checkbox id=all onchange=say(checked)>All</label>"
        "<label><input type=radio checked>Small</label><button>Save</button>"
        "<label><input type=checkbox onchange=\"fetch('/fail')\">Alerts</label>"
        "<div role=switch aria-checked=false onclick=say(1)>Delete my account</div>"
        + script("all.indeterminate=true"),
        "--owner third-party --goal g=Alerts --goal h=News",
    )
    does(run, "act tick --name News", "true")
    assert "nothing was sent" in does(run, "act tick --name News --goal h")
    assert "onlyLooked" in run("verdict h pass")
    assert run("act tick --name News --expect request=/hit").status == "UNEXPECTED"
    does(run, "act untick --name News", "false")
    assert run("act untick --name All").status == "OBSERVED"
    assert run("act untick --name Small").status == "NOT_ENABLED"
    assert run("act tick --name Save").status == "NOT_ENABLED"
    assert run("act tick --name 'Delete my account'").status == "GATE_REQUIRED"
    # The failed step left the box ticked, and ticking it again must not make up for that.
    assert run("act tick --name Alerts --goal g").status == "UNEXPECTED"
    does(run, "act tick --name Alerts --goal g")
    assert run("verdict g pass").status == "pass_without_effect"
    run.close()
    assert run("audit", run.directory).exit_code == 0


def test_the_mouse_holds_keys_and_presses(show):
    run = show(
        SAY + "<button id=b>Pick</button><p id=a>Apple<p id=z>Basket</p>"
        + script("""let at, shift
        onkeydown = onkeyup = e => shift = e.shiftKey
        onpointerdown = e => { at = e.timeStamp; e.preventDefault() }
        b.onclick = e => say([e.shiftKey && shift, e.altKey, e.timeStamp - at > 600])
        a.onpointerdown = () => {
          let isLifted = false
          const timer = setTimeout(() => isLifted = true, 900)
          onpointermove = () => clearTimeout(timer)
          onpointerup = e => say(isLifted && e.target == z ? 'Moved' : 'Let go')
        }""")
    )  # fmt: skip
    does(run, "act click --name Pick --modifier shift --modifier alt --hold 700", "true,true,true")
    assert run("act click --name Pick").status == "OBSERVED"
    assert said(run)[-1].startswith("false,false")
    does(run, "act drag --name Apple --to-name Basket", "Moved")
    assert run("act click --name Pick --modifier hyper").status == "bad_key"
    assert run("act fill --name Pick --text a --hold 5").status == "usage"
    assert "--device" in run("act pinch --scale 2")


def test_a_device_gets_touch(page):
    run = page(
        PHONE + SAY + "<button id=b>Message</button><button>Delete account</button>"
        "<button oncontextmenu=\"say('Options'); return false\">Photo</button>"
        "<div id=m role=group aria-label=Map style='height:200px;touch-action:none'>Map</div>"
        "<p draggable=true>Card<p ondragover='return false' ondrop=say('Dropped')>Tray</p>"
        "<div id=l role=list aria-label=Feed style='height:200px;overflow:auto'>"
        "<p style=height:900px>Posts</div><button onclick=say('Far')>Far</button>"
        + script("""let timer, start, last
        const span = t => t[1] ? t[1].clientX - t[0].clientX : t[0].clientX
        b.ontouchstart = () => timer = setTimeout(say, 500, 'Menu')
        b.ontouchend = () => clearTimeout(timer)
        m.ontouchstart = e => start = span(e.touches)
        m.ontouchmove = e => last = [span(e.touches), e.touches.length]
        m.ontouchend = e => e.touches.length || say(last[1] > 1 ? Math.round(last[0] / start)
          : last[0] < start - 50 ? 'Left' : 'Still')
        l.ontouchend = () => say(Math.abs(l.scrollTop - 100) < 20)"""),
        "--device pixel-7",
    )  # fmt: skip
    does(run, "act right-click --name Message", "Menu")
    does(run, "act right-click --name Photo", "Options")
    assert run("act right-click --name 'Delete account'").status == "GATE_REQUIRED"
    does(run, "act drag --role group --name Map --to-at 20,150", "Left")
    does(run, "act pinch --role group --name Map --scale 3", "3")
    does(run, "act drag --name Card --to-name Tray", "Dropped")
    does(run, "act scroll --name Feed --by 0,100", "true")
    assert "zoom" in does(run, "act pinch --name Tray --scale 3")
    does(run, "act click --name Far", "Far")


def test_typing_follows_the_focus_and_fill_goes_by_the_drawn_boxes(show):
    clear = "style='position:absolute;inset:0;opacity:0'"
    run = show(
        SAY + "<div id=f></div>"
        f"<div style=position:relative><div id=s>____</div><input aria-label=Pin {clear}"
        " oninput='say(s.textContent=value)'></div>"
        f"<div style=position:relative><div>____</div><input aria-label=Stuck {clear}></div>"
        "<div><p>Form</p><input aria-label=Website style='position:absolute;opacity:0'></div>"
        + script("""for (const n of '123') f.innerHTML += `<input size=1 aria-label="Box ${n}">`
        f.oninput = ({ target }) => {
          target.value = target.value[0]
          setTimeout(() => target.nextSibling?.focus(), 60)
          if (!target.nextSibling) say([...f.children].map(box => box.value))
        }""")
    )  # fmt: skip
    does(run, "act type --name 'Box 1' --text 481", "4,8,1")
    does(run, "act fill --name Pin --text 1516", "1516")
    assert run("act fill --name Stuck --text 1516 --timeout 0.5").status == "NO_EFFECT"
    assert run("act fill --name Website --text a --timeout 0.1").status == "NOT_VISIBLE"


def test_rows_of_virtual_lists_are_reached(show):
    area = "style='height:150px;width:200px;overflow:auto' onclick=say(event.target.textContent)"
    run = show(
        SAY + f"<div id=c aria-label=Chats {area}></div>"
        f"<div id=r role=listbox aria-label=Room {area}></div>"
        + script(
            VIRTUAL_LIST + ";virtual(c, 'button', n => `Chat ${n}`, 300)"
            ";virtual(r, 'option', n => n == 2 ? 'Room 80 annex' : `Room ${n}`, 100)"
        )
    )
    assert "Room 10" in does(run, "act scroll")
    assert '"Room 5"' in run("observe").tree
    assert run("act click --name 'Chat 999' --timeout 0.1").status == "NOT_FOUND"
    assert '"Chat 1"' in run("observe").tree
    does(run, "act click --name 'Chat 205'", "Chat 205")
    does(run, "act click --name 'Chat 20'", "Chat 20")
    assert run("act scroll --name Room --by 0,-500").status == "OBSERVED"
    does(run, "act select --name Room --text 'Room 80' --expect 'request=/hit'", "Room 80")


@pytest.fixture
def album(tmp_path):
    (tmp_path / "album/inner").mkdir(parents=True)
    (tmp_path / "album/a.txt").write_text("hello")
    (tmp_path / "album/inner/b.txt").write_text("there")
    return tmp_path / "album"


def test_folders_and_pickers_upload(show, album, shared_home):
    run = show(
        SAY + "<label>Album <input type=file webkitdirectory id=f></label>"
        "<button id=p>Open</button><button id=d>Browse</button>"
        + script("""const read = async handle => (await handle.getFile()).text()
        f.onchange = () => say([...f.files].map(file => file.webkitRelativePath).sort())
        p.onclick = async () => say(await read((await showOpenFilePicker())[0]))
        d.onclick = async () => {
          const inner = await (await showDirectoryPicker()).getDirectoryHandle('inner')
          for await (const [name, handle] of inner) say([name, await read(handle)])
        }""")
    )
    assert run(f"act upload --name Album --file {album}/a.txt").status == "usage"
    does(run, f"act upload --name Album --file {album}", "album/a.txt,album/inner/b.txt")
    does(run, f"act upload --name Browse --file {album}", "b.txt,there")
    assert "takes no folder" in run(f"act upload --name Open --file {album}")
    does(run, f"act upload --file {album}/a.txt", "hello")
    (album / "link").symlink_to(shared_home / "daemon.lock")
    assert run(f"act upload --name Album --file {album}").status == "DENIED"


def test_an_exported_run_gives_the_same_input(skfiy, page):
    run = page(
        PHONE + SAY + "<label><input type=checkbox onchange=say('Ticked')>News</label>"
        "<button ontouchstart='at=event.timeStamp' ontouchend=\"say(event.shiftKey"
        " && event.timeStamp - at > 250 ? 'Held' : 'Tapped')\">Pick</button>"
        "<button style='touch-action:none;padding:50px' ontouchend=\"event.touches.length"
        " && say('Pinched')\">Map</button>",
        "--device pixel-7",
    )
    does(run, "act tick --name News", "Ticked")
    does(run, "act tick --name News")
    does(run, "act click --name Pick --modifier shift --hold 300", "Held")
    does(run, "act pinch --name Map --scale 0.5", "Pinched")
    run.site.requests.clear()
    assert skfiy("export", run.id, "--output", "again.yaml").status == "ok"
    assert skfiy("run again.yaml")["passed"]
    assert said(run) == ["Ticked", "Held", "Pinched"]
