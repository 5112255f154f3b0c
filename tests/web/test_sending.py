"""Pages that show a result at once, and send their write in the ways that real libraries do.

A case has the form that test_results.py describes.
"""

import threading

import pytest
from websockets.sync.server import serve

from tests.web.snippets import CLICK, DONE, OUT, does, script
from tests.web.test_results import BRIEFLY, FILL, GO, POST, REFUSED, check_status

UNSENT = "that the page has not sent"
XHR = "x=new XMLHttpRequest;x.open('POST','/hit')"
PING = "var ping=setInterval(()=>0,10000)"
PAUSE_PING = "clearInterval(ping)"
TOWN = "<form id=f><input name=town aria-label=Town></form>"


def wrapped(body, code=POST):
    """Builds a page whose client keeps a wrapper of `fetch`, and hides whatever goes wrong."""
    wrapper = f"const send=fetch;fetch={body};const client=fetch"
    call = code.replace("fetch", "client")
    return does(f"{DONE};try{{{call}.catch(()=>0)}}catch{{}}") + script(wrapper)


def autosave(write, check="new FormData(f).get('town')", first=""):
    """Builds a form whose start and whose saves pass through the same helper twice."""
    return TOWN + script(f"""var saved='',later=(task,ms)=>setTimeout(()=>task(),ms);
        setInterval(()=>{{const text={check};
            if(text!=saved){{saved=text;{first};later(()=>later(()=>{write},200),100)}}}},400);
        later(()=>later(()=>f.after('Ready'),200),300)""")


def queued(path):
    """Builds a page that posts each event to one address, one at a time."""
    return (
        "<input aria-label=Town onblur=\"post('blur')\">"
        + does("post('click')")
        + script(f"""var last=Promise.resolve();const post=body=>last=last
            .then(()=>fetch('{path}',{{method:'POST',body}})).then(()=>body=='click'&&({DONE}))""")
    )


SAVES_ON_BLUR = f'<input aria-label=Town onchange="{REFUSED}"><p>Nothing</p>{does(DONE)}'
CASES = {
    "a wrapper that sends later": (
        wrapped("async(...a)=>{await new Promise(r=>setTimeout(r,50));return send(...a)}"),
        [GO],
        "OBSERVED",
        "POST",
    ),
    "a wrapper that answers by itself": (wrapped("async()=>new Response"), [GO], "OBSERVED"),
    "a wrapper that throws": (wrapped("()=>o.no.such"), [GO], "UNEXPECTED", "TypeError"),
    "a wrapper that rejects": (wrapped("async()=>o.no.such"), [GO], "UNEXPECTED", "TypeError"),
    "a wrapper that stalls one call of two": (
        wrapped("(url,o)=>o?new Promise(()=>0):send(url)", f"{POST};fetch('/hit')"),
        [BRIEFLY],
        "UNSETTLED",
        UNSENT,
    ),
    "a page that leaves with a call unsent": (
        wrapped("()=>new Promise(()=>0)", f"{POST};location='/next';Promise.resolve()"),
        [GO],
        "UNEXPECTED",
        "left without sending",
    ),
    "a request that is opened and sent": (does(f"{DONE};{XHR};x.send()"), [GO], "OBSERVED"),
    "a request that is only opened": (does(f"{DONE};{XHR}"), [BRIEFLY], "UNSETTLED", UNSENT),
    "a request whose wrapper throws": (
        does(f"{DONE};{XHR};try{{x.send()}}catch{{}}")
        + script("XMLHttpRequest.prototype.send=()=>o.no.such"),
        [GO],
        "UNEXPECTED",
    ),
    "a write under a lock": (
        does(f"{DONE};navigator.locks.request('token',()=>{REFUSED})")
        + script("""navigator.locks.request('token',()=>new Promise(free=>
            b.addEventListener('click',()=>setInterval(free,300))))"""),
        [GO],
        "UNEXPECTED",
    ),
    "a view transition": (
        does(f"document.startViewTransition({{update:()=>{DONE}}})"),
        [GO],
        "OBSERVED",
        "Done",
    ),
    "a view transition that changes nothing": (
        does("document.startViewTransition(()=>o.replaceChildren())"),
        [GO],
        "NO_EFFECT",
    ),
    "a save that Tab starts": (SAVES_ON_BLUR, [FILL, "press --key Tab"], "UNEXPECTED", "403"),
    "a save that a click on nothing starts": (
        SAVES_ON_BLUR,
        [FILL, "click --name Nothing"],
        "UNEXPECTED",
    ),
    "a save that a button's click starts in passing": (SAVES_ON_BLUR, [FILL, GO], "OBSERVED"),
    "a click that is queued behind a blur": (queued("/hit?ms=300"), [FILL, GO], "OBSERVED", "Done"),
    "a forbidden read that the page complains of": (
        does("fetch('/refused').then(()=>{o.role='alert';o.textContent='Could not pause it'})"),
        [GO],
        "UNEXPECTED",
    ),
    "a cache that reads again and rolls back": (
        does(f"o.textContent='Pinned';{POST}.then(()=>fetch('/hit?ms=200')).then(read)").replace(
            OUT, "<p id=o>Loose</p>"
        )
        + script("const read=()=>o.textContent='Loose'"),
        [GO],
        "UNPROVEN",
    ),
    "a sound": (
        does("new OscillatorNode(new AudioContext).start()"),
        [GO],
        "OBSERVED",
        "sound",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_status(show, case):
    check_status(show, *CASES[case])


@pytest.mark.parametrize(
    ("page", "status"),
    [
        (autosave(POST), "OBSERVED"),
        (autosave(REFUSED), "UNEXPECTED"),
        (autosave(REFUSED, check="f.town.value"), "UNEXPECTED"),
        (autosave(REFUSED, first=PAUSE_PING) + script(PING), "UNEXPECTED"),
    ],
    ids=["saved", "refused", "refused after reading the value", "refused while a ping is paused"],
)
def test_an_autosave_belongs_to_the_edit_that_it_finds(show, page, status):
    run = show(page)
    assert run("check --expect text=Ready --timeout 15").status == "OBSERVED"
    for town in ("Bergen", "Oslo"):
        answer = run(f"act fill --name Town --text {town}")
        assert (answer.status, len(answer["requests"])) == (status, 1), answer.stdout


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("WebSocket.prototype.send=function(m){setTimeout(()=>send.call(this,m),50)}", "OBSERVED"),
        ("WebSocket.prototype.send=()=>0", "UNSETTLED"),
        ("s.close()", "UNEXPECTED"),
    ],
    ids=["sent later", "dropped", "closed"],
)
def test_a_message_must_leave_the_page(show, fault, status):
    with serve(list, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connect = f"""var s=new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
            const {{send}}=s;s.onopen=()=>{{{fault};b.after('Ready')}}"""
        run = show(does(f"{DONE};s.send(0)") + script(connect))
        assert run("check --expect text=Ready --timeout 15").status == "OBSERVED"
        assert run(f"{CLICK} --timeout {1 if status == 'UNSETTLED' else 15}").status == status
        show("")
