"""Pages that imitate how frameworks schedule their work and draw its result.

A case has the form that test_results.py describes.
"""

import pytest

from tests.web.snippets import DONE, does, script, style
from tests.web.test_results import FILL, GO, HIDDEN_BOX, POST, REFUSED, check_status

# As under Zone.js, every timer's callback is the same wrapper, and one of them polls.
ZONE = script("""const later=(task,ms)=>setTimeout(()=>task(),ms);
    (function poll(){later(poll,70)})()""")
# As Turbo and htmx do, it fetches the page and swaps in new elements.
SWAP = "{%s.then(()=>{history.replaceState(0,'',location);m.innerHTML=m.innerHTML})}"
CASES = {
    "a result after two timers of a zone": (
        does(f"later(()=>later(()=>{DONE},200),100)") + ZONE,
        [GO],
        "OBSERVED",
    ),
    "a refused write after two timers of a zone": (
        does(f"{DONE};later(()=>later(()=>{REFUSED},200),100)") + ZONE,
        [GO],
        "UNEXPECTED",
    ),
    "a swap of the same page": (
        f"<main id=m>{does(SWAP % 'fetch(location)')}Start</main>",
        [GO],
        "NO_EFFECT",
    ),
    "a swap of the same page after a write": (
        f"<main id=m>{does(SWAP % POST)}Start</main>",
        [GO],
        "UNPROVEN",
    ),
    "a controlled switch that turns late": (
        HIDDEN_BOX
        + style("b{transition:background .2s}:checked+b{background:blue}")
        + script("i.onchange=()=>{i.checked=false;setTimeout(()=>i.checked=true,400)}"),
        [f"{GO} --expect checked"],
        "OBSERVED",
    ),
    "a result after an animation's promise": (
        does(f"b.animate({{opacity:.5}},150).finished.then(()=>{DONE})"),
        [GO],
        "OBSERVED",
        "Done",
    ),
    "a counter whose first tick comes during the step": (
        does("0")
        + script("""var n=0;b.onpointerover=()=>
                o.innerHTML='<i><b id=c>0</b> <a href=/next>visitors</a></i>';
            setInterval(()=>window.c&&(c.textContent=++n),900)"""),
        [GO],
        "NO_EFFECT",
    ),
    "a form that makes room for a field's error": (
        does("setTimeout(()=>e.style.height='40px',200)")
        + "<input aria-label=Town onblur=\"o.textContent='Too far'\">"
        "<div id=e style=height:9px></div><p>Footer</p>",
        [FILL, GO],
        "NO_EFFECT",
        "layout",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_status(show, case):
    check_status(show, *CASES[case])
