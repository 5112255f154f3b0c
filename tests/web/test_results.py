"""Whether a control did its job: each kind of change that is no result, beside one that is.

A case is a page, its steps, the last step's status, and texts that its answer must have. The
earlier steps must be OBSERVED.
"""

import threading
import time

import pytest
from websockets.sync.server import serve

from tests.support.site import Reply
from tests.web.snippets import CLICK, DEAD, DONE, OUT, does, script, style

GO = "click --name Go"
BRIEFLY = f"{GO} --timeout 1"
OPEN, FILL = "click --name Open", "fill --name Town --text Bergen"
POST = "fetch('/hit',{method:'POST'})"
REFUSED = "fetch('/refused',{method:'PUT'})"
COMPLAIN = "o.role='alert';o.textContent='Could not rename it'"
SPINNER = (
    style(
        """@keyframes turn{to{rotate:1turn}}#s i,.busy::after{content:'';display:inline-block;
    width:9px;height:9px;border:1px solid;animation:turn 1s infinite}"""
    )
    + "<span id=s hidden><i></i></span>"
)


def menu(item="", inside='<button role=menuitem id=b onclick="%s">Go</button>'):
    """Builds a pop-up that closes on any click inside, and turns its trigger's arrow back."""
    return (
        style("#t[aria-expanded=true] i{rotate:180deg}i{display:inline-block}")
        + "<button id=t aria-haspopup=menu onclick='m.hidden=!m.hidden;t.ariaExpanded=!m.hidden'>"
        "Open <i>v</i></button><div id=m role=menu hidden style='position:absolute;z-index:1'"
        " onclick='m.hidden=true;t.ariaExpanded=false;t.focus()'>"
        + (inside % item if "%s" in inside else inside)
        + f"</div>{OUT}"
        + script("onkeydown=e=>{if(e.key=='Escape')m.hidden=true}")
    )


def dialog(buttons):
    return (
        "<button onclick='d.showModal()'>Open</button>"
        f"<dialog id=d><form method=dialog><p>Are you sure?</p>{buttons}</form></dialog>{OUT}"
    )


def plain_dialog(go=""):
    """Builds an overlay that has no role and no z-index."""
    return (
        "<button onclick='d.hidden=false'>Open</button>"
        "<div id=d hidden style='position:absolute;inset:0;background:#fff'"
        f""" onclick='d.hidden=true'>Are you sure? <button onclick="{go}">Go</button>"""
        "<button>Cancel</button></div>"
    )


def field(handlers, button=DEAD + OUT):
    return f"<div><label>Town <input id=f {handlers}></label><p id=h>Hint</p></div>{button}"


def combobox(pick, option="<li role=option>%s</li>"):
    return (
        "<div><span id=c></span><input id=f role=combobox aria-label=Town autocomplete=new-password"
        " onclick='l.hidden=false;f.ariaExpanded=true'></div>"
        "<ul id=l hidden style='position:absolute;z-index:1' onmousedown='return false'"
        f' onclick="const choice=event.target;{pick}">{option % "Oslo"}{option % "Bergen"}</ul>'
    )


CLOSE = "l.hidden=true;f.ariaExpanded=false"
SELECT = "select --name Town --text Bergen --timeout 1"
POPOVER = (
    "<button id=t onclick='m.hidden=false'>Open</button><div id=m hidden %s>"
    "<a href=/next>Profile</a></div>"
) + script("document.onclick=e=>{if(e.target!=t&&!m.contains(e.target))m.hidden=true}")
FLOATS = "style='position:fixed;top:99px'"
HIDDEN_BOX = (
    "<label><input id=i type=checkbox style='position:absolute;opacity:0'>"
    "<b style='border:1px solid;padding:0 9px'></b> Go</label>"
) + style(":focus+b{outline:2px solid}")
# A change to most of a page explains no restyling, so a control must not be all of its page.
OTHER_CONTENT = "<p>Text</p>" * 9
# The press's timer holds the page until the click's timer is due, so one capture covers both.
LATE_BOX = (
    HIDDEN_BOX
    + OTHER_CONTENT
    + script("""let due;onmousedown=e=>{e.target;setTimeout(function wait(){
        while(performance.now()<due);},900);due=performance.now()+1500};
    i.onclick=e=>{e.preventDefault();setTimeout(()=>i.checked=true,due-performance.now()-9)}""")
)


def slotted_box(css):
    """Builds a component that marks its host while it is pressed, and once its input is ticked."""
    return (
        '<div id=h onmousedown="h.dataset.down=1" onmouseup="delete h.dataset.down"'
        " onchange='h.dataset.on=1'><template shadowrootmode=open>"
        + style(f"b{{border:1px solid;padding:0 9px}}{css}")
        + "<b></b><slot></slot></template><label for=i>Go</label>"
        "<input id=i type=checkbox style='position:absolute;left:9px;opacity:0'></div>"
        + OTHER_CONTENT
    )


TABS = (
    "<div role=tablist><button role=tab id=a aria-selected=true>Home</button><button role=tab id=b"
    ' onclick="a.ariaSelected=false;b.ariaSelected=true;%s">Go</button></div>'
    "<p role=tabpanel id=o>Start</p>"
)

MECHANICS = {
    "a dead menu item": (menu(), [OPEN, GO], "NO_EFFECT", "widget-mechanics", "dead_control"),
    "a live menu item": (menu(DONE), [OPEN, GO], "OBSERVED", "Done"),
    "a dead menu item by key": (menu(), [OPEN, "press --name Go --key Enter"], "NO_EFFECT"),
    "a menu item that only writes": (menu(POST), [OPEN, GO], "UNPROVEN"),
    "a dead item that is named like a way out": (
        menu(inside="<button role=menuitem>Skip</button>"),
        [OPEN, "click --name Skip"],
        "NO_EFFECT",
    ),
    "a menu's trigger": (menu(), [OPEN, OPEN], "OBSERVED"),
    "Escape in a menu": (menu(), [OPEN, "press --key Escape"], "OBSERVED"),
    "a dead button beside a popover": (DEAD + POPOVER % FLOATS, [OPEN, GO], "NO_EFFECT"),
    "a dead button beside a popover in the flow": (DEAD + POPOVER % "", [OPEN, GO], "NO_EFFECT"),
    "a click on nothing": ("<h1>Go</h1>" + POPOVER % FLOATS, [OPEN, GO], "OBSERVED", "Profile"),
    "a dialog's dead button": (
        dialog("<button>Cancel</button><button>Go</button>"),
        [OPEN, GO],
        "NO_EFFECT",
    ),
    "a plain dialog's dead button": (plain_dialog(), [OPEN, GO], "NO_EFFECT"),
    "a plain dialog's Cancel": (plain_dialog(), [OPEN, "click --name Cancel"], "OBSERVED"),
    "a plain dialog that closes over a write": (plain_dialog(POST), [OPEN, GO], "OBSERVED"),
    "a dead OK beside Cancel": (
        dialog("<button>Cancel</button><button>OK</button>"),
        [OPEN, "click --name OK"],
        "NO_EFFECT",
    ),
    "a lone OK": (dialog("<button>OK</button>"), [OPEN, "click --name OK"], "OBSERVED"),
    "a dialog's Cancel": (
        dialog("<button>Abbrechen</button><button>Go</button>"),
        [OPEN, "click --name Abbrechen"],
        "OBSERVED",
    ),
    "a dialog that closes over a write": (
        dialog(f'<button>Cancel</button><button onclick="{POST}">Go</button>'),
        [OPEN, GO],
        "OBSERVED",
    ),
    "a confirmation that leads to nothing": (does("confirm('Sure?')"), [GO, "accept"], "NO_EFFECT"),
    "a confirmation that leads to a write": (
        does(f"confirm('Sure?')&&{POST}"),
        [GO, "accept"],
        "OBSERVED",
    ),
    "a panel that a class on the body shows under the pointer": (
        style("#p{display:none;position:fixed;inset:0}.open #p{display:block}")
        + "<div id=p>Details</div>"
        + does("document.body.className='open'"),
        [GO],
        "OBSERVED",
    ),
    "a notice on cookies": (
        f"<div role=dialog id=d {FLOATS} onclick='d.remove()'>Cookies?{DEAD}",
        [GO],
        "OBSERVED",
    ),
    "a dead option": (combobox(CLOSE), [SELECT], "NO_EFFECT"),
    "a dead option by click": (
        combobox(CLOSE),
        ["click --name Town", "click --name Bergen"],
        "NO_EFFECT",
    ),
    "an option that becomes a chip": (
        combobox(f"c.append(choice.textContent);{CLOSE}"),
        [SELECT],
        "OBSERVED",
        "Bergen",
    ),
    "a dead option that moves the highlight": (
        combobox("l.firstChild.style.background='tan'") + "<p style='margin-top:200px'>End</p>",
        ["click --name Town", "click --name Bergen"],
        "NO_EFFECT",
    ),
    "a list that stores its choice as any click closes it": (
        DEAD
        + OUT
        + (POPOVER % FLOATS).replace("m.hidden=true", f"m.hidden=true,{POST}.then(()=>{DONE})"),
        [OPEN, GO],
        "UNPROVEN",
    ),
    "an option that gets a tick": (combobox("choice.append(' ✓')"), [SELECT], "OBSERVED"),
    "an option without a role": (
        combobox(f"f.value=choice.textContent;{CLOSE}", "<li>%s</li>"),
        [SELECT],
        "OBSERVED",
    ),
    "a tab without its panel": (TABS % "", [GO], "NO_EFFECT", "what its role promises"),
    "a tab with its panel": (TABS % DONE, [GO], "OBSERVED"),
    "a tab that the focus selects": (
        (TABS % "").replace("id=b", f'id=b onfocus="{DONE}"'),
        [GO],
        "OBSERVED",
    ),
    "a slider that shows only its number": (
        "<p role=slider aria-label=Go aria-valuenow=3 tabindex=0 onkeydown='o.textContent=3'>"
        f"Knob</p>{OUT}",
        ["press --name Go --key ArrowUp"],
        "NO_EFFECT",
    ),
    "a hidden box whose face stays": (HIDDEN_BOX, [GO], "NO_EFFECT", "hidden-input"),
    "a hidden box that is expected to be ticked": (
        HIDDEN_BOX,
        [f"{BRIEFLY} --expect checked"],
        "NO_EFFECT",
    ),
    "a hidden box that is ticked late, beside a timer of the press": (
        LATE_BOX + style(":checked+b{background:blue}"),
        [GO],
        "OBSERVED",
    ),
    "a hidden box that is ticked late, whose face stays": (LATE_BOX, [GO], "NO_EFFECT"),
    "a component's box whose face follows": (
        slotted_box(":host([data-on]) b{background:blue}"),
        [GO],
        "OBSERVED",
    ),
    "a component's box whose face shows only the press and the focus": (
        slotted_box(":host([data-down]) b{background:red}:host(:focus-within) b{background:gray}"),
        [GO],
        "NO_EFFECT",
    ),
    "a hidden box whose face follows": (
        HIDDEN_BOX + style(":checked+b{background:blue}"),
        [f"{GO} --expect checked"],
        "OBSERVED",
    ),
}

PRELUDES = {
    "a hint on leaving": (field("onblur=\"h.append('!')\""), [FILL, GO], "NO_EFFECT", "leaving"),
    "a late hint on leaving": (
        field("onchange=\"setTimeout(()=>o.append('Unsaved'))\"", does("0")),
        [FILL, GO],
        "NO_EFFECT",
    ),
    "a save on leaving": (
        field(f'onchange="{POST}.then(()=>{DONE})"'),
        [FILL, GO],
        "NO_EFFECT",
    ),
    "a failed save on leaving": (
        field(f'onchange="{REFUSED}"', does(DONE)),
        [FILL, GO],
        "OBSERVED",
        "403",
    ),
    "leaving by a click on nothing": (
        field("onchange=\"h.append('Valid')\"", "<h1>Go</h1>"),
        [FILL, GO],
        "OBSERVED",
    ),
    "one scheduler for leaving and the click": (
        field("oninput='draw()' onblur='draw()'", does("text='Done';draw()"))
        + script("""var text='',due;
            function draw(){due??=requestAnimationFrame(()=>{due=null;o.textContent=text})}"""),
        [FILL, GO],
        "OBSERVED",
        "Done",
    ),
    "a pressed class that comes off during the hover's transition": (
        style("button{transition:.6s}.over{background:tan}.down{background:red}")
        + does("b.classList.remove('down')")
        + script("b.onmouseenter=()=>b.className='over';b.onmousedown=()=>b.classList.add('down')"),
        [GO],
        "NO_EFFECT",
    ),
    "a pane that the press dims": (
        f"<p id=p>Files</p><div onmousedown='p.style.opacity=.5'>{DEAD}</div>",
        [GO],
        "NO_EFFECT",
    ),
    "Enter that only leaves its field": (
        field("onkeydown='f.blur()'"),
        ["press --name Town --key Enter"],
        "NO_EFFECT",
    ),
    "a session timer": (
        DEAD + OUT + script("document.onmousedown=()=>o.textContent='Session renewed'"),
        [GO],
        "NO_EFFECT",
        "any-input",
    ),
    "analytics with a progress bar": (
        DEAD
        + SPINNER
        + script("""onclick=e=>{s.hidden=false;
            fetch('/hit?ms=200&on='+e.target.id).then(()=>s.hidden=true)}"""),
        [GO],
        "NO_EFFECT",
    ),
    "analytics that write": (DEAD + script(f"onclick=()=>{POST}"), [GO], "NO_EFFECT"),
    "a script that the first click loads": (
        DEAD
        + OUT
        + script("""onclick=()=>{const s=document.createElement('script');s.src='/plain.js';
            s.onload=()=>o.append('Chat');document.head.append(s)}"""),
        [GO],
        "NO_EFFECT",
    ),
    "an answer that replaces the focused button": (
        does("""const x=new XMLHttpRequest;x.onload=()=>b.outerHTML='<p>Starred</p>';
            x.open('POST','/hit');x.send()"""),
        [GO],
        "OBSERVED",
        "Starred",
    ),
    "a label that any click sets a second later": (
        DEAD + OUT + script(f"onclick=()=>setTimeout(()=>{DONE},800)"),
        [GO],
        "NO_EFFECT",
        "any-input",
    ),
    "a handler on the document": (
        DEAD + OUT + script(f"document.onclick=e=>{{if(e.target==b){DONE}}}"),
        [GO],
        "OBSERVED",
    ),
    "a shortcut": (
        OUT + script(f"onkeydown=e=>{{if(e.key=='k'){DONE}}}"),
        ["press --key k"],
        "OBSERVED",
    ),
}

BUSY = {
    "a spinner for nothing": (
        SPINNER + does("s.hidden=false;setTimeout(()=>s.hidden=true,300)"),
        [GO],
        "NO_EFFECT",
        "busy-state",
    ),
    "a spinner over a write": (
        SPINNER
        + does("s.hidden=false;fetch('/hit?ms=300',{method:'POST'}).then(()=>s.hidden=true)"),
        [GO],
        "OBSERVED",
    ),
    "a spinner that stays": (SPINNER + does("s.hidden=false"), [BRIEFLY], "UNSETTLED"),
    "a hope beside a spinner that stays": (
        SPINNER + does(f"s.hidden=false;{DONE}"),
        [BRIEFLY],
        "UNSETTLED",
    ),
    "a picture in place of its label": (
        "<button onclick='w.hidden=true;i.hidden=false'><span id=w>Go</span>"
        "<img id=i hidden src=/a.svg width=9 height=9></button>",
        [BRIEFLY],
        "UNSETTLED",
    ),
    "a title that is cut short": (
        "<p id=n>Job 1</p>" + does("n.textContent='Job 2';o.textContent='A tale of two…'"),
        [GO],
        "OBSERVED",
    ),
    "a record whose state is Running": (
        "<p id=n>Job 1</p>" + does("n.textContent='Job 2';o.textContent='Running'"),
        [GO],
        "OBSERVED",
    ),
    "a spinner from the style sheet": (
        SPINNER + does("b.className='busy'"),
        [BRIEFLY],
        "UNSETTLED",
    ),
    "busy words for nothing": (
        does("o.textContent='Saving…';setTimeout(()=>o.textContent='',300)"),
        [GO],
        "NO_EFFECT",
    ),
    "its own disabling": (does("b.disabled=true"), [GO], "NO_EFFECT"),
    "its own disabling after a write": (
        does(f"{POST}.then(()=>b.disabled=true)"),
        [GO],
        "OBSERVED",
    ),
    "a count that is put back": (
        "<p id=n>3</p>" + does("n.textContent=4;setTimeout(()=>n.textContent=3,300)"),
        [GO],
        "NO_EFFECT",
        "taken-back",
    ),
    "a count that is put back after a write": (
        "<p id=n>3</p>"
        + does("n.textContent=4;fetch('/hit?ms=300',{method:'PUT'}).then(()=>n.textContent=3)"),
        [GO],
        "UNPROVEN",
    ),
    "a row that is taken away again": (
        "<ul id=l><li>Tea</ul>"
        + does(
            "l.insertAdjacentHTML('beforeend','<li>Jam');setTimeout(()=>l.lastChild.remove(),300)"
        ),
        [GO],
        "NO_EFFECT",
    ),
    "an empty link": ("<a href=''>Go</a>", [GO], "NO_EFFECT", "going-nowhere"),
    "an unhandled form": (
        "<form><label>Town <input name=town></label><button>Go</button></form>",
        [FILL, GO],
        "NO_EFFECT",
    ),
    "a form that its page answers": (
        "<form><label>Town <input name=town></label><button>Go</button></form>"
        + script("document.write(location.search)"),
        [FILL, GO],
        "OBSERVED",
    ),
    "a form that posts to the same page": (
        "<form method=post><button>Go</button>",
        [GO],
        "UNPROVEN",
    ),
    "a fragment that names nothing": ("<a href=#nowhere>Go</a>", [GO], "NO_EFFECT"),
    "a route in the fragment": (
        f"<a href=#/list>Go</a>{OUT}" + script(f"onhashchange=()=>{DONE}"),
        [GO],
        "OBSERVED",
    ),
    "a time that a render refreshes": (
        "<p id=c>2 minutes ago</p>" + does("c.textContent='3 minutes ago'"),
        [GO],
        "NO_EFFECT",
        "time-passing",
    ),
}

FAILURES = {
    "Saved over a refusal": (does(f"{REFUSED}.then(()=>{DONE})"), [GO], "UNEXPECTED", "PUT", "403"),
    "a refusal with nothing shown": (does(REFUSED), [GO], "UNEXPECTED"),
    "a condition over a refusal": (
        does(f"{REFUSED}.then(()=>{DONE})"),
        [f"{GO} --expect text=Done"],
        "UNEXPECTED",
    ),
    "a refusal that is wanted": (does(REFUSED), [f"{GO} --expect failure=403"], "OBSERVED"),
    "another failure than the wanted": (
        does(f"{REFUSED};fetch('/fail')"),
        [f"{GO} --expect failure=403"],
        "UNEXPECTED",
    ),
    "a failure that does not come": (does(DONE), [f"{BRIEFLY} --expect failure"], "UNEXPECTED"),
    "a throw after a change": (does(f"{DONE};missing()"), [GO], "UNEXPECTED", "missing is not"),
    "a rejection after a change": (does(f"{DONE};{POST}.then(()=>missing())"), [GO], "UNEXPECTED"),
    "a throw that a framework logs": (
        does(f"{DONE};try{{missing()}}catch(error){{console.error(error)}}"),
        [GO],
        "UNEXPECTED",
    ),
    "a throw whose stack is logged": (
        does(f"{DONE};try{{missing()}}catch(error){{console.error(error.stack)}}"),
        [GO],
        "UNEXPECTED",
    ),
    "a throw that the page shows": (
        does("try{null.save()}catch(error){o.role='alert';o.textContent=error.message}"),
        [GO],
        "UNEXPECTED",
    ),
    "a notice of failure": (does(COMPLAIN), [GO], "UNEXPECTED", "says that it failed"),
    "a plain notice of failure": (
        does("o.style.position='absolute';o.textContent='Could not connect'"),
        [GO],
        "UNEXPECTED",
    ),
    "a notice of failure that is wanted": (does(COMPLAIN), [f"{GO} --expect text=not"], "OBSERVED"),
    "news of a failure elsewhere": (
        does(f"fetch('/hit').then(()=>{{{COMPLAIN}}})"),
        [GO],
        "OBSERVED",
    ),
    "a throw that lets a form leave": (
        "<form action=/next onsubmit='missing();return false'><button>Go</button></form>",
        [GO],
        "UNEXPECTED",
    ),
    "a warning in the console": (does(f"{DONE};console.error('Deprecated')"), [GO], "OBSERVED"),
    "a read that finds nothing": (
        does(f"fetch('/none').then(()=>{DONE})"),
        [GO],
        "OBSERVED",
        "404",
    ),
    "a beacon that fails": (does(f"{DONE};fetch('/fail',{{mode:'no-cors'}})"), [GO], "OBSERVED"),
    "a tracker that throws": (does(DONE) + script("onclick=()=>missing()"), [GO], "OBSERVED"),
    "a tracker that rejects later": (
        does(DONE) + script("onclick=()=>fetch('/hit?ms=50').then(()=>missing())"),
        [GO],
        "OBSERVED",
    ),
    "a beacon that gets no answer": (
        does(f"{DONE};fetch('/redirect?to=nowhere:',{{mode:'no-cors'}})"),
        [GO],
        "OBSERVED",
    ),
    "a read that times out": (
        does(f"fetch('/hit?ms=60000',{{signal:AbortSignal.timeout(200)}}).catch(()=>{DONE})"),
        [GO],
        "UNEXPECTED",
    ),
    "an error with half a character": (does("throw Error('😀'[0])"), [GO], "NO_EFFECT"),
    "a page with globals of the platform's names": (
        script("function Map(){};const Request={},Set=0") + does(f"{POST}.then(()=>{DONE})"),
        [GO],
        "OBSERVED",
    ),
    "a menu with an item named Failed": (
        menu(inside="<button role=menuitem>Failed</button>"),
        [OPEN],
        "OBSERVED",
    ),
    "a link to nothing": ("<a href=/none>Go</a>", [GO], "UNEXPECTED"),
    "a write that is given up": (
        does(f"{DONE};fetch('/hit?ms=60000',{{method:'POST',signal:AbortSignal.timeout(200)}})"),
        [GO],
        "UNEXPECTED",
    ),
    "a new page whose own request fails": ("<a href=/reads>Go</a>", [GO], "OBSERVED"),
}

LATE = {
    "a silent write": (does(POST), [GO], "UNPROVEN", "Do not repeat"),
    "a long timer": (does(f"setTimeout(()=>{DONE},2200)"), [GO], "OBSERVED", "Done"),
    "a timer beyond the limit": (does(f"setTimeout(()=>{DONE},25000)"), [BRIEFLY], "UNSETTLED"),
    "a poll without end": (does("setInterval(()=>fetch('/hit'),150)"), [BRIEFLY], "UNSETTLED"),
    "news that a poll brings": (
        does("due=true")
        + script(f"var due;setInterval(()=>fetch('/hit').then(()=>due&&({DONE})),200)"),
        [GO],
        "NO_EFFECT",
        "not-asked-for",
    ),
    "a condition that comes true": (
        does("due=true")
        + script(f"var due;setInterval(()=>fetch('/hit').then(()=>due&&({DONE})),200)"),
        [f"{GO} --expect text=Done"],
        "OBSERVED",
    ),
    "a page with a shared worker": ("<a href=/shares>Go</a>", [GO], "OBSERVED"),
    "a shared worker's answer": (
        does("w.port.postMessage(0)")
        + script(f"var w=new SharedWorker('/answers.js');w.port.onmessage=()=>{DONE}"),
        [GO],
        "OBSERVED",
        "Done",
    ),
    "a service worker's answer": (
        does("worker.postMessage(0)").replace("id=b", "id=b disabled")
        + script(f"""var worker,all=navigator.serviceWorker;all.onmessage=()=>{DONE};
            all.register('/serves.js');all.ready.then(r=>{{worker=r.active;b.disabled=false}})"""),
        [f"{GO} --timeout 15"],
        "OBSERVED",
        "Done",
    ),
    "a frame that it loads": (
        does("o.innerHTML='<iframe src={other}/next?ms=500></iframe>'"),
        [GO],
        "OBSERVED",
        "Next page",
    ),
}

CASES = MECHANICS | PRELUDES | BUSY | FAILURES | LATE


@pytest.mark.parametrize("case", CASES)
def test_status(show, case):
    check_status(show, *CASES[case])


def check_status(show, html, steps, status, *texts):
    run, (*earlier, last) = show(html), steps
    for step in earlier:
        assert run(f"act {step}").status == "OBSERVED"
    answer = run(f"act {last}")
    assert answer.status == status, answer.stdout
    assert all(text in answer for text in texts), answer.stdout
    assert status == "NO_EFFECT" or "dead_control" not in answer.findings


def test_a_retry_that_succeeds_makes_up_for_its_first_try(show):
    run = show(does(f"(async()=>{{while(!(await fetch('/flaky',{{method:'PUT'}})).ok);{DONE}}})()"))
    statuses = iter([503, 200])
    run.site.routes["/flaky"] = lambda _: Reply(status=next(statuses))
    answer = run(CLICK)
    assert (answer.status, answer["failure"], answer.findings) == ("OBSERVED", "", ["network"])


@pytest.mark.parametrize(
    ("reply", "status"), [("Done", "OBSERVED"), ("", "UNPROVEN"), (None, "UNPROVEN")]
)
def test_an_app_that_answers_over_a_socket(show, reply, status):
    def answer(socket):
        for _ in socket:
            if reply is not None:
                socket.send("")
                time.sleep(2.2 if reply else 0)
                socket.send(reply)

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connect = f"""var s=new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
            s.onopen=()=>b.after('Ready');s.onmessage=e=>o.textContent=e.data"""
        run = show(does("s.send(0)") + script(connect))
        assert run("check --expect text=Ready --timeout 15").status == "OBSERVED"
        assert run(f"{CLICK} --timeout {15 if reply else 1}").status == status
        show("")


def test_a_long_poll_that_a_step_renews_is_not_its_work(show):
    run = show(
        does(f"{POST}.then(()=>{{{DONE};poll()}})")
        + script("""const poll=()=>fetch('/slow?ms=60000&at='+Math.random());
            fetch('/hit').then(()=>{poll();setTimeout(()=>b.after('Polling'),1200)})""")
    )
    assert run("check --expect text=Polling --timeout 15").status == "OBSERVED"
    assert run(CLICK).status == "OBSERVED"


def test_a_field_gives_its_value_first_and_its_calendar_in_one_line(show):
    days = "".join(f"<button>Day {day}</button>" for day in range(1, 31))
    run = show(f"<div id=c hidden>{days}</div>" + field("onfocus='c.hidden=false'"))
    first, *rest = run(f"act {FILL}")["changes"]
    assert (first["element"]["value"], len(rest)) == ("Bergen", 1)


def test_an_answer_has_no_line_that_says_nothing(show):
    run = show(
        "<label>Type <select><option>Type</select></label><i id=i hidden style='padding:9px;"
        "background:red'></i><button id=k><span>Kind</span></button>"
        + does(f"i.hidden=false;k.innerHTML='<b>Ki</b>nd';{DONE}")
    )
    assert run.text(CLICK).splitlines()[1:] == ['  appeared text "Done"']


@pytest.mark.parametrize(
    "code", ["alert('Error sending data')", "try{o.no.such}catch(error){alert(error.message)}"]
)
def test_an_alert_that_reports_a_failure_is_no_success(page, code):
    assert page(does(code))(CLICK).status == "UNEXPECTED"
