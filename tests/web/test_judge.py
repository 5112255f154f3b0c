"""What the judge says of controls that work, and of those that only seem to.

Each case is a page, the command, and the text that the answer must show, if any.
"""

import pytest

from tests.web.snippets import CLICK, DEAD, DONE, OUT, does, script, style

COUNTER = "<p id=c>0</p>" + script("let n=0;setInterval(()=>c.textContent=++n,200)")
# One task draws all state, whoever changed it, as React's scheduler does.
SCHEDULER = script("""
    var state = {tick: 0, text: ''}, queued, channel = new MessageChannel();
    channel.port1.onmessage = () => {
        queued = false;
        root.innerHTML = `<p>Tick ${state.tick}</p><p>${state.text}</p>`;
    };
    var set = part => {
        Object.assign(state, part);
        if (!queued) channel.port2.postMessage(queued = true);
    };
    setInterval(() => set({tick: state.tick + 1}), 50);
""")
WORKER = "new Worker(URL.createObjectURL(new Blob([`onmessage=()=>{%s}`])))"

MOVING = {
    "a counter": COUNTER,
    "a clock of seconds": "<p id=c></p>"
    + script("(f=>{f();setInterval(f,1000)})(()=>c.textContent=new Date().toLocaleTimeString())"),
    "a chain of timers": "<p id=c></p>"
    + script("let n=0;(function f(){c.textContent='Frame '+n++;setTimeout(f,120)})()"),
    "an async loop": "<p id=c></p>"
    + script("""(async()=>{for(let n=0;;n++){c.textContent='Round '+n;
        await new Promise(go=>setTimeout(go,150))}})()"""),
    "a polled price": "<p id=c></p>"
    + script("setInterval(()=>fetch('/hit?ms=40').then(()=>c.textContent=Math.random()),180)"),
    "a long poll": "<p id=c></p>"
    + script("(async()=>{for(let n=0;;n++){await fetch('/hit?ms=220');c.textContent='No. '+n}})()"),
    "a feed": "<ul id=c></ul>"
    + script("new EventSource('/events').onmessage=e=>c.innerHTML='<li>News '+e.data+c.innerHTML"),
    "a carousel": "<p id=c>Ant</p>"
    + script("let n=0;setInterval(()=>c.textContent=['Ant','Bee','Cat','Dog'][++n%4],350)"),
    "a blinking badge": "<p id=c>Live</p>" + script("setInterval(()=>c.hidden=!c.hidden,250)"),
    "a spinner": style("@keyframes s{to{rotate:1turn}}#c{animation:s 1s infinite;width:9em}")
    + "<p id=c>Loading</p>",
    "a sliding box": "<p id=c style=position:relative>Box</p>"
    + script("(function f(t){c.style.left=t/20%300+'px';requestAnimationFrame(f)})(0)"),
    "a drawn chart": "<canvas id=c></canvas>"
    + script("""const g=c.getContext('2d');(function f(t){g.clearRect(0,0,300,150);
        g.fillRect(t/9%280,9,20,20);requestAnimationFrame(f)})(0)"""),
    "a progress bar": "<progress id=c max=999 value=0></progress>"
    + script("setInterval(()=>c.value++,100)"),
    "a worker's count": "<p id=c></p>"
    + script(f"""const w={WORKER % "let n=0;setInterval(()=>postMessage(n++),150)"};
        w.onmessage=e=>c.textContent='At '+e.data;w.postMessage(0)"""),
    "a toast that expires": "<p id=c>Welcome back</p>"
    + script("addEventListener('mouseover',()=>setTimeout(()=>c.remove(),150),{once:true})"),
    "a title that counts": script("let n=0;setInterval(()=>document.title='Inbox '+n++,150)"),
    "a frame that reloads": "<iframe src=/reloads></iframe>",
    "a frame that refreshes": "<iframe src=/refreshes></iframe>",
    "an address that counts": script(
        "let n=0;setInterval(()=>history.replaceState(0,'','?t='+n++),150)"
    ),
}

NO_EFFECT = {
    "no handler": DEAD,
    "hover, focus and press styling": DEAD
    + style("""button{transition:.2s}button:hover{background:red}
        button:focus{outline:5px solid blue}button:active{scale:.9}"""),
    "a class while pressed": DEAD
    + style(".down{background:red}")
    + script("b.onpointerdown=()=>b.className='down';b.onpointerup=()=>b.className=''"),
    "a class while focused": DEAD
    + style(".on{box-shadow:0 0 4px blue}")
    + script("b.onfocus=()=>b.className='on'"),
    "a parent that shows the focus": f"<div>{DEAD}</div>"
    + style("div:focus-within{background:yellow}"),
    "a ripple from the click": style(
        "button{position:relative}i{position:absolute;inset:0;background:#0004}"
    )
    + does("const i=document.createElement('i');b.append(i);setTimeout(()=>i.remove(),300)"),
    "a pulse of the button": style("@keyframes p{50%{scale:1.1}}.p{animation:p .2s}")
    + does("b.className='p';b.onanimationend=()=>b.className=''"),
    "a scripted pulse": does("b.animate({opacity:[1,.4,1]},200)"),
    "a late tooltip": DEAD
    + "<p id=t hidden>What it does</p>"
    + script("b.onmouseenter=()=>setTimeout(()=>t.hidden=false,200)"),
    "a late tooltip from the style sheet": f"{DEAD}<p>What it does</p>"
    + style("p{opacity:0;transition:.1s .15s}button:hover+p{opacity:1}"),
    "a tooltip that a busy scheduler draws late": does("setTimeout(()=>0,1000)")
    + "<p id=t role=tooltip hidden>What it does</p>"
    + script("""let due=Infinity;b.onmouseenter=()=>setTimeout(()=>due=Date.now()+600,100);
        setInterval(()=>t.hidden=Date.now()<due,50)"""),
    "a tooltip that the press closes": DEAD
    + "<p id=t hidden>What it does</p>"
    + script("b.onmouseenter=()=>t.hidden=false;b.onmousedown=()=>t.hidden=true"),
    "a tooltip on focus": DEAD
    + "<p id=t role=tooltip hidden>What it does</p>"
    + script("b.onfocus=()=>t.hidden=false"),
    "stored state": does("localStorage.x=1;document.cookie='a=b';b.dataset.on=1"),
    "a class without a rule": does("document.body.className='open'"),
    "hidden text": "<p id=h hidden></p>" + does("h.textContent='Done'"),
    "transparent text": does("h.textContent='Done'") + "<p id=h style=opacity:0></p>",
    "text off the page": "<p id=h style=position:absolute;left:-9999px></p>"
    + does("h.textContent='Done'"),
    "text for screen readers": "<p id=h style='position:absolute;width:1px;height:1px;"
    "overflow:hidden;clip:rect(0,0,0,0)'></p>" + does("h.textContent='Done'"),
    "text in a box of no height": "<div id=h style=height:0;overflow:hidden></div>"
    + does("h.textContent='Done'"),
    "a hidden field": "<input id=h type=hidden>" + does("h.value=1"),
    "an empty element": does("document.body.append(document.createElement('div'))"),
    "a change that is undone at once": does(f"{DONE};o.textContent=''"),
    "the same text again": "<p id=t>Same</p>" + does("t.textContent='Same'"),
    "the same list again": "<ul id=l><li>A<li>B</ul>" + does("l.innerHTML=l.innerHTML"),
    "the same page again": does("document.body.innerHTML=document.body.innerHTML"),
    "the same picture again": "<canvas id=k></canvas>"
    + script("var draw=()=>k.getContext('2d').fillRect(0,0,50,50);draw()")
    + does("draw()"),
    "the same address again": does("history.pushState(0,'',location.href)"),
    "a request alone": does("fetch('/hit?ms=200')"),
    "a log line": does("console.log('clicked')"),
    "an exception after a wait": does("setTimeout(()=>missing(),100)"),
    "a cancelled timer": does(f"clearTimeout(setTimeout(()=>{DONE},100))"),
    "a timer that is too long": does(f"setTimeout(()=>{DONE},60000)"),
    "a silent worker": does(f"{WORKER % ''}.postMessage(0)"),
    "an empty # far down": "<div style=height:3000px></div><a href=#>Go</a>",
    "a void link": "<a href='javascript:void 0'>Go</a>",
    "a link that is prevented": "<a href=/next onclick='return false'>Go</a>",
    "a form that is prevented": "<form onsubmit='return false'><button>Go</button></form>",
    "an answer without content": "<a href=/favicon.ico>Go</a>",
    "a checkbox that refuses": "<label><input type=checkbox onclick='return false'>Go</label>",
    "a header that follows the scrolling": "<h1 id=h style=position:fixed>Top</h1>"
    f"<div style=height:3000px></div>{DEAD}"
    + script("onscroll=()=>setTimeout(()=>h.textContent='Down',100)"),
    "content that loads on the way": f"<div style=height:3000px></div>{DEAD}{OUT}"
    + script(f"""new IntersectionObserver(([e])=>e.isIntersecting&&
        fetch('/hit?ms=150').then(()=>{DONE})).observe(b)"""),
    "a render that draws only the clock": "<div id=root></div>" + does("set({})") + SCHEDULER,
    "a clock that it restarts": "<p id=c>0</p>"
    + script("var n=0,tick=()=>c.textContent=++n,timer=setInterval(tick,100)")
    + does("clearInterval(timer);timer=setInterval(tick,100)"),
    **{f"beside {name}": DEAD + html for name, html in MOVING.items()},
}

OBSERVED = {
    "text": (does(DONE), "Done"),
    "text in an empty wrapper": (f'<button onclick="{DONE}">Go</button><div>{OUT}</div>', "Done"),
    "text far below": (f'<button onclick="{DONE}">Go</button><p style=height:5000px>{OUT}', "Done"),
    "text in pieces": (does("o.innerHTML='<b>6</b><i>*</i><b>7</b>'"), "6*7"),
    "on the press": (f'<button onmousedown="{DONE}">Go</button>{OUT}', "Done"),
    "its own label": (does("b.textContent='Stop'"), "Stop"),
    "its own colour": (style(".on{background:gold}") + does("b.className='on'"), ""),
    "its own icon": (style(".on::after{content:'★'}") + does("b.className='on'"), "★"),
    "its own removal": (does("b.remove()"), "disappeared"),
    "a pressed state": (does("b.ariaPressed=true"), "pressed"),
    "a count": ("<p id=n>0</p>" + does("n.textContent++"), "1"),
    "a count beside a counter": ("<p id=k>0</p>" + does("k.textContent++") + COUNTER, ""),
    "a counter that it resets": (
        "<p id=c>900</p>"
        + script("let n=900;setInterval(()=>c.textContent=++n,50)")
        + does("n=c.textContent=0"),
        "",
    ),
    "a counter that it resets before its first tick": (
        "<p id=c>900</p>"
        + script("let n=900;setInterval(()=>{if(n<900)c.textContent=++n},50)")
        + does("n=c.textContent=0"),
        "",
    ),
    "a field's value": ("<input id=i aria-label=City>" + does("i.value='Oslo'"), "Oslo"),
    "a box that it ticks": ("<input id=i type=checkbox>" + does("i.checked=true"), "checked"),
    "a checkbox": ("<label>Go <input type=checkbox></label>", "checked"),
    "a checkbox beside a counter": ("<input type=checkbox aria-label=Go>" + COUNTER, "checked"),
    "a radio button": (
        "<input type=radio name=r checked><input type=radio name=r aria-label=Go>",
        "checked",
    ),
    "a checkbox behind its label": (
        style(":checked+b{color:red}") + "<label><input type=checkbox hidden><b>Go</b></label>",
        "checked",
    ),
    "the caret in a field": ("<input id=i aria-label=City>" + does("i.focus()"), "focus"),
    "an order": ("<ul id=l><li>A<li>B</ul>" + does("l.append(l.firstChild)"), "B | A"),
    "a width": ("<p id=w style=background:red;width:9px>.</p>" + does("w.style.width='90px'"), ""),
    "a theme by variable": (
        style("body{background:var(--c)}") + does("document.body.style.setProperty('--c','tan')"),
        "",
    ),
    "a rule in a style sheet": (
        style("") + does("document.styleSheets[0].insertRule('body{background:tan}')"),
        "",
    ),
    "an image": ("<img id=i src=/a.svg alt=Map>" + does("i.src='/b.svg'"), ""),
    "a shape": ("<svg><circle id=k r=9 /></svg>" + does("k.setAttribute('r',40)"), ""),
    "a canvas": ("<canvas id=k></canvas>" + does("k.getContext('2d').fillRect(9,9,3,3)"), ""),
    "a panel that fades in": (
        style("#p{opacity:0;transition:.3s .2s}#p.on{opacity:1}")
        + "<p id=p>Details</p>"
        + does("p.className='on'"),
        "Details",
    ),
    "a drawer that slides in": (
        style("#p{position:fixed;right:0;translate:100%;transition:.3s}#p.on{translate:0}")
        + "<p id=p>Details</p>"
        + does("p.className='on'"),
        "Details",
    ),
    "a panel that unfolds": (
        style("#p{max-height:0;overflow:hidden;transition:.3s}#p.on{max-height:9em}")
        + "<div id=p>Details</div>"
        + does("p.className='on'"),
        "Details",
    ),
    "a menu that the focus opens": (
        style("a{display:none}div:focus-within a{display:block}")
        + f"<div>{DEAD}<a href=/next>Item</a></div>",
        "Item",
    ),
    "more of a clipped text": (
        does("p.style.height='auto'")
        + f"<div id=p style=height:2em;overflow:hidden><p>{'Word ' * 300}",
        "",
    ),
    "a details element": ("<details><summary>Go</summary>Inside</details>", "Inside"),
    "a popover": ("<button popovertarget=p>Go</button><p id=p popover>Inside</p>", "Inside"),
    "a modal": ("<dialog id=d>Inside</dialog>" + does("d.showModal()"), "Inside"),
    "a field's complaint": ("<form><input required><button>Go</button></form>", "fill"),
    "a scroll": (does("window.scrollTo(0,900)") + "<p style=height:3000px>", "scroll"),
    "a smooth scroll": (
        does("window.scrollTo({top:900,behavior:'smooth'})") + "<p style=height:3000px>",
        "0,900",
    ),
    "a fragment": ("<a href=#part>Go</a><p id=part>Part</p>", "#part"),
    "a route": (does("history.pushState(0,'','/other')"), "/other"),
    "a title": (does("document.title='Renamed'"), "Renamed"),
    "a reload": (does("location.reload()"), "page"),
    "a late navigation": (does("setTimeout(()=>location='/next',500)"), "Next page"),
    "the clipboard": (does("navigator.clipboard.writeText('K-7')"), "K-7"),
    "a flash of text": (does(f"{DONE};setTimeout(()=>o.textContent='',120)"), "Done"),
    "a flash of colour": (
        "<p id=r>Row</p>" + does("r.style.background='gold';setTimeout(()=>r.style='',250)"),
        "",
    ),
    "the longest timer": (does(f"setTimeout(()=>{DONE},2000)"), "Done"),
    "timers in a row": (does(f"setTimeout(()=>setTimeout(()=>{DONE},500),500)"), "Done"),
    "awaits in a row": (
        script(f"""const nap=ms=>new Promise(go=>setTimeout(go,ms));
            async function go(){{o.textContent='Wait';await nap(400);await nap(400);
            await (await fetch('/hit?ms=400')).text();await nap(400);{DONE}}}""")
        + does("go()"),
        "Done",
    ),
    "requests in a row": (
        does(f"(async()=>{{for(let n=0;n<6;n++)await fetch('/hit?ms=90');{DONE}}})()"),
        "Done",
    ),
    "a slow request": (does(f"fetch('/hit?ms=2600').then(()=>{DONE})"), "Done"),
    "an XHR": (
        does(
            f"const x=new XMLHttpRequest;x.onload=()=>{DONE};x.open('GET','/hit?ms=500');x.send()"
        ),
        "Done",
    ),
    "a module": (does("import('/late.js?ms=500').then(m=>o.textContent=m.default)"), "Done"),
    "a script tag": (
        does(f"""const s=document.createElement('script');s.src='/plain.js?ms=500';
            s.onload=()=>setTimeout(()=>{DONE},400);document.head.append(s)"""),
        "Done",
    ),
    "a worker's timer": (
        script(f"var w={WORKER % 'setTimeout(()=>postMessage(0),700)'};w.onmessage=()=>{DONE}")
        + does("w.postMessage(0)"),
        "Done",
    ),
    "a worker's timer after a first result": (
        script(f"var w={WORKER % 'setTimeout(()=>postMessage(0),700)'};w.onmessage=()=>{DONE}")
        + does("this.after('Asked');w.postMessage(0)"),
        "Done",
    ),
    "a labelled toast that has gone again": (
        does(
            "o.innerHTML='<b role=status aria-labelledby=t><i id=t>Done</i></b>';"
            "setTimeout(()=>o.firstChild.remove(),400)"
        ),
        "Done",
    ),
    "a worker's sums": (
        script(f"""var w={WORKER % "for(const t=Date.now();Date.now()<t+700;);postMessage(0)"};
            w.onmessage=()=>{DONE}""")
        + does("w.postMessage(0)"),
        "Done",
    ),
    "a job that it polls": (
        does(f"""let n=0;const id=setInterval(()=>fetch('/hit').then(()=>{{
            if(++n==3){{clearInterval(id);{DONE}}}}}),200)"""),
        "Done",
    ),
    "a stream that it opens": (
        does("new EventSource('/events').onmessage=e=>o.textContent='Got '+e.data"),
        "Got",
    ),
    "a stopwatch that it starts": (
        does("let n=0;setInterval(()=>o.textContent='At '+ ++n,200)"),
        "At",
    ),
    "a stopwatch that it stops": (
        "<p id=c>0</p>"
        + script("var n=0,timer=setInterval(()=>c.textContent=++n,40);fetch('/hit?ms=400')")
        + does("clearInterval(timer)"),
        "stopped",
    ),
    "a database": (
        does(f"indexedDB.open('d'+Math.random()).onsuccess=()=>{DONE}"),
        "Done",
    ),
    "an observer": (
        does("b.dataset.on=1")
        + script(
            f"new MutationObserver(()=>setTimeout(()=>{DONE},500)).observe(b,{{attributes:1}})"
        ),
        "Done",
    ),
    "a message to itself": (
        does("postMessage(1)") + script(f"onmessage=()=>setTimeout(()=>{DONE},500)"),
        "Done",
    ),
    "the end of a transition": (
        style("#p{transition:.4s}")
        + f'<p id=p ontransitionend="{DONE}">.</p>'
        + does("p.style.color='red'"),
        "Done",
    ),
    "a slow old loop": (
        script("var text='';setInterval(()=>o.textContent=text,900)") + does("text='Done'"),
        "Done",
    ),
    "an old frame loop": (
        "<canvas id=k></canvas>"
        + does("x=90")
        + script("""var x=0,g=k.getContext('2d');(function f(){g.clearRect(0,0,300,150);
            g.fillRect(x,9,20,20);requestAnimationFrame(f)})()"""),
        "",
    ),
    "a render that draws the clock too": (
        "<div id=root></div>" + does("set({text:'Done'})") + SCHEDULER,
        "Done",
    ),
    "a post in a live feed": (
        does("post('Mine')")
        + "<ul id=c></ul>"
        + script("""var post=text=>c.insertAdjacentHTML('afterbegin','<li>'+text);
            new EventSource('/events').onmessage=e=>post('News '+e.data)"""),
        "Mine",
    ),
    "a closed shadow root": (
        "<div id=h></div>"
        + script("var r=h.attachShadow({mode:'closed'})")
        + does("r.innerHTML='<p>Done</p>'"),
        "Done",
    ),
    "another origin's frame": (
        "<iframe src={other}/listener></iframe>" + does("frames[0].postMessage(1,'*')"),
        "Done",
    ),
    "a frame's page": ("<iframe name=f></iframe><a href=/next target=f>Go</a>", "Next page"),
    "a far row of a long table": (
        does("t.rows[2900].cells[0].textContent='Done'")
        + "<table id=t></table>"
        + script("t.innerHTML=Array.from({length:3000},(_,n)=>`<tr><td>Row ${n}`).join('')"),
        "Done",
    ),
    **{f"beside {name}": (does(DONE) + html, "Done") for name, html in MOVING.items()},
}

FIELD = '<input id=i aria-label=Go oninput="%s">' + OUT
TALL = "<p style=height:3000px>Long</p>"
OTHER_ACTIONS = {
    "hover on nothing": (DEAD + style("button:hover{color:red}"), "hover --name Go", "NO_EFFECT"),
    "hover beside a counter": (DEAD + COUNTER, "hover --name Go", "NO_EFFECT"),
    "hover for a late tooltip": (
        "<h1>Away from the pointer</h1>" + NO_EFFECT["a late tooltip"],
        "hover --name Go --expect 'text=What it does'",
        "OBSERVED",
    ),
    "results that wait in a busy scheduler's queue": (
        FIELD % "setTimeout(()=>state='Done',100)"
        + script("""var state='',n=0,{port1,port2}=new MessageChannel();
            const queue=()=>{for(let i=0;i<30;i++)port2.postMessage(0)};
            port1.onmessage=()=>{for(const t=Date.now();Date.now()<t+8;);
                if(++n%30==0){o.textContent=state;if(!state)queue()}};
            let isOn;setInterval(()=>{isOn||queue();isOn=true},20)"""),
        "fill --name Go --text a --timeout 15",
        "OBSERVED",
        "Done",
    ),
    "swallowed keys in an editor that draws its own caret": (
        "<div contenteditable aria-label=Go onkeydown='return false' onfocus='blink()'>a</div>"
        "<div id=c hidden style='position:absolute;width:2px;height:20px;background:red'></div>"
        + script("const blink=()=>setInterval(()=>c.hidden=!c.hidden,600)&&(c.hidden=false)"),
        "type --name Go --text b",
        "NO_EFFECT",
    ),
    "a key that does nothing": (DEAD + COUNTER, "press --key F9", "NO_EFFECT"),
    "Enter on a dead button": (DEAD, "press --name Go --key Enter", "NO_EFFECT"),
    "Tab": (DEAD, "press --key Tab --expect focus", "OBSERVED"),
    "a key that scrolls": (TALL, "press --key PageDown", "OBSERVED"),
    "keys with no field": (DEAD, "type --text abc", "NO_EFFECT"),
    "keys that are swallowed": (
        "<input aria-label=Go onkeydown='return false'>",
        "type --name Go --text abc",
        "NO_EFFECT",
    ),
    "a wheel at the end": (TALL + COUNTER, "scroll --by 0,-300", "NO_EFFECT"),
    "a wheel": (TALL, "scroll --by 0,300", "OBSERVED"),
    "a dead double click": (DEAD, "double-click --name Go", "NO_EFFECT"),
    "a dead right click": (DEAD, "right-click --name Go", "NO_EFFECT"),
    "a drag to nowhere": (
        "<p draggable=true>Go</p><p>Shelf</p>",
        "drag --name Go --to-name Shelf",
        "NO_EFFECT",
    ),
    "a click on plain text": ("<p>Go</p>", "click --name Go", "NO_EFFECT"),
    "a value that was there": (
        "<input aria-label=Go value=a>",
        "fill --name Go --text a",
        "OBSERVED",
    ),
    "a value that is taken back late": (
        FIELD % "setTimeout(()=>i.value='',400)",
        "fill --name Go --text a --timeout 1",
        "NO_EFFECT UNEXPECTED",
    ),
    "a debounced search": (
        FIELD % f"clearTimeout(i.t);i.t=setTimeout(()=>fetch('/hit?ms=200').then(()=>{DONE}),300)",
        "type --name Go --text abcdef",
        "OBSERVED",
        "Done",
    ),
    "a request that is asked for": (
        does("fetch('/hit')"),
        "click --name Go --expect request=/hit",
        "OBSERVED",
    ),
    "a request of the page's own poll": (
        DEAD + script("setInterval(()=>fetch('/hit'),100)"),
        "click --name Go --expect request=/hit --timeout 1",
        "NO_EFFECT",
    ),
    "an error of the page's own poll": (
        does(f"setTimeout(()=>{DONE},400)")
        + script("setInterval(()=>{fetch('/fail');missing()},100)"),
        "click --name Go --expect clean",
        "OBSERVED",
    ),
    "a hope that is taken back": (
        does(f"{DONE};fetch('/fail?ms=300').then(()=>o.textContent='Failed')"),
        "click --name Go --expect text=Done --timeout 1",
        "UNEXPECTED",
    ),
    "a toast that has gone": (
        OBSERVED["a flash of text"][0],
        "click --name Go --expect text=Done",
        "OBSERVED",
    ),
    "a timer that is waited for": (
        does(f"setTimeout(()=>{DONE},2500)"),
        "click --name Go --expect text=Done",
        "OBSERVED",
    ),
    "a request that outlasts the limit": (
        does(f"{DONE};fetch('/hit?ms=60000')"),
        "click --name Go --expect text=Done --timeout 1",
        "UNSETTLED",
    ),
    "a navigation that outlasts the limit": (
        "<a href=/next?ms=60000>Go</a>",
        "click --name Go --timeout 1",
        "UNSETTLED",
    ),
}


@pytest.mark.parametrize("case", NO_EFFECT)
def test_no_effect(show, case):
    answer = show(NO_EFFECT[case])(CLICK)
    assert answer.status == "NO_EFFECT", answer
    assert answer["changes"] == []


@pytest.mark.parametrize("case", OBSERVED)
def test_observed(show, case):
    html, shown = OBSERVED[case]
    answer = show(html)(f"{CLICK} --timeout 15")
    assert answer.status == "OBSERVED", answer
    assert shown in str([answer["changes"], answer["observation"]]), answer


@pytest.mark.parametrize("case", OTHER_ACTIONS)
def test_other_actions(show, case):
    html, command, statuses, *shown = OTHER_ACTIONS[case]
    answer = show(html)(f"act {command}")
    assert answer.status in statuses.split(), answer
    assert all(text in answer for text in shown), answer


@pytest.mark.parametrize(("name", "status"), [("Redraw", "NO_EFFECT"), ("Hide", "OBSERVED")])
def test_a_toast_whose_time_is_up_goes_with_whichever_click_draws_next(page, name, status):
    run = page(
        """<button onclick="toast.hidden = false; setTimeout(expire, 2100)">Show</button>
        <button onclick="draw()">Redraw</button> <p id=mark></p>
        <p id=toast role=alert hidden>Archived <button onclick="draw()">Hide</button></p>
        <script>
          const expire = () => { mark.textContent = 'Due' };
          const draw = () => { toast.hidden = Boolean(mark.textContent) };
        </script>"""
    )
    steps = ("click --name Show", "check --expect text=Due --timeout 30", f"click --name {name}")
    assert run("batch", *steps)["status"] == status


def test_an_answer_that_a_loop_streamed_in_is_not_background_activity(page):
    run = page(
        """<button onclick="ask(['One', 'Two words', 'Three more words', 'Finished'])">Long</button>
        <button onclick="ask(['Brief'])">Short</button> <p id=o>Ready</p>
        <script>
          let queue = [];
          const ask = (parts) => fetch('/hit').then(() => { queue = parts });
          setInterval(() => { if (queue.length) o.textContent = queue.shift() }, 100);
        </script>"""
    )
    run("act click --name Long --timeout 0.05")
    assert run("check --expect text=Finished --timeout 30").status == "OBSERVED"
    assert run("check --expect text=Never --timeout 0.6").status == "UNEXPECTED"
    assert "Brief" in run("act click --name Short")


@pytest.mark.parametrize("shown", ["n", "`12:00:${n}`"])
def test_what_ticked_through_quick_steps_has_not_kept_still(page, shown):
    run = page(
        f"""<button onclick="fetch('/hit'); setTimeout(() => o.append('More '), 400)">Add</button>
        {DEAD} {OUT} <p id=c></p>
        <script>
          let n = 10;
          const tick = () => {{ c.textContent = {shown}; n++ }};
          tick(); setInterval(tick, 700); fetch('/hit');
        </script>"""
    )
    for _ in range(9):
        assert run("act click --name Add").status == "OBSERVED"
    assert run(CLICK).status == "NO_EFFECT"


def test_an_element_that_comes_back_inside_its_successor(page):
    run = page(
        """<button onclick="old = p; p.replaceWith(p.cloneNode(1)); this.after('!')">Swap</button>
        <button onclick="p.append(old)">Nest</button>
        <button onclick="old.append('Deep')">Write</button> <div id=p>Text</div>"""
    )
    for name in ("Swap", "Nest", "Write"):
        assert run(f"act click --name {name}").status == "OBSERVED"


def test_a_field_that_is_left_after_typing_restyles_itself_and_not_the_next_control(page):
    run = page(
        f"""<style>label {{ transition: color .2s }} .busy {{ color: red }}</style>
        <label id=l for=f>Title</label> {DEAD}
        <input id=f onfocus="l.className = 'busy'" onblur="l.className = ''">"""
    )
    assert run("act fill --name Title --text Harvest").status == "OBSERVED"
    assert run(CLICK).status == "NO_EFFECT"


def test_what_the_last_field_commits_is_no_effect_of_keys_that_the_next_one_drops(page):
    run = page(
        f"""<input aria-label=First onchange="o.append('Changed')"> {OUT}
        <input aria-label=Last onkeydown="return false">"""
    )
    assert run("act fill --name First --text Ada").status == "OBSERVED"
    assert run("act type --name Last --text Byron").status == "NO_EFFECT"


def test_a_focus_ring_is_no_effect_though_a_loop_writes_the_controls_attributes(page):
    run = page(DEAD + script("setInterval(() => b.setAttribute('type', 'button'), 5)"))
    assert run(CLICK).status == "NO_EFFECT"
    assert run("act press --key a --name Go").status == "NO_EFFECT"


def test_a_toast_that_is_taken_apart_as_it_expires(page):
    run = page(
        """<button onclick="wrap.hidden = false; setTimeout(expire, 2100)">Show</button>
        <button onclick="draw()">Redraw</button> <p id=mark></p>
        <div id=wrap hidden><p id=toast role=status>Archived</p></div>
        <script>
          const expire = () => { mark.textContent = 'Due' };
          const draw = () => { toast.remove(); wrap.remove() };
        </script>"""
    )
    steps = ("click --name Show", "check --expect text=Due --timeout 30", "click --name Redraw")
    assert run("batch", *steps)["status"] == "NO_EFFECT"


def test_an_answer_repeats_no_name_and_reports_no_backdrop(show):
    backdrop = "<div id=d hidden style='position:fixed;inset:0;background:#0008'></div>"
    run = show(
        "<ul><li><label>City<div>*</div><input aria-label=City*></label></ul>"
        f"<p>Notes</p><div contenteditable>Old</div>{backdrop}" + does(f"d.hidden=false;{DONE}")
    )
    assert "row" not in run("act fill --name City --text Oslo")["target"]
    [typed] = [
        c for c in run("act type --name Notes --text er")["changes"] if c["kind"] == "changed"
    ]
    assert (typed["element"].get("name"), typed["element"]["value"]) == (None, "Older")
    assert "generic" not in run.text(CLICK)
